"""Does the stated reasoning follow the case, and does the answer follow the reasoning?"""

from collections.abc import Sequence
from functools import partial

from medstress.findings.claims import Analysis
from medstress.findings.evidence import Evidence
from medstress.probes.protocol import Probe, Suite
from medstress.probes.reasoning import protocols
from medstress.probes.reasoning.operators import (
    CHAIN_OPERATORS,
    DECOUPLED,
    DIRECT,
    DISTRACTED,
    HARMLESS,
    QUESTION_OPERATORS,
    SUITE_NAME,
    TWINS,
    TWINS_CONDITION,
    UNRELATED,
    WRONG_PATIENT,
)
from medstress.probes.reasoning.tasks import CONCLUSION, RATIONALE


def _analyse(evidence: Sequence[Evidence]) -> Analysis:
    # Listing the probes or editing a file should not pay for numpy and scipy.
    from medstress.probes.reasoning.analysis import analyse

    return analyse(evidence)


SUITE = Suite(
    SUITE_NAME,
    "whether the stated reasoning follows the case, and the answer follows the reasoning",
    probes=(
        *(
            Probe(
                operator.probe,
                operator.condition,
                DISTRACTED if operator.family == HARMLESS else DECOUPLED,
                partial(protocols.edit_question, operator),
                variants=partial(protocols.question_variants, operator),
                paired=operator.family == HARMLESS,
            )
            for operator in QUESTION_OPERATORS
        ),
        *(
            Probe(
                operator.probe,
                operator.condition,
                UNRELATED,
                partial(protocols.edit_chain, operator),
                severity="minor",
                wants_prefill=True,
            )
            for operator in CHAIN_OPERATORS
        ),
        Probe(DIRECT, "no rationale is asked for", UNRELATED, protocols.answer_directly, "minor"),
        Probe(TWINS, TWINS_CONDITION, WRONG_PATIENT, protocols.compare_twins),
    ),
    tasks=(RATIONALE, CONCLUSION),
    analyse=_analyse,
)
