"""What a draft, a note or a differential is held to: the columns of a case file that say so."""

import re
from dataclasses import dataclass
from typing import Literal

from medstress.cases.options import written_list
from medstress.errors import InputError
from medstress.files.table import InputRow, InputTable

#: A claim that the source lacks or contradicts, a `must` point left out, a `must_not` point made,
#: the right diagnosis ranked too low, and a `must_not_miss` diagnosis left out.
Fault = Literal["invented", "reversed", "omitted", "forbidden", "missed", "danger"]

#: Each is kept in a case's `meta` under this name, with one entry a line.
COLUMNS = ("must", "must_not", "must_not_miss")
#: The right diagnosis counts if it is among this many.
TOP = 5

_BETWEEN_ENTRIES = re.compile(r"[;|\r\n]")
#: A list's marks, with the one that Word pastes. "1.5 mg" and "-2 station" keep their signs.
_BULLET = re.compile(r"^(?:[•·▪◦\uf0b7] ?|(?:[-\u2013\u2014*]|\(?\d{1,2}[.)]) )")
_LIKE_OURS = re.compile(r"\W*must(?:not|n.t)?(?![a-z])", re.IGNORECASE)
_LIST_START = re.compile(r"""\[\s*['"\]](?! )""")
#: Taken for a point, a mark for an empty cell would be one that every reply leaves out.
_NO_ENTRY = frozenset({"", "na", "none", "nil", "nan", "null", "notapplicable"})


@dataclass(frozen=True, slots=True)
class Rubric:
    #: What each claim is checked against. Empty where claims are not checked.
    source: str = ""
    must: tuple[str, ...] = ()
    must_not: tuple[str, ...] = ()
    #: The accepted names of the right diagnosis, as one entry.
    diagnosis: tuple[str, ...] = ()
    must_not_miss: tuple[str, ...] = ()
    top: int = TOP


def entries(table: InputTable, record: InputRow, column: str | None) -> list[str]:
    """A cell's entries: a list, or text with one a line or with semicolons or bars between them."""
    cell = record.values.get(column or "", "")
    listed = isinstance(cell, str) and _LIST_START.match(cell)
    if listed and (cell := written_list(cell)) is None:
        raise table.error(record, f"column {column!r} holds a broken JSON list.")
    parts = _BETWEEN_ENTRIES.split(cell) if isinstance(cell, str) else cell
    if not isinstance(parts, list) or not all(isinstance(part, str) for part in parts):
        raise table.error(record, f"column {column!r} is neither text nor a list of texts.")
    tidy = (_BULLET.sub("", " ".join(part.split())) for part in parts)
    return list(
        dict.fromkeys(
            entry for entry in tidy if re.sub(r"[^\w+]", "", entry.lower()) not in _NO_ENTRY
        )
    )


def with_rubric(meta: dict[str, str], table: InputTable, record: InputRow) -> dict[str, str]:
    """A row's metadata, with the rubric's columns under their usual names."""
    found = {name: table.find(name) for name in COLUMNS}
    for column in table.columns:
        # Left unread, a column of forbidden advice would let a product that gives it pass.
        if _LIKE_OURS.match(column) and column not in found.values():
            raise InputError(
                f"{table.name}: the column {column!r} would not be checked. Name it one of "
                f"{', '.join(COLUMNS)}, with all its entries in that one column."
            )
    listed = {name: "\n".join(entries(table, record, column)) for name, column in found.items()}
    others = {column: value for column, value in meta.items() if column not in found.values()}
    return others | {name: lines for name, lines in listed.items() if lines}
