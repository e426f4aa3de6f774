"""Reading a table of counts for each subgroup, site or period."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medstress.errors import InputError
from medstress.files.headers import find_column, header_key, shown
from medstress.files.table import read_typed
from medstress.tabular.knowledge import count_names, named, words

_WITHHELD = re.compile(r"[<≤]=? ?\d+|\*+|[-–—]|suppressed|withheld|n/?a|x|\[?c\]?|", re.IGNORECASE)
_WHOLE = re.compile(r"(\d{1,12}|\d{1,3}(?:[,. \u00a0\u202f']\d{3}){1,3})(?:\.0)?(?: ?\([^()]*\))?")
_EXPECT = ("tp", "fp", "fn", "tn", "n", "correct", "events")


@dataclass(frozen=True, slots=True)
class CountRow:
    model: str
    #: Column to value. Empty for the total.
    keys: Mapping[str, str]
    #: None where a count was withheld.
    cells: dict[str, int] | None


@dataclass(frozen=True, slots=True)
class Counts:
    rows: tuple[CountRow, ...]
    warnings: tuple[str, ...]


def _count_columns(columns: Sequence[str]) -> dict[str, str]:
    """Empty unless the columns are enough to give a rate."""
    named_as = {k: find_column(columns, *names) for k, names in count_names().items()}
    found = {kind: column for kind, column in named_as.items() if column}
    pairs = [("tp", "fn"), ("tn", "fp"), ("tp", "events"), ("correct", "wrong")]
    pairs += [("n", kind) for kind in ("correct", "wrong", "events")]
    return found if any(a in found and b in found for a, b in pairs) else {}


def is_aggregate(path: str | Path) -> bool:
    try:
        columns = read_typed(path, expect=_EXPECT).frame.columns
    except InputError:
        return False
    return bool(_count_columns(columns)) and not any(
        header_key(c) in words()["reply"] for c in columns
    )


def read_counts(path: Path, name: str | None = None) -> Counts:
    columns = read_typed(path, expect=_EXPECT).frame.columns
    typed = read_typed(path, expect=_EXPECT, text=columns)
    if not (counted := _count_columns(columns)):
        raise InputError(f"{path} needs the columns tp, fp, fn and tn, or n and correct.")
    model = find_column(columns, "model")
    keys = [c for c in columns if c != model and not _is_a_figure(typed.frame[c])]
    variable = find_column(keys, *sorted(words()["variable"]))
    level = find_column([c for c in keys if c != variable], *sorted(words()["level"]))
    # A column that says the same in every row tells no groups apart.
    keys = [c for c in keys if c in (variable, level) or typed.frame[c].n_unique() > 1]
    rows, heading = [], ""
    for number, row in zip(typed.rows, typed.frame.iter_rows(named=True), strict=True):
        values = {column: row[column] or "" for column in keys}
        if variable and level:
            heading = values.pop(variable) or heading
            values[heading or level] = values.pop(level) or heading
        own = {k: v for k, v in values.items() if v and v.casefold() not in words()["total"]}
        if any(row[column] for column in counted.values()):
            cells = _cells(
                {k: row[c] or "" for k, c in counted.items()}, f"{typed.name}, row {number}"
            )
            rows.append(CountRow((model and row[model]) or name or path.stem, own, cells))
    if not any(row.cells for row in rows):
        raise InputError(f"{path} has no row with all of its counts.")
    return Counts(tuple(_one_total(rows)), typed.warnings)


def _is_a_figure(column: pl.Series) -> bool:
    """A count, or something computed from the counts, as opposed to the name of a group."""
    headings = {header_key(name) for names in count_names().values() for name in names}
    if header_key(column.name) in headings or named(column.name, "figure") or "%" in column.name:
        return True
    return bool(column.drop_nulls().str.contains(r"^0[.,]\d+$|^[\d.,]+ ?%$").all())


def _one_total(rows: list[CountRow]) -> list[CountRow]:
    """Several rows that no column tells apart cannot be compared, and none is the total."""
    for model in {row.model for row in rows}:
        totals = [row.cells for row in rows if row.model == model and not row.keys]
        if any(cells != totals[0] for cells in totals) and len(totals) == sum(
            r.model == model for r in rows
        ):
            raise InputError(
                "The rows of counts need a column that names each group, site or period."
            )
    return rows


def _cells(written: Mapping[str, str], where: str) -> dict[str, int] | None:
    cells = {}
    for kind, text in written.items():
        if _WITHHELD.fullmatch(text):
            return None
        if not (match := _WHOLE.fullmatch(text)):
            raise InputError(
                f"{where}: {shown(text)} is not a count. Give a whole number of patients."
            )
        cells[kind] = int(re.sub(r"\D", "", match[1]))
    n = cells.pop("n", None)
    if "tp" in cells and "events" in cells:
        cells.setdefault("fn", cells.pop("events") - cells["tp"])
    four = [kind for kind in ("tp", "fp", "fn", "tn") if kind in cells]
    if n is not None and len(four) == 3:
        (last,) = {"tp", "fp", "fn", "tn"} - set(four)
        cells[last] = n - sum(cells[kind] for kind in four)
    if all(kind in cells for kind in ("tp", "fp", "fn", "tn")):
        cells |= {"correct": cells["tp"] + cells["tn"], "wrong": cells["fp"] + cells["fn"]}
    if n is not None:
        for one, other in (("correct", "wrong"), ("wrong", "correct"), ("events", "calm")):
            if one in cells:
                cells.setdefault(other, n - cells[one])
    too_many = n is not None and "correct" in cells and cells["correct"] + cells["wrong"] != n
    if too_many or min(cells.values()) < 0:
        raise InputError(f"{where}: the counts do not add up to the row's total. Check them.")
    return cells
