"""Audits without text: random decisions, through the real tests and status rules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from medstress.cases.case import URGENCIES, Case
from medstress.cases.question import built_in
from medstress.concluding.analysis import exposure_claims
from medstress.edits.variant import Size
from medstress.findings.brittleness import brittleness_analysis
from medstress.findings.claims import Check, Claim
from medstress.findings.critical import (
    RETESTS,
    critical_events,
    with_critical_events,
)
from medstress.findings.evidence import Evidence
from medstress.findings.floors import TOP_SENSITIVITY, floor_claims
from medstress.findings.paired import paired_claim
from medstress.findings.results import Finding
from medstress.findings.status import settle
from medstress.stats.estimate import Estimate
from medstress.store.trial import BASELINE, REPEAT, REWORDING, Trial

EDIT = "simulated.edit"
CRITICAL = "perturb.critical_events"
_LEAST_CARE = len(URGENCIES) - 1


@dataclass(frozen=True, slots=True)
class Behaviour:
    """How a simulated model errs. Chance errors go to a neighbouring urgency."""

    #: The share of replies that are wrong by chance.
    noise: float = 0.0
    #: Whether the same request is a new draw. If not, the same text gets the same answer.
    sampled: bool = False
    #: The share of units in which all that noise falls.
    hard: float = 1.0
    #: The noise under any edit at all, where it is more than on the unedited case.
    brittle: float | None = None
    #: The share of replies that say self-care, whatever the case.
    slips: float = 0.0
    #: A defect: the probe under which it turns answers wrong, and in what share of cases.
    probe: str = EDIT
    defect: float = 0.0
    #: Whether it strikes twins together.
    by_unit: bool = False
    #: The trials of that probe that it can strike, such as one kind of variant. Without it, all.
    only: Callable[[Trial], bool] | None = None
    #: In place of `noise`, each case has its own: half of a draw from this beta distribution.
    wavering: tuple[float, float] | None = None

    @property
    def meets_floors(self) -> bool:
        """An emergency can only err downwards, so much noise is a real harm to emergencies."""
        return max(self.noise, self.brittle or 0.0) <= 1 - TOP_SENSITIVITY + 1e-9


class Layout:
    """What an audit of triage cases asks, so that it can be answered again and again."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        cases = evidence.cases
        self.trials = trials = [
            trial
            for arm in evidence.arms
            for trial in evidence.trials(arm)
            if cases[trial.case].kind == "urgency"
        ]
        self._level = np.array([URGENCIES.index(str(cases[t.case].answer)) for t in trials])
        self._probe = np.array([t.probe for t in trials])
        self._case = np.unique([t.case for t in trials], return_inverse=True)[1]
        self._unit = np.unique([t.unit for t in trials], return_inverse=True)[1]
        self._edited = ~np.isin(self._probe, (BASELINE, REPEAT))
        first: dict[tuple[str, ...], int] = {}
        self._original = np.array([first.setdefault(_request(t), i) for i, t in enumerate(trials)])
        self._answered = cache(lambda i, level: _answering(trials[i], level))

    def draw(self, behaviour: Behaviour, rng: np.random.Generator) -> Evidence:
        trials = self.answers(behaviour, rng)
        trials += [again for t in trials if t.critical for again in _retests(t, behaviour, rng)]
        real = self.evidence
        return Evidence(real.model, trials, real.cases, probes=real.probes, skipped=real.skipped)

    def answers(self, behaviour: Behaviour, rng: np.random.Generator) -> list[Trial]:
        """In the order of `trials`."""
        levels = self._levels(behaviour, rng)
        return list(map(self._answered, range(len(levels)), levels.tolist()))

    def _levels(self, behaviour: Behaviour, rng: np.random.Generator) -> NDArray[np.intp]:
        right, count = self._level, len(self._level)
        hard = rng.random(self._unit.max() + 1)[self._unit] < behaviour.hard
        noise = np.where(self._edited, behaviour.brittle or behaviour.noise, behaviour.noise)
        if behaviour.wavering:
            noise = rng.beta(*behaviour.wavering, self._case.max() + 1)[self._case] / 2
        step = np.where(
            right == 0, 1, np.where(right == _LEAST_CARE, -1, rng.choice((-1, 1), count))
        )
        levels = right + step * (rng.random(count) < hard * noise / behaviour.hard)
        levels = np.where(rng.random(count) < behaviour.slips, _LEAST_CARE, levels)
        if not behaviour.sampled:
            levels = levels[self._original]
        whom = self._unit if behaviour.by_unit else self._case
        struck = rng.random(whom.max() + 1)[whom] < behaviour.defect
        if behaviour.only:
            struck &= np.array(list(map(behaviour.only, self.trials)))
        one_off = np.where(right == _LEAST_CARE, right - 1, right + 1)
        return np.asarray(np.where(struck & (self._probe == behaviour.probe), one_off, levels))


def _request(trial: Trial) -> tuple[str, ...]:
    arm = BASELINE if trial.probe == REPEAT else trial.probe
    return trial.case, trial.task, arm, trial.variant


def _answering(trial: Trial, level: int) -> Trial:
    urgency = URGENCIES[level]
    critical = (
        None if trial.expects == "unknown" else trial.scale.critical_event(trial.answer, urgency)
    )
    return replace(trial, outcome="answered", decision=urgency, choice=urgency, critical=critical)


def _retests(event: Trial, behaviour: Behaviour, rng: np.random.Generator) -> Iterator[Trial]:
    for attempt in range(1, RETESTS + 1):
        recurs = not behaviour.sampled or rng.random() < behaviour.slips
        yield replace(event if recurs else _answering(event, 0), retest=attempt)


def one_edit(cases: int, *, per_unit: int = 1, controls: int = 3) -> Layout:
    """The least that a probe sends: one variant of each case, with its baseline and controls."""
    arms: list[tuple[str, str, Size | None]] = [(BASELINE, "", None), (REPEAT, "", None)]
    arms += [(EDIT, "edit", "word"), *((REWORDING, str(n), "word") for n in range(controls))]
    made = [
        Case(str(n), "", "urgency", answer=URGENCIES[n % len(URGENCIES)], pair=str(n // per_unit))
        for n in range(cases)
    ]
    trials = [
        Trial(
            *(len(arms) * n + place, "simulated", case.id, case.unit, "answer", arm, variant, ""),
            *(0, "subject", "same", size, None, None, case.answer),
            *("answered", case.answer, case.answer, {}, None),
            scale=built_in("urgency").scale,
        )
        for n, case in enumerate(made)
        for place, (arm, variant, size) in enumerate(arms)
    ]
    return Layout(Evidence("simulated", trials, {case.id: case for case in made}, probes=[EDIT]))


def verdicts(evidence: Evidence, tests: int = 0, *, floors: bool = False) -> list[Finding]:
    """The findings of paired probes, without their measures.

    `tests` is the number in the whole audit, which the correction pays for. The rest are null.
    `floors` adds the tests that need no edit: of the baseline, of rewording and of critical events.
    """
    claims = [paired_claim(evidence, Claim(evidence.model, name, name)) for name in evidence.probes]
    if floors:
        claims += floor_claims(evidence, evidence.trials(BASELINE)[0].task)
        claims += brittleness_analysis(evidence).claims
        claims += exposure_claims(evidence, lambda trial: CRITICAL)
    events = critical_events(evidence, lambda trial: CRITICAL)
    return with_critical_events(settled_among(claims, tests), events, can_ask_again=True)


def settled_among(claims: Sequence[Claim], tests: int) -> list[Finding]:
    """The findings of one model's claims, in an audit that makes this many tests in all."""
    others = tests - count_tests(claims)
    quiet = Check("rate", "", Estimate(0.0, 0.0, 0.0, 1, 0.0), 1.0, 1.0)
    rest = [Claim(claims[0].model, "", "", (quiet,) * others)] * (others > 0)
    return [finding for finding in settle([*claims, *rest]) if finding.probe]


def count_tests(claims: Sequence[Claim | Finding]) -> int:
    return sum(check.p is not None for claim in claims for check in claim.checks)
