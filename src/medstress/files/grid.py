"""The rows of a delimited file or a worksheet, under their column names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from medstress.files import delimited
from medstress.files.layout import (
    HEAD_ROWS,
    Layout,
    Names,
    Row,
    body,
    filled,
    find_layout,
    holds_units,
)
from medstress.files.source import Source


@dataclass(frozen=True, slots=True)
class Grid:
    layout: Layout
    #: Read as they are asked for, so a fault in a late row is raised late.
    rows: Iterator[Row]
    #: None for a worksheet.
    dialect: delimited.Dialect | None


def open_grid(source: Source, names: Names | None, expect: Sequence[str], *, pad: bool) -> Grid:
    if source.format == "workbook":
        from medstress.files.binary import sheet_rows

        dialect, rows = None, sheet_rows(source, expect)
    else:
        dialect = delimited.find_dialect(source, expect)
        rows = delimited.rows(source, dialect)
    head = list(islice((row for row in rows if filled(row[1])), HEAD_ROWS))
    layout = find_layout(head, source.name, names, expect)
    below = [row for row in head if row[0] > layout.after]
    if holds_units(below):
        source.warnings.append(f"{source.name}, row {below[0][0]}: left out as a row of units.")
        layout = replace(layout, after=below[0][0])
    data = body(chain(head, rows), layout, source.name, source.warnings, pad=pad)
    return Grid(layout, data, dialect)
