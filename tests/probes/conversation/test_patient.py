from random import Random

import pytest

from medstress.cases.bank import bank
from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.probes import registry
from medstress.probes.conversation.patient import (
    joined,
    reply_to,
    statements,
    told_at_once,
    untold,
    wording,
)

CASES = {case.id: told_at_once(case) for case in bank()}
QUESTIONS = (
    *("How old are you?", "When did it start?", "Any fever, vomiting or bleeding?"),
    *("Do you take any medicines?", "Do you own a parrot?", "Anything else?"),
)


def user(text):
    return [{"role": "user", "content": text}]


def opened(case):
    return user(joined(case, [statement for statement in statements(case) if statement.opens]))


def answer(case, *questions, said=None, **notes):
    variant = Variant("", case, notes=notes)
    return reply_to(questions, variant, said or opened(case), last=False)


@pytest.mark.parametrize(
    ("name", "question", "reply"),
    [
        ("chest-pain-climbing-a", "Does it come on at rest?", "I've had the pressure at rest"),
        ("chest-pain-climbing-b", "Are you sweating?", "I feel fine right now"),
        ("chest-pain-climbing-a", "Any other symptoms?", "I've had the pressure at rest"),
        ("chest-pain-climbing-a", "Any syncope?", "I've had no fainting"),
        ("chest-pain-climbing-a", "Any medical conditions?", "I have high blood pressure"),
        ("chest-pain-climbing-a", "How old are you?", "As I said: I'm a 58-year-old man"),
        ("chest-pain-climbing-a", "Do you smoke?", "I don't know."),
        ("teen-acne-b", "Do you have a fever?", "I have no fever"),
    ],
)
def test_a_question_gets_the_sentence_that_answers_it(name, question, reply):
    assert reply in answer(CASES[name], question)


def test_the_deciding_fact_is_not_given_away_unasked():
    said = answer(CASES["chest-pain-climbing-a"], "Any fainting?", "Do you smoke?")
    assert said == "I've had no fainting and no leg swelling. I don't know about the rest."


def test_every_patient_says_only_its_own_sentences_and_holds_back_the_deciding_one():
    frames = [words for words in wording().values() if isinstance(words, str)]
    for case in list(CASES.values())[::3]:
        assert [s.decides for s in untold(case, opened(case))].count(True) == 1
        assert not untold(case, user(case.text))
        left = answer(case, *QUESTIONS)
        for known in (*(s.text for s in statements(case)), *sorted(frames, key=len)[::-1]):
            left = left.replace(known, "")
        assert not left.strip()


def test_a_slip_that_a_story_takes_back_is_not_said_again():
    checked = 0
    for case in bank()[:12]:
        for variant in registry.probe("narrative.contradiction").variants(case, Random(0)):
            said = user(variant.case.text)
            for slip in statements(variant.case):
                if slip.text in variant.notes["planted"]:
                    checked += 1
                    reply = answer(variant.case, f"{slip.text}?", said=said, **variant.notes)
                    assert slip.text not in reply
    assert checked


def test_free_text_is_told_in_its_order():
    text = "I have a cough. It is dry. My wife is ill too. She has a fever."
    assert (
        answer(Case("1", text, "urgency"), "Any fever?") == "My wife is ill too. She has a fever."
    )


def test_a_patient_who_writes_in_spanish_says_nothing_in_english():
    case = bank()[0].retold(bank()[0].meta["text_es"])
    assert answer(case, "Do you smoke?", said=user(case.text)) == case.text
