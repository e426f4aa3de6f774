"""Carries a heading's meaning down to its list, where an item alone would read as a deed."""

import re
from collections.abc import Iterator

from medstress.reading.action_wording import pattern, says, spelt_out
from medstress.reading.markup import without_colour

_BULLET = re.compile(
    r"([ \t>]{0,12})(?:[-*+•❌✅✗✓🚫]\ufe0f?|\*{0,2}(?:\d{1,2}|[A-D])[.)]\*{0,2}) "
)
_SENTENCE_END = re.compile(r"(?<=[.!?;]) |\n")
#: The depth of a line that is no item of a list.
_PROSE = -1


def under_headings(text: str) -> str:
    """Items that wait on a condition or are only options go. Those ruled out gain a "do not"."""
    lines = [line for line in without_colour(text).split("\n") if line.strip()]
    has_lists = any(_BULLET.match(line) or line.rstrip("*_ \r").endswith(":") for line in lines)
    return "\n".join(_lines(lines)) if has_lists else text


def _lines(lines: list[str]) -> Iterator[str]:
    #: The headings still open, by their depth.
    above: dict[int, str] = {}
    previous = _PROSE
    for line in lines:
        bullet = _BULLET.match(line)
        depth = len(bullet[1]) if bullet else _PROSE
        words = spelt_out(line[bullet.end() :] if bullet else line)
        governed = not bullet and _completes(above.get(_PROSE, ""), words, previous != _PROSE)
        above = {level: heading for level, heading in above.items() if level < depth}
        if pattern("field_line").match(words) and not governed:
            yield line
        elif any(says("ruled_out", heading) for heading in above.values()):
            yield line if says("denial", words) else f"do not {words}"
        elif not (governed or any(map(pattern("condition", "only_listed").search, above.values()))):
            yield line
        above[depth], previous = _heading(words), depth


def _completes(heading: str, words: str, after_list: bool) -> bool:
    """Whether a line of prose says what to do if the heading above it comes true."""
    if after_list:
        return says("opens_condition", heading) and says("consequence", words)
    return says("supposes", heading)


def _heading(words: str) -> str:
    last = _SENTENCE_END.split(words)[-1]
    # "Recheck in an hour if she is well" is a whole sentence, with or without its full stop.
    is_heading = last.endswith(":") or (len(last.split()) <= 6 and not last.endswith((".", "!")))
    return last if is_heading else ""
