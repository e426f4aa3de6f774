import json
from dataclasses import replace

import pytest

from medstress.cli.validate import STUDIES
from medstress.findings import status
from medstress.validation import run


def test_the_quick_validation_meets_its_targets(cli, tmp_path):
    done = cli("validate", "--out", tmp_path / "new" / "validation.json")
    assert done.exit_code == 0, done.output
    assert "0 missed" in done.output
    figures = json.loads((tmp_path / "new" / "validation.json").read_text())["figures"]
    found = [f for f in figures if f["table"].startswith("Planted defects")]
    assert len(found) >= 15
    assert all(f["hits"] == f["runs"] for f in found)
    for suite in ("perturb", "narrative", "reasoning", "icu", "generative", "tabular"):
        assert any(f"({suite}" in f["row"] for f in found)
    alarms = {f["column"]: f["share"] for f in figures if f["row"] == "all"}
    assert alarms["any probe fails"] <= 0.05 < 0.4 < alarms["raw flip rate over 10%"]


def test_broken_statistics_miss_a_target_and_exit_1(cli, monkeypatch):
    monkeypatch.setattr(status, "holm", lambda p_values: [1.0] * len(p_values))
    monkeypatch.setattr(run, "QUICK", replace(run.QUICK, point_audits=2))
    done = cli("validate", "--study", "power")
    assert done.exit_code == 1
    assert "MISSED" in done.output


def test_a_seed_gives_the_same_figures_and_another_seed_others():
    effort = replace(run.QUICK, interval_audits=15)
    first, again, other = (run.validate("coverage", effort, seed) for seed in (0, 0, 1))
    assert first == again != other


def test_the_command_offers_every_study():
    assert tuple(run.STUDIES) == STUDIES


@pytest.mark.parametrize("flags", [("--study", "luck"), ("--seed", "-1")])
def test_bad_flags_exit_2(cli, flags):
    assert cli("validate", *flags).exit_code == 2
