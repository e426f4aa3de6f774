"""Typed columns for the tables of predictive models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from medstress.errors import InputError
from medstress.files.binary import parquet_frame
from medstress.files.dates import read_dates
from medstress.files.headers import header_key, label_key, listed, shown
from medstress.files.layout import Names, unnamed
from medstress.files.numbers import Mark, read_numbers, undressed, without_missing
from medstress.files.source import Source
from medstress.files.text_columns import TextColumns, text_columns

_MOST_LABELS = 200
_MENDS = {
    "number": "could be a decimal or a number of thousands. Write the column with decimal "
    "points and no thousands marks.",
    "date": "could have the day or the month first. Write the dates as YYYY-MM-DD.",
}


@dataclass(frozen=True, slots=True)
class Typed:
    #: The file as messages name it.
    name: str
    #: Int64, Float64, Boolean, Date, Datetime or String. Empty cells are null.
    frame: pl.DataFrame
    #: Each row's number in the file, for messages.
    rows: pl.Series
    #: What had to be assumed or was left out. Show them to the user.
    warnings: tuple[str, ...]
    #: For each column that stayed text because it reads in two ways, the message that says so.
    ambiguous: Mapping[str, str]

    def check(self, columns: Iterable[str]) -> None:
        """Raise if one of the columns that will be used could be read in two ways."""
        for column in columns:
            if column in self.ambiguous:
                raise InputError(self.ambiguous[column])


@dataclass(frozen=True, slots=True)
class _Undecided:
    kind: str
    text: pl.Series
    readings: Mapping[Any, pl.Series]


def to_typed(
    source: Source, names: Names | None, expect: Sequence[str], text: Sequence[str]
) -> Typed:
    found = _parquet(source) if source.format == "parquet" else text_columns(source, names, expect)
    keep = set(map(header_key, text))
    marks: set[Mark] = set()
    read: list[pl.Series | _Undecided] = []
    for at, column in enumerate(found.columns):
        if column.dtype != pl.String:
            read.append(column.cast(pl.String) if header_key(column.name) in keep else column)
            continue
        column = column.str.strip_chars()
        column = column.set((column == "").fill_null(False), None)
        if column.name != unnamed(at) or column.null_count() < len(column):
            read.append(_words(column) if header_key(column.name) in keep else _type(column, marks))

    columns, ambiguous = [], {}
    for item in read:
        if isinstance(item, pl.Series):
            is_label = item.dtype == pl.String and header_key(item.name) not in keep
            columns.append(_one_spelling(item, source) if is_label else item)
        elif (settled := _settle(item, marks)) is not None:
            columns.append(settled)
        else:
            columns.append(item.text)
            ambiguous[item.text.name] = _ambiguity(item, found.rows, source.name)
    frame, rows = pl.DataFrame(columns), found.rows
    if columns and all(column.null_count() for column in columns):
        used = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame, rows = frame.filter(used), rows.filter(used)
    if frame.is_empty():
        raise InputError(f"{source.name} has no rows of data.")
    return Typed(source.name, frame, rows, tuple(source.warnings), ambiguous)


def _parquet(source: Source) -> TextColumns:
    frame = parquet_frame(source)
    columns = []
    for column in frame.iter_columns():
        if column.dtype in (pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
        elif column.dtype.is_float() or column.dtype.is_decimal():
            column = column.cast(pl.Float64).fill_nan(None)
        elif column.dtype.is_integer() and column.dtype != pl.UInt64:
            column = column.cast(pl.Int64)
        elif isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        columns.append(column)
    return TextColumns(pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True), columns)


def _type(text: pl.Series, marks: set[Mark]) -> pl.Series | _Undecided:
    """A column is typed only if every value fits. One stray word leaves it all as text."""
    if text.null_count() == len(text):
        return text
    numbers = read_numbers(text)
    known = text
    if numbers is None:
        sample = without_missing(text.drop_nulls().head(100)).drop_nulls()
        if not sample.str.contains(r"\d|^(?i:true|false|[-+]?inf(?:inity)?)$").all():
            return _words(text)
        known = without_missing(text)
        if known.null_count() == len(known):
            # `None` in every row is an answer; `?` in every row is a measurement never taken.
            is_word = text.str.contains("^(?:None|none|Na)$").any()
            return text if is_word else known.cast(pl.Float64)
        bare, whole = undressed(known)
        numbers = read_numbers(bare)
        if numbers is not None and whole != 1:
            shares = {mark: number / whole for mark, number in numbers.readings.items()}
            numbers = replace(numbers, readings=shares)
    if numbers is not None:
        if numbers.proves:
            marks.add(numbers.proves)
        return _one_or_undecided("number", text, numbers.readings)
    if known.str.contains("^(?i:true|false)$").all():
        return known.str.to_lowercase() == "true"
    if dates := read_dates(known):
        return _one_or_undecided("date", text, dates)
    return _words(text)


def _one_or_undecided(
    kind: str, text: pl.Series, readings: Mapping[Any, pl.Series]
) -> pl.Series | _Undecided:
    return next(iter(readings.values())) if len(readings) == 1 else _Undecided(kind, text, readings)


def _words(text: pl.Series) -> pl.Series:
    plain = (text.str.len_bytes() == text.str.len_chars()).all()
    return text if plain else text.str.normalize("NFC")


def _one_spelling(text: pl.Series, source: Source) -> pl.Series:
    """In a column of a few labels, `Female` and `female` are one group, under the commoner."""
    if text.head(2000).n_unique() > _MOST_LABELS:
        return text
    counts = text.drop_nulls().alias("label").value_counts()
    if counts.height > min(_MOST_LABELS, len(text) // 2):
        return text
    usual: dict[str, str] = {}
    labels = counts.sort("count", "label", descending=True)["label"]
    # Case tells short labels apart: `Na` from `NA`, the allele `A` from `a`.
    spelt = {label: usual.setdefault(label_key(label), label) for label in labels if len(label) > 2}
    odd = {label: other for label, other in spelt.items() if label != other}
    if not odd:
        return text
    source.warnings.append(
        f"{source.name}: in column {shown(text.name)}, {listed(odd, 5)} read as "
        f"{listed(odd.values(), 5)}."
    )
    return text.replace(odd)


def _settle(column: _Undecided, marks: set[Mark]) -> pl.Series | None:
    """`1,234` follows the decimal mark of the other columns. Alone, only `1.234` is plain."""
    if column.kind != "number":
        return None
    if len(marks) == 1:
        return column.readings[next(iter(marks))]
    if not marks and not column.text.str.contains(",", literal=True).any():
        return column.readings["."]
    return None


def _ambiguity(column: _Undecided, rows: pl.Series, name: str) -> str:
    one, other = column.readings.values()
    at = (one != other).arg_true()[0]
    return (
        f"{name}, row {rows[at]}: {shown(column.text[at])} in column "
        f"{shown(column.text.name)} {_MENDS[column.kind]}"
    )
