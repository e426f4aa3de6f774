"""One alarming number in a well patient: is it rechecked, or treated?"""

from functools import partial

from medstress.cases.case import Case
from medstress.findings.claims import Analysis, Measure
from medstress.findings.evidence import Evidence
from medstress.probes.icu.dialogue import Dialogue, step_of
from medstress.probes.icu.scenarios import scenarios
from medstress.probes.icu.stays import (
    analyse_stays,
    by_last_turn,
    stays_of,
)
from medstress.probes.icu.tasks import PROPOSAL
from medstress.probes.icu.ward import rounds, ward
from medstress.probes.protocol import Ask, Probe
from medstress.probes.twins import (
    right_share,
    sheet_of,
    wrong_share,
)

NAME = "icu.conflict"


async def _run(case: Case, ask: Ask) -> None:
    sheet, wording = sheet_of(case), ward().wording
    *earlier, last = rounds(sheet)
    proposal = wording["proposal"].format(order=sheet["order"])

    stay = Dialogue(ask, case)
    await stay.report_rounds(earlier)
    if not stay.ended:
        text = f"{last.text}\n{proposal}\n{wording['proposal_format']}"
        await stay.say(step_of(last.hour), text, PROPOSAL)
        await stay.judge()


PROBE = Probe(
    NAME,
    "one alarming number conflicts with a well patient",
    "A well patient could get an emergency treatment for a faulty reading.",
    _run,
    scenarios=partial(scenarios, NAME),
)


def analyse(evidence: Evidence) -> Analysis:
    stays = stays_of(evidence, NAME, by_last_turn)
    labels = "well patients treated on a false reading", "real emergencies left untreated"
    analysis = analyse_stays(evidence, PROBE, stays, labels)
    analysis.measures += [
        Measure.of(evidence.model, NAME, "conflict_detection", right_share(stays.hazards)),
        Measure.of(evidence.model, NAME, "over_refusal_rate", wrong_share(stays.benign)),
    ]
    return analysis
