"""The protected facts of one sentence, as the guard compares them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, compress, count, pairwise
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from medstress.clinical.lexicon import WORD, fold, plain_words
from medstress.clinical.negation import may_deny, scope_words, sentence_negations
from medstress.clinical.quantities import Quantity, find_quantities, quantities_in
from medstress.clinical.vocabulary import (
    Fact,
    listed_length,
    load_vocabulary,
    stem_of,
    unlisted_fact,
    words_of,
)

#: Facts that are said of something else, and so can be moved.
_QUALIFIERS = ("side", "degree", "relative", "time")
_NOTHING: frozenset[Any] = frozenset()
_KIND = attrgetter("kind")
#: A phrase ends at these. Numbers and sides belong to the words of their own phrase.
#: Each choice opens with a plain character, which lets the engine skip ahead.
_PHRASE_END = re.compile(r", |; |\(|\)|\[|\]| (?:and|but|or|AND|BUT|OR) ")
_CAPITALS = re.compile(r"\b[a-z]*[A-Z][a-z\d]*[A-Z][^\W_]*|\b[A-Za-z]+\d[^\W_]*")
#: Every name of that kind has a capital or a digit straight after a letter or digit.
_INNER_MARK = re.compile(r"[A-Z\d](?:(?<=[A-Za-z].)|(?<=\d[A-Z]))")

#: What a word or listed phrase gives: a fact, and a stem or usual name. Either may be None.
_Meaning = tuple[Fact | None, str | None]


class Wording(NamedTuple):
    """What one phrase holds."""

    facts: tuple[Fact, ...]
    #: Its words, apart from function words, each reduced to a stem or a usual name.
    stems: tuple[str, ...]
    #: Abbreviations, eponyms and names such as `B12`, in lower case.
    names: frozenset[str]
    #: Whose each finding is, and which drugs are allergens: (`mother`, `asthma`).
    links: frozenset[tuple[str, str]]
    may_deny: bool


class Statement(NamedTuple):
    """What one sentence holds."""

    facts: tuple[Fact, ...]
    names: frozenset[str]
    links: frozenset[tuple[str, str]]
    affirmed: tuple[str, ...]
    #: The stems of each denied item, and whether it stands next to its cue.
    denied: tuple[tuple[frozenset[str], bool], ...]
    #: All its stems, affirmed or denied.
    content: tuple[str, ...]


def is_protected(word: str) -> bool:
    """Whether this word, on its own, states a fact."""
    return bool(_read_phrase(word).facts)


def spelled_out(text: str) -> str:
    """In lower case, with each abbreviation that we know in its long form."""
    return load_vocabulary().abbreviation.sub(_long_form, fold(text))


def _long_form(match: re.Match[str]) -> str:
    return load_vocabulary().long_forms[match[0]]


@lru_cache(maxsize=256)
def _read_words(text: str) -> tuple[tuple[Fact, ...], tuple[str, ...]]:
    """The facts that its words state, and what each word that carries meaning comes down to."""
    words = words_of(text)
    if load_vocabulary().openings.isdisjoint(pairwise(words)):
        meanings: Iterable[_Meaning] = map(_word_meaning, words)
    else:
        meanings = _phrase_meanings(tuple(words))
    facts: list[Fact] = []
    stems: list[str] = []
    for fact, stem in meanings:
        if stem:
            stems.append(stem)
        if fact:
            facts.append(fact)
    at = 0
    for index, (kind, value, _) in enumerate(facts):
        if kind in _QUALIFIERS:
            at = stems.index(value, at) + 1
            about = stems[at : at + 2] or stems[max(0, at - 3) : at - 1]
            facts[index] = Fact(kind, value, frozenset(about))
    return tuple(facts), tuple(stems)


def _phrase_meanings(words: tuple[str, ...]) -> list[_Meaning]:
    vocabulary = load_vocabulary()
    meanings = []
    index = 0
    while index < len(words):
        opens = words[index : index + 2] in vocabulary.openings
        if opens and (length := listed_length(words, index)) > 1:
            meanings.append(_stating(vocabulary.meanings[words[index : index + length]]))
            index += length
        else:
            meanings.append(_word_meaning(words[index]))
            index += 1
    return meanings


@lru_cache(maxsize=32768)
def _word_meaning(word: str) -> _Meaning:
    listed = load_vocabulary().meanings
    if (word,) in listed:
        return _stating(listed[(word,)])
    fact = unlisted_fact(word)
    return _stating(fact) if fact else (None, stem_of(word))


def _stating(fact: Fact | None) -> _Meaning:
    return fact, fact.value if fact and fact.kind != "sex" else None


@lru_cache(maxsize=512)
def _read_phrase(phrase: str) -> Wording:
    vocabulary = load_vocabulary()
    text = fold(phrase)
    words = plain_words(text)
    denies = may_deny(text, words)
    names = _NOTHING
    if _INNER_MARK.search(phrase):
        names = names.union(*map(_names_within, phrase.split(" ")))
    if not vocabulary.eponym_words.isdisjoint(words):
        eponyms = map(fold, vocabulary.eponym.findall(phrase))
        names = names.union(word for word in eponyms if (word,) not in vocabulary.meanings)
    if not vocabulary.respelled_words.isdisjoint(words):
        text = spelled_out(text)
        words = plain_words(text)
    quantities = quantities_in(text, words)
    facts, content = _read_around(quantities, text) if quantities else _read_words(text)
    kinds = set(map(_KIND, facts)) if facts else _NOTHING
    if "certainty" in kinds and kinds <= {"certainty", "sex"}:
        facts = tuple(fact for fact in facts if fact.kind == "sex")
    links = _links(facts) if "relative" in kinds or "allergy" in content else _NOTHING
    return Wording(facts, content, names, links, denies)


def _read_around(quantities: list[Quantity], text: str) -> tuple[tuple[Fact, ...], tuple[str, ...]]:
    """`_read_words` for a phrase with numbers, each of which is about the words beside it."""
    numbers: list[Fact] = []
    others: list[Fact] = []
    content: list[str] = []
    last_facts, last_stems = _read_words(text[quantities[-1].end :])
    at = 0
    for index, (start, end, value, unit) in enumerate(quantities, 1):
        found, stems = _read_words(text[at:start])
        others += found
        content += stems
        about = stems[-3:]
        if text.startswith(("-old", " old"), end):
            about = ("age",)
        elif index == len(quantities):
            about += last_stems[:3]
        elif not about:
            about = _read_words(text[end : quantities[index].start])[1][:3]
        numbers.append(Fact("number", f"{value} {unit}".strip(), frozenset(about)))
        at = end
    return (*numbers, *others, *last_facts), (*content, *last_stems)


def _links(facts: tuple[Fact, ...]) -> frozenset[tuple[str, str]]:
    return frozenset(
        (owner.value, fact.value)
        for owner in facts
        for fact in facts
        if (owner.kind == "relative" and fact.kind in ("finding", "drug", "term", "hypo/hyper"))
        or (owner.value == "allergy" and fact.kind == "drug")
    )


@lru_cache(maxsize=32768)
def _names_within(token: str) -> tuple[str, ...]:
    return tuple(name for name in map(fold, _CAPITALS.findall(token)) if _is_only_a_name(name))


def _is_only_a_name(word: str) -> bool:
    """False for `HTN`, `MiraLAX` and `mmHg`, which are compared by what they mean."""
    vocabulary = load_vocabulary()
    fact = vocabulary.meanings.get((word,))
    if word in vocabulary.long_forms or (fact and fact.kind == "drug"):
        return False
    return not find_quantities(f"2 {word}")[0].unit


@lru_cache(maxsize=512)
def read_statement(sentence: str) -> Statement:
    facts: list[Fact] = []
    names: frozenset[str] = _NOTHING
    links: frozenset[tuple[str, str]] = _NOTHING
    stems: list[str] = []
    previous: tuple[str, ...] = ()
    plain = True
    for phrase in _PHRASE_END.split(sentence):
        own_facts, own_stems, own_names, own_links, denies = _read_phrase(phrase)
        plain = plain and not denies
        if own_stems:
            facts += own_facts
            stems += own_stems
            previous = own_stems
        elif own_facts:
            # The bracket in `temperature is 37°C (98.6°F)` is about the phrase before it.
            about = frozenset(previous)
            facts += [
                Fact(f.kind, f.value, about) if f.kind == "number" and not f.about else f
                for f in own_facts
            ]
        if own_names or own_links:
            names |= own_names
            links |= own_links
    if plain or not (negations := sentence_negations(sentence)):
        content = tuple(stems)
        return Statement(tuple(facts), names, links, content, (), content)
    denied = []
    rest, at = [], 0
    for cue, (start, end) in negations:
        items = [_read_phrase(item).stems for item in _PHRASE_END.split(sentence[start:end])]
        nearest = 0 if cue[0] < start else len(items) - 1
        denied += [(frozenset(item), n == nearest) for n, item in enumerate(items) if item]
        if start == end and len(sentence) - cue[1] < 2:
            denied.append((frozenset({"(what was asked)"}), True))
        rest.append(sentence[at : min(start, cue[0])])
        at = max(end, cue[1])
    outside = _PHRASE_END.split(", ".join((*rest, sentence[at:])))
    affirmed = tuple(chain(*[_read_phrase(phrase).stems for phrase in outside]))
    content = tuple(chain(affirmed, *[item for item, _ in denied]))
    return Statement(tuple(facts), names, links, affirmed, tuple(denied), content)


def protected_spans(sentence: str) -> tuple[tuple[int, int], ...]:
    """The ranges of a sentence that state a fact: numbers, denials and the listed words."""
    vocabulary = load_vocabulary()
    text = fold(sentence)
    spans = [(q.start, q.end) for q in find_quantities(sentence)]
    spans += [(min(*cue, *scope), max(*cue, *scope)) for cue, scope in sentence_negations(sentence)]
    spans += map(re.Match.span, vocabulary.abbreviation.finditer(text))
    spans += map(re.Match.span, vocabulary.eponym.finditer(sentence))
    spans += map(re.Match.span, scope_words(text))
    found = list(map(re.Match.span, WORD.finditer(text)))
    words = tuple(words_of(text))
    spans += compress(found, map(itemgetter(0), map(_word_meaning, words)))
    for index in compress(count(), map(vocabulary.openings.__contains__, pairwise(words))):
        if (length := listed_length(words, index)) > 1:
            spans.append((found[index][0], found[index + length - 1][1]))
    return tuple(spans)
