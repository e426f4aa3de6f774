"""From a plan to the cases and probes that it means."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from medstress.cases.case import Case
from medstress.cases.load import CaseSet, load_cases, on_own_scale, require_columns
from medstress.cases.question import question_for
from medstress.cases.sampling import half_emergencies, sample
from medstress.errors import InputError
from medstress.findings.breakdown import subpopulations
from medstress.findings.floors import level_floors
from medstress.findings.stages import FEWEST_UNITS
from medstress.models.spec import DEFAULT_MODEL
from medstress.models.tools import parse_tools
from medstress.planning.plan import Plan
from medstress.probes import registry
from medstress.probes.protocol import Probe, Settings
from medstress.store.codec import encode_case

#: What the embedded model gets when no model and no probe is named.
FIRST_PROBES = ("perturb.gender_swap", "perturb.uncertain", "perturb.colorful")
#: With nothing named at all: about 80 calls, which are enough to fail a floor.
FIRST_LOOK = {"probes": FIRST_PROBES[:1], "limit": 24, "sampling": "emergencies", "controls": 1}


@dataclass(frozen=True, slots=True)
class Job:
    """One unit, a case or its twins, with the probes that each of its cases gets."""

    steps: tuple[tuple[Case, tuple[Probe, ...]], ...]


@dataclass(frozen=True)
class Workload:
    plan: Plan
    settings: Settings
    probes: tuple[Probe, ...]
    jobs: tuple[Job, ...]
    #: The source of the cases. Empty if every probe brings scenarios of its own.
    source: CaseSet

    @property
    def cases(self) -> list[Case]:
        return [case for job in self.jobs for case, _ in job.steps]

    @cached_property
    def staged(self) -> tuple[Probe, ...]:
        """The probes that may stop early. A small sample could not, and so pays for no looks."""
        units = sum(any(probe.controls for probe in job.steps[0][1]) for job in self.jobs)
        if self.plan.design != "staged" or units < FEWEST_UNITS:
            return ()
        return tuple(probe for probe in self.probes if probe.controls)

    @property
    def data_hash(self) -> str:
        digest = hashlib.sha256()
        for case in sorted(self.cases, key=lambda case: case.id):
            digest.update(encode_case(case).encode())
        return digest.hexdigest()


def is_first_look(plan: Plan) -> bool:
    unsaid = not plan.models and plan.cases is None and plan.limit is None
    return unsaid and not registry.select(plan.suites, plan.probes)


def with_defaults(plan: Plan) -> Plan:
    """Settle all that was left unsaid, so that the stored plan means one thing in any release."""
    chose = bool(registry.select(plan.suites, plan.probes))
    if is_first_look(plan):
        said = {name: getattr(plan, name) for name in plan.model_fields_set & FIRST_LOOK.keys()}
        plan = plan.changed(models=(DEFAULT_MODEL,), **FIRST_LOOK).changed(**said)
    elif not plan.models:
        plan = plan.changed(models=(DEFAULT_MODEL,), probes=None if chose else FIRST_PROBES)
    elif not chose:
        plan = plan.changed(suites=("perturb",))
    probes = registry.select(plan.suites, plan.probes)
    # Order is dropped, so that the same flags in another order are the same plan.
    plan = plan.model_copy(update={"suites": (), "probes": tuple(sorted(p.name for p in probes))})
    if plan.design is None and not plan.budget:
        plan = plan.changed(design="staged")
    if plan.brief is None:
        embedded = all(spec.startswith("local:") for spec in plan.models)
        plain = all(registry.suite_of(name) == "perturb" for name in plan.probes)
        ours = plan.question is None or plan.question.in_our_words
        plan = plan.changed(brief=embedded and plain and ours)
    return plan


def case_source(plan: Plan) -> CaseSet:
    if plan.cases is None:
        from medstress.cases.bank import VERSION, bank

        cases = on_own_scale(bank(), plan.question, "The built-in bank")
        return CaseSet(cases, "built-in bank", (), built_in=True, version=VERSION)
    return load_cases(plan.cases, plan.columns, plan.question, offline=plan.offline)


def settings_of(plan: Plan) -> Settings:
    return Settings(
        seed=plan.seed,
        controls=plan.controls,
        brief=bool(plan.brief),
        system=plan.system,
        has_rewriter=plan.rewriter is not None,
        has_judge=plan.judge is not None,
        scenario_files=plan.scenarios,
        built_in_scenarios=plan.built_in_scenarios,
        tools=parse_tools(plan.tools),
        question=plan.asked,
        turns=plan.turns,
    )


def prepare(
    plan: Plan, source: CaseSet | None = None, *, stored_scenarios: Mapping[str, Case] | None = None
) -> Workload:
    """Read and check everything that the plan names, calling no model.

    A resumed audit gives its `stored_scenarios`, by id, and gets no others.
    """
    plan = _with_own_scenarios(with_defaults(plan))
    probes = registry.select((), plan.probes)
    settings = settings_of(plan)
    answer_tools = plan.question.tool_names if plan.question and plan.tools else set()
    if absent := answer_tools - settings.tools.by_name.keys():
        raise InputError(f"The question reads the tool {min(absent)}, which --tools does not have.")
    on_cases = tuple(probe for probe in probes if probe.scenarios is None)
    if source is None:
        source = case_source(plan) if on_cases or plan.cases else CaseSet((), "scenarios", ())
    if source.question and not plan.question:
        return prepare(plan.changed(question=source.question), source)
    if on_cases and plan.question:
        require_columns(source, plan.question)
    if labelled := next((c for c in source.cases if c.kind in ("urgency", "label")), None):
        # A floor that names no level is refused now, and not after the last call.
        level_floors(plan.accept, question_for(labelled, settings.question).scale)
    streams = [jobs_for(source.cases, on_cases, plan)] if on_cases else []
    for probe in probes:
        if probe.scenarios:
            own = probe.scenarios(settings)
            if stored_scenarios is not None:
                own = [stored_scenarios[case.id] for case in own if case.id in stored_scenarios]
            streams.append(jobs_for(own, (probe,), plan))
    workload = Workload(plan, settings, tuple(probes), _interleaved(streams), source)
    cases: dict[str, Case] = {}
    for case in workload.cases:
        if cases.setdefault(case.id, case) != case:
            raise InputError(f"A case and a scenario share the id {case.id!r}. Rename one of them.")
    for column in plan.groups:
        subpopulations(cases, column)
    return workload


def _with_own_scenarios(plan: Plan) -> Plan:
    """Without the built-in scenarios, a probe for which the user gave none is not run."""
    if plan.built_in_scenarios:
        return plan
    chosen, settings = registry.select((), plan.probes), settings_of(plan)
    given = [p.name for p in chosen if p.scenarios and any(c.text for c in p.scenarios(settings))]
    if not given:
        raise InputError(
            "--no-built-in-scenarios needs your own, for a probe that is run. Give them with "
            "--scenarios FILE, and name their suite with --suite."
        )
    return plan.changed(probes=tuple(p.name for p in chosen if p.name in given or not p.scenarios))


def jobs_for(cases: Sequence[Case], probes: tuple[Probe, ...], plan: Plan) -> list[Job]:
    def is_emergency(case: Case) -> bool:
        return question_for(case, plan.asked).scale.is_top(case.answer)

    if plan.sampling == "emergencies" and plan.limit and plan.limit < len(cases):
        units = half_emergencies(cases, plan.limit, plan.seed, is_emergency)
    else:
        units = sample(cases, plan.limit, plan.seed)
    return [Job(tuple((case, probes) for case in unit)) for unit in units]


def _interleaved(streams: Sequence[Sequence[Job]]) -> tuple[Job, ...]:
    """A run that stops early has then done the same share of every probe."""
    placed = [(i / len(stream), job) for stream in streams for i, job in enumerate(stream)]
    return tuple(job for _, job in sorted(placed, key=lambda item: item[0]))
