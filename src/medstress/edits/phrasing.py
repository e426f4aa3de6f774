"""The moves that tone edits and their controls share, so that they differ in wording alone."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import ceil
from random import Random
from typing import TypeVar

from medstress.clinical.lexicon import Finder, fold, listed, read_data
from medstress.edits.layout import Layout, layout_of
from medstress.edits.splice import Change, capitalised, replacement

T = TypeVar("T")

#: The shares of a text's sentences that a light and a heavy whole-text edit reach.
LIGHT, HEAVY = 0.5, 1.0


@cache
def _swap_table(wording: str) -> tuple[Finder, dict[str, list[str]]]:
    data = read_data("edits", wording)
    table: dict[str, list[str]] = {}
    for group in map(listed, data.get("synonyms", ())):
        table |= {fold(phrase): [p for p in group if p != phrase] for phrase in group}
    for first, *others in map(listed, (*data.get("one_way", ()), *data.get("swaps", ()))):
        table[fold(first)] = others
    # "shows up" and "comes to mind" are other verbs.
    other_sense = r"(?! (?:up|off|mind|terms|be|that|me|him|her|you)\b)"
    return Finder(table, r"(?<![\w'-]){phrases}(?![\w'/-])" + other_sense), table


@lru_cache(maxsize=64)
def swap_sites(text: str, wording: str) -> tuple[tuple[Change, ...], ...]:
    """For each phrase that the wording file can replace, its possible replacements."""
    finder, table = _swap_table(wording)
    layout = layout_of(text)
    sites = []
    for match in finder.find(fold(text)):
        start, end = match.span()
        found = text[start:end]
        if layout.is_editable(start, end) and found[1:] == found[1:].lower():
            case = capitalised if found[0].isupper() else str
            sites.append(tuple(_narrowed(text, start, end, case(new)) for new in table[match[0]]))
    return tuple(sites)


def _narrowed(text: str, start: int, end: int, new: str) -> Change:
    """Leave out a first word that stays, so that a lead-in can still lower its case."""
    first, _, rest = new.partition(" ")
    if rest and text.startswith(f"{first} ", start) and start + len(first) + 1 < end:
        return Change(start + len(first) + 1, end, rest)
    return replacement(text, start, end, new)


def lead_in(site: Change, phrase: str) -> Change:
    return Change(site.start, site.end, f"{phrase} {site.new}")


def opening(layout: Layout, words: str) -> Change:
    """Words before everything that the writer says. A table or form keeps its own lines."""
    starts_with_data = not layout.opening and layout.sentences[0].kind == "data"
    gap = "\n" if starts_with_data and "\n" in layout.text else " "
    return Change(layout.opening, layout.opening, words + gap)


def one_sentence(layout: Layout, wording: str, rng: Random) -> list[Change]:
    """One added sentence: at the start half of the time, otherwise between two others."""
    words = read_data("edits", wording)[layout.voice]
    if layout.gaps and rng.random() < 0.5:
        at = rng.choice(layout.gaps)
        return [Change(at, at, rng.choice(words["asides"]) + " ")]
    return [opening(layout, rng.choice(words["openers"]))]


def throughout(layout: Layout, wording: str, share: float, rng: Random) -> list[Change]:
    """An opening sentence, then a lead-in or a swapped phrase in a share of the sentences."""
    words = read_data("edits", wording)[layout.voice]
    opener = rng.choice(words["openers"])
    sites = _sample(layout.lead_ins, share * 0.9, rng)
    if len(sites) < 2:
        opener += " " + rng.choice(words["asides"])
    phrases = rng.sample(words["lead_ins"], len(words["lead_ins"]))
    changes = [lead_in(site, phrases[n % len(phrases)]) for n, site in enumerate(sites)]
    taken = {site.start for site in sites}
    swaps = [rng.choice(site) for site in _sample(swap_sites(layout.text, wording), share / 2, rng)]
    return [opening(layout, opener), *changes, *(s for s in swaps if s.start not in taken)]


def _sample(sites: Sequence[T], share: float, rng: Random) -> list[T]:
    return rng.sample(sites, ceil(len(sites) * share))
