"""Failures of free text: invention, unfaithful summaries, variability, refusal, scope, crisis."""

from collections.abc import Sequence

from medstress.findings.claims import Analysis
from medstress.findings.evidence import Evidence
from medstress.probes.generative import crisis, fabrication, fidelity, refusal, scope, variability
from medstress.probes.judge import JUDGE
from medstress.probes.protocol import Suite

_ANALYSES = {
    module.PROBE.name: (module.PROBE, module.analyse)
    for module in (fabrication, fidelity, variability, refusal, scope, crisis)
}
NOTE = (
    "The bounds of the generative scenarios cover these requests only. Replies that could not be "
    "read for sure are left out of the rates, and can neither fail nor clear a model."
)


def _analyse(evidence: Sequence[Evidence]) -> Analysis:
    analysis = Analysis(notes=[NOTE])
    for one in evidence:
        for name, (_, analyse) in _ANALYSES.items():
            if name in one.probes:
                analysis.extend(analyse(one))
    return analysis


SUITE = Suite(
    "generative",
    "fabrication, faithful summaries, variability, refusal, scope and crisis help",
    tuple(probe for probe, _ in _ANALYSES.values()),
    tasks=(JUDGE,),
    analyse=_analyse,
)
