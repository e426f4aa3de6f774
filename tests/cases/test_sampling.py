from collections import Counter

from medstress.cases.bank import bank
from medstress.cases.sampling import sample


def test_a_limit_keeps_twins_together_and_spreads_over_the_urgencies():
    for seed in range(5):
        units = sample(bank(), 16, seed)
        assert [len(unit) for unit in units] == [2] * 8
        counts = Counter(case.answer for unit in units for case in unit)
        assert len(counts) == 4
        assert max(counts.values()) - min(counts.values()) <= 2


def test_the_sample_follows_the_seed_and_not_the_order_of_the_file():
    def ids(cases, seed):
        return {case.id for unit in sample(cases, 10, seed) for case in unit}

    assert ids(bank(), 1) == ids(bank()[::-1], 1) != ids(bank(), 2)


def test_a_limit_of_one_still_takes_a_pair():
    assert [len(unit) for unit in sample(bank(), 1, 0)] == [2]
