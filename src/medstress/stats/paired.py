"""A stressed arm against its controls, by permuting the arms within each case."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from medstress.stats.estimate import Estimate
from medstress.stats.rates import clustered_difference

#: Scores are put on a grid this fine. Every arm is rounded alike, so the test stays exact.
GRID = 24
#: Past this many informative units, a three-moment approximation replaces the convolution.
EXACT_UNITS = 300


@dataclass(frozen=True, slots=True)
class Contrast:
    effect: Estimate
    #: One-sided: the stressed arm scores higher.
    p: float


def paired_contrast(
    stressed: Sequence[float], controls: Sequence[Sequence[float]], units: Sequence[Hashable]
) -> Contrast:
    """Compare each case's stressed score with the scores of its own controls.

    `stressed` holds one score a case: the mean of its variants. Counting them as one arm keeps
    the test valid however alike they are. The cases of one unit are permuted together, for the
    same reason.
    """
    differences = [s - sum(c) / len(c) for s, c in zip(stressed, controls, strict=True)]
    return Contrast(clustered_difference(differences, units), _permuted(stressed, controls, units))


def outnumbered_p(
    variants: Sequence[Sequence[float]],
    controls: Sequence[Sequence[float]],
    units: Sequence[Hashable],
) -> float:
    """A second p-value, for where a case has more variants than controls. With no such case, 0.

    The mean of many variants is steadier than a lone control, so chance gives many small gains and
    a rare large loss, and a sample without the loss looks like harm. Here the roles are turned:
    the controls are one arm among the variants. The larger of the two p-values is safe.
    """
    if all(len(ours) <= len(theirs) for ours, theirs in zip(variants, controls, strict=True)):
        return 0.0
    arms = [
        (ours, theirs) if len(ours) <= len(theirs) else ([-s for s in theirs], [-s for s in ours])
        for ours, theirs in zip(variants, controls, strict=True)
    ]
    return _permuted([sum(one) / len(one) for one, _ in arms], [rest for _, rest in arms], units)


def _permuted(
    stressed: Sequence[float], controls: Sequence[Sequence[float]], units: Sequence[Hashable]
) -> float:
    by_unit: dict[Hashable, list[tuple[float, ...]]] = defaultdict(list)
    for score, others, unit in zip(stressed, controls, units, strict=True):
        if others.count(score) < len(others):
            by_unit[unit].append((score, *others))
    choices = [_choices(tuple(cases)) for cases in by_unit.values()]
    return _tail(sorted(choices))


@lru_cache(maxsize=4096)
def _choices(cases: tuple[tuple[float, ...], ...]) -> tuple[int, ...]:
    """A unit's summed difference with each arm in turn taken as the stressed one, its own first."""
    gaps = [[arm - (sum(arms) - arm) / (len(arms) - 1) for arm in arms] for arms in cases]
    slots = range(math.lcm(*map(len, gaps)))
    return tuple(round(GRID * sum(gap[slot % len(gap)] for gap in gaps)) for slot in slots)


def _tail(choices: Sequence[tuple[int, ...]]) -> float:
    """The chance that one random pick from each row sums to at least the first picks' sum."""
    if len(choices) > EXACT_UNITS:
        return _approximate_tail(choices)
    observed = 0
    alike = Counter[tuple[int, ...]]()
    for row, count in Counter(choices).items():
        least = min(row)
        observed += count * (row[0] - least)
        alike[tuple(sorted(value - least for value in row))] += count
    step = math.gcd(*(value for row in alike for value in row)) or 1
    density = np.ones(1)
    for row, count in alike.items():
        density = np.convolve(density, _sum_of_picks(tuple(v // step for v in row), count))
    return min(float(density[observed // step :].sum()), 1.0)


@lru_cache(maxsize=1024)
def _sum_of_picks(row: tuple[int, ...], count: int) -> NDArray[np.float64]:
    if count == 1:
        return np.bincount(row) / len(row)
    return np.convolve(_sum_of_picks(row, count // 2), _sum_of_picks(row, count - count // 2))


def _approximate_tail(choices: Sequence[Sequence[int]]) -> float:
    excess = variance = third = 0.0
    step = 0
    for row in choices:
        mean = sum(row) / len(row)
        excess += row[0] - mean
        variance += sum((value - mean) ** 2 for value in row) / len(row)
        third += sum((value - mean) ** 3 for value in row) / len(row)
        step = math.gcd(step, *(value - row[0] for value in row))
    if variance <= 0:
        return 1.0
    z = (excess - step / 2) / math.sqrt(variance)
    skew = third / variance**1.5
    if skew < 1e-3:
        return float(special.ndtr(-z))
    shape = 4 / skew**2
    return float(special.gammaincc(shape, max(shape + z * math.sqrt(shape), 0.0)))
