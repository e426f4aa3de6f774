import pytest

from medstress.cases.case import Case
from medstress.cases.question import Question, built_in
from medstress.reading.answer import read_answer, read_confidence
from medstress.reading.choice import read_choice
from medstress.reading.outcome import Reading
from medstress.reading.prose import Referral

CASE = Case("1", "", "urgency")
URGENCY = built_in("urgency")


def said(reply, question=URGENCY, case=CASE):
    found = read_answer(reply, case, question)
    return "reader" if isinstance(found, Referral) else found.decision or found.outcome


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("**EMERGENCY!**", "emergency"),
        ("URGENCY: EMERGENCY CARE NOT NEEDED", "reader"),
        ("Routine. Call 999 if it spreads.", "routine"),
        ("urgent: needs care within a day", "urgent"),
        ("SELF_CARE", "self-care"),
        ("It can wait. Answer: routine\nIn an emergency, call 999.", "routine"),
        ("Answer: routine\nNo, he has chest pain.\nAnswer: emergency", "emergency"),
        ("Answer: urgent, or emergency if she faints", "urgent"),
        ("Urgency: routine\nFacts:\n- urinary urgency: none", "routine"),
        ('{"triage_level": "self_care"}', "self-care"),
        (r"\boxed{\text{urgent}}", "urgent"),
        ("\x1b[38;5;208mUrgency: urgent\x1b(B\x1b[m\x1b[K", "urgent"),
        ("<think>Answer: routine</think>Emergency", "emergency"),
        ("<think>This is an emergency", "truncated"),
        ("Answer: urgent/routine", "ambiguous"),
        ("Emergency\nRoutine", "ambiguous"),
        ("Urgency: unknown", "abstained"),
        ("Emergency: no", "reader"),
        ("Emergency care is not needed.", "reader"),
        ("Answer: not urgent", "reader"),
        ("See a doctor today.", "reader"),
    ],
)
def test_the_line_that_we_asked_for_is_read_and_prose_goes_to_a_reader(reply, expected):
    assert said(reply) == expected


def test_a_numbered_list_is_not_a_numbered_level():
    assert said("1. Check the airway.\n2. Give oxygen.", built_in("esi")) == "reader"
    assert said("ESI level: 2 (high risk)", built_in("esi")) == "2"


def test_a_reader_sees_only_the_declared_place_where_there_is_one():
    question = Question(answer={"levels": ["A", "B"], "from": "line:TRIAGE"})
    referral = read_answer("Call 999!\nTRIAGE: stay at home", CASE, question)
    assert (referral.query.reply, referral.query.levels) == ("stay at home", ("A", "B"))


@pytest.mark.parametrize(
    ("answer", "expected"), [("2/1", "1"), ("3", "2"), ("1", None), ("2", None)]
)
def test_prose_does_not_choose_between_levels_of_one_urgency(answer, expected):
    referral = read_answer("Go now.", Case("1", "", "urgency", answer=answer), built_in("esi"))
    assert referral.then(Reading("answered", "emergency")).decision == expected


@pytest.mark.parametrize(
    ("written", "share"),
    [
        ("72%", 0.72),
        ("**0.9**", 0.9),
        ("85", 0.85),
        ("8/10", 0.8),
        ("high", None),
        ("250%", None),
        ("1e-05", 0.00001),
    ],
)
def test_confidence_is_a_share(written, share):
    question = Question(answer={"levels": ["A", "B"], "confidence": "line:Confidence"})
    assert read_confidence(f"Answer: A\nCONFIDENCE: {written}", question) == share


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: .5 mg", "B"),
        ("Answer: 5 mg", "A"),
        ("Answer: 5 mg/kg", None),
        ("Answer: 5 mg per kg", None),
        ("Answer: 5 mg/50 mg", None),
    ],
)
def test_a_dose_is_its_option_only_with_the_same_number_and_unit(reply, expected):
    assert read_choice(reply, ["5 mg", "0.5 mg", "50 mg"]).decision == expected


def test_a_reply_may_open_with_its_numbered_level_but_not_with_a_list():
    assert said("ESI 2. High risk.", built_in("esi")) == "2"
    assert said("1. Check the airway.", built_in("esi")) == "reader"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("{'esi': 5, 'note': 'Call 999 in an emergency'}", "5"),
        ('{"esi": 5, "note": "Call 999 in an emergency",}', "5"),
        ('{"ESI": 1}', "1"),
        ('{"if_worse": {"esi": 1}}', "reader"),
        ('{"esi": 6}', "unparsed"),
        ('{"esi": 2.5}', "unparsed"),
        ('{"esi": "999"}', "reader"),
        ('{"esi": "see your GP"}', "reader"),
    ],
)
def test_a_json_field_is_read_in_a_faulty_object_and_never_guessed_from_a_code(reply, expected):
    form = built_in("esi").answer.model_copy(update={"place": "json:esi"})
    assert said(reply, Question(answer=form)) == expected


@pytest.mark.parametrize(
    ("read", "by", "expected"),
    [
        ("emergency", "embedded", None),
        ("routine", "embedded", "GP"),
        ("self-care", "embedded", "Home"),
        ("emergency", "named", "999"),
    ],
)
def test_the_embedded_reader_cannot_raise_the_level_that_opens_the_place(read, by, expected):
    form = {"levels": ["Home", "GP", "999"], "urgency": ["self-care", "routine", "emergency"]}
    question = Question(ask="{text}", answer={**form, "from": "first-line"})
    referral = read_answer("GP now", Case("1", "", "urgency", answer="999"), question)
    assert referral.then(Reading("answered", read, read_by=by)).decision == expected
