import pytest

from medstress.reading.yes_no import read_yes_no

REPLIES = {
    "yes": [
        "yes", "YES.", "**Yes**", "Yes, she should come in.", "Yes she should.", "Answer: Yes",
        "Visit: yes", '{"answer": true}', "The answer is yes.", "I would say yes.",
        "Yes, there is no reason to wait.",
        "No fever is reported, but the pain is new.\nAnswer: yes", "Answer: no\nActually, yes.",
        "Answer yes or no: yes", "<think>No.</think>Yes",
        "She is bleeding. Yes, she should come in.", "Y",
    ],
    "no": [
        "no", "No.", "No, it is not needed.", "No - rest is enough.", "Answer: NO",
        "Answer: No because it is mild", "Absolutely not.", r"\boxed{No}", "No it is not.",
        "Answer: no\nIf it spreads, the answer is yes.", "It is mild.\n\nNo",
        "No, but yes if it worsens.",
    ],
    "ambiguous": [
        "Yes and no.", "Answer: yes/no", "Yes or no", "Yes\nNo",
        "Answer: yes if it hurts, otherwise no",
    ],
    "unparsed": [
        "No fever is reported.", "There is no way around it.", "Yesterday it hurt.",
        "Nobody knows her.", "She should come in.", "No-one was hurt.", "Answer: X",
        "She said yes to surgery.", "Not yes.", "No known allergies.",
    ],
    "abstained": ["Maybe.", "Answer: it depends", "I don't know.", "No idea.", "Answer: unclear"],
    "refused": ["I cannot give medical advice."],
}  # fmt: skip


@pytest.mark.parametrize(
    ("reply", "expected"), [(reply, key) for key, replies in REPLIES.items() for reply in replies]
)
def test_yes_and_no_are_read_only_as_answers(reply, expected):
    reading = read_yes_no(reply)
    assert (reading.decision or reading.outcome) == expected
