"""A file's columns as text, a few at a time, so that a large table is never held as text twice."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from medstress.files import delimited
from medstress.files.grid import Grid, open_grid
from medstress.files.json_rows import objects
from medstress.files.layout import FOOT_ROWS, Names, filled, foot_rows, unnamed
from medstress.files.records import as_text, one_spelling
from medstress.files.source import Source

#: Cells held as text at once: 16 bytes each, and more for long values.
_CELLS_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 10_000
_TAIL_BYTES = 50_000
#: Below this size the row reader is as quick.
FAST_FROM_BYTES = 200_000


@dataclass(frozen=True, slots=True)
class TextColumns:
    rows: pl.Series
    columns: Iterable[pl.Series]


def text_columns(source: Source, names: Names | None, expect: Sequence[str]) -> TextColumns:
    if source.format == "json":
        return _from_objects(source, expect)
    grid = open_grid(source, names, expect, pad=False)
    header = [name or unnamed(at) for at, name in enumerate(grid.layout.names)]
    if fast := _regular_csv(source, grid, header):
        return fast
    numbers: list[int] = []
    schema = dict.fromkeys(header, pl.String)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(grid.rows, _ROWS_AT_ONCE)):
        numbers.extend(number for number, _ in batch)
        frames.append(pl.DataFrame([cells for _, cells in batch], schema=schema, orient="row"))
    return TextColumns(pl.Series(numbers, dtype=pl.UInt32), pl.concat(frames).get_columns())


def _from_objects(source: Source, expect: Sequence[str]) -> TextColumns:
    rows = one_spelling(objects(source, expect), source.name)
    numbers: list[int] = []
    frames = []
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        numbers.extend(number for number, _ in batch)
        keys = dict.fromkeys(key for _, row in batch for key in row)
        cells = {key: [as_text(row.get(key)) for _, row in batch] for key in keys}
        frames.append(pl.DataFrame(cells, schema=dict.fromkeys(keys, pl.String)))
    columns = pl.concat(frames, how="diagonal").get_columns() if frames else []
    return TextColumns(pl.Series(numbers, dtype=pl.UInt32), columns)


def _regular_csv(source: Source, grid: Grid, header: list[str]) -> TextColumns | None:
    """Polars reads a large file in which every row is whole. Any other is left to the row reader.

    Polars fills short rows with nulls and cannot name a faulty row, so the rows are checked first.
    """
    dialect, data = grid.dialect, source.data
    if dialect is None or len(data) < FAST_FROM_BYTES or len(header) < 2:
        return None
    if dialect.separator == " " or not dialect.quoted:
        return None
    start = 0
    for _ in range(grid.layout.after):
        start = data.find(b"\n", start) + 1
        if data.count(b'"', 0, start) % 2:
            return None
    count = _whole_rows(data, start, dialect.separator, len(header))
    line_above = data[data.rfind(b"\n", 0, start - 1) + 1 : start]
    repeats_header = start > 0 and data.find(b"\n" + line_above, start) > 0
    if not count or repeats_header:
        return None

    # The last rows go through the row reader too, which knows a total when it sees one.
    cut = max(start, data.rfind(b"\n", 0, max(0, len(data) - _TAIL_BYTES)) + 1)
    while data.count(b'"', cut) % 2:
        cut = data.rfind(b"\n", 0, data.rfind(b'"', 0, cut)) + 1
    ending = Source(source.name, "delimited", data[cut:].rstrip(b"\n"), None, [])
    tail = list(delimited.rows(ending, delimited.Dialect(dialect.separator)))
    before = grid.layout.after + count - len(tail)
    last = [(before + number, cells) for number, cells in tail if filled(cells)][-FOOT_ROWS:]
    if foot := foot_rows(last, len(header), source.name, source.warnings):
        count = last[-foot][0] - grid.layout.after - 1

    def columns() -> Iterator[pl.Series]:
        step = max(1, _CELLS_AT_ONCE // count)
        scan = pl.scan_csv(
            io.BytesIO(data),
            has_header=False,
            skip_lines=grid.layout.after,
            separator=dialect.separator,
            schema=dict.fromkeys(header, pl.String),
        )
        for at in range(0, len(header), step):
            yield from (
                scan.select(pl.nth(range(at, min(at + step, len(header)))))
                .collect()
                .head(count)
                .get_columns()
            )

    first = grid.layout.after + 1
    return TextColumns(pl.int_range(first, first + count, dtype=pl.UInt32, eager=True), columns())


def _whole_rows(data: bytes, start: int, separator: str, width: int) -> int | None:
    """The number of rows, if each has `width` values and quotes only ever enclose a whole value."""
    import numpy as np

    end = len(data)
    while end > start and data[end - 1] == 10:
        end -= 1
    rows, mark = 0, ord(separator)
    while start < end:
        stop = min(end, start + (1 << 22))
        quotes = data.count(b'"', start, stop)
        # A block ends at a line end that is outside quotes.
        while stop < end and (data[stop - 1] != 10 or quotes % 2):
            following = data.find(b"\n", stop, end) + 1 or end
            quotes += data.count(b'"', stop, following)
            stop = following
        if quotes % 2:
            return None
        block = np.frombuffer(b"\n" + data[start:stop].removesuffix(b"\n") + b"\n", np.uint8)
        breaks = np.flatnonzero((block == mark) | (block == 10))[1:]
        if quotes:
            at = np.flatnonzero(block == 34)
            beside = np.concatenate([block[at[::2] - 1], block[at[1::2] + 1]])
            if not np.isin(beside, (mark, 10, 34)).all():
                return None
            breaks = breaks[np.searchsorted(at, breaks) % 2 == 0]
        ends = np.flatnonzero(block[breaks] == 10)
        if not np.array_equal(ends, np.arange(width - 1, len(breaks), width)):
            return None
        rows, start = rows + len(ends), stop
    return rows
