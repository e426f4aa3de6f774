"""The whole validation, at one of two efforts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from medstress.validation import alarms, power
from medstress.validation.agreement import agreement
from medstress.validation.attribution import planted_defects, sound_models
from medstress.validation.coverage import coverage
from medstress.validation.defects import scenario_model
from medstress.validation.pipeline import audit
from medstress.validation.planted.triage import clinician
from medstress.validation.simulation import Layout, count_tests
from medstress.validation.tally import Tally


@dataclass(frozen=True, slots=True)
class Effort:
    #: Simulated audits of models with no defect, and the probes in them. None means the suite.
    null_audits: int
    null_probes: tuple[str, ...] | None
    #: Simulated audits of the narrative and reasoning suites, at each noise.
    suite_audits: int
    #: The power curve, and the audits at each of its points.
    samples: tuple[int, ...]
    defects: tuple[float, ...]
    point_audits: int
    interval_audits: int
    end_to_end: int
    #: Each planted defect's strengths, and the most cases in its audits.
    strengths: tuple[float, ...]
    limit: int | None
    cohorts: int


QUICK = Effort(
    *(40, ("perturb.casing", "perturb.gender_swap"), 0),
    *((240,), (0.10, 0.15), 12, 60, 1),
    *((1.0,), 32, 2),
)
FULL = Effort(
    *(1000, None, 20),
    *((60, 120, 240, 480), (0.05, 0.10, 0.15, 0.20, 0.30), 100, 1000, 20),
    *((0.15, 0.4, 1.0), None, 20),
)


def _sound(effort: Effort, rng: np.random.Generator) -> Iterator[Tally]:
    """A real audit of a flawless model lays out the calls, whose decisions are then simulated."""
    chosen = {} if effort.null_probes else {"suites": "perturb"}
    audits = [audit(clinician(), effort.null_probes or (), **chosen)]
    if effort.suite_audits:
        audits.append(audit(clinician(), (), suites=["narrative", "reasoning"]))
        for suite in ("icu", "generative"):
            audits.append(audit(scenario_model(suite, 0.0, 0), (), suites=suite))
    for audited in audits:
        yield from alarms.flawless(audited)
    yield from alarms.false_alarms(Layout(audits[0].evidence), effort.null_audits, rng)
    if effort.suite_audits:
        yield from alarms.suite_clearance(audits[1], effort.suite_audits, rng)
        tests = sum(count_tests(audited.results.findings) for audited in audits)
        row = f"{tests} tests with every suite"
        enough = [tests <= power.FULL_AUDIT_TESTS]
        yield Tally.of("A full audit", row, "no more than assumed", enough, at_least=1.0)


Study = Callable[[Effort, np.random.Generator], Iterable[Tally]]

STUDIES: dict[str, Study] = {
    "alarms": _sound,
    "power": lambda e, rng: power.power_curve(e.samples, e.defects, e.point_audits, rng),
    "all-clears": lambda e, rng: power.false_all_clears(e.interval_audits // 2, rng),
    "coverage": lambda e, rng: coverage(e.interval_audits, rng),
    "agreement": lambda e, rng: agreement(e.end_to_end, e.point_audits, rng),
    "defects": lambda e, rng: planted_defects(e.strengths, e.limit, rng),
    "scenarios": lambda e, rng: sound_models(e.cohorts, e.limit, rng),
}


def validate(study: str, effort: Effort, seed: int = 0) -> list[Tally]:
    """Each study has a generator of its own, so it gives the same figures when run alone."""
    return list(STUDIES[study](effort, np.random.default_rng([seed, *study.encode()])))
