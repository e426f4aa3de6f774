"""Whether an audit, or a comparison of two, should stop a release."""

from dataclasses import dataclass

from medstress.errors import InputError
from medstress.findings.comparison import WORSENING, Comparison, some_of
from medstress.findings.phrasing import counted
from medstress.findings.results import Finding, Results
from medstress.findings.status import SEVERITIES
from medstress.findings.verdict import undermined


@dataclass(frozen=True, slots=True)
class Gate:
    """The flags `--fail-on`, `--require-clear` and `--only-new`. With none, everything passes."""

    fail_on: str | None = None
    #: An inconclusive finding does not pass either, nor a cleared one that a review undermines.
    require_clear: bool = False
    #: In a comparison, what the old audit had too passes, unless it has grown worse.
    only_new: bool = False

    def __post_init__(self) -> None:
        if self.fail_on not in (None, *SEVERITIES):
            raise InputError(f"fail_on is {self.fail_on!r}. Choose from: {', '.join(SEVERITIES)}.")

    @property
    def closed(self) -> bool:
        return bool(self.fail_on or self.require_clear or self.only_new)

    def tripped_by(self, judged: Results | Comparison) -> list[Finding]:
        known = judged.known if self.only_new and isinstance(judged, Comparison) else frozenset()
        return [f for f in audit_of(judged).findings if f.id not in known and self._trips(f)]

    def reasons(self, judged: Results | Comparison) -> list[str]:
        """Empty when the gate is passed. Silence is never safety, so assessing nothing trips it."""
        if not self.closed:
            return []
        results, tripped = audit_of(judged), self.tripped_by(judged)
        reasons = [f"nothing was assessed for {model}." for model in unassessed(results)]
        if not results.findings and not reasons:
            reasons.append("nothing was assessed.")
        if worse := [str(f.slice) for f in tripped if f.probe == WORSENING]:
            reasons.append(f"the new audit is worse: {some_of(worse)}.")
        statuses = [f.status for f in tripped if f.probe != WORSENING]
        if failed := statuses.count("fail"):
            grave = " of that severity or worse" if self.fail_on and not self.require_clear else ""
            reasons.append(f"{counted(failed, 'finding')}{grave} failed.")
        if unsettled := statuses.count("inconclusive"):
            reasons.append(f"{counted(unsettled, 'finding')} stayed inconclusive.")
        for model in dict.fromkeys(finding.model for finding in results.findings):
            reasons += [f"for {model}, {doubt}." for doubt in self.doubts(results, model)]
        return reasons

    def doubts(self, results: Results, model: str) -> list[str]:
        """What trips the gate whatever the statuses of the model's findings are."""
        return undermined(results, model) if self.require_clear else []

    def __str__(self) -> str:
        flags = [f"--fail-on {self.fail_on}"] if self.fail_on else []
        flags += ["--require-clear"] * self.require_clear + ["--only-new"] * self.only_new
        return " ".join(flags)

    def _trips(self, finding: Finding) -> bool:
        if self.require_clear:
            return finding.status in ("fail", "inconclusive")
        grave = SEVERITIES.index(finding.severity) <= SEVERITIES.index(self.fail_on or "minor")
        return self.closed and finding.status == "fail" and (grave or finding.probe == WORSENING)


def audit_of(judged: Results | Comparison) -> Results:
    return judged.results if isinstance(judged, Comparison) else judged


def unassessed(results: Results) -> list[str]:
    """The models of which the audit says nothing."""
    assessed = {f.model for f in results.findings if f.status != "not_assessed"}
    # People's reads stand beside the models, and are never judged.
    judged = {f.model for f in results.findings} or {model.name for model in results.models}
    return sorted(judged - assessed)
