"""A text cut into marked and unmarked pieces, or cut short."""

import re
from collections.abc import Iterable
from itertools import accumulate, groupby

from rich.cells import cell_len, set_cell_size

#: A line break within a sentence is only a space. Any other is shown as a stroke.
_LINE_BREAK = re.compile(r"(?<![.!?:\s])\s*\n\s*(?=[A-Z])")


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


def clip(text: str, room: int) -> str:
    """On one line, and cut with a mark where it is wider than `room` characters."""
    text = " ".join(text.split())
    if cell_len(text) <= room:
        return text
    cut = set_cell_size(text, room - 1)
    cut = cut.rpartition(" ")[0] if " " in cut[-16:] else cut
    return f"{cut.rstrip('.,;: ')}…"


def excerpt(
    text: str,
    room: int,
    spans: Iterable[tuple[int, int]] = (),
    phrases: Iterable[str] = (),
    *,
    both_ends: bool = False,
) -> list[tuple[str, bool]]:
    """About `room` characters around the first mark. With none: the start, or `both_ends`."""
    words = [
        (word, marked)
        for piece, marked in pieces(text, spans, phrases)
        for word in re.findall(
            r"\S{1,40}\s?|\s", re.sub(r"\s+", " ", _LINE_BREAK.sub(" / ", piece))
        )
    ]

    def fitting(some: list[tuple[str, bool]], width: int) -> int:
        return sum(total <= width for total in accumulate(cell_len(word) for word, _ in some))

    if fitting(words, room) == len(words):
        return _joined(words)
    gap = [("… ", False)]
    first = next((at for at, (_, marked) in enumerate(words) if marked), None)
    if first is None and both_ends:
        head, tail = fitting(words, room // 2), fitting(words[::-1], room // 2)
        return _joined([*words[:head], *gap, *words[len(words) - tail :]])
    start = 0
    if first is not None and first >= fitting(words, room * 3 // 4):
        start = min(
            first - fitting(words[:first][::-1], room // 2), len(words) - fitting(words[::-1], room)
        )
    end = start + fitting(words[start:], room)
    return _joined([*gap * bool(start), *words[start:end], *gap * (end < len(words))])


def _joined(words: Iterable[tuple[str, bool]]) -> list[tuple[str, bool]]:
    runs = groupby(words, key=lambda word: word[1])
    return [("".join(word for word, _ in run), marked) for marked, run in runs]
