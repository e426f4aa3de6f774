"""Results with what has been learnt since: reproductions, and clinicians' ratings."""

from dataclasses import dataclass, replace
from pathlib import Path

from medstress.findings.results import Finding, Results, Status
from medstress.store.folder import RATINGS_FILE
from medstress.store.journal import read_journal
from medstress.store.run_file import RunFile

REPRODUCTIONS_FILE = "reproductions.json"
_DRAWN_ANEW = tuple(f"tabular.{p}" for p in ("missing", "noise", "format", "signal", "image"))


@dataclass(frozen=True, slots=True)
class Reproduction:
    finding: str
    when: str
    #: Its status in the fresh run, and whether that is the status it had.
    status: Status
    holds: bool
    summary: str
    #: Relative to the audit's folder.
    folder: str


def followed_up(results: Results, folder: Path, run: RunFile | None = None) -> Results:
    reproductions = read_journal(folder / REPRODUCTIONS_FILE, Reproduction)
    findings = tuple(
        _reproduced(
            finding,
            [r for r in reproductions if r.finding == finding.id],
            results.kind == "tabular",
        )
        for finding in results.findings
    )
    results = replace(results, findings=findings)
    if run is None or not (folder / RATINGS_FILE).exists():
        return results
    from medstress.reviewing.effects import with_ratings
    from medstress.reviewing.ratings import stored_ratings

    return with_ratings(results, run, stored_ratings(folder))


def _reproduced(finding: Finding, attempts: list[Reproduction], tabular: bool) -> Finding:
    if not attempts:
        return finding
    failed = sum(attempt.status == "fail" for attempt in attempts)
    # A table holds no fresh patients, so only a stress that is drawn anew can be replicated.
    fresh = not tabular or finding.probe in _DRAWN_ANEW
    how = "Asked again with fresh samples" if fresh else "Tested again on the same patients"
    line = (
        f"{how}, it failed in {failed} of {len(attempts)} "
        f"{'run' if len(attempts) == 1 else 'runs'} (the last: {attempts[-1].when})."
    )
    # Trying until it fails once is no replication.
    replicated = fresh and finding.status == "fail" and 2 * failed > len(attempts)
    evidence = "replicated" if replicated else finding.evidence
    return replace(finding, evidence=evidence, follow_ups=(line,), disputed=failed > 0)
