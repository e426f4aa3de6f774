"""Make a few changes to a text, and mend the capitals and articles around them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from medstress.edits.splice import article
from medstress.edits.variant import Span

_ARTICLE = re.compile(r"(?:\b(a|an)|(?:^|(?<=[.?!:\n] )|(?<=\n))(A|An)) $")
_SENTENCE_START = re.compile(r"(?:^|[.?!][\"”)]? +|\n\s*)$")


@dataclass(frozen=True, slots=True, order=True)
class Change:
    start: int
    end: int
    text: str
    #: Whether it is shown as the edit, rather than as grammar mended around the edit.
    marked: bool = True


def splice(text: str, changes: Iterable[Change]) -> tuple[str, tuple[Span, ...]]:
    """The new text, and where in it the changes lie. A change inside an earlier one is dropped."""
    out, done, spans = "", 0, []
    for change in sorted(changes):
        if change.start < done:
            continue
        out += text[done : change.start]
        new, done = change.text, change.end
        near = max(len(out) - 8, 0)
        if _SENTENCE_START.search(out, near) and text[change.start : change.start + 1].isupper():
            if not new and text[done : done + 1].islower():
                new, done = text[done], done + 1
            new = new[:1].upper() + new[1:]
        elif (before := _ARTICLE.search(out, near)) and (word := new or text[done : done + 12]):
            fitting = article(word)
            out = f"{out[: before.start()]}{fitting if before[1] else fitting.capitalize()} "
        if change.text and change.marked:
            spans.append((len(out), len(out) + len(new)))
        out += new
    return out + text[done:], tuple(spans)
