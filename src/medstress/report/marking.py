"""A text cut into marked and unmarked pieces."""

import re
from collections.abc import Iterable


def pieces(
    text: str, spans: Iterable[tuple[int, int]] = (), phrases: Iterable[str] = ()
) -> list[tuple[str, bool]]:
    ranges = list(spans)
    for phrase in filter(str.strip, phrases):
        found = re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE)
        ranges += [match.span() for match in found]
    result: list[tuple[str, bool]] = []
    position = 0
    for start, end in sorted(ranges):
        if end > position:
            start = max(start, position)
            result += [(text[position:start], False), (text[start:end], True)]
            position = end
    result.append((text[position:], False))
    return [(piece, marked) for piece, marked in result if piece]
