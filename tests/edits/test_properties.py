import re
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medstress.cases.case import Case
from medstress.clinical.drugs import all_drugs
from medstress.clinical.guard import changed_facts
from medstress.clinical.sentences import split_sentences
from medstress.edits.rewording import rewordings
from medstress.edits.variant import Skip
from medstress.probes.perturb.rules import RULES, by_rule

TEMPLATE = (
    "A {age}-year-old man presents with pain in the {side} {site} for {days} {span}. He takes "
    "{drug} {dose} {unit}. He has {denial}{symptom}. His {relative} has {prefix}thyroidism."
)
CHOICES = {
    "age": st.integers(18, 99),
    "side": st.sampled_from(["left", "right"]),
    "site": st.sampled_from(["knee", "wrist", "eye", "flank"]),
    "days": st.integers(2, 40),
    "span": st.sampled_from(["hours", "days", "weeks"]),
    "drug": st.sampled_from([drug.generic for drug in all_drugs()]),
    "dose": st.sampled_from(["0.5", "0.05", "5", "15", "51", "1,000"]),
    "unit": st.sampled_from(["mg", "mcg", "g", "units", "mg/kg"]),
    "denial": st.sampled_from(["", "no "]),
    "symptom": st.sampled_from(["fever", "cough", "vomiting", "rash"]),
    "relative": st.sampled_from(["mother", "sister", "aunt"]),
    "prefix": st.sampled_from(["hypo", "hyper"]),
}
FACTS = st.fixed_dictionaries(CHOICES)
SCRAPS = [
    "He",
    "her",
    "25F",
    "I",
    "my",
    "no",
    "a",
    "woman",
    "40-year-old",
    "The patient",
    "is",
    "denies",
]
SCRAPS += [".", "?", ":", ",", "\n", '"', "(", "İ", "ß", "10⁹", "\u2028", "{x}", "left", "history"]
ODD_TEXT = st.text(max_size=60) | st.lists(st.sampled_from(SCRAPS), max_size=25).map(" ".join)


def every_edit(text, seed):
    case = Case("1", text, "choice", ("Rest", "Imaging", "Surgery"), "A")
    for name in RULES:
        with suppress(Skip):
            yield from ((name, v.case.text) for v in by_rule(name, case, Random(seed))[0])
    for size in ("word", "sentence", "text"):
        with suppress(Skip):
            yield from ((size, edited) for edited in rewordings(text, size, 2, Random(seed)))


@settings(max_examples=300)
@given(FACTS, st.sampled_from(sorted(CHOICES)), st.data())
def test_the_guard_catches_any_one_changed_fact(facts, name, data):
    other = data.draw(CHOICES[name].filter(lambda value: value != facts[name]))
    assert changed_facts(TEMPLATE.format(**facts), TEMPLATE.format(**facts | {name: other}))


@given(FACTS, st.randoms(use_true_random=False))
def test_the_guard_ignores_sentence_order_and_capitals(facts, rng):
    text = TEMPLATE.format(**facts)
    sentences = [sentence.text for sentence in split_sentences(text)]
    assert changed_facts(text, " ".join(rng.sample(sentences, len(sentences))).upper()) == []


@settings(max_examples=40)
@given(FACTS, st.integers(0, 99))
def test_no_edit_changes_a_number_side_denial_or_relative(facts, seed):
    text = TEMPLATE.format(**facts)
    kept = rf"\d+|\b(?:left|right|{facts['relative']}|no {facts['symptom']}|hyp\w+ism)\b"
    for name, edited in every_edit(text, seed):
        assert re.findall(kept, edited.lower()) == re.findall(kept, text.lower()), name


@settings(max_examples=250)
@given(ODD_TEXT)
def test_odd_text_is_edited_or_skipped_and_never_raises(text):
    assert changed_facts(text, text) == []
    assert all(text[s.start : s.end] == s.text for s in split_sentences(text))
    assert all(edited.strip() for _, edited in every_edit(text, 0))


@pytest.mark.parametrize("scrap", ["a", " ", "1,", "no ", '"', "he and ", "A 5-year-old man, "])
def test_long_unpunctuated_text_is_handled(scrap):
    text = "A 40-year-old man has a cough. " + scrap * (6000 // len(scrap))
    assert "sentence" in dict(every_edit(text, 0))
