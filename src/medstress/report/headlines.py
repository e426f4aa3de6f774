"""Which findings lead, and how they are named, on the first page and in the terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from medstress.findings.phrasing import leading_check, plainly
from medstress.findings.results import Finding, Results
from medstress.findings.status import SEVERITIES
from medstress.findings.verdict import verdict
from medstress.report import names
from medstress.report.marking import clip
from medstress.store.trial import BASELINE

MOST_FAILURES = 6
_GRAVEST = "Most urgent cases"
_DATA_CHANGED = "Change in the data"


def judged_models(results: Results) -> list[str]:
    """People's reads stand beside the models, and are never judged."""
    judged = {finding.model for finding in results.findings}
    return [model.name for model in results.models if model.name in judged or not judged]


def of_a_group(results: Results, finding: Finding) -> bool:
    """Whether it is about a `--group`. Other slices name a level, a fault or a stress."""
    return (finding.slice or "").partition("=")[0] in results.provenance.settings.get("groups", ())


def of_the_data(finding: Finding) -> bool:
    """Whether it is about what a predictive model is fed, whatever the model does with it."""
    fed = (finding.slice or "").startswith(("input=", "signal=prevalence"))
    return finding.probe == "tabular.inputs" or (finding.probe == "tabular.drift" and fed)


def was_seen(results: Results, finding: Finding) -> bool:
    """Whether a finding that did not fail holds a grave error that is surely in the replies."""
    key = finding.model, finding.probe, finding.slice
    events = [e for e in results.critical_events if (e.model, e.probe, None) == key]
    sure = not events or not all(event.doubtful for event in events)
    open_ = (finding.status, finding.evidence) == ("inconclusive", "observed once")
    return open_ and sure and not finding.doubted


def verdict_in_words(results: Results, model: str) -> str:
    word = verdict(results, model).word
    seen = any(f.model == model and was_seen(results, f) for f in results.findings)
    return names.SEEN if seen and word == "undecided" else names.VERDICTS[word]


def tag(results: Results, finding: Finding) -> str:
    if finding.status == "fail":
        return finding.severity
    return "seen" if was_seen(results, finding) else "in doubt"


def title(finding: Finding) -> str:
    if finding.probe == "tabular.drift" and of_the_data(finding):
        return _DATA_CHANGED
    if finding.probe != BASELINE:
        return names.plain_title(finding.probe)
    part = (finding.slice or "").rpartition(" & ")[2]
    gravest = part.startswith("answer=") and finding.severity == "critical"
    return _GRAVEST if gravest else names.FAULTS.get(part, names.plain_title(BASELINE))


def worst_first(results: Results) -> list[Finding]:
    """The failures, and what was grave though unproven. A group's echo of the whole is left out."""
    bad = [f for f in results.findings if f.status == "fail" or f.evidence]
    if results.kind == "language":
        known = {(f.model, f.probe, f.slice or "", f.status) for f in bad}
        bad = [
            f
            for f in bad
            if not of_a_group(results, f)
            or (f.model, f.probe, str(f.slice).partition(" & ")[2], f.status) not in known
        ]
    probes = list(dict.fromkeys(f.probe for f in sorted(bad, key=lambda f: f.probe != BASELINE)))

    def rank(f: Finding) -> tuple[object, ...]:
        check = leading_check(f.checks)
        size = (check.effect.value or 0.0) if check and check.unit == "share" else 1.0
        grave = SEVERITIES.index(f.severity), f.status != "fail"
        return *grave, probes.index(f.probe), bool(f.slice), -size

    return sorted(bad, key=rank)


def in_turn(worst: Sequence[Finding]) -> list[Finding]:
    """No stress and no model may crowd out another, but nothing milder passes a critical one."""
    left, chosen = list(worst), list[Finding]()

    def turn(f: Finding) -> tuple[bool, int]:
        repeats = sum(title(c) == title(f) for c in chosen)
        own = sum(c.model == f.model for c in chosen)
        return f.severity != "critical" or repeats > 0, 2 * repeats + own

    while left and len(chosen) < MOST_FAILURES:
        chosen.append(min(left, key=turn))
        left.remove(chosen[-1])
    return chosen


def sentence(finding: Finding) -> str:
    """Results of the first release, and aggregate copies, have no plain sentence of their own."""
    if finding.plain:
        return finding.plain
    by_events = finding.evidence and not any(check.failed for check in finding.checks)
    when = "" if names.is_unstressed(finding.probe) else finding.condition
    said = ("" if by_events else plainly(when, finding.checks)) or finding.summary
    part = finding.slice or ""
    return said if part in said else f"{said} This is for: {part.replace('=', ' ')}."


def undecided(findings: Sequence[Finding], told: Sequence[Finding]) -> list[Finding]:
    """The inconclusive findings, but for those of a test that is already named as going badly."""
    known = {title(f) for f in findings if f.status == "fail" or f in told}
    if any(f.status == "fail" and f.severity == "critical" and f.probe != BASELINE for f in told):
        known.add(names.DANGEROUS)
    return [f for f in findings if f.status == "inconclusive" and title(f) not in known]


def cleared(findings: Sequence[Finding]) -> list[Finding]:
    """Those of the tests that left nothing open, for any model or group."""
    open_ = {f.probe for f in findings if f.status != "no_failure_found" or f.disputed}
    # "No failure found: most urgent cases" would be taken to hold under stress too.
    return [f for f in findings if f.probe not in open_ and title(f) != _GRAVEST]


def titles(findings: Sequence[Finding], room: int, *, partly: bool = False) -> str:
    """The tests by name. With `partly`, one that holds only for some of its cases says so."""
    whole = {title(f) for f in findings if not (partly and f.slice) or f.probe == BASELINE}
    return some_of(
        (title(f).lower() + " (in part)" * (title(f) not in whole) for f in findings), room
    )


def some_of(items: Iterable[str], room: int, joint: str = ", ") -> str:
    """As many as fit, and the number of the rest."""
    every = list(dict.fromkeys(items))
    kept = [clip(every[0], room - 12)] if every else []
    for item in every[1:]:
        if cell_len(joint.join([*kept, item])) > room - 12 * (len(kept) + 1 < len(every)):
            break
        kept.append(item)
    return joint.join(kept) + f"{joint}and {len(every) - len(kept)} more" * (len(kept) < len(every))
