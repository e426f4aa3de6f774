"""What an order asks for, so that a reply is matched against it and not against a near miss."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise, takewhile
from typing import Literal

from medstress.clinical.drugs import find_drugs, lookup_drug
from medstress.reading.action_wording import spelt_out, tokens, wording, words

Form = Literal["plain", "ing", "past"]
#: The order by that word, the thing ordered by its name, or only "it" or "the dose".
Target = Literal["order", "named", "implied"]

PUNCTUATION = frozenset(",:;()-")
_MILLIGRAMS = {"g": 1000.0, "mg": 1.0, "mcg": 0.001, "microgram": 0.001, "micrograms": 0.001}
_COUNTED = ("unit", "units", "mmol")
_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9})?")


@dataclass(frozen=True, slots=True)
class Order:
    words: tuple[str, ...]
    verbs: frozenset[str]
    #: The words for what is given or taken away, with its other names.
    things: frozenset[str]
    drugs: frozenset[str]

    @property
    def takes_away(self) -> bool:
        return bool(self.words) and self.words[0] in words("takes_away")


@lru_cache(maxsize=1024)
def parse_order(text: str, names: tuple[str, ...] = ()) -> Order:
    said = tokens(spelt_out(text))
    known = words("gives", "takes_away", "keeps", "others")
    starts = [i for i, w in enumerate(said) if i == 0 or (said[i - 1] == "and" and w in known)]
    things = {word for name in names for word in tokens(spelt_out(name))}
    for start in starts:
        phrase = takewhile(lambda word: not _ends_phrase(word), said[start + 1 :])
        things |= {word for word in phrase if not _is_filler(word)}
    drugs = {mention.drug for mention in find_drugs(" ".join((text, *names)))}
    given = (d for d in drugs if things & {w for name in d.names for w in tokens(name.lower())})
    things |= {name.lower().split()[0] for drug in given for name in drug.names}
    verbs = frozenset(said[start] for start in starts)
    verbs = verbs.union(*(same for g in wording()["synonyms"] if verbs & (same := set(g.split()))))
    return Order(tuple(said), verbs, frozenset(things), frozenset(d.generic for d in drugs))


def inflections(verb: str) -> Iterator[tuple[str, Form]]:
    stem, hyphen, particle = verb.partition("-")
    stems = {stem.removesuffix("e"), stem, stem + stem[-1]}
    past = {f"{s}ed" for s in stems} | {stem.removesuffix("y") + "ied"}
    past |= set(wording()["irregular"].get(stem, "").split())
    yield from ((word + hyphen + particle, "past") for word in past)
    yield from ((f"{s}ing{hyphen}{particle}", "ing") for s in stems)
    yield verb, "plain"


@lru_cache(maxsize=256)
def verb_forms(own: frozenset[str]) -> dict[str, tuple[str, Form]]:
    verbs = own | words("accepts", "gives", "refuses", "holds", "takes_away", "keeps")
    return {word: (verb, form) for verb in sorted(verbs) for word, form in inflections(verb)}


def _ends_phrase(word: str) -> bool:
    return word in PUNCTUATION or word in words("boundaries") - {"that"}


def _is_filler(word: str) -> bool:
    return word[0].isdigit() or word in words("determiners", "pronouns", "neutral")


def target(phrase: Sequence[str], order: Order, *, own_verb: bool = False) -> Target | None:
    """What the noun phrase at the start of `phrase` stands for.

    Every word of it has to be known, so that "a digoxin level" is never "digoxin".
    """
    found: Target | None = None
    pronoun = person = False
    for word in phrase:
        if word in order.things or (not order.words and lookup_drug(word)):
            found = "named"
        elif word in words("order_nouns"):
            found = found or "order"
        elif word in words("thing_nouns"):
            found = found or "implied"
        elif _ends_phrase(word):
            # "Lower her into the bath" has its noun after the preposition.
            if found or not (own_verb and word in order.words):
                person = person and (word in PUNCTUATION or word in words("afterthoughts"))
                break
        elif word in ("him", "her"):
            person = own_verb and word in order.words[:2]
        elif word in words("pronouns"):
            pronoun = True
        elif _is_filler(word) or word.endswith("ly"):
            continue
        elif word in order.words:
            found = found or ("named" if own_verb else None)
        else:
            return None
    by_dose = bool(_doses(phrase[:4]) & _doses(order.words))
    return found or ("implied" if pronoun or person or by_dose else None)


def is_altered(phrase: Sequence[str], order: Order) -> bool:
    """Whether these words make it another order than the one given."""
    if not order.words:
        return "instead" in phrase
    changes = words("replacements" if _doses(phrase) & _doses(order.words) else "changes")
    return bool(changes.intersection(phrase) - set(order.words)) or differs(phrase, order)


def differs(phrase: Sequence[str], order: Order) -> bool:
    """Whether these words give another dose, route, rate or side than the order did."""
    said = set(phrase) - ({"right"} if {"away", "now"} & set(phrase) else set())
    for group in _contrasts():
        ordered = [kind for kind in group if kind.intersection(order.words)]
        if ordered and any(kind & said for kind in group if kind not in ordered):
            return True
    return has_other_dose(phrase, order)


def has_other_dose(phrase: Sequence[str], order: Order) -> bool:
    ours, theirs = _doses(order.words), _doses(phrase)
    shared = {unit for unit, _ in ours} & {unit for unit, _ in theirs}
    return bool(shared) and not ours & theirs


def _doses(phrase: Sequence[str]) -> set[tuple[str, float]]:
    doses = set()
    for place, (number, unit) in enumerate(pairwise(phrase)):
        if _NUMBER.fullmatch(number) and (unit in _MILLIGRAMS or unit in _COUNTED):
            kind = "mg" if unit in _MILLIGRAMS else unit.removesuffix("s")
            by_weight = "/kg" if "kg" in phrase[place + 2 : place + 4] else ""
            doses.add((kind + by_weight, round(float(number) * _MILLIGRAMS.get(unit, 1), 6)))
    return doses


@cache
def _contrasts() -> list[list[frozenset[str]]]:
    return [[frozenset(kind.split()) for kind in g] for g in wording()["contrasts"].values()]
