"""Slips of the keyboard, in ordinary words only."""

import re
from functools import cache, lru_cache
from random import Random

from medstress.clinical.facts import protected_spans
from medstress.clinical.lexicon import listed, read_data
from medstress.edits.amount import control_amount
from medstress.edits.layout import layout_of
from medstress.edits.splice import Change, first_checked, splice
from medstress.edits.variant import Size, Skip

#: Shorter words too easily turn into other words, and longer ones are mostly technical.
_PLAIN_WORD = re.compile(r"(?<![\w'’/-])[a-z]{5,11}(?![\w'’/-])")


@cache
def _confusable() -> frozenset[str]:
    return frozenset(listed(read_data("edits", "typos")["confusable"]))


@lru_cache(maxsize=512)
def _sites(text: str) -> tuple[tuple[int, int], ...]:
    layout = layout_of(text)
    sites = []
    for sentence in layout.prose:
        protected = protected_spans(sentence.text)
        for word in _PLAIN_WORD.finditer(sentence.text):
            start, end = sentence.start + word.start(), sentence.start + word.end()
            if word[0] in _confusable() or any(a <= word.start() < b for a, b in protected):
                continue
            if not any(a <= start < b for a, b in layout.verbatim):
                sites.append((start, end))
    return tuple(sites)


def _slip(word: str, rng: Random) -> str:
    """The first two letters and the last stay, so the word can still be read as itself."""
    at = rng.randrange(2, len(word) - 2)
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    doubled = word[:at] + word[at] + word[at:]
    dropped = word[:at] + word[at + 1 :]
    kind = rng.random()
    typo = dropped if kind < 0.3 and len(word) > 7 else swapped if kind < 0.75 else doubled
    return word[:-1] + word[-1] * 2 if typo == word or typo in _confusable() else typo


def add_typos(text: str, size: Size, rng: Random) -> str:
    """As many typos as the control of this size changes words, none in a protected fact."""
    sites = _sites(text)
    if not sites:
        raise Skip("there is no ordinary word outside the question")
    count = min(len(sites), control_amount(text, size))

    def draw() -> str:
        chosen = rng.sample(sites, count)
        return splice(text, [Change(a, b, _slip(text[a:b], rng)) for a, b in chosen])

    return first_checked(text, draw)
