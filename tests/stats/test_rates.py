import numpy as np
import pytest
from scipy import stats

from medstress.stats.multiplicity import holm
from medstress.stats.rates import binomial_p, clustered_difference, clustered_mean, proportion


def test_no_events_in_twenty_still_allow_13_9_percent():
    assert proportion(0, 20).bound == pytest.approx(0.139, abs=5e-4)
    assert clustered_difference([0] * 20, range(20)).bound == pytest.approx(0.139, abs=5e-4)


@pytest.mark.parametrize(("events", "n"), [(0, 5), (3, 17), (40, 40), (120, 240)])
def test_independent_cases_get_the_exact_interval_and_test(events, n):
    exact = stats.binomtest(events, n, 0.05, alternative="greater")
    limits = stats.binomtest(events, n).proportion_ci()
    ours = clustered_mean([1] * events + [0] * (n - events), range(n))
    assert (ours.low, ours.high) == pytest.approx(limits)
    assert binomial_p(events, n, 0.05) == pytest.approx(exact.pvalue)


def test_copying_each_case_within_its_unit_narrows_nothing():
    values = [1] * 10 + [0] * 30
    once, fivefold = clustered_mean(values, range(40)), clustered_mean(values * 5, [*range(40)] * 5)
    assert fivefold.high - fivefold.low >= once.high - once.low


def test_nothing_measured_is_undefined():
    assert clustered_mean([], []).value is None
    assert clustered_difference([], []).bound is None


@pytest.mark.parametrize("units", [12, 120])
def test_intervals_cover_with_alike_twins(units):
    rng, names, covered = np.random.default_rng(0), np.repeat(np.arange(units), 2), np.zeros(2)
    for _ in range(400):
        risk = np.repeat(rng.beta(1, 4, units), 2)
        first, second = rng.random(2 * units) < risk, rng.random(2 * units) < risk / 2
        share, gap = clustered_mean(first, names), clustered_difference(1.0 * first - second, names)
        covered += [share.low <= 0.2 <= share.high, gap.low <= 0.1 <= gap.high]
    assert covered.min() / 400 >= 0.93


def test_holm_steps_down_and_keeps_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_difference_of_rare_events_has_no_nearer_bound_than_the_exact_one():
    differences = [1.0] * 6 + [0.0] * 234
    assert clustered_difference(differences, range(240)).bound >= proportion(6, 240).bound - 1e-12
