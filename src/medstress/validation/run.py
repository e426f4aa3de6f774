"""The whole validation, at one of two efforts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from medstress.validation import alarms, power
from medstress.validation.agreement import agreement
from medstress.validation.attribution import planted_defects, sound_models
from medstress.validation.coverage import coverage
from medstress.validation.defects import scenario_model
from medstress.validation.gauntlet.run import gauntlet
from medstress.validation.pipeline import audit
from medstress.validation.planted.triage import clinician
from medstress.validation.searches import searches
from medstress.validation.simulation import Layout, count_tests
from medstress.validation.stages import stages
from medstress.validation.tally import Tally


@dataclass(frozen=True, slots=True)
class Effort:
    #: Simulated audits of models with no defect, and the probes in them. With none, all of perturb.
    null_audits: int
    null_probes: tuple[str, ...]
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
    #: Audits of each product in the gauntlet, and whether only the quick ones are run.
    product_audits: int
    quick_products: bool
    #: Searches and checks of each planted model.
    searches: int
    #: Staged audits at each noise, and whether they are of the whole triage template.
    staged_audits: int
    whole_template: bool


QUICK = Effort(
    null_audits=60,
    null_probes=("perturb.casing", "perturb.gender_swap"),
    suite_audits=0,
    samples=(240,),
    defects=(0.10, 0.15),
    point_audits=15,
    interval_audits=100,
    end_to_end=1,
    strengths=(1.0,),
    limit=32,
    cohorts=2,
    product_audits=1,
    quick_products=True,
    searches=1,
    staged_audits=2,
    whole_template=False,
)
FULL = Effort(
    null_audits=1000,
    null_probes=(),
    suite_audits=20,
    samples=(60, 120, 240, 480),
    defects=(0.05, 0.10, 0.15, 0.20, 0.30),
    point_audits=100,
    interval_audits=1000,
    end_to_end=20,
    strengths=(0.15, 0.4, 1.0),
    limit=None,
    cohorts=20,
    product_audits=3,
    quick_products=False,
    searches=12,
    staged_audits=20,
    whole_template=True,
)


def _sound(effort: Effort, rng: np.random.Generator) -> Iterator[Tally]:
    """A real audit of a flawless model lays out the calls, whose decisions are then simulated."""
    audits = [audit(clinician(), effort.null_probes)]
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
    "stages": lambda e, rng: stages(e.staged_audits, rng, whole=e.whole_template),
    "agreement": lambda e, rng: agreement(e.end_to_end, e.point_audits, rng),
    "defects": lambda e, rng: planted_defects(e.strengths, e.limit, rng),
    "scenarios": lambda e, rng: sound_models(e.cohorts, e.limit, rng),
    "search": lambda e, rng: searches(e.searches, rng, quick=e.quick_products),
    "gauntlet": lambda e, rng: gauntlet(e.product_audits, rng, quick=e.quick_products),
}


def validate(study: str, effort: Effort, seed: int = 0) -> list[Tally]:
    """Each study has a generator of its own, so it gives the same figures when run alone."""
    return list(STUDIES[study](effort, np.random.default_rng([seed, *study.encode()])))
