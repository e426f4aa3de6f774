import numpy as np
import pytest

from medstress.stats.agreement import fleiss_kappa, mutual_information


def test_kappa_of_a_small_table_is_the_value_by_its_definition():
    # Observed agreement is (1 + 1 + 1/3 + 1/3) / 4, and chance agreement is a half.
    assert fleiss_kappa([[3, 0], [0, 3], [2, 1], [1, 2], [1, 0]]).value == pytest.approx(1 / 3)


def test_kappa_is_undefined_without_variety_and_never_certain():
    assert fleiss_kappa([[3, 0]] * 5).value is None
    assert fleiss_kappa([]).value is None
    perfect = fleiss_kappa([[3, 0], [0, 3]] * 5)
    assert perfect.value == 1
    assert perfect.low < 0.6


def test_kappas_interval_covers_the_truth():
    rng, covered = np.random.default_rng(1), 0
    for _ in range(200):
        yes = rng.binomial(3, rng.choice([0.2, 0.8], 60))
        kappa = fleiss_kappa(np.column_stack([yes, 3 - yes]))
        covered += kappa.low <= 0.36 <= kappa.high
    assert 184 <= covered <= 198


def test_mutual_information_is_one_bit_for_a_copy_and_nil_for_chance_or_a_constant():
    first, units = [True, False] * 40, range(80)
    copy = mutual_information(first, first, units)
    assert copy.value == pytest.approx(1)
    assert 0.6 < copy.low < 1
    for second in ([True, True, False, False] * 20, [True] * 80):
        unrelated = mutual_information(first, second, units)
        assert (unrelated.value, unrelated.low) == (0, 0)
        assert unrelated.high > 0
