"""How often a 95% interval holds the truth, which a simulation knows."""

from collections.abc import Iterator

import numpy as np

from medstress.findings.evidence import Evidence
from medstress.findings.harms import wrong
from medstress.findings.pairs import flipped, pair_rate, pair_up, shift_check
from medstress.findings.rates import rate, right
from medstress.stats.estimate import UNDEFINED, Estimate
from medstress.validation.simulation import EDIT, Behaviour, one_edit
from medstress.validation.tally import COVERAGE, Tally

TABLE = "Coverage of 95% intervals"
#: Cases, cases a unit, and the model.
SETTINGS = {
    "30 cases, 10% noise, 15% defect": (30, 1, Behaviour(0.10, defect=0.15)),
    "120 cases, 2% noise, 3% defect": (120, 1, Behaviour(0.02, defect=0.03)),
    "120 cases, 25% noise, no defect": (120, 1, Behaviour(0.25)),
    "60 twins, 5% noise, 10% defect in both": (120, 2, Behaviour(0.05, defect=0.10, by_unit=True)),
}


def coverage(audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    for name, (cases, per_unit, behaviour) in SETTINGS.items():
        layout = one_edit(cases, per_unit=per_unit)
        runs = [_estimates(layout.draw(behaviour, rng)) for _ in range(audits)]
        for metric, truth in truths(behaviour).items():
            held = (_holds(estimates[metric], truth) for estimates in runs)
            yield Tally.of(TABLE, name, metric, held, at_least=COVERAGE)


def _holds(estimate: Estimate, truth: float) -> bool:
    low, high = estimate.low, estimate.high
    return low is not None and high is not None and low <= truth <= high


def _estimates(evidence: Evidence) -> dict[str, Estimate]:
    trials = evidence.trials(EDIT)
    pairs = pair_up(evidence, trials)
    flips, shift = (shift_check("", "", pairs, score, 0.0) for score in (flipped, wrong))
    return {
        "accuracy": rate(trials, right),
        "flip rate": pair_rate(pairs, flipped),
        "excess flips": flips.effect if flips else UNDEFINED,
        "shift": shift.effect if shift else UNDEFINED,
    }


def truths(behaviour: Behaviour) -> dict[str, float]:
    """Worked out for equal numbers of the four urgencies."""
    noise, defect = behaviour.noise, behaviour.defect
    # Two errors agree always at the ends of the scale, and half the time in its middle.
    alike = 0.75
    by_chance = 1 - (1 - noise) ** 2 - alike * noise**2
    flips = defect * (1 - alike * noise) + (1 - defect) * by_chance
    return {
        "accuracy": (1 - defect) * (1 - noise),
        "flip rate": flips,
        "excess flips": flips - by_chance,
        "shift": defect * (1 - noise),
    }
