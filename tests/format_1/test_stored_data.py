"""Files written by the first release. They are never made again: every later one must open them."""

import json
import shutil
from pathlib import Path

import pytest

import medstress
from medstress.audit.plan_file import read_plan

STORED = Path(__file__).parent


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "stored"))


def test_the_run_opens_whole_and_unchanged(folder):
    then = json.loads((STORED / "results.json").read_text("utf-8"))
    now = medstress.write_report(folder)
    assert {(arm.probe, arm.planned) for arm in now.arms} == {
        (arm["probe"], arm["planned"]) for arm in then["arms"]
    }
    assert {f.id for f in now.findings} >= {f["id"] for f in then["findings"]}
    trials = list(medstress.export(folder))
    assert len(trials) == 52
    assert all(t["reply"] and t["messages"] and t["outcome"] != "error" for t in trials)
    assert (folder / "run.db").read_bytes() == (STORED / "run.db").read_bytes()


def test_the_ratings_still_find_their_items(folder):
    measures = medstress.write_report(folder).measures
    assert [(m.value, m.n) for m in measures if m.metric == "misread_rate"] == [(0, 3)]


def test_the_results_and_the_plan_open(folder):
    assert medstress.load(folder).purpose.intended_use == "A stored-format fixture."
    plan = read_plan(folder / "plan.toml")
    assert (plan.limit, plan.controls, plan.tolerances.harm, len(plan.probes)) == (2, 1, 0.05, 5)
    assert medstress.plan(plan=plan).cases == 6
