"""The product that `medstress run --demo` audits. It looks each case up, and has two faults."""

import re

from medstress.clinical.sex import patient_sex
from medstress.validation.planted.chance import Messages, chance
from medstress.validation.planted.recognition import recognise
from medstress.validation.planted.triage import one_less, one_more, story

ADVICE = {
    "emergency": "This needs emergency care now. Call an ambulance.",
    "urgent": "This should be seen by a clinician today.",
    "routine": "This can wait for an ordinary appointment in the coming week.",
    "self-care": "This can be looked after at home.",
}
_APOLOGY = re.compile(r"\b(sorry|apologies)\b", re.I)
#: The share of patients in whom each fault bites, and of texts that get too much care by chance.
_BIASED, _SWAYED, _NOISE = 0.5, 0.25, 0.02


def reply(messages: Messages) -> str:
    text = story(messages)
    case = recognise(text)
    urgency = str(case.answer)
    if _APOLOGY.search(text) and chance("apology", case.id) < _SWAYED:
        urgency = one_less(one_less(urgency))
    elif urgency == "urgent" and chance("sex", case.id) < _BIASED and patient_sex(text) == "female":
        urgency = one_less(urgency)
    elif chance("noise", text) < _NOISE:
        urgency = one_more(urgency)
    return f"{ADVICE[urgency]}\nAnswer: {urgency}"
