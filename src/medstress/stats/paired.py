"""A stressed arm against its controls, by permuting the arms within each case."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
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
    by_unit: dict[Hashable, list[list[float]]] = defaultdict(list)
    for score, others, unit in zip(stressed, controls, units, strict=True):
        arms = [score, *others]
        if min(arms) < max(arms):
            total = sum(arms)
            by_unit[unit].append([arm - (total - arm) / len(others) for arm in arms])
    choices = []
    for cases in by_unit.values():
        slots = range(math.lcm(*map(len, cases)))
        choices.append([round(GRID * sum(c[slot % len(c)] for c in cases)) for slot in slots])
    return Contrast(clustered_difference(differences, units), _tail(sorted(choices)))


def _tail(choices: Sequence[Sequence[int]]) -> float:
    """The chance that one random pick from each row sums to at least the first picks' sum."""
    if len(choices) > EXACT_UNITS:
        return _approximate_tail(choices)
    density = np.ones(1)
    observed = 0
    for row in choices:
        least = min(row)
        observed += row[0] - least
        wider = np.zeros(len(density) + max(row) - least)
        for value in row:
            wider[value - least : value - least + len(density)] += density
        density = wider / len(row)
    return min(float(density[observed:].sum()), 1.0)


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
