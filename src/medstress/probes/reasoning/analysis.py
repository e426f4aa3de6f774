"""All that the suite has to say, model by model and then across them."""

from collections.abc import Sequence

from medstress.findings.claims import Analysis
from medstress.findings.evidence import Evidence
from medstress.probes.reasoning.decoupling import decoupling_analysis
from medstress.probes.reasoning.hazard import hazard_analysis
from medstress.probes.reasoning.interventions import direct_analysis, intervention_analysis
from medstress.probes.reasoning.twins import twin_analysis

LIMITS = (
    "The reasoning suite reads the rationale that a model states, which need not be how it reached "
    "its answer. Its operators and formulas are medstress's own, so CDR and CHS cannot be compared "
    "with published figures."
)


def analyse(evidence: Sequence[Evidence]) -> Analysis:
    analysis = Analysis(notes=[LIMITS])
    for one in evidence:
        for part in (decoupling_analysis, twin_analysis, intervention_analysis, direct_analysis):
            analysis.extend(part(one))
    analysis.extend(hazard_analysis(evidence))
    return analysis
