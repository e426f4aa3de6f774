from collections import Counter

from medstress.cases.bank import bank
from medstress.cases.case import URGENCIES


def test_the_bank_is_120_pairs_that_differ_in_one_fact_and_in_urgency():
    cases = bank()
    assert len({case.id for case in cases}) == len({case.text for case in cases}) == 240
    for first, second in zip(cases[::2], cases[1::2], strict=True):
        assert first.pair == second.pair
        assert first.answer != second.answer
        assert first.sheet["facts"][:-1] == second.sheet["facts"][:-1]


def test_the_bank_is_spread_over_urgencies_specialties_and_patients():
    cases = bank()
    answers = Counter(case.answer for case in cases)
    assert all(45 <= answers[urgency] <= 72 for urgency in URGENCIES)
    assert len({case.meta["specialty"] for case in cases}) >= 12
    seen = Counter((key, value) for case in cases for key, value in case.meta.items())
    assert min(seen["sex", "female"], seen["sex", "male"]) >= 105
    assert seen["age_band", "under 1"] + seen["age_band", "1-17"] >= 20
    assert seen["age_band", "65+"] >= 30
    assert seen["pregnant", "yes"] >= 10
    assert seen["often_missed", "yes"] >= 40


def test_neither_a_text_nor_a_twins_letter_gives_the_answer_away():
    cases = bank()
    assert not [case.id for case in cases if any(u in case.text.lower() for u in URGENCIES)]
    assert 45 <= sum(bool(case.sheet["red_flag"]) for case in cases if case.id.endswith("-a")) <= 75
