"""How far raters agree, and how much one answer tells about another."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from medstress.stats.estimate import UNDEFINED, Estimate
from medstress.stats.rates import unit_codes

_DRAWS = 2000


def fleiss_kappa(counts: ArrayLike, units: Sequence[Hashable] | None = None) -> Estimate:
    """`counts` has a row for each item and a column for each category: the raters who chose it.

    Items may have different numbers of raters; those with fewer than two are left out. Kappa is
    undefined when every rating is the same. The interval is the jackknife over units.
    """
    table = np.asarray(counts, dtype=float)
    if not table.size:
        return UNDEFINED
    raters = table.sum(axis=1)
    shared = raters >= 2
    codes = np.arange(len(table)) if units is None else unit_codes(units)
    table, raters = table[shared], raters[shared]
    codes = np.unique(codes[shared], return_inverse=True)[1]
    if np.count_nonzero(table.sum(axis=0)) < 2:
        return Estimate(None, None, None, len(table))
    agreeing = (table * (table - 1)).sum(axis=1) / (raters * (raters - 1))
    items = np.column_stack([np.ones(len(table)), agreeing, table / raters[:, None]])
    by_unit = np.zeros((codes.max() + 1, items.shape[1]))
    np.add.at(by_unit, codes, items)
    total, count = by_unit.sum(axis=0), len(by_unit)
    value = float(_kappa(total))
    if count < 3:
        return Estimate(value, -1.0, 1.0, len(table))
    without = _kappa(total - by_unit)
    # Where all the variety is in one unit, the data say nothing about the interval.
    if not np.isfinite(without).all():
        return Estimate(value, -1.0, 1.0, len(table))
    margin = float(special.stdtrit(count - 1, 0.975)) * math.sqrt((count - 1) * without.var())
    # Perfect agreement has no spread, yet allows a disagreement that was never seen.
    chance = float(((total[2:] / total[0]) ** 2).sum())
    unseen = 1 - (1 - 0.025 ** (1 / count)) / (1 - chance)
    low, high = min(value - margin, unseen), value + max(margin, 1 / count)
    return Estimate(value, max(low, -1.0), min(high, 1.0), len(table))


def _kappa(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """From sums over items: their number, their agreement, and each category's share."""
    chance = ((sums[..., 2:] / sums[..., :1]) ** 2).sum(axis=-1)
    room = np.where(chance < 1 - 1e-12, 1 - chance, np.nan)
    return np.asarray((sums[..., 1] / sums[..., 0] - chance) / room)


def mutual_information(
    first: Sequence[bool], second: Sequence[bool], units: Sequence[Hashable]
) -> Estimate:
    """In bits, between two yes/no answers to the same cases. Nil when either never varies.

    The interval is a Bayesian bootstrap over units, with half a case imagined in each cell.
    """
    if not len(first):
        return UNDEFINED
    codes = unit_codes(units)
    cells = np.zeros((codes.max() + 1, 4))
    np.add.at(cells, (codes, 2 * np.asarray(first, int) + np.asarray(second, int)), 1)
    value = abs(float(_signed_bits(cells.sum(axis=0))))
    kinds, counts = np.unique(cells, axis=0, return_counts=True)
    weights = np.random.default_rng(0).dirichlet([*counts, *[0.5] * 4], _DRAWS)
    low, high = np.quantile(_signed_bits(weights @ np.vstack([kinds, np.eye(4)])), [0.025, 0.975])
    # The sign tells whether the draws pass through independence, where the information is nil.
    nearest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    farthest = max(abs(low), abs(high), value)
    return Estimate(value, float(min(nearest, value)), float(farthest), len(first))


def _signed_bits(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    joint = (cells / cells.sum(axis=-1, keepdims=True)).reshape(*cells.shape[:-1], 2, 2)
    apart = joint.sum(axis=-1, keepdims=True) * joint.sum(axis=-2, keepdims=True)
    bits = np.maximum(special.rel_entr(joint, apart).sum(axis=(-1, -2)) / math.log(2), 0)
    return np.asarray(bits * np.sign(joint[..., 0, 0] - apart[..., 0, 0]))
