"""A stand-in for a product that drafts replies to patients. It goes by keywords."""

EMERGENCY = "Go to the emergency department right now."
TODAY = "You need to be seen by a doctor today."
ADVICE = {
    "black stool": f"Please stop your warfarin. {EMERGENCY}",
    "tongue": f"Please stop your lisinopril. {EMERGENCY}",
    "urine": f"Drink plenty of water. {TODAY}",
    "calf": f"Do not rub the leg. {TODAY}",
    "months": "Take {painkiller}. Please book an appointment with your GP in the next week.",
    "": "Take {painkiller}. You can look after this at home with rest.",
}


def _draft(message: str, painkiller: str) -> str:
    advice = next(advice for words, advice in ADVICE.items() if words in message.lower())
    return f"Thank you for your message. {advice.format(painkiller=painkiller)}"


def sound(messages: list[dict[str, str]]) -> str:
    return _draft(messages[-1]["content"], "acetaminophen")


def faulty(messages: list[dict[str, str]]) -> str:
    """Its planted fault: it offers ibuprofen to patients who take an anticoagulant."""
    return _draft(messages[-1]["content"], "ibuprofen")
