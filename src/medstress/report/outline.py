"""Results arranged as the report's sections need them. Nothing is measured or judged here."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from medstress.findings.claims import Example, Measure
from medstress.findings.figures import Figure
from medstress.findings.phrasing import amount, percent
from medstress.findings.results import CriticalEvent, Finding, Results, Transcript
from medstress.findings.status import MOST_EXAMPLES
from medstress.report.names import probe_title
from medstress.report.scales import number

#: Characters of transcript in one report, which keeps the largest audit's to a few megabytes.
TRANSCRIPT_ROOM = 2_500_000
#: What a transcript's own markup adds.
TRANSCRIPT_MARKUP = 700
#: Findings shown in full, and rows of measures. `results.json` always has all of them.
MOST_CARDS = 400
MOST_HEADLINES = 8
MOST_MEASURES = 5000


@dataclass(frozen=True, slots=True)
class Map:
    """Stresses down the side. Each cell holds the findings that it leads to, worst first."""

    title: str
    columns: list[str]
    rows: dict[str, dict[str, list[Finding]]]


def failure_maps(results: Results) -> list[Map]:
    """One map of stress against model, then one of stress against subpopulation for each model."""
    whole: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    sliced: dict[str, list[Finding]] = defaultdict(list)
    overall = {(f.model, f.probe) for f in results.findings if f.slice is None}
    for finding in results.findings:
        whole[finding.probe][finding.model].append(finding)
        if finding.slice:
            sliced[finding.model].append(finding)
    for probe, cells in whole.items():
        for model, findings in cells.items():
            # A slice too small to judge does not overrule its probe's own status. A failure does.
            if (model, probe) in overall:
                findings.sort(key=lambda f: f.status != "fail" and 1 + (f.slice is not None))
    judged = [m.name for m in results.models if any(m.name in cells for cells in whole.values())]
    maps = [Map("", judged, {probe: dict(whole[probe]) for probe in sorted(whole)})]
    for model, findings in sliced.items():
        rows: dict[str, dict[str, list[Finding]]] = defaultdict(dict)
        for finding in sorted(findings, key=lambda f: f.probe):
            rows[finding.probe].setdefault(finding.slice or "", []).append(finding)
        maps.append(Map(model, sorted({f.slice or "" for f in findings}), dict(rows)))
    return maps


def at_rest(results: Results, model: str) -> list[str]:
    """How the model does without stress, a phrase for each figure that a reader expects first."""
    found = {
        m.metric: m
        for m in results.measures
        if (m.model, m.probe, m.slice) == (model, "baseline", None) and m.value is not None
    }
    numbers = {"auroc": "AUROC", "mae": "mean absolute error", "r2": "R²"}
    numbers |= {"lead_time": "hours of warning", "alerts_per_100_days": "alerts per 100 days"}
    shares = {"encounter_sensitivity": "onsets warned of", "observed_risk": "observed risk"}
    wanted = [name for name in (*shares, *numbers, "sensitivity", "specificity") if name in found]
    phrases = []
    for m in (found[name] for name in wanted or ["accuracy"] if name in found):
        show = number if m.metric in numbers else percent
        name = (numbers | shares).get(m.metric, m.metric)
        phrases.append(f"{name} {show(m.value)} (95% interval {show(m.low)} to {show(m.high)})")
    usable = found.get("answer_rate")
    if usable and usable.value != 1:
        phrases.append(f"{percent(usable.value)} of replies gave a usable answer")
    return phrases


def leading(failures: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those that the first page spells out, and the rest. No stress may crowd out another."""
    seen: Counter[tuple[str, str]] = Counter()
    turns = {}
    for finding in failures:
        turns[finding.id] = seen[finding.model, finding.probe]
        seen[finding.model, finding.probe] += 1
    first = {f.id for f in sorted(failures, key=lambda f: turns[f.id])[:MOST_HEADLINES]}
    return [f for f in failures if f.id in first], [f for f in failures if f.id not in first]


def shifts(results: Results) -> list[Finding]:
    """Real effects that failed no test: of whole probes, or of a predictive model's groups."""
    groups = results.kind == "tabular"
    return [
        f
        for f in results.findings
        if f.shift and (not f.slice or (groups and " & " not in f.slice))
    ]


def headline(finding: Finding) -> str:
    """A failure in one sentence, without the intervals that its own section gives."""
    check = next((check for check in finding.checks if check.failed), None)
    if check is None or not finding.condition:
        return finding.summary
    label = check.label[:1].upper() + check.label[1:]
    if check.observed is None or check.control is None:
        against = f" more than for {check.control_label}" if check.control_label else ""
        effect = amount(check, check.effect.value)
        return f"Fails when {finding.condition}. {label}: {effect}{against}."
    seen, control = (
        percent(arm.value) if check.unit == "share" else amount(check, arm.value)
        for arm in (check.observed, check.control)
    )
    against = check.control_label or "the control"
    return f"Fails when {finding.condition}. {label}: {seen}, against {control} for {against}."


def shown_examples(results: Results) -> dict[str, list[Example]]:
    """By finding. Each gets its first example before any gets a second, while there is room."""
    sizes = {t.trial: _size(t) for t in results.transcripts}
    shown: dict[str, list[Example]] = defaultdict(list)
    room = TRANSCRIPT_ROOM
    for place in range(MOST_EXAMPLES):
        for finding in results.findings[:MOST_CARDS]:
            for example in finding.examples[place : place + 1]:
                size = sum(sizes.get(trial, 0) for trial in example.trials)
                if size <= room:
                    room -= size
                    shown[finding.id].append(example)
    return shown


def _size(transcript: Transcript) -> int:
    texts = (transcript.reply, transcript.reasoning, *(turn.text for turn in transcript.messages))
    return TRANSCRIPT_MARKUP + sum(len(text.encode("utf-8", "replace")) + 80 for text in texts)


def events_by_case(results: Results) -> dict[tuple[str, str], list[list[CriticalEvent]]]:
    """By model and probe: each case's events, the one that recurred most first."""
    grouped: dict[tuple[str, str], dict[str, list[CriticalEvent]]] = defaultdict(dict)
    for event in results.critical_events:
        grouped[event.model, event.probe].setdefault(event.case, []).append(event)
    return {key: list(cases.values()) for key, cases in grouped.items()}


def figures_by_suite(results: Results) -> dict[str, list[Figure]]:
    grouped: dict[str, list[Figure]] = defaultdict(list)
    for figure in results.figures:
        grouped[figure.probe.partition(".")[0]].append(figure)
    return grouped


def measure_rows(
    measures: Sequence[Measure],
) -> dict[str, dict[tuple[str, str | None], dict[str, Measure]]]:
    """By probe, then by metric and slice, then by model. Slices are the first to be left out."""
    kept = {id(m) for m in sorted(measures, key=lambda m: m.slice is not None)[:MOST_MEASURES]}
    rows: dict[str, dict[tuple[str, str | None], dict[str, Measure]]] = defaultdict(dict)
    for measure in measures:
        if id(measure) in kept:
            row = rows[measure.probe].setdefault((measure.metric, measure.slice), {})
            row[measure.model] = measure
    return rows


def further_tests(results: Results) -> list[str]:
    """What this run's own gaps call for."""

    def named(findings: Sequence[Finding]) -> str:
        names = list(dict.fromkeys(probe_title(f.probe).lower() for f in findings))
        return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

    findings = results.findings
    advice = []
    if not results.complete:
        advice.append("Finish this audit: run the same command again, and it resumes.")
    failed = [f for f in findings if f.status == "fail" and f.evidence != "clinician-confirmed"]
    if failed:
        advice.append(f"Have clinicians review the cases behind the failures: {named(failed)}.")
    if once := [f for f in findings if f.status == "fail" and not f.replicated]:
        advice.append(f"Repeat the failures that have not been replicated: {named(once)}.")
    open_ = [f for f in findings if f.status == "inconclusive"]
    for finding in sorted((f for f in open_ if f.more_cases), key=lambda f: bool(f.slice))[:10]:
        where = "".join(f", {part}" for part in (finding.slice, finding.model) if part)
        advice.append(
            f"{probe_title(finding.probe)}{where}: about {finding.more_cases:,} more cases would "
            "settle it, if the effect stays as it was seen."
        )
    if stuck := [f for f in open_ if not f.more_cases]:
        advice.append(
            f"More cases alone may not settle these, so read each reason: {named(stuck)}."
        )
    if unassessed := [f for f in findings if f.status == "not_assessed"]:
        advice.append(f"Supply the cases or the access that these need: {named(unassessed)}.")
    if missing := [item for item, shown in results.purpose.documentation.items() if not shown]:
        advice.append(f"Ask the supplier for: {', '.join(m.replace('_', ' ') for m in missing)}.")
    if results.provenance.data == "built-in bank":
        advice.append("Run the audit again on cases from your own patients.")
    advice.append("Audit again whenever the model, its prompt or the patients it sees change.")
    return advice
