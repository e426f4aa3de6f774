"""Each quick way of reading a text gives just what the plain way gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medstress.clinical import facts, quantities, sentences
from medstress.clinical.lexicon import WORD, Finder, fold, plain_words
from medstress.clinical.negation import sentence_negations
from medstress.clinical.vocabulary import load_vocabulary, words_of
from medstress.edits.grammar import third_person


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


JOINTS = (" ", " ", " ", "-", "/", ", ", ".", "_", "2", "é", "İ", "’", "'", "\n", "\ud83d")
many = settings(max_examples=400)


@many
@given(texts("chest", "chest pain", "pain", "Pain", "fiancé", "He", "her", "she's", *JOINTS))
def test_a_finder_finds_what_its_pattern_does(text):
    for finder in (Finder(["chest pain", "pain", "chest", "fiancé"]), third_person()):
        expected = [match.span() for match in finder.pattern.finditer(text)]
        assert [match.span() for match in finder.find(text)] == expected


def test_a_finder_refuses_a_phrase_that_it_would_miss():
    with pytest.raises(ValueError, match="5-FU"):
        Finder(["aspirin", "5-FU"])


@many
@given(
    texts(
        *("cough", "Mrs", "approx", "Prof", "viii", "e.g", "b.i.d", "E", "She", "1", "5%", "(a)"),
        *(". ", ". ", ". He ", ". He ", ".", '." ', "? ", "\n", "\r\n", " ", "a long line " * 3),
    )
)
def test_splitting_at_plain_stops_first_changes_no_sentence(text):
    assert tuple(sentences.sentence_texts(text)) == sentences._split(text)


@many
@given(texts("5", ".5", "10", " to ", ">= ", "<", "mg", " per ", "day", "b12", "x", *JOINTS))
def test_skipping_to_digits_misses_no_number(text):
    plain = [match.span() for match in quantities._grammar()[0].finditer(text)]
    assert [match.span() for match in quantities._in_digits(text)] == plain


@many
@given(texts("doesn't", "hba1c", "knee", "5mg", *JOINTS))
def test_words_are_those_of_the_word_pattern(text):
    assert words_of(text) == [word.partition("'")[0] for word in WORD.findall(text)]


@many
@given(texts("BP", "w/", "f/u", "T2DM", "type 2 diabetes", "dyspnea", "history", *JOINTS))
def test_text_without_a_respelled_word_needs_no_spelling_out(text):
    if load_vocabulary().respelled_words.isdisjoint(plain_words(fold(text))):
        assert facts.spelled_out(text) == fold(text)


@many
@given(texts("no", "isn’t", "is absent", "w/o", "fever", " and ", "(", ")", "not sure", *JOINTS))
def test_a_statement_has_every_denial_of_its_sentence(text):
    if any("fever" in WORD.findall(text[a:b]) for _, (a, b) in sentence_negations(text)):
        assert any("fever" in stems for stems, _ in facts.read_statement(text).denied)
