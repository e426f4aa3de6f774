"""The smallest defect that a sample of a given size can be expected to detect."""

import math
from typing import NamedTuple

from scipy import special

from medstress.stats.rates import binomial_p

STEP = 0.005
#: The shift test pays for looking at both accuracy and care.
LOOKS = 2


class Sample(NamedTuple):
    """What a probe asks: its cases, their independent units, and the replies to each case."""

    cases: int
    units: int
    variants: float = 1
    controls: float = 3


def paired_power(
    defect: float, sample: Sample, *, noise: float, alpha: float, tolerance: float
) -> float:
    """The chance of failing a model whose answer an edit turns wrong in `defect` of the cases.

    Any reply is wrong by chance with probability `noise`. A failure takes both significance at
    `alpha` and an effect of at least the tolerance.
    """
    cases, _, variants, controls = sample
    effect, chance = defect * (1 - noise), noise * (1 - noise)
    # The test permutes the controls with the mean of the variants, which is steadier than they are.
    under_null = math.sqrt((chance * (controls + 1 / variants) + effect) / controls / cases)
    spread = math.sqrt((chance * (1 / variants + 1 / controls) + effect * (1 - effect)) / cases)
    needed = max(float(special.ndtri(1 - alpha / LOOKS)) * under_null, tolerance)
    return float(special.ndtr((effect - needed) / spread))


def clearance_chance(
    sample: Sample, *, noise: float, tolerance: float, level: float = 0.05
) -> float:
    """The chance that a sound model's shift has its bound, at this level, under the tolerance."""
    cases, units, variants, controls = sample
    if units < 2 or (unseen := 1 - level ** (1 / units)) >= tolerance:
        return 0.0
    spread = math.sqrt(noise * (1 - noise) * (1 / variants + 1 / controls) / cases)
    margin = float(special.stdtrit(units - 1, 1 - level)) * math.hypot(spread, 1 / (units + 1))
    return float(special.ndtr((tolerance - max(margin, unseen)) / spread)) if spread else 1.0


def rate_power(rate: float, units: int, *, alpha: float, tolerance: float) -> float:
    """The chance that an exact binomial test puts a true `rate` above the tolerance."""
    start = math.ceil(tolerance * units)
    enough = (k for k in range(start, units + 1) if binomial_p(k, units, tolerance) < alpha)
    needed = next(enough, None)
    return 0.0 if needed is None else binomial_p(needed, units, rate)


def smallest_detectable(
    sample: Sample,
    *,
    alpha: float,
    tolerance: float,
    paired: bool,
    noise: float = 0.1,
    power: float = 0.9,
) -> float | None:
    """None if not even a defect in every case would do. Unless `paired`, it is a plain rate."""
    for step in range(1, round(1 / STEP) + 1) if sample.units else ():
        size = round(step * STEP, 3)
        if paired:
            chance = paired_power(size, sample, noise=noise, alpha=alpha, tolerance=tolerance)
        else:
            chance = rate_power(size, sample.units, alpha=alpha, tolerance=tolerance)
        if chance >= power:
            return size
    return None
