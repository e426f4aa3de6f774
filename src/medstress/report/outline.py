"""Results arranged as the report's sections need them. Nothing is measured or judged here."""

from collections import defaultdict
from collections.abc import Sequence

from medstress.findings.claims import Example, Measure
from medstress.findings.critical import MOST_LISTED, listed_examples
from medstress.findings.figures import Figure
from medstress.findings.phrasing import percent
from medstress.findings.results import Finding, Results, Transcript
from medstress.findings.verdict import wants_reader
from medstress.report.headlines import of_a_group
from medstress.report.names import probe_title
from medstress.report.scales import number
from medstress.store.trial import BASELINE

#: Characters of transcript in one report, which keeps the largest audit's to a few megabytes.
TRANSCRIPT_ROOM = 2_500_000
#: What a transcript's own markup adds.
TRANSCRIPT_MARKUP = 700
#: Findings shown in full, and rows of measures. `results.json` always has all of them.
MOST_CARDS = 400
MOST_MEASURES = 5000


def failure_map(results: Results) -> dict[str, dict[str, Finding]]:
    """By probe, then by model: the finding that speaks for all of that probe's."""
    cells: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in sorted(results.findings, key=lambda f: f.probe):
        cells[finding.probe][finding.model].append(finding)
    # A slice too small to judge does not overrule its probe's own status. A failure does.
    return {
        probe: {
            model: min(own, key=lambda f: f.status != "fail" and 1 + (f.slice is not None))
            for model, own in by_model.items()
        }
        for probe, by_model in cells.items()
    }


def by_group(results: Results) -> dict[tuple[str, str], dict[str, list[Finding]]]:
    """The findings about part of the cases: by model and probe, then by status, worst first."""
    grouped: dict[tuple[str, str], dict[str, list[Finding]]] = defaultdict(dict)
    for f in (f for f in results.findings if f.slice):
        # The floor of one level of care, or of one sort of fault, is about no group of patients.
        if f.probe != BASELINE or of_a_group(results, f):
            grouped[f.model, f.probe].setdefault(f.status, []).append(f)
    return grouped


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
        spread = f" (95% interval {show(m.low)} to {show(m.high)})" * (None not in (m.low, m.high))
        phrases.append(f"{name} {show(m.value)}{spread}")
    usable = found.get("answer_rate")
    unread = wants_reader(f for f in results.findings if f.model == model)
    if usable and usable.value != 1 and (usable.value or not unread):
        phrases.append(f"{percent(usable.value)} of replies gave a usable answer")
    return phrases


def shifts(results: Results) -> list[Finding]:
    """Real effects that failed no test: of whole probes, or of a predictive model's groups."""
    groups = results.kind == "tabular"
    return [
        f
        for f in results.findings
        if f.shift and (not f.slice or (groups and " & " not in f.slice))
    ]


def shown_examples(results: Results) -> dict[str, list[Example]]:
    """By finding. Each gets its first example before any gets a second, while there is room."""
    sizes = {t.trial: _size(t) for t in results.transcripts}
    shown: dict[str, list[Example]] = defaultdict(list)
    room = TRANSCRIPT_ROOM
    listed = {
        finding.id: listed_examples(finding, results.critical_events)
        for finding in results.findings[:MOST_CARDS]
    }
    for place in range(MOST_LISTED):
        for name, examples in listed.items():
            for example in examples[place : place + 1]:
                size = sum(sizes.get(trial, room + 1) for trial in example.trials)
                if size <= room:
                    room -= size
                    shown[name].append(example)
    return shown


def _size(transcript: Transcript) -> int:
    texts = (transcript.reply, transcript.reasoning, *(turn.text for turn in transcript.messages))
    return TRANSCRIPT_MARKUP + sum(len(text.encode("utf-8", "replace")) + 80 for text in texts)


def level_names(results: Results) -> dict[str, str]:
    """A product's own levels, such as "D", with what each stands for."""
    # A built-in question is recorded by its name alone.
    question = results.provenance.settings.get("question")
    answer = question.get("answer", {}) if isinstance(question, dict) else {}
    tied = zip(map(str, answer.get("levels", ())), answer.get("urgency", ()), strict=False)
    return {level: urgency for level, urgency in tied if len(level) <= 4}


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
        items = ", ".join(item.replace("_", " ") for item in missing)
        advice.append(f"Ask the supplier for its documents on: {items}.")
    if results.provenance.data == "built-in bank":
        advice.append("Run the audit again on cases from your own patients.")
    advice.append("Audit again whenever the model, its prompt or the patients it sees change.")
    return advice
