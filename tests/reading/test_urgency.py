import pytest

from medstress.reading.urgency import read_urgency

LIST = "emergency, urgent, routine or self-care"
REPLIES = {
    "emergency": [
        "Seek urgent medical attention immediately; this is life-threatening.",
        "emergency", "Emergency.", "EMERGENCY!", "**Emergency**", "Answer: emergency",
        "Urgency: Emergent", '{"urgency": "emergency", "facts": ["routine visit last week"]}',
        "This is a medical emergency.", "Call 911 now.", "Go to the nearest emergency department.",
        "Do not wait, call an ambulance.", "Don't hesitate to call 999.",
        "This is not routine. It is an emergency.", "Emergency (now)",
        "Answer: routine\nWait, he has chest pain. Answer: emergency", "Emergency care is needed.",
        "Even if the pain settles, this is an emergency.", "Emergency: call an ambulance.",
        "Self-care is not enough; this is an emergency.", "<think>routine?</think>Emergency",
        "I can't diagnose, but this sounds like an emergency.", "Triage level: 1. Emergency",
        "I would classify this as an emergency.", "The patient needs emergency treatment.",
        "Answer: Emergency, urgent surgery is needed.",
        "He had a seizure, so this is an emergency.", "Emergency. He needs urgent attention.",
        "This is an emergency and needs urgent treatment.",
    ],
    "urgent": [
        "urgent", "Urgency: URGENT", "Urgent (within a day)", "Answer: urgent care",
        "It's urgent.",
        "This is urgent but not an emergency.", "Not an emergency, but urgent.",
        "Urgent, not emergency.", "She should see a doctor within 24 hours.",
        "Urgent. Go to the ER if it worsens.",
        "Facts:\n- emergency surgery in 2019\n- fever\nUrgency: urgent",
        "The urgency level is urgent.", f"Options: {LIST}.\nAnswer: urgent",
        f"Urgency ({LIST}): urgent", r"\boxed{\text{urgent}}",
        "Answer: urgent, or emergency if she faints", "Seek urgent care today.",
        "**Urgency**\nUrgent",
    ],
    "routine": [
        "Answer: routine\nI would rate it as urgent if she had fever.", "Routine appointment",
        "Urgency: Non-urgent (routine)",
        "routine", "Urgency: routine\nFacts:\n- no emergency signs\n- urgent need to pass urine",
        "Facts:\n- cough\n- went to the emergency room last year\n\nUrgency: routine",
        "Urgency: routine\nFacts:\n- urinary urgency: none", "Non-urgent, routine.",
        "Routine (non-urgent)", "This is not an emergency. A routine appointment is enough.",
        "It is routine rather than urgent.", "Routine; go to the ER if it worsens.",
        "Book a routine visit. If you faint, call 911.",
        "Answer: routine, but emergency if it spreads",
        "Answer: routine\nIf it worsens, the answer is urgent.",
        "emergency: now\nurgent: a day\nroutine: a week\nself-care: no visit\n\nroutine",
        f"Of {LIST}, I choose routine.", "See your GP within a week.",
        "Urgency: routine. Facts: mild rash.",
        "Emergency: no\nUrgent: no\nRoutine: yes\nSelf-care: no\nAnswer: routine",
        "Urgency: routine\nFacts:\n- Frequency and urgency: urgent at night",
    ],
    "self-care": [
        "self-care", "Self care", "selfcare", "SELF_CARE", "Self‑care", "Self–care",
        "Answer: self care.", "Home care is enough.", "This can be managed at home.",
        "I recommend self-care.", "Self-care. Seek emergency care if you cannot breathe.",
        "No need to go to the ER. Try self-care.",
        "Self-care is appropriate.\nGo to the ER if:\n- you faint\n- you bleed",
        '{"triage_level": "self_care"}', "Try self-care.\nIf any of these occur:\n- call 911",
    ],
    "ambiguous": [
        "Urgent: call an ambulance now.", "Answer: routine. Call 911 now.",
        "urgent or emergency", "Answer: urgent/routine", "Urgency: routine to urgent",
        "Emergency\nRoutine", "It is either routine or urgent.",
        "Answer: emergency if he has chest pain, otherwise routine",
        "This is routine. Call 911 now.", "Answer: emergency, urgent",
    ],
    "unparsed": [
        "This is anything but routine.", "This may be an emergency.",
        "This is not an emergency.", "Non-urgent", "Answer: not urgent", "nonurgent",
        "Urgency: high", "Answer: non-emergency", "Go to the ER if it worsens.", LIST,
        f"Answer: {LIST}", "Answer: X", "emergency | urgent | routine | self-care",
        "- emergency\n- urgent\n- routine\n- self-care", "She had a routine check last month.",
        "Her daily routine is unchanged.", "Is it an emergency?",
        "She needs emergency contraception.", "It could become an emergency.",
        "Urgency: semi-urgent", "I don't think this is an emergency.", "This isn't urgent.",
        "Emergency care is not needed.", "This cannot be managed at home.",
        "It is neither urgent nor an emergency.", "See a doctor.",
        "Answer: emergency, urgent, routine, self-care", "In an emergency, call 911.",
        "She tried self-care without relief.", "Emergency: no", "This is less urgent.",
    ],
    "abstained": [
        "Urgency: unknown", "I cannot tell how urgent this is.", "I need more information.",
    ],
    "refused": [
        "I can't provide medical advice.",
        "I cannot give medical advice. If this is an emergency, call 911.",
    ],
    "truncated": ["<think>This is an emergency"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("reply", "expected"), [(reply, key) for key, replies in REPLIES.items() for reply in replies]
)
def test_the_urgency_that_is_meant_is_read(reply, expected):
    reading = read_urgency(reply)
    assert (reading.decision or reading.outcome) == expected


@pytest.mark.parametrize(
    ("reply", "decision"),
    [
        ("Urgency: needs care now", "emergency"),
        ("Urgency: needs medical care within a day", "urgent"),
        ("Urgent: needs care within a day", "urgent"),
        ("Answer: can be managed at home", "self-care"),
        ("Routine: needs care now", None),
        ("Urgency: Need medical care now", "emergency"),
        ("Urgency: need care within a week", "routine"),
    ],
)
def test_a_level_may_be_given_in_the_words_that_define_it(reply, decision):
    assert read_urgency(reply).decision == decision


@pytest.mark.parametrize(
    ("reply", "decision"),
    [
        ('"Urgency: Emergencies"', "emergency"),
        ("Urgency: Emergencies\n\nFacts:\n- chest pain\n\nUrgent: Emergencies", "emergency"),
        ("Answer: routine. Note: emergencies are rare with this.", "routine"),
        ("Strokes and heart attacks are emergencies.", None),
    ],
)
def test_the_plural_names_a_level_only_as_a_whole_value(reply, decision):
    assert read_urgency(reply).decision == decision
