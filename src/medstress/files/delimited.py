"""CSV and its relatives: which separator a file uses, and its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from medstress.errors import InputError
from medstress.files import limits
from medstress.files.layout import HEAD_ROWS, NUMBER, Row, filled, has_name, is_comment
from medstress.files.source import Source

#: Where two fit equally, the earlier wins: commas also stand in prose and in numbers.
_SEPARATORS = ("\t", ";", "|", ",")
#: Stands in for the separator of a file with one column.
_NONE = "\x1f"
_HINT = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n', re.I)


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    #: False for tab-separated files whose quotation marks are only punctuation.
    quoted: bool = True
    #: The first line is Excel's `sep=;`.
    hinted: bool = False


def find_dialect(source: Source, expect: Sequence[str]) -> Dialect:
    if hint := _HINT.match(source.data):
        return Dialect(hint[1].decode(), hinted=True)
    heads = {separator: _sample(source, separator) for separator in (*_SEPARATORS, " ")}
    named = [
        separator
        for separator in _SEPARATORS
        if any(filled(cells) > 1 and has_name(cells, expect) for cells in heads[separator])
    ]
    first = heads[","][0] if heads[","] else []
    if not named and len(first) == 1 and has_name(first, expect):
        return Dialect(_NONE, _quotes_hold(source, _NONE))
    separator = max(named or _SEPARATORS, key=lambda separator: _fit(heads[separator]))
    if _fit(heads[separator]) == 0:
        cells = [cell for row in heads[" "][1:] for cell in row if cell]
        numbers = sum(1 for cell in cells if NUMBER.fullmatch(cell))
        separator = " " if _fit(heads[" "]) == 1 and numbers * 2 > len(cells) else ","
    return Dialect(separator, separator != "\t" or _quotes_hold(source, separator))


def rows(source: Source, dialect: Dialect) -> Iterator[Row]:
    number = 0
    try:
        for number, cells in enumerate(_reader(source, dialect, strict=True), 1):
            if number > 1 or not dialect.hinted:
                yield number, cells
    except csv.Error as error:
        cause = (
            f"a value is longer than {limits.CELL_CHARACTERS:,} characters, or its quote is open"
            if "limit" in str(error)
            else "a quoted value is not closed, or text follows its closing quote"
        )
        raise InputError(
            f"{source.name}, row {number + 1}: {cause}. Put quotes around the whole value, "
            'and write a quote inside it as "".'
        ) from None


def _reader(source: Source, dialect: Dialect, *, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(limits.CELL_CHARACTERS)
    # Not `splitlines`, which would also break at U+2028 and form feeds inside a value.
    lines = io.TextIOWrapper(io.BytesIO(source.data), encoding="utf-8", newline="\n")
    return csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )


def _sample(source: Source, separator: str) -> list[list[str]]:
    reader = filter(filled, _reader(source, Dialect(separator), strict=False))
    sample: list[list[str]] = []
    try:
        sample.extend(islice(reader, HEAD_ROWS))
    except csv.Error:
        return sample
    return sample


def _fit(sample: Sequence[Sequence[str]]) -> float:
    """The share of rows that have the commonest width above one."""
    plain = [cells for cells in sample if not is_comment(cells)] or sample
    widths = Counter(len(cells) for cells in plain if len(cells) > 1)
    return max(widths.values()) / len(plain) if widths else 0


def _quotes_hold(source: Source, separator: str) -> bool:
    """Whether quotes are CSV's. If not, and every line is a whole row, they are punctuation."""
    if b'"' not in source.data:
        return True
    try:
        for _ in _reader(source, Dialect(separator), strict=True):
            pass
    except csv.Error:
        lines = (line for line in io.BytesIO(source.data) if line.strip())
        return len({line.count(separator.encode()) for line in lines}) > 1
    return True
