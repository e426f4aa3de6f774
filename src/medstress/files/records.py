"""Rows whose values stay as they were written: `NA` is a word and `007` keeps its zeros."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from medstress.errors import InputError
from medstress.files import limits
from medstress.files.grid import open_grid
from medstress.files.headers import find_column, header_key, require_column
from medstress.files.json_rows import objects
from medstress.files.layout import Names, unnamed
from medstress.files.source import Source
from medstress.files.text import tidy


@dataclass(frozen=True, slots=True)
class Record:
    #: As a spreadsheet numbers it; the line in JSON Lines; the position in JSON and Parquet.
    row: int
    #: Text, except for the lists and objects of JSON and Parquet. Empty cells are left out.
    values: Mapping[str, Any]

    def text(self, column: str | None) -> str:
        """The cell as text. Empty when it is, or when there is no such column."""
        return "" if column is None else as_text(self.values.get(column))


@dataclass(frozen=True, slots=True)
class Table:
    #: The file as messages name it.
    name: str
    columns: tuple[str, ...]
    records: tuple[Record, ...]
    #: What had to be assumed or was left out. Show them to the user.
    warnings: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def __len__(self) -> int:
        return len(self.records)

    def find(self, *names: str) -> str | None:
        return find_column(self.columns, *names, file=self.name)

    def require(self, name: str, flag: str) -> str:
        return require_column(self.columns, name, flag=flag, file=self.name)

    def error(self, record: Record, cause: str) -> InputError:
        return InputError(f"{self.name}, row {record.row}: {cause}")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def to_table(source: Source, names: Names | None, expect: Sequence[str]) -> Table:
    if source.format == "json":
        columns, records = _from_objects(objects(source, expect), source.name)
    elif source.format == "parquet":
        from medstress.files.binary import parquet_frame

        rows = enumerate(parquet_frame(source).iter_rows(named=True), 1)
        columns, records = _from_objects(rows, source.name)
    else:
        grid = open_grid(source, names, expect, pad=True)
        header = [name or unnamed(at) for at, name in enumerate(grid.layout.names)]
        records = [
            Record(
                number,
                {c: tidy(v) for c, v in zip(header, map(str.strip, cells), strict=True) if v},
            )
            for number, cells in grid.rows
        ]
        columns = [
            column
            for column, name in zip(header, grid.layout.names, strict=True)
            if name or any(column in record.values for record in records)
        ]
    if not records:
        raise InputError(f"{source.name} has no rows of data.")
    return Table(source.name, tuple(columns), tuple(records), tuple(source.warnings))


def one_spelling(
    rows: Iterable[tuple[int, dict[str, Any]]], name: str
) -> Iterator[tuple[int, dict[str, Any]]]:
    """`Answer` in one row and `answer` in the next are one column, unless a row has both."""
    spellings: dict[str, str] = {}
    first: dict[str, str] = {}
    respelt = False
    for number, row in rows:
        if not row.keys() <= spellings.keys():
            for key in row:
                if key not in spellings:
                    earlier = first.setdefault(header_key(key), key)
                    spellings[key] = key if earlier in row else earlier
                    respelt |= spellings[key] != key
            if len(spellings) > limits.COLUMNS:
                raise InputError(f"{name}, row {number}: more than {limits.COLUMNS:,} columns.")
        yield number, {spellings[key]: value for key, value in row.items()} if respelt else row


def _from_objects(
    rows: Iterable[tuple[int, dict[str, Any]]], name: str
) -> tuple[list[str], list[Record]]:
    columns: dict[str, None] = {}
    records = []
    for number, row in one_spelling(rows, name):
        columns.update(dict.fromkeys(row))
        values = {
            column: cell
            for column, value in row.items()
            if (cell := value if isinstance(value, list | dict) else tidy(as_text(value)))
        }
        if values:
            records.append(Record(number, values))
    return list(columns), records
