"""Intervals for a share, a mean and a difference, where cases may share a unit."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from medstress.stats.estimate import UNDEFINED, Estimate

Z95 = 1.959963984540054


def proportion(events: float, n: float) -> Estimate:
    """The exact (Clopper-Pearson) interval. Counts may be fractional, as effective counts are."""
    if n <= 0:
        return UNDEFINED

    def upper(level: float) -> float:
        return 1.0 if events >= n else float(special.betaincinv(events + 1, n - events, level))

    low = 0.0 if events <= 0 else float(special.betaincinv(events, n - events + 1, 0.025))
    return Estimate(events / n, low, upper(0.975), round(n), upper(0.95))


def binomial_p(events: float, n: float, rate: float) -> float:
    """The exact chance of at least `events` in `n`, were the true rate `rate`."""
    return 1.0 if events <= 0 else float(special.betainc(events, n - events + 1, rate))


def fisher_p(events: int, n: int, other_events: int, other_n: int) -> float:
    """The exact chance that the first group has this many of all the events, were both alike."""
    total = events + other_events
    ways = (math.comb(n, k) * math.comb(other_n, total - k) for k in range(events, total + 1))
    return sum(ways) / math.comb(n + other_n, total)


def unit_codes(units: Sequence[Hashable]) -> NDArray[np.intp]:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(unit, len(seen)) for unit in units], dtype=np.intp)


def _spread(values: NDArray[np.float64], units: Sequence[Hashable]) -> tuple[float, float, int]:
    """The mean, its cluster-robust variance, and the number of units."""
    mean = math.fsum(values.tolist()) / len(values)
    residuals = np.bincount(unit_codes(units), weights=values - mean)
    count = len(residuals)
    variance = math.fsum((residuals**2).tolist()) / len(values) ** 2 * count / max(count - 1, 1)
    return mean, variance, count


def effective_size(values: ArrayLike, units: Sequence[Hashable]) -> float:
    """How many independent yes/no trials would give this much information (Korn-Graubard)."""
    array = np.asarray(values, dtype=float)
    mean, variance, count = _spread(array, units)
    if count < 2 or not 0 < mean < 1:
        return count
    if np.all((array == 0) | (array == 1)):
        if count == len(array):
            return count
        floor, ceiling = 1.0, float(len(array))
    else:
        # Scores that happen to agree in a small sample must not give an interval of no width.
        variance += 0.25 / count**2
        # A share in each unit says no less than one yes or no would, however near 0 the mean is.
        sizes = np.bincount(unit_codes(units))
        floor, ceiling = float(sizes.sum() ** 2 / (sizes**2).sum()), math.inf
    if variance <= 0:
        return count
    small_sample = (Z95 / float(special.stdtrit(count - 1, 0.975))) ** 2
    return max(min(mean * (1 - mean) / variance * small_sample, ceiling), floor)


def clustered_mean(values: ArrayLike, units: Sequence[Hashable]) -> Estimate:
    """The mean of scores from 0 to 1. With one yes/no a unit, this is the exact interval."""
    array = np.asarray(values, dtype=float)
    if not len(array):
        return UNDEFINED
    mean = math.fsum(array.tolist()) / len(array)
    size = effective_size(array, units)
    exact = proportion(mean * size, size)
    return Estimate(mean, exact.low, exact.high, len(array), exact.bound)


def clustered_difference(differences: ArrayLike, units: Sequence[Hashable]) -> Estimate:
    """The mean of paired differences from -1 to 1.

    Half a unit is imagined at each extreme, and no limit is nearer than the exact limit for an
    event never seen, so that a run without any difference keeps an honest bound.
    """
    array = np.asarray(differences, dtype=float)
    if not len(array):
        return UNDEFINED
    mean, variance, count = _spread(array, units)
    error = math.sqrt(variance + 1 / (count + 1) ** 2)

    def margin(level: float) -> float:
        unseen: float = 1 - (1 - level) ** (1 / count)
        return 2.0 if count < 2 else max(float(special.stdtrit(count - 1, level)) * error, unseen)

    low, high, bound = mean - margin(0.975), mean + margin(0.975), mean + margin(0.95)
    if 0 < abs(mean) < 0.5:
        # With little noise the effect is a count of rare events. Its spread then shrinks with it,
        # and a t limit would be too near just when chance gave too few.
        size = effective_size(np.clip(array * math.copysign(1, mean), 0, 1), units)
        exact = proportion(abs(mean) * size, size)
        assert exact.high is not None and exact.bound is not None
        if mean > 0:
            high, bound = max(high, exact.high), max(bound, exact.bound)
        else:
            low = min(low, -exact.high)
    # Scores of -1, 0 and 1, such as a change in the level of care, can differ by 2.
    limit = 2.0 if np.abs(array).max() > 1 + 1e-9 else 1.0
    return Estimate(mean, max(low, -limit), min(high, limit), len(array), min(bound, limit))
