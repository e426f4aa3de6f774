"""A column of text as dates or times. Day and month are never guessed."""

from typing import Literal

import polars as pl

Order = Literal["day", "month"]

_LOOKS_LIKE = (
    r"^(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
    r"|\d{1,2}(?:st|nd|rd|th|\.)?[-/ ]?[A-Za-z]{3,9}\.?[-/ ,]*\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2}(?:st|nd|rd|th)?,? \d{4})(?:$|[T ,]+\d)"
)
_PARTS = (
    r"^(?<a>\d{1,4}|[A-Za-z]{3,9})(?:st|nd|rd|th)?[-/. ]*"
    r"(?<b>\d{1,2}|[A-Za-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]*(?<c>\d{1,4})(?:[T ,]+(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r" ?(?<half>[AaPp][Mm])? ?(?<zone>Z|UTC|GMT|(?<sign>[-+])(?<zh>\d\d):?(?<zm>\d\d)?)?)?$"
)
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])
}


def read_dates(text: pl.Series) -> dict[Order, pl.Series]:
    """The column under each order that fits every value. Two only where they disagree.

    Times with an offset become UTC. A column whose times are all midnight becomes dates.
    """
    if not text.drop_nulls().head(100).str.contains(_LOOKS_LIKE).all():
        return {}
    if text.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        plain = text.str.to_date("%Y-%m-%d", strict=False)
        return {"day": plain} if plain.null_count() == text.null_count() else {}
    distinct = text.drop_nulls().unique()
    parts = distinct.str.extract_groups(_PARTS).struct.unnest()
    found: dict[Order, pl.Series] = {}
    orders: tuple[Order, ...] = ("day", "month")
    for order in orders:
        moments = parts.select(_moment(order)).to_series()
        if moments.null_count() or any(moments.equals(other) for other in found.values()):
            continue
        found[order] = moments
    # Nobody writes the month first between points.
    if len(found) == 2 and distinct.str.contains(r"^\d+\.\d+\.").all():
        del found["month"]
    return {
        order: text.replace_strict(distinct, _dates_if_midnight(moments), default=None)
        for order, moments in found.items()
    }


def _dates_if_midnight(moments: pl.Series) -> pl.Series:
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments


def _moment(order: Order) -> pl.Expr:
    def whole(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def named(name: str) -> pl.Expr:
        lower = pl.col(name).str.to_lowercase()
        return lower.replace_strict(_MONTHS, default=None, return_dtype=pl.Int64)

    year_first = whole("a") > 999
    month_first = named("a").is_not_null() | (named("b").is_null() & pl.lit(order == "month"))
    # Two-digit years turn at 1969, as in POSIX. Other lengths are codes, such as 1.2.3.
    digits = pl.col("c").str.len_chars()
    century = (
        pl.when(digits == 4)
        .then(0)
        .when(digits == 2)
        .then(2000 - 100 * (whole("c") > 68).cast(pl.Int64))
    )
    year = pl.when(year_first).then(whole("a")).otherwise(whole("c") + century)
    in_a, in_b = pl.coalesce(named("a"), whole("a")), pl.coalesce(named("b"), whole("b"))
    month = pl.when(~year_first.fill_null(False) & month_first).then(in_a).otherwise(in_b)
    day = (
        pl.when(year_first)
        .then(whole("c"))
        .when(month_first)
        .then(whole("b"))
        .otherwise(whole("a"))
    )
    date = pl.format("{}-{}-{}", year, month, day).str.to_datetime(
        "%Y-%m-%d", time_unit="us", strict=False
    )

    half, hour = pl.col("half").str.to_lowercase(), whole("hour").fill_null(0)
    hour = (
        pl.when(half == "pm")
        .then(hour % 12 + 12)
        .when(half == "am")
        .then(hour % 12)
        .otherwise(hour)
    )
    offset = whole("zh").fill_null(0) * 60 + whole("zm").fill_null(0)
    minutes = (
        hour * 60
        + whole("minute").fill_null(0)
        + pl.when(pl.col("sign") == "-").then(offset).otherwise(-offset)
    )
    micro = (
        (pl.col("second").cast(pl.Float64, strict=False).fill_null(0) * 1e6).round().cast(pl.Int64)
    )
    return date + pl.duration(microseconds=minutes * 60_000_000 + micro, time_unit="us")
