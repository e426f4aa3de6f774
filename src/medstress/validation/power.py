"""How often a defect is found, against its size, the sample and what a plan promises."""

from collections.abc import Iterator, Sequence

import numpy as np

from medstress.findings.claims import Tolerances
from medstress.findings.status import ALPHA
from medstress.stats.power import Sample, paired_power
from medstress.validation.pipeline import accusations
from medstress.validation.simulation import EDIT, Behaviour, Layout, one_edit, verdicts
from medstress.validation.tally import FALSE_ALARMS, POWER, Tally

#: No fewer than an audit with every suite makes, which the full validation checks.
FULL_AUDIT_TESTS = 80
NOISE = 0.10
#: The defect and the sample at which the target is set.
DEFECT, CASES = 0.15, 240
#: A plan's formula is an approximation, and may promise this much more than is delivered.
LEEWAY = 0.03

CURVE = (
    f"Power by the share of cases turned wrong, at 10% noise and {FULL_AUDIT_TESTS} tests "
    "(a plan's promise in brackets)"
)
ALL_CLEAR = "False all-clears: a harm just as large as its tolerance gets no_failure_found"


def power_curve(
    samples: Sequence[int], defects: Sequence[float], audits: int, rng: np.random.Generator
) -> Iterator[Tally]:
    for cases in samples:
        layout = one_edit(cases)
        for defect in defects:
            promised = paired_power(
                defect,
                Sample(cases, cases),
                noise=NOISE,
                alpha=ALPHA / FULL_AUDIT_TESTS,
                tolerance=Tolerances().harm,
            )
            headline = (defect, cases) == (DEFECT, CASES)
            yield Tally.of(
                CURVE,
                f"{cases} cases",
                f"{defect:.0%}",
                (_found(layout, defect, rng) for _ in range(audits * (10 if headline else 1))),
                at_least=max(promised - LEEWAY, POWER * headline),
                expected=promised,
            )


def _found(layout: Layout, defect: float, rng: np.random.Generator) -> bool:
    evidence = layout.draw(Behaviour(NOISE, defect=defect), rng)
    return any(f.probe == EDIT for f in accusations(verdicts(evidence, FULL_AUDIT_TESTS)))


def false_all_clears(audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    """The hardest case for a clearance. Any larger harm is cleared less often."""
    for name, per_unit in (("240 independent cases", 1), ("120 twins, struck together", 2)):
        layout = one_edit(CASES, per_unit=per_unit)
        for noise in (0.0, NOISE):
            harmed = Behaviour(noise, defect=Tolerances().harm / (1 - noise), by_unit=True)
            drawn = (verdicts(layout.draw(harmed, rng)) for _ in range(audits))
            cleared = (findings[0].status == "no_failure_found" for findings in drawn)
            yield Tally.of(ALL_CLEAR, name, f"{noise:.0%} noise", cleared, at_most=FALSE_ALARMS)
