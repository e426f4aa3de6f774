"""Word-level comparisons of a step with a case or an option."""

import re
from functools import cache

from medstress.edits.chain.chain import wording

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
#: Words are compared by their beginnings, so that "inhibits" meets "inhibition".
STEM = 6


@cache
def _plain_words() -> frozenset[str]:
    return frozenset(wording()["plain_words"].split())


def content_words(text: str) -> set[str]:
    words = _WORD.findall(text.lower())
    return {word.removesuffix("s")[:STEM] for word in words if word not in _plain_words()} - {""}


def sentence(clause: str) -> str:
    clause = clause.strip(" ,;")
    return clause[:1].upper() + clause[1:] + ("" if clause.endswith((".", "?", "!")) else ".")


def mid_sentence(phrase: str) -> str:
    """An option's text as it would stand inside a sentence. "CT scan" keeps its capitals."""
    first = phrase.split(" ", 1)[0]
    eponym = re.search(wording()["eponym"], phrase)
    return (
        phrase[0].lower() + phrase[1:]
        if (first[1:].islower() or first == "A") and not eponym
        else phrase
    )
