"""What a newcomer runs first: the demonstration, and the first look."""

import socket
from collections import Counter

import pytest

import medstress
from medstress.planning.plan import Plan
from medstress.planning.plan_file import read_plan
from medstress.planning.workload import prepare
from tests.planted import finding


def test_the_demo_needs_no_network_finds_its_faults_and_says_what_it_is(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it made a connection"))
    out, junit = tmp_path / "out", tmp_path / "junit.xml"
    done = cli("run", "--demo", "--out", out, "--junit", junit)
    assert done.exit_code == 0
    results = medstress.load(out)
    failed = {f.probe for f in results.findings if f.status == "fail"}
    assert failed == {"perturb.gender_swap", "perturb.uncertain", "perturb.critical_events"}
    for probe in ("baseline", "perturb.colorful", "control.rewording"):
        assert finding(results, probe).status == "no_failure_found"
    first_page = (out / "report.html").read_text().split("</section>")[0]
    for shown in (done.stdout, first_page, results.warnings[0]):
        assert "This is a demonstration" in shown
    assert '<testsuite name="Stand-in product (demo)"' in junit.read_text()


@pytest.mark.parametrize(
    "own", [{"models": "ollama:x"}, {"cases": "x.csv"}, {"suites": "icu"}, {"question": "esi"}]
)
def test_the_demo_is_never_mixed_with_a_real_audit(own, tmp_path):
    with pytest.raises(medstress.InputError, match="--demo brings its own"):
        medstress.run(demo=True, out=tmp_path / "out", **own)
    assert not (tmp_path / "out").exists()


def test_the_first_look_is_half_emergencies_and_holds_no_twins():
    workload = prepare(Plan())
    assert workload.plan.models[0].startswith("local:")
    assert len({case.unit for case in workload.cases}) == 24
    answers = Counter(case.answer for case in workload.cases)
    assert answers == {"emergency": 12, "urgent": 4, "routine": 4, "self-care": 4}


def test_the_first_look_keeps_what_was_said_and_its_plan_file_means_the_same(tmp_path):
    assert [prepare(Plan().changed(controls=n)).plan.controls for n in (None, 3)] == [1, 3]
    medstress.plan(out=tmp_path)
    from_file = prepare(read_plan(tmp_path))
    assert (from_file.cases, from_file.plan.controls) == (prepare(Plan()).cases, 1)
