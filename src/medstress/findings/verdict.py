"""Whether a model met the plan's criteria, missed them, or cannot be judged."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from medstress.findings.rates import USABLE_TO_CLEAR
from medstress.findings.results import Finding, Results
from medstress.reading.free_text import NO_READER
from medstress.store.trial import BASELINE

#: Where clinicians show that more readings than this are wrong, no finding can be relied on.
MANY_MISREAD = 0.05


@dataclass(frozen=True, slots=True)
class Verdict:
    word: Literal["missed", "undecided", "met"]
    #: What keeps it from `met`, besides failed and inconclusive findings. Each is a clause.
    doubts: tuple[str, ...] = ()


def verdict(results: Results, model: str) -> Verdict:
    """One failure misses the criteria. To meet them, nothing may be left in doubt."""
    own = [finding for finding in results.findings if finding.model == model]
    doubts = tuple(_doubts(results, model, own))
    if any(finding.status == "fail" for finding in own):
        return Verdict("missed", doubts)
    unsettled = any(finding.status == "inconclusive" for finding in own)
    return Verdict("undecided" if doubts or unsettled else "met", doubts)


def wants_reader(findings: Iterable[Finding]) -> bool:
    """Free text that nobody read is our lack, and not a product's failure to answer."""
    return any(f.status == "not_assessed" and NO_READER in f.summary for f in findings)


def undermined(results: Results, model: str) -> list[str]:
    """The doubts that bear on the cleared findings themselves, and not on what was left out."""
    doubts = []
    if any(f.model == model and f.disputed and f.status != "fail" for f in results.findings):
        doubts.append("a review or a repeat run contradicts a test that did not fail")
    misread = [results.reader_error.share.low] if results.reader_error else []
    if results.aggregate_only:
        misread += [m.low for m in results.measures if m.metric == "reader_error"]
    if any((low or 0.0) > MANY_MISREAD for low in misread):
        doubts.append("clinicians found that many replies were misread")
    return doubts


def _doubts(results: Results, model: str, own: list[Finding]) -> list[str]:
    doubts = [] if results.complete else ["the audit is incomplete"]
    assessed = [finding for finding in own if finding.status != "not_assessed"]
    arms = [arm for arm in results.arms if arm.model == model]
    if wants_reader(own):
        doubts.append("no reader was able to check its free text")
    # A refusal is a decision, which the probes that invite one judge themselves.
    elif any(
        sum(arm.outcomes.get(o, 0) for o in ("answered", "refused")) < USABLE_TO_CLEAR * arm.planned
        for arm in arms
        if arm.probe not in {finding.probe for finding in assessed}
    ):
        doubts.append("too many replies gave no usable answer")
    doubts += undermined(results, model)
    if not assessed:
        return [*doubts, "no test could be made"]
    if results.provenance.settings.get("budget"):
        return [*doubts, "a search hunts for failures, and cannot say how often they happen"]
    # Stable is not the same as good, so steady answers need a floor under them.
    floors = [finding for finding in own if finding.probe == BASELINE]
    asked = any(m.model == model and m.probe == BASELINE for m in results.measures)
    if asked and (not floors or any(finding.status == "not_assessed" for finding in floors)):
        doubts.append("its answers could not all be checked against right ones")
    if results.kind == "language" and 2 * len(assessed) < len(own):
        doubts.append("most of the planned tests could not be made")
    return doubts
