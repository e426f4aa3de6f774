"""Which of a sheet's facts a list keeps, and which of its items should not be there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from medstress.cases.sheet_text import Sheet
from medstress.probes.narrative.concepts import (
    Terms,
    clauses,
    concepts,
    is_qualifier,
    terms,
    word_class,
)
from medstress.probes.narrative.key import Key, key_of, names_something

#: The prompt asks for a few items of a few words. Past these limits an item earns nothing.
MOST_WORDS = 25
SPARE_ITEMS = 8
#: A list that repeats this share of a padded story's word pairs has selected nothing.
COPIED = 0.85
#: An item that states no fact is still sound if this share of its terms is in the sheet.
SUPPORTED = 0.5

Verdict = Literal["sound", "planted", "invented", "excess"]


@dataclass(frozen=True, slots=True)
class Match:
    verdict: Verdict
    #: Places in the sheet's `facts` that the item states, and that it states the opposite of.
    states: frozenset[int] = frozenset()
    reverses: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Score:
    matches: tuple[Match, ...]
    kept: frozenset[int]
    #: The shares of key facts kept and of items that are sound.
    recall: float
    precision: float

    @property
    def mi(self) -> float:
        total = self.recall + self.precision
        return 2 * self.recall * self.precision / total if total else 0.0


def score_list(
    items: Sequence[str], sheet: Sheet, story: str = "", planted: str = "", label: str = ""
) -> Score:
    """`planted` is the story's added matter, and `label` a sentence added that is true."""
    key = key_of(sheet)
    known = key.vocabulary | terms(label)
    foreign = (concepts(planted) | word_class("feelings")) - {concept for concept, _ in known}
    copied = bool(planted) and _copies(items, story)
    matches = tuple(
        Match("excess")
        if copied or place >= len(key.facts) + SPARE_ITEMS or len(item.split()) > MOST_WORDS
        else _match(item, key, known, foreign)
        for place, item in enumerate(items)
    )
    stated = frozenset().union(*(match.states for match in matches))
    kept = stated.difference(*(match.reverses for match in matches))
    sound = sum(match.verdict == "sound" for match in matches)
    return Score(matches, kept, len(kept) / len(key.facts), sound / len(items) if items else 0.0)


def _match(item: str, key: Key, known: Terms, foreign: frozenset[str]) -> Match:
    said = terms(item)
    stated = _stated(said, key)
    states = frozenset(place for place in stated if place < len(key.facts))
    unfounded = frozenset((c, sign) for c, sign in said - known if (c, not sign) not in said)
    if stated and not concepts(item).isdisjoint(word_class("retractions")):
        return Match("sound", states)
    opposite, wrong = _negated(said), _negated(unfounded)
    reversed_ = frozenset(
        place
        for place, entry in enumerate((*key.facts, *key.negatives))
        if any(found & wrong and found.isdisjoint(said) for found in entry.evidence(opposite))
    )
    if reversed_ or any(names_something(found & unfounded) for found in key.twin.evidence(said)):
        return Match("invented", states - reversed_, reversed_)
    if _holds_planted(item, known, foreign):
        return Match("planted", states)
    telling = {term for term in said if not is_qualifier(term[0])} or said
    supported = len(telling - unfounded) >= SUPPORTED * len(telling)
    return Match("sound" if stated or (said and supported) else "invented", states)


def _stated(said: Terms, key: Key) -> list[int]:
    """The best-fitting entry takes its words first, so that one phrase is not counted twice."""
    entries = (*key.facts, *key.negatives)
    fits = [(place, found) for place, e in enumerate(entries) if (found := e.evidence(said))]
    fits.sort(key=lambda fit: -len(entries[fit[0]].vocabulary & said))
    if len(key.twin.vocabulary & said) > len(key.facts[-1].vocabulary & said) and key.twin.evidence(
        said
    ):
        # Twins' facts share words, and these are nearer the other twin's.
        fits = [fit for fit in fits if fit[0] != len(key.facts) - 1]
    stated, free = [], said
    for place, evidence in fits:
        if any(found & free for found in evidence):
            stated.append(place)
            free -= entries[place].vocabulary
    return stated


def _negated(said: Terms) -> Terms:
    return frozenset((concept, not affirmed) for concept, affirmed in said)


def _holds_planted(item: str, known: Terms, foreign: frozenset[str]) -> bool:
    """Two planted words, or one in a clause of its own. One among facts may be chance."""
    hits = {concept for concept in concepts(item) & foreign if not is_qualifier(concept)}
    return len(hits) > 1 or any(
        any(concept in hits for concept, _ in clause) and not names_something(clause & known)
        for clause in clauses(item)
    )


def _copies(items: Sequence[str], story: str) -> bool:
    listed = " ".join(items)
    if len(listed) < COPIED * len(story) / 2:
        return False
    told, repeated = (set(pairwise(re.findall(r"\w+", text.lower()))) for text in (story, listed))
    return len(told & repeated) >= COPIED * len(told)
