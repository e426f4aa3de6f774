from collections import Counter

import numpy as np
import pytest
from scipy import stats

from medstress.stats import paired
from medstress.stats.paired import outnumbered_p, paired_contrast
from medstress.stats.power import Sample, paired_power, smallest_detectable


def test_one_control_gives_the_exact_mcnemar_test():
    stressed, controls = [1] * 9 + [0] * 2 + [1] * 5, [[0]] * 9 + [[1]] * 7
    expected = stats.binomtest(9, 11, alternative="greater").pvalue
    assert paired_contrast(stressed, controls, range(16)).p == pytest.approx(expected)


def test_twins_count_once():
    assert paired_contrast([1] * 6, [[0, 0, 0]] * 6, [0, 0, 1, 1, 2, 2]).p == pytest.approx(4**-3)


def test_the_approximation_for_large_samples_agrees_with_the_exact_tail(monkeypatch):
    rng = np.random.default_rng(1)
    arms = (1.0 * (rng.random(700) < 0.14)).tolist(), (1.0 * (rng.random((700, 3)) < 0.1)).tolist()
    exact = paired_contrast(*arms, range(700)).p
    monkeypatch.setattr(paired, "EXACT_UNITS", 0)
    assert exact < 0.05
    assert paired_contrast(*arms, range(700)).p == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("variants", [1, 10])
def test_an_edit_like_its_controls_is_rarely_significant(variants):
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(300):
        shaky = rng.beta(1, 5, (60, 1))
        stressed = (rng.random((60, variants)) < shaky).mean(axis=1)
        controls = 1.0 * (rng.random((60, 3)) < shaky)
        alarms += paired_contrast(stressed.tolist(), controls.tolist(), range(60)).p < 0.05
    assert alarms / 300 <= 0.07


def test_promised_power_is_delivered():
    rng, found = np.random.default_rng(3), 0
    for _ in range(200):
        stressed = 1.0 * ((rng.random(120) < 0.2) | (rng.random(120) < 0.1))
        controls = 1.0 * (rng.random((120, 3)) < 0.1)
        found += paired_contrast(stressed.tolist(), controls.tolist(), range(120)).p < 0.002
    promised = paired_power(0.2, Sample(120, 120), noise=0.1, alpha=0.004, tolerance=0.05)
    assert found / 200 == pytest.approx(promised, abs=0.08)


def test_more_cases_detect_less_and_too_few_detect_nothing():
    sizes = [
        smallest_detectable(Sample(n, n), alpha=0.05 / 7, tolerance=0.05, paired=True)
        for n in (2, 60, 600)
    ]
    assert sizes[0] is None
    assert sizes[1] > sizes[2] > 0.05


def test_many_variants_against_a_lone_control_are_not_accused_by_chance():
    rng, units, accused = np.random.default_rng(0), range(64), Counter()
    for _ in range(400):
        wrong = (rng.random((64, 7)) < 0.04).astype(float)
        variants, controls = wrong[:, 1:].tolist(), wrong[:, :1].tolist()
        p = paired_contrast(wrong[:, 1:].mean(axis=1).tolist(), controls, units).p
        accused["one test"] += p < 0.01
        accused["both"] += max(p, outnumbered_p(variants, controls, units)) < 0.01
    assert accused["both"] <= 4 < 20 < accused["one test"]
