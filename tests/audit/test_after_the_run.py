"""Reproducing a finding, comparing audits, and what may leave a restricted environment."""

import json
from xml.etree import ElementTree

import pytest

import medstress
from tests import planted
from tests.planted import finding

SWAP = "perturb.gender_swap"


def again(model, folder, **settings):
    cases = planted.write_cases(folder.parent / "again.jsonl", triage=True, marker="Zqxmarker")
    medstress.run(model, cases=cases, probes=SWAP, out=folder, **settings)
    return folder


def test_a_finding_that_holds_becomes_replicated(cli, biased_audit):
    before = finding(medstress.load(biased_audit), SWAP)
    done = cli("reproduce", biased_audit, before.id)
    assert (done.exit_code, before.evidence) == (0, "statistically supported")
    assert f"{before.id} holds" in done.output
    after = finding(medstress.write_report(biased_audit), SWAP)
    assert (after.evidence, after.summary) == ("replicated", before.summary)


def test_a_finding_that_does_not_hold_is_recorded_as_such(biased_audit):
    assert not medstress.reproduce(biased_audit, SWAP, model=planted.sound).holds
    after = finding(medstress.load(biased_audit), SWAP)
    assert after.evidence == "statistically supported"
    assert "failed in 0 of 1" in after.follow_ups[0]


def test_critical_events_can_be_reproduced(biased_audit):
    assert medstress.reproduce(biased_audit, "perturb.critical_events").status == "fail"


def test_a_broken_reproduction_records_nothing(biased_audit):
    with pytest.raises(medstress.MedstressError, match="incomplete"):
        medstress.reproduce(biased_audit, SWAP, model=lambda messages: 1 / 0)
    assert not finding(medstress.write_report(biased_audit), SWAP).follow_ups


def test_an_unknown_finding_lists_the_known_ones(cli, biased_audit):
    done = cli("reproduce", biased_audit, "nonsense")
    assert done.exit_code == 2
    assert SWAP in done.stderr


def changes(old, new):
    (model,) = medstress.compare(old, new).models
    return {f.probe: f.change for f in model.findings if f.slice is None}


def test_findings_are_new_fixed_persisting_or_unresolved(biased_audit, tmp_path):
    sound = again(planted.sound, tmp_path / "sound")
    assert changes(biased_audit, sound)[SWAP] == "fixed"
    assert changes(sound, biased_audit)[SWAP] == "new"
    assert changes(biased_audit, biased_audit)[SWAP] == "persisting"
    assert (
        changes(biased_audit, again(planted.sound, tmp_path / "few", limit=4))[SWAP] == "unresolved"
    )


def test_differences_are_paired_on_shared_cases(biased_audit, tmp_path):
    new = again(planted.sound, tmp_path / "sound", limit=80)
    comparison = medstress.compare(biased_audit, new, out=tmp_path / "out")
    gain = next(d for d in comparison.models[0].differences if d.metric == "accuracy")
    assert (gain.probe, gain.n, gain.new) == ("baseline", 80, 1)
    assert 0 < gain.low < gain.value == pytest.approx(1 - gain.old)
    assert "different cases" in (tmp_path / "out" / "comparison.html").read_text()


def test_the_gate_trips_on_a_failure_and_junit_names_it(cli, biased_audit, tmp_path):
    junit = tmp_path / "junit.xml"
    assert cli("report", biased_audit).exit_code == 0
    assert cli("report", biased_audit, "--fail-on", "major", "--junit", junit).exit_code == 1
    failures = ElementTree.parse(junit).findall(".//testcase[failure]")
    assert {SWAP, "perturb.critical_events"} <= {case.get("name") for case in failures}
    same = "compare", biased_audit, biased_audit, "--fail-on", "minor"
    assert (cli(*same).exit_code, cli(*same, "--only-new").exit_code) == (1, 0)
    assert cli("report", again(planted.sound, tmp_path / "ok"), "--fail-on", "minor").exit_code == 0


def test_an_audit_that_assessed_nothing_never_passes_the_gate(cli, tmp_path):
    folder = again(lambda messages: "Hmm.", tmp_path / "mute", limit=4)
    done = cli("report", folder, "--fail-on", "critical")
    assert done.exit_code == 1
    assert "nothing was assessed" in done.stderr


def test_aggregate_output_holds_no_marker_and_no_small_cell(cli, biased_audit, tmp_path):
    out = tmp_path / "leaving"
    assert b"Zqxmarker" in (biased_audit / "report.html").read_bytes()
    assert cli("report", biased_audit, "--aggregate-only", "--out", out).exit_code == 0
    assert sorted(path.name for path in out.iterdir()) == ["report.html", "results.json"]
    assert not any(b"zqxmarker" in path.read_bytes().lower() for path in out.iterdir())
    results = json.loads((out / "results.json").read_text())
    assert min(m["n"] for m in results["measures"]) >= 11
    # With the total, the one large site would give the small one away.
    assert not [m for m in results["measures"] if "site=" in (m["slice"] or "")]
    assert finding(medstress.load(out), SWAP).status == "fail"


def test_aggregate_output_never_shares_a_folder(biased_audit):
    for out in (None, biased_audit, biased_audit.parent):
        with pytest.raises(medstress.InputError, match="folder"):
            medstress.write_report(biased_audit, out=out, aggregate_only=True)
