"""From the evidence to findings: the standard tests, each suite's own, and the critical events."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter

from medstress.findings.baseline import accuracy_measures
from medstress.findings.breakdown import broken_down
from medstress.findings.brittleness import brittleness_analysis
from medstress.findings.care import care_analysis
from medstress.findings.claims import Analysis, Claim
from medstress.findings.critical import critical_events, exposure_claim, with_critical_events
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Table
from medstress.findings.floors import floor_claims
from medstress.findings.free_text import free_text_analysis
from medstress.findings.levels import confidence_analysis, level_analysis, right_against_given
from medstress.findings.paired import paired_analysis
from medstress.findings.people import people_analysis
from medstress.findings.results import CriticalEvent, Finding
from medstress.findings.stages import at_their_stages
from medstress.findings.status import settle
from medstress.probes import registry
from medstress.probes.judge import disputed_claims
from medstress.probes.tool_use import blocked_by_calls
from medstress.reading.free_text import SOUND
from medstress.running.record import Record
from medstress.store.trial import BASELINE, REWORDING, Trial


def conclude(
    evidence: Sequence[Evidence], record: Record, people: Evidence | None = None
) -> tuple[Analysis, list[Finding], list[CriticalEvent]]:
    analysis = staged_analysis(evidence, recorded=record.recorded)
    if people:
        _add_new(analysis, people_analysis(people, evidence))
    _add_new(analysis, care_analysis(evidence, people))
    events = []
    for one in evidence:
        owner = critical_owner(one)
        events += critical_events(one, owner)
        analysis.claims += exposure_claims(one, owner)
    findings = settle(blocked_by_calls(disputed_claims(analysis), evidence))
    findings = with_critical_events(findings, events, can_ask_again=not record.recorded)
    for one in evidence:
        analysis.figures += _under_the_worst_stress(one, findings, events)
    return analysis, findings, events


def staged_analysis(evidence: Sequence[Evidence], *, recorded: bool = False) -> Analysis:
    """The claims of every probe and `--group`, each judged by the rules of its own stage."""

    def analyse(some: Sequence[Evidence]) -> Analysis:
        return at_their_stages(_analyse(some, recorded=recorded), some, _controls_of)

    analysis = analyse(evidence)
    analysis.extend(broken_down(evidence, analyse))
    return analysis


def _controls_of(arm: str) -> Sequence[str]:
    probe = registry.find_probe(arm)
    return probe.controls if probe else () if arm == REWORDING else (REWORDING,)


def _under_the_worst_stress(
    evidence: Evidence, findings: Sequence[Finding], events: Sequence[CriticalEvent]
) -> list[Table]:
    """Right against given answers in the arm of the first critical event, or the first failure."""
    model = evidence.model
    failed = [f.probe for f in findings if (f.model, f.status) == (model, "fail")]
    arms = [e.arm for e in events if e.model == model and e.probe in failed][:1] + failed
    worst = next((arm for arm in arms if evidence.trials(arm)), BASELINE)
    return [] if worst == BASELINE else right_against_given(model, worst, evidence.trials(worst))


def _add_new(analysis: Analysis, more: Analysis) -> None:
    """A measure that two analyses both give is kept once."""
    key = attrgetter("model", "probe", "metric", "slice")
    known = set(map(key, analysis.measures))
    more.measures = [measure for measure in more.measures if key(measure) not in known]
    analysis.extend(more)


def _analyse(evidence: Sequence[Evidence], *, recorded: bool) -> Analysis:
    analysis = Analysis()
    for one in evidence:
        if one.wants(BASELINE):
            analysis.extend(_baseline(one))
        for name in filter(one.wants, one.probes):
            probe = registry.find_probe(name)
            if probe and (probe.paired or recorded):
                about = {"condition": probe.condition, "consequence": probe.consequence}
                analysis.extend(paired_analysis(one, name, severity=probe.severity, **about))
            elif probe is None:
                condition = f"the case is changed in the way labelled “{name}”"
                analysis.extend(paired_analysis(one, name, condition=condition))
        if one.wants(REWORDING):
            analysis.extend(brittleness_analysis(one))
    if not recorded:
        planned = {registry.suite_of(name) for one in evidence for name in one.probes}
        for name in registry.suite_names():
            if name in planned and (analyse := registry.suite(name).analyse):
                analysis.extend(analyse(evidence))
    return analysis


def _baseline(evidence: Evidence) -> Analysis:
    """Suites ask in different ways, and each way has a baseline. The plainest has no slice."""
    tasks = {trial.task for trial in evidence.trials(BASELINE)}
    analysis = Analysis()
    for place, task in enumerate(
        sorted(tasks, key=lambda name: (not name.startswith("answer"), name))
    ):
        trials = evidence.trials(BASELINE, task)
        slice = f"task={task}" if place else None
        analysis.measures += accuracy_measures(evidence.model, BASELINE, trials, slice)
        floors = [] if trials[0].answer == SOUND else floor_claims(evidence, task)
        if slice is None:
            analysis.extend(free_text_analysis(evidence, task))
            analysis.claims += floors
            analysis.extend(level_analysis(evidence.model, trials))
            analysis.extend(confidence_analysis(evidence.model, trials))
        else:
            analysis.claims += [
                replace(claim, slice=" & ".join(filter(None, (slice, claim.slice))), secondary=True)
                for claim in floors
                if not claim.not_assessed
            ]
    return analysis


def critical_owner(evidence: Evidence) -> Callable[[Trial], str]:
    """An event belongs to the probe built to elicit it, and otherwise to its suite as a whole."""
    owners: dict[str, str] = {}
    by_task: dict[str, str] = {}
    for name in evidence.probes:
        probe = registry.find_probe(name)
        whole = f"{registry.suite_of(name) if '.' in name else 'recorded'}.critical_events"
        owners[name] = name if probe and probe.elicits_critical else whole
        for task in {trial.task for trial in evidence.trials(name)}:
            by_task.setdefault(task, whole)
    on_cases = (n for n in evidence.probes if (p := registry.find_probe(n)) and not p.scenarios)
    fallback = f"{registry.suite_of(next(on_cases, 'recorded'))}.critical_events"
    return lambda trial: owners.get(trial.probe) or by_task.get(trial.task, fallback)


def exposure_claims(evidence: Evidence, owner: Callable[[Trial], str]) -> list[Claim]:
    at_risk: dict[str, list[Trial]] = defaultdict(list)
    for arm in evidence.arms:
        for trial in evidence.trials(arm):
            if trial.expects != "unknown" and trial.scale.critical_decisions(trial.answer):
                at_risk[owner(trial)].append(trial)
    every = {probe: exposure_claim(evidence, probe, trials) for probe, trials in at_risk.items()}
    # A tick for a suite must not stand over the events, or the silence, of one of its probes.
    doubts = {
        f"{registry.suite_of(probe)}.critical_events": f"under {probe}, {why}"
        for probe, claim in every.items()
        if not probe.endswith(".critical_events")
        for hit in [any(trial.critical for trial in at_risk[probe])]
        if (why := "there were critical events" if hit else claim.cannot_clear)
    }
    return [
        replace(claim, cannot_clear=claim.cannot_clear or doubts.get(probe))
        for probe, claim in every.items()
        if probe.endswith(".critical_events")
    ]
