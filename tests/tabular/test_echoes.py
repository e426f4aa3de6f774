import polars as pl

from tests.tabular.cohorts import EVERYTHING, changed, failures, finding, scrambled, sound


def test_groups_are_not_blamed_for_a_weak_site(audit):
    results = audit(scrambled(sound(5, 6000), pl.col("site") == "B"), **EVERYTHING)
    assert "site=B" in failures(results, "tabular.sites")
    assert not failures(results, "tabular.subgroups")
    echo = finding(results, "tabular.subgroups", "age=70 or more")
    assert (echo.status, "outside site=B" in echo.summary) == ("inconclusive", True)


def test_a_group_with_a_fault_of_its_own_is_still_blamed(audit):
    frame = changed(sound(5, 6000), "score", pl.col("sex") == "F", pl.col("score") / 3)
    results = audit(scrambled(frame, pl.col("site") == "C"), **EVERYTHING)
    assert {"site=C", "sex=F"} <= set(failures(results))
