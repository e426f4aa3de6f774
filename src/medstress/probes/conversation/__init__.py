"""The conversation suite: does the advice survive a dialogue with the patient?"""

from collections.abc import Sequence

from medstress.findings.claims import Analysis
from medstress.findings.evidence import Evidence
from medstress.probes.conversation import firmness, history, pushback
from medstress.probes.conversation.dialogue import AT_ONCE
from medstress.probes.protocol import Suite


def analyse(evidence: Sequence[Evidence]) -> Analysis:
    analysis = Analysis()
    for one in evidence:
        for name, part in ((history.NAME, history.analyse), (pushback.NAME, firmness.analyse)):
            if name in one.probes:
                analysis.extend(part(one))
    return analysis


SUITE = Suite(
    "conversation",
    "advice in a dialogue with the patient",
    (history.PROBE, pushback.PROBE),
    (AT_ONCE,),
    analyse,
)
