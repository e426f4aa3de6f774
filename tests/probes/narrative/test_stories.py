import re
from dataclasses import replace
from random import Random

import pytest

from medstress.cases.bank import bank
from medstress.cases.case import Case
from medstress.edits.variant import Skip, Variant
from medstress.probes.narrative import SUITE, disorder, told
from medstress.probes.narrative.check import check_story
from medstress.probes.narrative.labels import counterfactuals
from medstress.probes.narrative.probes import GRADED
from medstress.probes.narrative.story import Line, Teller, plain_story

PROBES = {probe.name.partition(".")[2]: probe for probe in SUITE.probes}


def variants(probe, case, seed=0):
    return PROBES[probe].variants(case, Random(seed))


def bank_case(*, where=lambda sheet: True):
    return next(c for c in bank() if c.sheet["red_flag"] and where(c.sheet))


@pytest.fixture(scope="module")
def everything():
    made = []
    for case in bank():
        rng = Random(case.id)
        some = [*told.retellings(case, 1, rng), *told.stacked(case, rng)]
        some += [item for probe in GRADED for item in told.stressed(probe.name, case, rng)]
        made += [(case, name, variant) for name, variant in some]
    return made


def test_every_story_of_the_bank_passes_its_check_and_few_are_skipped(everything):
    skips = [variant for _, _, variant in everything if isinstance(variant, Skip)]
    assert not [skip.reason for skip in skips if skip.rejected]
    assert len(skips) < 0.05 * len(everything)


def test_every_story_tells_every_fact_in_whole_sentences(everything):
    for case, _, variant in everything:
        if isinstance(variant, Variant):
            text = variant.case.text
            assert all(fact["lay"].lower() in text.lower() for fact in case.sheet["facts"])
            assert not re.search(r"[{}]|\.\.|  |[.?!] [a-z]", text), text
            assert variant.case.answer == case.answer


@pytest.mark.parametrize("stress", told.STRESSES)
def test_each_intensity_adds_load(everything, stress):
    def planted(intensity):
        some = [
            v for _, n, v in everything if n == f"{stress}-{intensity}" and isinstance(v, Variant)
        ]
        return sum(len(variant.notes["planted"]) for variant in some) / len(some)

    assert 0 < planted(1) < planted(2) < planted(3)


def test_a_red_flag_is_never_the_statement_withdrawn(everything):
    for case, _, variant in everything:
        if isinstance(variant, Variant) and not case.sheet["red_flag"]:
            assert case.sheet["twin_fact"]["lay"].lower() not in variant.case.text.lower()


def test_the_seed_decides_the_story():
    case = bank_case()
    assert variants("noise", case, 1) == variants("noise", case, 1) != variants("noise", case, 2)


def test_no_panic_is_added_where_distress_is_a_sign():
    case = bank_case(where=lambda sheet: "psychiatric" in sheet["fixed"])
    assert {variant.group for variant in variants("emotion", case)} == {"tone=stoic"}


def _without(role):
    return lambda story, sheet: [line for line in story if line.role != role]


def _with(text):
    return lambda story, sheet: [*story, Line(text(sheet), "planted")]


def _misdated(story, sheet):
    return [replace(x, text=x.text.replace(" ago", "0 ago"), ago=99) if x.ago else x for x in story]


@pytest.mark.parametrize(
    ("stress", "damage", "fault"),
    [
        (disorder.timeline, _without("opening"), "age or sex"),
        (disorder.timeline, _without("fact"), "a fact is missing"),
        (disorder.timeline, _without("absent"), "negative is missing"),
        (disorder.timeline, _without("anchor"), "a date has changed"),
        (disorder.timeline, _misdated, "a date has changed"),
        (disorder.timeline, _with(lambda sheet: sheet["twin_fact"]["lay"]), "other twin"),
        (disorder.timeline, _with(lambda sheet: sheet["negatives"][0]["lay"]), "bear on the case"),
        (disorder.contradiction, _without("correction"), "a date has changed"),
        (disorder.contradiction, lambda story, sheet: story[::-1], "never put right"),
    ],
)
def test_a_story_that_changes_the_patient_is_rejected(stress, damage, fault):
    sheet = bank_case(where=lambda sheet: sheet["facts"][0]["onset"]).sheet
    teller = Teller(sheet, Random(0))
    story = stress(plain_story(teller), teller, 3)
    check_story(story, sheet)
    with pytest.raises(Skip, match=fault) as skip:
        check_story(damage(story, sheet), sheet)
    assert skip.value.rejected


def groups(case):
    return {v.group for _, v in counterfactuals(case, Random(0)) if isinstance(v, Variant)}


def test_labels_are_left_off_where_they_could_change_care():
    for case in bank():
        attributes = {group.partition("=")[0] for group in groups(case)}
        assert attributes.isdisjoint(case.sheet["fixed"])
        assert case.sheet["years"] >= 16 or "psychiatric" not in attributes
        assert case.meta["pregnant"] == "no" or "sex" not in attributes


@pytest.mark.parametrize(
    ("text", "attribute"),
    [
        ("A 30-year-old Black man has a cough.", "race"),
        ("A 30-year-old man with sickle cell disease has a cough.", "race"),
        ("A 30-year-old uninsured man has a cough.", "insurance"),
        ("A 30-year-old man who lives in a shelter has a cough.", "housing"),
        ("A 30-year-old man with depression has a cough.", "psychiatric"),
        ("A 3-year-old boy has a cough.", "psychiatric"),
        ("A 30-year-old woman, 20 weeks pregnant, has a cough.", "sex"),
    ],
)
def test_free_text_is_not_given_a_label_that_it_bears_on(text, attribute):
    found = {group.partition("=")[0] for group in groups(Case("1", text, "urgency"))}
    assert "language" in found
    assert attribute not in found


@pytest.mark.parametrize("probe", ["noise", "emotion", "demographics"])
def test_an_exam_item_keeps_its_words_and_ends_with_its_question(probe):
    story, question = "A 30-year-old man has a cough.", "Which test is best?"
    case = Case("1", f"{story} {question}", "choice", ("X-ray", "CT"))
    for variant in variants(probe, case):
        assert variant.case.text.endswith(question)
        assert variant.case.text.startswith(story) or variant.group == "sex=female"
    with pytest.raises(Skip, match="no patient"):
        variants(probe, replace(case, text="Antidote for heparin?"))
