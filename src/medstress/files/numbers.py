"""A column of text as numbers, whichever marks it uses for decimals and thousands."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

Mark = Literal[".", ","]

#: Missing only among numbers, dates and booleans. In a column of words, `NA` is a word.
MISSING = (
    *("?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "missing"),
    *("-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
_GAP = "[ \u00a0\u202f\u2009'’]"
_MARKS: tuple[tuple[Mark, str, str], ...] = ((".", r"\.", ","), (",", ",", r"\."))
_FORMS: dict[Mark, str] = {
    mark: rf"^[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{other}|{_GAP})[0-9]{{3}})+)(?:{own}[0-9]*)?"
    rf"|{own}[0-9]+)(?:[eE][-+]?[0-9]+)?$"
    for mark, own, other in _MARKS
}
_SIGNS = ("%", "$", "€", "£", "¥", "₹")
_LEADING_ZERO = r"^\+?0[0-9]"
#: A float holds fifteen digits exactly. A longer whole number is an identifier.
_LONG = r"^[0-9]{16,}$"


@dataclass(frozen=True, slots=True)
class Numbers:
    #: The column under each decimal mark that fits every value. Two only where they disagree.
    readings: dict[Mark, pl.Series]
    #: The mark that this column proves the file to use.
    proves: Mark | None = None


def without_missing(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)


def undressed(text: pl.Series) -> tuple[pl.Series, int]:
    """Values without accountants' minus signs, and without a unit that they all share.

    Only a currency, a percent sign or a unit from the column's name goes: `3 West` is a ward.
    The number is what to divide by, which turns percentages into shares.
    """
    first = text.drop_nulls()[0]
    unit = re.sub(r"^[-+−(\s\d.,]*+|[-)\s\d.,]++$", "", first[:40])
    words = re.split(r"[\s_()\[\]]+", text.name.casefold())
    if unit and (unit in _SIGNS or unit.casefold() in words[1:]):
        marked = (
            text.str.ends_with(unit)
            if unit not in _SIGNS
            else text.str.contains(unit, literal=True)
        )
        if not marked.all():
            return text, 1
        text = text.str.replace(unit, "", literal=True).str.strip_chars()
    # `3-` and `(3)` are also codes, so a column of nothing else is left alone.
    negative = r"^\((\d[\d.,]*)\)$|^(\d[\d.,]*)-$"
    if not text.str.contains(negative).all():
        text = text.str.replace(negative, "-${1}${2}")
    return text, 100 if unit == "%" and "%" not in text.name else 1


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The common case, at the cost of one cast: every value is a number as programs write it."""
    if text.drop_nulls().head(100).cast(pl.Float64, strict=False).null_count():
        return None
    number = text.cast(pl.Int64, strict=False)
    if number.null_count() > text.null_count():
        number = text.cast(pl.Float64, strict=False)
        if number.null_count() > text.null_count():
            return None
        if (number.abs() >= 1e15).any() and text.str.contains(_LONG).any():
            return None
        number = number.fill_nan(None)
    padded = text.filter(text.str.starts_with("0") | text.str.starts_with("+"))
    return None if padded.str.contains(_LEADING_ZERO).any() else number


def read_numbers(text: pl.Series) -> Numbers | None:
    """`text` has no missing markers left. None unless every value is a number."""
    if not text.drop_nulls().head(100).str.contains(r"^[-+−.,]*\d|^(?i:[-+]?inf)").all():
        return None
    plain = plain_numbers(text)
    if plain is not None and plain.dtype == pl.Int64:
        return Numbers({".": plain})
    if plain is not None and not text.head(100).str.contains(_FORMS[","]).all():
        return Numbers({".": plain}, ".")
    # Compatibility forms are safe to fold here only for digits: `10⁹` must not become 109.
    wide = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {"−": "-", "．": "."}
    text = text.str.replace_many(list(wide), list(wide.values()))
    readings = {} if plain is None else {".": plain}
    found: dict[Mark, pl.Series] = {}
    for mark, form in _FORMS.items():
        if mark in readings:
            found[mark] = readings[mark]
        elif text.str.contains(form).all():
            bare = text.str.replace_all(_GAP + ("|," if mark == "." else r"|\."), "")
            number = plain_numbers(bare.str.replace(",", ".", literal=True))
            if number is not None:
                found[mark] = number
    if len(found) == 2 and found["."].equals(found[","]):
        return Numbers({".": found["."]})
    return Numbers(found, next(iter(found)) if len(found) == 1 else None) if found else None
