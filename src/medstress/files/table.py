"""Read a table from CSV, TSV, Excel, JSON, JSON Lines or Parquet, packed or not.

The format is told from the content. `expect` holds column names that the caller is looking for:
they help to find the header under titles, and the right sheet in a workbook. `names` are the
columns of a file that has no header. Every fault is an `InputError` naming the file and row.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medstress.files import limits
from medstress.files.headers import find_column, require_column
from medstress.files.layout import Names
from medstress.files.records import Record, Table, to_table
from medstress.files.source import open_source

if TYPE_CHECKING:
    import polars as pl

    from medstress.files.frame import Typed

__all__ = [
    "Record",
    "Table",
    "find_column",
    "read_frame",
    "read_records",
    "read_typed",
    "require_column",
]


def read_records(
    path: str | Path, *, names: Names | None = None, expect: Sequence[str] = ()
) -> Table:
    """Rows with their numbers and their values as written: for cases, replies and ratings."""
    return to_table(open_source(path, limits.RECORD_BYTES), names, expect)


def read_typed(
    path: str | Path,
    *,
    names: Names | None = None,
    expect: Sequence[str] = (),
    text: Sequence[str] = (),
) -> Typed:
    """Typed columns with row numbers and warnings. Columns named in `text` are left as text.

    A column that could be read in two ways stays text too, and `Typed.check` raises for it, so
    that a column which nobody uses stops nothing.
    """
    from medstress.files.frame import to_typed

    return to_typed(open_source(path, limits.FRAME_BYTES), names, expect, text)


def read_frame(
    path: str | Path,
    *,
    names: Names | None = None,
    expect: Sequence[str] = (),
    text: Sequence[str] = (),
) -> pl.DataFrame:
    """Numbers, dates, booleans and text. Raises if any column could be read in two ways."""
    typed = read_typed(path, names=names, expect=expect, text=text)
    typed.check(typed.frame.columns)
    return typed.frame
