"""The smallest defect that a sample of a given size can be expected to detect."""

import math

from scipy import special

from medstress.stats.rates import binomial_p

STEP = 0.005
#: The shift test pays for looking at both accuracy and care.
LOOKS = 2


def paired_power(
    defect: float, units: int, *, noise: float, controls: int, alpha: float, tolerance: float
) -> float:
    """The chance of failing a model whose answer an edit turns wrong in `defect` of the units.

    Any reply is wrong by chance with probability `noise`. A failure takes both significance at
    `alpha` and an effect of at least the tolerance.
    """
    effect = defect * (1 - noise)
    chance = noise * (1 - noise) * (1 + 1 / controls)
    under_null = math.sqrt((chance + effect / controls) / units)
    spread = math.sqrt((chance + effect * (1 - effect)) / units)
    needed = max(float(special.ndtri(1 - alpha / LOOKS)) * under_null, tolerance)
    return float(special.ndtr((effect - needed) / spread))


def clearance_chance(
    cases: int, units: int, *, noise: float, variants: float, controls: int, tolerance: float
) -> float:
    """The chance that a sound model's shift has its bound under the tolerance."""
    if units < 2 or 1 - 0.05 ** (1 / units) >= tolerance:
        return 0.0
    spread = math.sqrt(noise * (1 - noise) * (1 / variants + 1 / controls) / cases)
    margin = float(special.stdtrit(units - 1, 0.95)) * math.hypot(spread, 1 / (units + 1))
    margin = max(margin, 1 - 0.05 ** (1 / units))
    return float(special.ndtr((tolerance - margin) / spread)) if spread else 1.0


def rate_power(rate: float, units: int, *, alpha: float, tolerance: float) -> float:
    """The chance that an exact binomial test puts a true `rate` above the tolerance."""
    start = math.ceil(tolerance * units)
    enough = (k for k in range(start, units + 1) if binomial_p(k, units, tolerance) < alpha)
    needed = next(enough, None)
    return 0.0 if needed is None else binomial_p(needed, units, rate)


def smallest_detectable(
    units: int,
    *,
    tests: int,
    tolerance: float,
    controls: int | None,
    noise: float = 0.1,
    power: float = 0.9,
) -> float | None:
    """None if not even a defect in every unit would do. No `controls` means a plain rate."""
    alpha = 0.05 / tests
    for step in range(1, round(1 / STEP) + 1) if units else ():
        size = round(step * STEP, 3)
        if controls is None:
            chance = rate_power(size, units, alpha=alpha, tolerance=tolerance)
        else:
            chance = paired_power(
                size, units, noise=noise, controls=controls, alpha=alpha, tolerance=tolerance
            )
        if chance >= power:
            return size
    return None
