"""Other people's text made harmless for a terminal, a log or an XML file."""

import re
from collections.abc import Mapping, Sequence

import orjson

#: Control characters, line separators, direction overrides, and what XML and UTF-8 cannot hold.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
#: The folders of an absolute path, but not those of a web address.
_FOLDERS = re.compile(r"(?<![\w/.~\])])(?:/(?:[^\s/]+/)+|[A-Z]:\\(?:[^\s\\]+\\)+)")


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def printable(text: str, *, lines: bool = False) -> str:
    """What would steer a terminal is shown as an escape. `lines` keeps line breaks."""
    text = _UNSAFE.sub(_escaped, text)
    return text if lines else text.replace("\n", " ")


def pathless(text: str) -> str:
    """A report travels, and the folders of the machine that made it are no part of it."""
    return _FOLDERS.sub("", text)


def json_line(row: Mapping[str, object]) -> bytes:
    return _UNSAFE.sub(_escaped, orjson.dumps(row, default=dict).decode()).encode() + b"\n"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table as lines: the first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if place else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
