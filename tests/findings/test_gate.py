from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.exceptions import Exit

import medstress
from medstress.cli.ending import exit_for
from medstress.findings.claims import Tally
from medstress.findings.results import Finding, ModelInfo, ReaderError, Results
from medstress.stats.rates import proportion
from tests.tabular.cohorts import sound


def audit_with(*statuses, severity="minor"):
    findings = [Finding(f"f{n}", "m", "p", None, s, severity, "") for n, s in enumerate(statuses)]
    return Results((ModelInfo("m"),), (), tuple(findings))


@pytest.mark.parametrize(
    ("statuses", "passes"),
    [
        (("no_failure_found", "not_assessed"), True),
        (("no_failure_found", "inconclusive"), False),
        (("no_failure_found", "fail"), False),
        (("not_assessed",), False),
        ((), False),
    ],
)
def test_require_clear_passes_only_what_was_assessed_and_cleared(statuses, passes):
    gate = medstress.Gate("critical", require_clear=True)
    assert (not gate.reasons(audit_with(*statuses))) == passes


def test_fail_on_lets_milder_and_inconclusive_findings_through():
    results = audit_with("fail", "inconclusive")
    assert not medstress.Gate("major").reasons(results)
    assert not medstress.Gate().reasons(results)
    assert medstress.Gate("minor").reasons(results)
    with pytest.raises(medstress.InputError, match="critical, major, minor"):
        medstress.Gate("high")


def test_the_flag_exits_1_on_an_inconclusive_audit_and_junit_shows_why(cli, tmp_path):
    sound(0, 60).write_csv(table := tmp_path / "few.csv")
    out, junit = tmp_path / "out", tmp_path / "junit.xml"
    command = "tabular", table, "--label", "y", "--score", "score", "--group", "site", "--out", out
    assert cli(*command, "--fail-on", "minor").exit_code == 0
    done = cli(*command, "--require-clear", "--junit", junit)
    assert (done.exit_code, "stayed inconclusive" in done.stderr) == (1, True)
    assert ElementTree.parse(junit).findall(".//testcase[failure]")
    assert cli("compare", out, out, "--require-clear").exit_code == 1


def disputed(results):
    return replace(results, findings=(replace(results.findings[0], disputed=True),))


def misread(results):
    error = ReaderError(proportion(20, 40), Tally(0, 0), Tally(20, 40), "")
    return replace(results, reader_error=error)


@pytest.mark.parametrize(("doubt", "why"), [(disputed, "contradicts"), (misread, "misread")])
def test_require_clear_trips_where_a_review_undermines_what_was_cleared(doubt, why, tmp_path):
    results, junit = doubt(audit_with("no_failure_found")), tmp_path / "junit.xml"
    with pytest.raises(Exit) as ended:
        exit_for(results, tmp_path, medstress.Gate(require_clear=True), junit)
    assert ended.value.exit_code == 1
    assert why in ElementTree.parse(junit).find(".//failure").get("message")
    assert not medstress.Gate("minor").reasons(results)


def test_a_gate_that_passes_says_what_it_did_not_judge(capsys, tmp_path):
    gate = medstress.Gate(require_clear=True)
    exit_for(audit_with("no_failure_found"), tmp_path, gate, None)
    assert capsys.readouterr().err == ""
    exit_for(audit_with("no_failure_found", "not_assessed", "not_assessed"), tmp_path, gate, None)
    assert capsys.readouterr().err == (
        "--require-clear: m passed on the assessed findings only. It cannot be judged, since most "
        "of the planned tests could not be made. Not assessed: p.\n"
    )
