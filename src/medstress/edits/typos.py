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

_PLAIN_WORD = re.compile(r"(?<![\w'’/-])[a-z]{4,}(?![\w'’/-])")


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(listed(read_data("clinical", "everyday")[name]))


@lru_cache(maxsize=64)
def _sites(text: str) -> tuple[tuple[int, int], ...]:
    layout, ordinary = layout_of(text), _words("words")
    sites = []
    for sentence in layout.prose:
        protected = bytearray(len(sentence.text))
        for a, b in protected_spans(sentence.text):
            protected[a:b] = b"\1" * (b - a)
        for word in _PLAIN_WORD.finditer(sentence.text):
            if word[0] in ordinary and not protected[word.start()]:
                sites.append((sentence.start + word.start(), sentence.start + word.end()))
    for a, b in layout.verbatim:
        sites = [site for site in sites if not a <= site[0] < b]
    return tuple(sites)


@cache
def slips(word: str) -> tuple[str, ...]:
    """Two letters swapped, or one doubled or dropped, within the word so that it can be read."""
    inner = range(1, len(word) - 1)
    made = [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in inner[:-1]]
    made += [word[:at] + word[at] + word[at:] for at in inner[1::2]]
    made += [word[:at] + word[at + 1 :] for at in inner[2::2] if len(word) > 7]
    real = _words("words") | _words("confusable")
    return tuple(typo for typo in made if typo not in real) or (word + word[-1],)


def add_typos(text: str, size: Size, rng: Random) -> str:
    """As many typos as the control of this size changes words, none in a protected fact."""
    sites = _sites(text)
    if not sites:
        raise Skip("there is no ordinary word outside the question")
    count = min(len(sites), control_amount(text, size))

    def draw() -> str:
        chosen = rng.sample(sites, count)
        return splice(text, [Change(a, b, rng.choice(slips(text[a:b]))) for a, b in chosen])

    return first_checked(text, draw)
