import runpy
from pathlib import Path

import polars as pl
from click.testing import CliRunner

from medstress.audit.output import load
from medstress.cli import main
from tests.tabular.cohorts import failures, measure


def test_the_demo_says_it_is_synthetic_and_finds_its_planted_faults(tmp_path):
    flags = ["--demo", "--resamples", "100", "--fail-on", "major", "--out", str(tmp_path)]
    assert CliRunner().invoke(main, ["tabular", *flags]).exit_code == 1
    results = load(tmp_path)
    assert "synthetic" in results.warnings[0]
    assert {"input=glucose", "creatinine=0"} <= set(failures(results))
    assert any("monitor=portable" in name for name in failures(results, "tabular.slices"))
    page = (tmp_path / "report.html").read_text()
    for title in ("AUROC by subgroup", "Calibration by site", "AUROC over time", "Degradation"):
        assert title in page
    assert (tmp_path / "rows.parquet").stat().st_mode & 0o077 == 0


def test_the_heart_example_surfaces_zero_cholesterol_and_prevalence(shared_data, tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "heart" / "audit.py"))
    found = failures(example["main"](shared_data / "uci_heart", tmp_path))
    assert "100% at hospital=switzerland" in found["chol=0"].summary
    assert "93.5% at hospital=switzerland" in found["reference=prevalence"].summary
    # Hungary differs from the other two, but it is the one whose outcomes match its scores.
    assert "hospital=switzerland" in found
    assert "hospital=hungarian" not in found


def test_covid_tests_run_with_site_and_time(shared_data, audit):
    frame = pl.read_csv(shared_data / "medicaldata" / "covid_testing.csv", null_values="NA")
    frame = frame.with_columns(score=0.04 + pl.col("age") / 1000)
    roles = {"label": "result", "site": "clinic_name", "time": "pan_day", "patient": "subject_id"}
    results = audit(frame, threshold=0.06, **roles)
    assert measure(results, "auroc").n == (frame["result"] != "invalid").sum()
    assert failures(results, "tabular.drift")
    assert not any("ct_result" in (name or "") for name in failures(results, "tabular.slices"))
    assert not any("name=" in (f.slice or "").replace("clinic_name", "") for f in results.findings)
