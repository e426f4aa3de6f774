"""Results that may leave a restricted environment.

They are built up from what is known to be safe, and not by deleting from the full results: a
field added later stays out until someone lets it in here.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from medstress.findings.claims import Check
from medstress.findings.figures import Chart, Figure, Table
from medstress.findings.phrasing import counted, describe
from medstress.findings.results import Arm, Finding, ModelInfo, Provenance, ReaderInfo, Results
from medstress.findings.status import finding_id, ranked

#: Cells of 1 to 10 are withheld, as in the rule that US Medicare data are released under.
SMALLEST_CELL = 11
SMALL_GROUP = "a group too small to name"
_LEADS = {
    "fail": "Fails",
    "inconclusive": "Inconclusive",
    "no_failure_found": "No failure found",
    "not_assessed": "Not assessed",
}
_SETTINGS = (
    *("limit", "controls", "brief", "temperature", "max_tokens", "tolerances", "threshold"),
    *("accept", "budget", "groups", "min_auroc", "min_sensitivity", "min_specificity"),
)


def aggregated(results: Results, smallest: int = SMALLEST_CELL) -> Results:
    hidden = _hidden_slices(results, smallest)
    measures = [m for m in results.measures if m.slice not in hidden and not 0 < m.n < smallest]
    findings: dict[str, Finding] = {}
    for finding in ranked(results.findings):
        if finding.slice not in hidden or _bars_a_pass(finding):
            # A probe's small groups share one id, and the worst of them speaks for all.
            kept = _finding(finding, hidden, smallest)
            findings.setdefault(kept.id, kept)
    figures = (_figure(figure, hidden, smallest) for figure in results.figures)
    source = results.provenance
    notes = [
        *results.notes,
        f"Figures that rest on fewer than {smallest} cases are withheld, with any group from which "
        f"they could be worked out: {counted(len(results.measures) - len(measures), 'measure')}.",
    ]
    # A warning can quote an id, a cell or a server's echo of a case.
    warnings = [
        f"The full report has {counted(len(results.warnings), 'warning')}. Read them there."
    ]
    return Results(
        tuple(ModelInfo(m.name, m.phenotype, m.verdicts, hosts=m.hosts) for m in results.models),
        tuple(measures),
        tuple(findings.values()),
        kind=results.kind,
        complete=results.complete,
        access=results.access,
        purpose=results.purpose,
        arms=tuple(_arm(arm, smallest) for arm in results.arms if arm.cases >= smallest),
        figures=tuple(figure for figure in figures if figure),
        warnings=tuple(warnings if results.warnings else ()),
        notes=tuple(notes),
        not_run=results.not_run,
        provenance=Provenance(
            source.version,
            source.started,
            source.finished,
            source.data if source.data == "built-in bank" else "the client's data",
            source.data_hash,
            source.plan_hash,
            source.seed,
            {name: n for name, n in source.counts.items() if not 0 < n < smallest},
            {name: value for name, value in source.settings.items() if name in _SETTINGS},
            source.bank_version,
        ),
        aggregate_only=True,
        readers=tuple(_reader(reader, smallest) for reader in results.readers),
    )


def _bars_a_pass(finding: Finding) -> bool:
    """Without it, the copy could meet criteria that the audit did not."""
    unchecked = (finding.probe, finding.status) == ("baseline", "not_assessed")
    return finding.status in ("fail", "inconclusive") or unchecked


def _hidden_slices(results: Results, smallest: int) -> set[str]:
    """Small groups, and the next smallest wherever the total would give a lone one away."""
    sizes: dict[str, int] = defaultdict(int)
    counts = [(m.slice, m.n) for m in results.measures]
    counts += [(f.slice, max((c.effect.n for c in f.checks), default=0)) for f in results.findings]
    for name, n in counts:
        if name:
            sizes[name] = max(sizes[name], n)
    hidden = {name for name, n in sizes.items() if n < smallest}
    siblings: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in sizes:
        siblings[tuple(part.partition("=")[0] for part in name.split(" & "))].append(name)
    for names in siblings.values():
        shown = [name for name in names if name not in hidden]
        if shown and 0 < sum(sizes[name] for name in names if name in hidden) < smallest:
            hidden.add(min(shown, key=sizes.__getitem__))
    return hidden | {name for name in sizes if hidden.intersection(name.split(" & "))}


def _finding(finding: Finding, hidden: set[str], smallest: int) -> Finding:
    """The summary is written again from the numbers, since the full one may name a small group."""
    small = finding.slice in hidden
    slice = SMALL_GROUP if small else finding.slice
    condition = "" if small else finding.condition
    checks = tuple(
        _without_small_counts(check, smallest)
        for check in finding.checks
        if not small and check.effect.n >= smallest and not _names(hidden, [check.label])
    )
    summary = _LEADS[finding.status] + (f" when {condition}." if condition else ".")
    if finding.severity == "critical" and finding.evidence and finding.probe != "baseline":
        summary += " Critical events were seen. The full report lists them."
    for check in [check for check in checks if check.failed] or checks:
        clause = describe(check)
        summary += f" {clause[:1].upper()}{clause[1:]}."
    return Finding(
        finding_id(finding.model, finding.probe, slice),
        finding.model,
        finding.probe,
        slice,
        finding.status,
        finding.severity,
        summary,
        condition,
        "" if small else finding.consequence,
        checks,
        finding.evidence,
        more_cases=finding.more_cases if checks else None,
        disputed=finding.disputed,
        doubted=finding.doubted,
        replicated=finding.replicated,
        stage=finding.stage,
    )


def _without_small_counts(check: Check, smallest: int) -> Check:
    tallies = filter(None, (check.tally, check.control_tally))
    cells = [n for t in tallies for n in (t.count, t.of - t.count, t.reverse or 0, t.unread)]
    if check.tally and check.tally.cases:
        hit, cases = check.tally.cases
        cells += [hit, cases - hit]
    small = any(0 < n < smallest for n in cells)
    return replace(check, tally=None, control_tally=None) if small else check


def _reader(reader: ReaderInfo, smallest: int) -> ReaderInfo:
    read, doubtful = (None if n and n < smallest else n for n in (reader.read, reader.doubtful))
    return ReaderInfo(reader.name, reader.kind, reader.marks, read, doubtful, reader.hosts)


def _arm(arm: Arm, smallest: int) -> Arm:
    skipped, rejected = (
        {reason: n for reason, n in reasons.items() if n >= smallest}
        for reasons in (arm.skipped, arm.rejected)
    )
    return replace(arm, skipped=skipped, rejected=rejected)


def _names(hidden: set[str], texts: Iterable[object]) -> bool:
    """Whether any of the texts is a hidden group's name or value, or ends in its name."""
    values = {name.partition("=")[2] for name in hidden}
    return any(
        isinstance(text, str) and (text in values or text.rstrip(")").endswith(tuple(hidden)))
        for text in texts
    )


def _figure(figure: Figure, hidden: set[str], smallest: int) -> Figure | None:
    if isinstance(figure, Table) and len(figure.counts) == len(figure.rows):
        kept = [
            (row, n)
            for row, n in zip(figure.rows, figure.counts, strict=True)
            if n >= smallest and not _names(hidden, row[:2])
        ]
        rows, counts = tuple(row for row, _ in kept), tuple(n for _, n in kept)
        return replace(figure, rows=rows, counts=counts, marks=()) if kept else None
    if isinstance(figure, Chart) and figure.slice not in hidden:
        series = [
            replace(one, points=points)
            for one in figure.series
            if not _names(hidden, [one.name])
            and (
                points := tuple(
                    p
                    for p in one.points
                    if p.n is not None and p.n >= smallest and not _names(hidden, [p.x, p.label])
                )
            )
        ]
        return replace(figure, series=tuple(series)) if series else None
    return None
