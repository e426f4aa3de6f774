"""Any column as a few named levels, for grouping, searching and comparing."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medstress.stats.resampling import Floats, Ints
from medstress.tabular.knowledge import named, words

MISSING = "missing"
OTHER = "(all other values)"
#: A numeric column with no more values than this is a set of codes.
FEW = 12


@dataclass(frozen=True, slots=True)
class Levels:
    column: str
    #: For each row, an index into `names`. The last name is always `missing`.
    codes: NDArray[np.int16]
    names: tuple[str, ...]
    #: For a quantity, the values at which each level after the first begins.
    edges: tuple[float, ...] | None = None

    def parts(self) -> dict[str, Ints]:
        return {self.names[code]: rows for code, rows in split(self.codes).items()}


def split(codes: NDArray[np.int16] | Ints) -> dict[int, Ints]:
    """The rows of each code that occurs."""
    pieces = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return {code: rows for code, rows in enumerate(pieces) if len(rows)}


def numbers(column: pl.Series) -> Floats:
    values = column.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def is_quantity(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    if column.head(1000).drop_nulls().n_unique() <= FEW >= column.drop_nulls().n_unique():
        return False
    return not named(column.name, "identifier")


def is_identifier(column: pl.Series) -> bool:
    """Ids, names and free text describe one patient, not a kind of patient."""
    if named(column.name, "person"):
        return True
    sample = column.drop_nulls().head(20_000)
    distinct = sample.n_unique()
    if named(column.name, "identifier"):
        return distinct > min(100, len(sample) / 4)
    if column.dtype == pl.String:
        return distinct > max(30, len(sample) / 5)
    return column.dtype.is_integer() and distinct == len(sample) > 100


def plain(value: float) -> str:
    return f"{value:.12g}"


def levels(column: pl.Series, *, bins: int, most: int, fewest: int = 1) -> Levels:
    """`bins` is for a quantity. Of categories, the `most` commonest with `fewest` rows are kept."""
    if bins and is_quantity(column):
        values = numbers(column)
        edges = _round_edges(values[~np.isnan(values)], bins)
        codes = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values, "right"))
        names = [band(a, b) for a, b in pairwise([None, *edges, None])]
        return Levels(column.name, codes.astype(np.int16), (*names, MISSING), tuple(edges))
    column = column.fill_nan(None) if column.dtype.is_float() else column
    counts = column.drop_nulls().alias("value").value_counts(name="rows")
    if column.dtype == pl.String:
        lowered = pl.col("value").str.strip_chars().str.to_lowercase()
        blank = counts.filter(lowered.is_in(list(words()["blank"])))["value"]
        column = column.set(column.is_in(blank.implode()).fill_null(False), None)
        counts = counts.filter(~pl.col("value").is_in(blank.implode()))
    common = counts.filter(pl.col("rows") >= fewest).sort("rows", "value", descending=True)
    kept = common.head(most)["value"].sort()
    found = np.full(len(column), len(kept), np.int16)
    if len(kept):
        numbered = column.replace_strict(kept, range(len(kept)), default=len(kept))
        found = numbered.to_numpy().astype(np.int16)
    found[column.is_null().to_numpy()] = len(kept) + 1
    names = [plain(v) if isinstance(v, float) else str(v) for v in kept]
    return Levels(column.name, found, (*names, OTHER, MISSING))


def band(start: float | None, stop: float | None) -> str:
    if start is None:
        return "any value" if stop is None else f"under {plain(stop)}"
    return f"{plain(start)} or more" if stop is None else f"{plain(start)} to under {plain(stop)}"


def _round_edges(values: Floats, bins: int) -> list[float]:
    """Quantiles, moved to round numbers."""
    if not len(values):
        return []
    ordered = np.sort(values)
    cuts = ordered[(np.arange(1, bins) * len(ordered)) // bins]
    # Where most rows share the lowest value, such as no earlier admission, split just above it.
    above = ordered[min(np.searchsorted(ordered, ordered[0], "right"), len(ordered) - 1)]
    cuts = np.unique(np.maximum(cuts, above))
    gaps = np.diff([ordered[0], *cuts, ordered[-1]])
    nearest = np.maximum(np.minimum(gaps[:-1], gaps[1:]), 1e-9)
    steps = [10.0 ** math.floor(math.log10(gap)) for gap in nearest]
    return sorted({float(plain(round(c / s) * s)) for c, s in zip(cuts, steps, strict=True)})
