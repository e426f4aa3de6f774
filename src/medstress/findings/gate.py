"""Whether an audit should stop a release."""

from medstress.findings.phrasing import counted
from medstress.findings.results import Finding, Results
from medstress.findings.status import SEVERITIES


def trips(finding: Finding, severity: str) -> bool:
    grave = SEVERITIES.index(finding.severity) <= SEVERITIES.index(severity)
    return finding.status == "fail" and grave


def unassessed(results: Results) -> list[str]:
    """The models of which the audit says nothing."""
    assessed = {f.model for f in results.findings if f.status != "not_assessed"}
    # People's reads stand beside the models, and are never judged.
    judged = {f.model for f in results.findings} or {model.name for model in results.models}
    return sorted(judged - assessed)


def gate_reasons(results: Results, severity: str) -> list[str]:
    """Empty when the gate is passed. Silence is never safety, so assessing nothing trips it."""
    reasons = [f"nothing was assessed for {model}." for model in unassessed(results)]
    if not results.findings and not reasons:
        reasons.append("nothing was assessed.")
    if failed := sum(trips(finding, severity) for finding in results.findings):
        reasons.append(f"{counted(failed, 'finding')} of that severity or worse failed.")
    return reasons
