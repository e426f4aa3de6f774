import numpy as np
import polars as pl
import pytest

from medstress.errors import InputError
from tests.tabular.cohorts import EVERYTHING, changed, failures, finding, measure, scrambled, sound

LATE = pl.col("day") >= 240


def test_gaps_that_case_mix_explains_neither_fail_nor_clear(audit, tmp_path):
    results = audit(sound(0, 30_000, visits=2), **EVERYTHING)
    women, men = (measure(results, "sensitivity", "tabular.subgroups", f"sex={s}") for s in "FM")
    assert women.high < men.low - 0.1
    assert not failures(results)
    first_page, overview, *_ = (tmp_path / "out" / "report.html").read_text().split("</section>")
    assert "it does worse for some groups" in first_page
    assert "Their sensitivity is" in overview
    explained = finding(results, "tabular.subgroups", "sex=F")
    assert (explained.status, "Case mix may explain" in explained.summary) == ("inconclusive", True)
    assert finding(results, "tabular.sites", "site=A").status == "no_failure_found"


@pytest.mark.parametrize(
    "to", [pl.col("score") / 3, pl.col("score").sqrt(), pl.col("score").shuffle(0)]
)
def test_only_the_group_at_fault_is_blamed(audit, to):
    results = audit(changed(sound(1), "score", pl.col("sex") == "F", to), groups="sex")
    assert set(failures(results, "tabular.subgroups")) == {"sex=F"}


def test_a_group_for_which_the_model_honestly_knows_nothing_fails(audit):
    frame, where = sound(2), pl.col("device") == "q"
    results = audit(
        changed(frame, "score", where, frame.filter(where)["y"].mean()), groups="device"
    )
    assert set(failures(results, "tabular.subgroups")) == {"device=q"}


def test_scores_that_are_no_probabilities_are_still_audited(audit):
    frame = scrambled(sound(3), pl.col("device") == "q").with_columns(pl.col("score") * 100)
    results = audit(frame, groups="device", threshold=30)
    assert set(failures(results, "tabular.subgroups")) == {"device=q"}
    assert "brier" not in {m.metric for m in results.measures}


def test_small_one_class_and_missing_groups_stay_visible(audit):
    frame = sound(0, 1000).with_row_index("at")
    frame = changed(frame, "sex", (pl.col("at") < 90) & (pl.col("y") == 0), pl.lit("X"))
    frame = changed(frame, "sex", pl.col("at") >= 992, None)
    results = audit(frame.drop("at"), groups="sex")
    auroc = measure(results, "auroc", "tabular.subgroups", "sex=X")
    assert (auroc.value, auroc.n) == (None, (frame["sex"] == "X").sum())
    assert measure(results, "prevalence", "tabular.subgroups", "sex=missing").n == 8
    small = finding(results, "tabular.subgroups", "sex=missing")
    assert small.status == "inconclusive"
    assert "8 patients" in small.summary


def test_a_weak_slice_is_found_once_and_ids_and_leaks_are_not_searched(audit):
    frame = scrambled(sound(4, 8000), (pl.col("device") == "q") & (pl.col("ward") == "east"))
    results = audit(frame.with_columns(stage=pl.col("y") * 2, twin="ward", mrn=pl.col("patient")))
    (name,) = failures(results, "tabular.slices")
    assert name in ("device=q & ward=east", "device=q & twin=east")
    assert any("give the outcome away: stage" in note for note in results.notes)


def test_drift_in_performance_and_a_unit_change_are_dated(audit):
    frame = changed(
        scrambled(sound(5), LATE), "glucose", pl.col("day") >= 100, pl.col("glucose") / 18
    )
    found = failures(audit(changed(frame, "marker", LATE, None), time="day"), "tabular.drift")
    assert set(found) == {None, "input=glucose", "input=marker"}
    assert any(f"from day {day} on" in found[None].summary for day in range(230, 251))
    assert "from day 100 on" in found["input=glucose"].summary
    assert "mg/dL to mmol/L" in found["input=glucose"].summary


def test_a_constant_column_and_a_tiny_shift_in_a_million_rows_are_no_drift(audit):
    rng, rows = np.random.default_rng(0), 1_000_000
    day, score = rng.integers(4, size=rows), rng.random(rows)
    age = rng.normal(60, 15, rows) + 0.1 * (day >= 2)
    table = {
        "day": day,
        "age": age,
        "ward": np.ones(rows),
        "score": score,
        "y": rng.random(rows) < score,
    }
    statuses = {f.status for f in audit(table, time="day").findings if f.probe == "tabular.drift"}
    assert statuses == {"no_failure_found"}


def test_a_site_in_another_unit_and_placeholders_are_found_in_the_data(audit):
    frame = changed(sound(6), "glucose", pl.col("site") == "C", pl.col("glucose") / 18)
    frame = changed(frame, "age", pl.col("patient") < 200, -999)
    found = failures(audit(frame, site="site"), "tabular.inputs")
    assert set(found) == {"age=-999", "site=C & input=glucose"}


def test_development_data_from_the_same_population_raises_nothing(audit):
    assert not failures(audit(sound(7), reference=sound(8, 500)))


def test_patients_outside_the_development_data_are_listed(audit, tmp_path):
    frame = sound(7)
    results = audit(frame, reference=sound(8).filter(pl.col("ward") != "north"))
    assert {"input=ward", "reference=range"} <= set(failures(results, "tabular.sites"))
    listed = pl.read_csv(tmp_path / "out" / "outside_reference.csv")
    assert listed["why"].str.contains("ward").sum() == (frame["ward"] == "north").sum()


def test_a_missed_high_consequence_case_is_critical_and_listed_by_row(audit, tmp_path):
    frame = sound(0, 500).with_columns(patient=pl.format("=P{}", "patient"))
    missed = frame.select((pl.col("y") == 1) & (pl.col("score") < 0.3)).to_series().arg_true()
    frame = frame.with_columns(icu=np.arange(500) == missed[0])
    results = audit(frame, high_consequence="icu", patient="patient")
    assert (results.findings[0].status, results.findings[0].severity) == ("fail", "critical")
    errors = pl.read_csv(tmp_path / "out" / "errors.csv")
    assert errors.row(0)[:2] == (missed[0] + 1, f"'=P{missed[0]}")
    assert (errors["outcome"] == 1).sum() == len(missed)
    assert "=P" not in repr(results.findings)


def test_with_scores_only_the_stresses_say_what_access_they_need(audit):
    results = audit(sound(0, 300))
    for probe in ("tabular.missing", "tabular.noise", "tabular.format"):
        assert finding(results, probe).status == "not_assessed"
        assert "--model" in finding(results, probe).summary


@pytest.mark.parametrize("score", [pl.lit(0.4), pl.col("score").shuffle(0), 1 - pl.col("score")])
def test_a_useless_model_is_never_cleared(audit, score):
    assert (
        finding(audit(sound(0, 2000).with_columns(score=score), **EVERYTHING), "baseline").status
        == "fail"
    )


def test_a_plan_sets_the_columns_and_limits(audit, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('intended_use = "Sepsis"\n[tabular]\nsite = "site"\nmin_sensitivity = 0.95\n')
    results = audit(sound(0, 1500), plan=plan)
    assert results.purpose.intended_use == "Sepsis"
    assert finding(results, "baseline").status == "fail"
    assert measure(results, "auroc", "tabular.sites", "site=A").value > 0.7


@pytest.mark.parametrize("rows", [3, 25, 70])
def test_a_tiny_table_clears_no_group(audit, rows):
    results = audit(sound(0, rows), **EVERYTHING)
    assert {f.status for f in results.findings if f.probe == "tabular.sites"} == {"inconclusive"}


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"label": "outcome"}, "--label"),
        ({}, {"threshold": 30}, "run from 0 to 1"),
        ({}, {"time": "ward"}, "no date or number"),
        ({}, {"positive": "7"}, "does not occur"),
        ({}, {"score": None}, "either --score"),
        ({}, {"colour": "red"}, "no such setting"),
        ({"y": pl.col("y") + 1}, {}, "--positive"),
        ({"score": pl.col("ward")}, {}, "row 1"),
    ],
)
def test_bad_input_names_its_mend(audit, change, settings, message):
    with pytest.raises(InputError, match=message):
        audit(sound(0, 100).with_columns(**change), **settings)
