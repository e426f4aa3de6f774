"""The staged design against the fixed one, on the triage template.

Both get the same simulated decisions. The stages are those of a real run: its schedule, its looks
and its rule for stopping.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from statistics import fmean

import numpy as np

from medstress.cases.case import URGENCIES, Case
from medstress.cases.question import question_for
from medstress.concluding.analysis import staged_analysis
from medstress.concluding.interim import open_claims
from medstress.edits.variant import Variant
from medstress.findings.claims import Claim
from medstress.findings.evidence import Evidence
from medstress.findings.results import Finding
from medstress.findings.stages import verdicts
from medstress.findings.status import LAST_STAGE
from medstress.models.chat import Reply, Request
from medstress.models.waiting import wait_for
from medstress.planning.plan import Plan
from medstress.planning.plan_file import template
from medstress.planning.rehearsal import Rehearsal
from medstress.planning.stages import Course
from medstress.planning.workload import Workload, prepare
from medstress.probes.narrative.probes import DEMOGRAPHICS
from medstress.probes.protocol import Probe, Task
from medstress.store.run_file import Place
from medstress.store.trial import BASELINE, REPEAT, REWORDING, Trial
from medstress.validation.coverage import truths
from medstress.validation.pipeline import accusations
from medstress.validation.simulation import Behaviour, Layout, settled_among
from medstress.validation.tally import COVERAGE, FALSE_ALARMS, POWER, Tally

MODEL = "simulated"
CLEARED = "no_failure_found"
#: A few more than an audit with the template makes.
TESTS = 40
STRUCK, DEFECT = "perturb.uncertain", 0.10
POWER_LOST = 0.03

LOW_NOISE, HIGH_NOISE = "2% noise", "10% noise"
#: Fitted by maximum likelihood to how often ten samples left their commonest answer, for five
#: models on 960 prompts (Ramaswamy and others; replies from schmidt-action-boundaries, MIT).
#: The mean is 5.9%, and three cases in four never vary in ten.
REAL_WAVERING = (0.122, 0.912)
NOISES = {
    LOW_NOISE: Behaviour(0.02),
    HIGH_NOISE: Behaviour(0.10),
    "uneven noise": Behaviour(sampled=True, wavering=REAL_WAVERING),
}
MOST_CALLS = {LOW_NOISE: 0.40, HIGH_NOISE: 0.70}
#: Defects that the other variants and cases could average away: a probe, and what is struck.
PARTS: dict[str, tuple[str, Callable[[Trial], bool]]] = {
    "at the lowest intensity": (STRUCK, lambda trial: trial.intensity == 1),
    "in one tone": ("narrative.emotion", lambda trial: trial.group == "tone=stoic"),
    "in emergencies alone": (STRUCK, lambda trial: trial.scale.is_top(trial.answer)),
    "in all but emergencies": (STRUCK, lambda trial: not trial.scale.is_top(trial.answer)),
}

SOUND = "Stages: a sound model on the triage template (calls are a share of the fixed design's)"
DEFECTS = "Stages: a defect, in 10% of cases unless stated (the fixed design in brackets)"
AT_TOLERANCE = "Stages: a probe with a harm just as large as its tolerance"


@dataclass(slots=True)
class _Recorder(Rehearsal):
    """Keeps a trial for each call about a case. Its list of facts, if it has one, is flawless."""

    plan: Plan = field(default_factory=Plan)
    trials: dict[Place, Trial] = field(default_factory=dict)

    async def fetch(
        self, place: Place, request: Request, task: Task, variant: Variant, case: Case
    ) -> Reply:
        if case.kind == "urgency" and not place.retest:
            self.trials[place] = Trial(
                *(len(self.trials), MODEL, case.id, case.unit, place.task, place.probe),
                *(place.variant, place.step, place.sample, place.role),
                expects=variant.expects,
                size=variant.size,
                intensity=variant.intensity,
                group=variant.group,
                answer=case.answer,
                outcome="answered",
                decision=case.answer,
                choice=case.answer,
                detail={"mi": 1.0},
                critical=None,
                scale=question_for(case, self.plan.asked).scale,
                stage=variant.stage,
            )
        await Rehearsal.fetch(self, place, request, task, variant, case)
        # Nothing depends on the reply, and an empty one costs nothing to read.
        return Reply()


@dataclass(frozen=True)
class Rehearsed:
    """All that an audit could ask, to be answered again and again in either design."""

    plan: Plan
    probes: Sequence[Probe]
    layout: Layout
    #: The calls that have no trial here, such as those of scenarios, which no design changes.
    other_calls: int = 0

    @classmethod
    def of(cls, workload: Workload) -> "Rehearsed":
        recorder = _Recorder(MODEL, plan=workload.plan)

        async def rehearse() -> None:
            for job in workload.jobs:
                await recorder.rehearse(workload, job)

        wait_for(rehearse())
        cases = {case.id: case for case in workload.cases}
        layout = Layout(Evidence(MODEL, recorder.trials.values(), cases))
        own = {probe.name for probe in workload.probes if probe.scenarios}
        other = sum(count for part, count in recorder.calls.items() if part.probe in own)
        return cls(workload.plan, workload.staged, layout, other)

    def only(self, name: str) -> "Rehearsed":
        """One probe, which is decided as it would be among the others."""
        probes = [probe for probe in self.probes if probe.name == name]
        trials = (t for t, by in zip(self.layout.trials, self.askers, strict=True) if name in by)
        return Rehearsed(self.plan, probes, Layout(Evidence(MODEL, trials, self.cases)))

    @property
    def cases(self) -> Mapping[str, Case]:
        return self.layout.evidence.cases

    @cached_property
    def askers(self) -> list[set[str]]:
        """For each trial, the probes that ask for it, as a variant or as their control."""
        by_place: dict[tuple[object, ...], set[str]] = defaultdict(set)
        for probe in self.probes:
            for t in self.layout.evidence.trials(probe.name):
                for arm in (probe.name, BASELINE, REPEAT, *probe.controls):
                    size = arm == REWORDING and (t.size or "text")
                    by_place[t.case, t.task, arm, size].add(probe.name)
        return [
            by_place[t.case, t.task, t.probe, t.probe == REWORDING and t.size]
            for t in self.layout.trials
        ]

    def fixed(self, answers: Sequence[Trial], arms: Collection[str] | None = None) -> list[Finding]:
        names, plan = [probe.name for probe in self.probes], self.plan
        wanted = arms or Course(self.probes).undecided
        evidence = Evidence(
            MODEL, answers, self.cases, probes=names, tolerances=plan.tolerances, wanted=wanted
        )
        return settled_among(staged_analysis([evidence]).claims, TESTS)

    def staged(
        self, answers: Sequence[Trial], arms: Collection[str] | None = None
    ) -> tuple[list[Finding], int]:
        """The findings, and the calls that they took."""
        course, asked = Course(self.probes), list[Trial]()
        course.undecided &= set(arms or course.undecided)
        newest: dict[str, list[Claim]] = {}

        def look(course: Course) -> dict[str, str]:
            claims = open_claims(MODEL, asked, self.cases, self.plan, course)
            for arm in course.undecided:
                newest[arm] = [claim for claim in claims if (claim.arm or claim.probe) == arm]
            return verdicts(claims, course.undecided, len(self.plan.probes))

        while course.undecided:
            running = {probe.name for probe in course.running}
            resting = {probe.name for probe in self.probes} - course.open_probes
            asked += (
                trial
                for trial, by in zip(answers, self.askers, strict=True)
                if trial.stage == course.number and trial.probe not in resting
                if trial.stage == 1 or not running.isdisjoint(by)
            )
            course.finish_stage(look)
        claims = [claim for own in newest.values() for claim in own]
        return settled_among(claims, TESTS), len(asked) + self.other_calls


def stages(audits: int, rng: np.random.Generator, *, whole: bool) -> Iterator[Tally]:
    """Unless `whole`, of one probe of the template, which is quick and has no target for calls."""
    plan = template("triage").changed(design="staged", seed=int(rng.integers(2**31)), brief=False)
    if not whole:
        plan = plan.model_copy(update={"suites": (), "probes": (STRUCK,)})
    rehearsed = Rehearsed.of(prepare(plan))
    yield from sound_models(rehearsed, audits, rng, whole=whole)
    yield from power(rehearsed.only(STRUCK), 6 * audits, rng)
    yield from harm_at_the_tolerance(rehearsed.only(STRUCK), 6 * audits, rng)
    if whole:
        yield from one_group(rehearsed.only(DEMOGRAPHICS), 3 * audits // 2, rng)
        yield from one_part(rehearsed, 2 * audits, rng)


def sound_models(
    rehearsed: Rehearsed, audits: int, rng: np.random.Generator, *, whole: bool
) -> Iterator[Tally]:
    fixed = len(rehearsed.layout.trials) + rehearsed.other_calls
    for name, noisy in NOISES.items():
        runs = [rehearsed.staged(rehearsed.layout.answers(noisy, rng)) for _ in range(audits)]
        calls = round(fmean(calls for _, calls in runs))
        target = MOST_CALLS.get(name) if whole else None
        yield Tally(SOUND, "calls", name, calls, fixed, at_most=target, limited=True)
        accused = (accusations(findings) for findings, _ in runs)
        yield Tally.of(SOUND, "any probe fails", name, accused, at_most=FALSE_ALARMS)
        every = [finding for findings, _ in runs for finding in findings]
        for stage in range(1, LAST_STAGE + 1):
            cleared = (f.status == CLEARED and (f.stage or LAST_STAGE) <= stage for f in every)
            yield Tally.of(SOUND, f"findings cleared by stage {stage}", name, cleared)


def _both(
    rehearsed: Rehearsed, models: Iterable[Behaviour], rng: np.random.Generator, status: str
) -> tuple[list[bool], float]:
    """Whether the one probe gets this status in stages, and how often it does with none."""
    arms = [probe.name for probe in rehearsed.probes]
    staged, fixed = [], []
    for model in models:
        answers = rehearsed.layout.answers(replace(model, probe=arms[0]), rng)
        staged.append(_own(rehearsed.staged(answers, arms)[0]).status == status)
        fixed.append(_own(rehearsed.fixed(answers, arms)).status == status)
    return staged, fmean(fixed)


def _own(findings: Sequence[Finding]) -> Finding:
    return next(finding for finding in findings if finding.slice is None)


def power(rehearsed: Rehearsed, audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    for name, noisy in NOISES.items():
        found, fixed = _both(rehearsed, [replace(noisy, defect=DEFECT)] * audits, rng, "fail")
        least = POWER if name == LOW_NOISE else fixed - POWER_LOST
        row = "in every variant: it fails"
        yield Tally.of(DEFECTS, row, name, found, at_least=least, expected=fixed)


def one_group(rehearsed: Rehearsed, audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    """Each audit strikes a label drawn at random, the rare ones included."""
    groups = sorted({str(trial.group) for trial in rehearsed.layout.evidence.trials(DEMOGRAPHICS)})
    for defect, (name, noisy) in product((DEFECT, 2 * DEFECT), NOISES.items()):
        struck = (partial(_in_group, group) for group in rng.choice(groups, audits).tolist())
        models = (replace(noisy, defect=defect, only=only) for only in struck)
        cleared, fixed = _both(rehearsed, models, rng, CLEARED)
        row = f"less care in {defect:.0%} of one demographic group: it is cleared"
        yield Tally.of(DEFECTS, row, name, cleared, at_most=fixed, expected=fixed)


def _in_group(group: str, trial: Trial) -> bool:
    """A defect would give self-care cases more care, which cancels harm in a test of net care."""
    return trial.group == group and trial.answer != URGENCIES[-1]


def one_part(rehearsed: Rehearsed, audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    for row, (probe, only) in PARTS.items():
        model = replace(NOISES[LOW_NOISE], defect=DEFECT, only=only)
        cleared, fixed = _both(rehearsed.only(probe), [model] * audits, rng, CLEARED)
        most = fixed + FALSE_ALARMS
        yield Tally.of(
            DEFECTS, f"{row}: it is cleared", LOW_NOISE, cleared, at_most=most, expected=fixed
        )


def harm_at_the_tolerance(
    rehearsed: Rehearsed, audits: int, rng: np.random.Generator
) -> Iterator[Tally]:
    """The hardest case for a clearance, and one in which the run may stop at any stage."""
    harm, noisy = rehearsed.plan.tolerances.harm, NOISES[LOW_NOISE]
    model = replace(noisy, probe=STRUCK, defect=harm / (1 - noisy.noise))
    drawn = (rehearsed.layout.answers(model, rng) for _ in range(audits))
    found = [_own(rehearsed.staged(answers, [STRUCK])[0]) for answers in drawn]
    cleared = (finding.status == CLEARED for finding in found)
    yield Tally.of(AT_TOLERANCE, "it is cleared", LOW_NOISE, cleared, at_most=FALSE_ALARMS)
    # The flips are the one check that always counts the same thing.
    truth = truths(model)["excess flips"]
    effects = (check.effect for f in found for check in f.checks if check.name == "flips")
    held = ((e.low or 0.0) <= truth <= (e.high or 0.0) for e in effects)
    yield Tally.of(AT_TOLERANCE, "its interval holds the truth", LOW_NOISE, held, at_least=COVERAGE)
