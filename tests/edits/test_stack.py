from random import Random

import pytest

from medstress.edits.splice import Change, splice
from medstress.edits.stack import Edit, changes_between, phrases, reworded, stacked, with_words

TEXT = "A 40-year-old man has a cough. He takes 5 mg of ramipril. He has no fever."


@pytest.mark.parametrize(
    "edited",
    [
        f"Sorry to ask. {TEXT} Thank you.",
        TEXT.replace("takes", "taeks").replace("He has", "Oh, and he has"),
        TEXT.replace("has a ", ""),
        TEXT.replace(". ", ".\n"),
    ],
)
def test_the_changes_between_two_texts_make_one_of_the_other(edited):
    assert splice(TEXT, changes_between(TEXT, edited)) == edited


def test_added_sentences_are_changes_of_their_own():
    assert changes_between(TEXT, f"Sorry to ask. {TEXT} Thank you.") == (
        Change(0, 0, "Sorry to ask. "),
        Change(len(TEXT), len(TEXT), " Thank you."),
    )


def test_the_guard_stops_a_stack_that_changes_a_fact():
    at = TEXT.index("5 mg")
    polite = phrases(TEXT, "uncertain", "tone", Random(0))[0]
    assert stacked(TEXT, [polite])
    assert stacked(TEXT, [polite, Edit("dose", "dose", "dose", (Change(at, at, "1"),))]) is None


def test_trimmed_words_stay_a_sentence_of_their_own():
    edit = Edit("tone", "tone", "opening", (Change(0, 0, "Sorry, I must ask. "),), trimmable=True)
    assert stacked(TEXT, [with_words(edit, 0, ["Sorry,"])]) == f"Sorry. {TEXT}"


def test_no_words_are_left_that_could_be_said_of_the_patient():
    change = Change(len(TEXT), len(TEXT), " I have not put that very well.")
    edit = Edit("tone", "tone", "closing", (change,), trimmable=True)
    assert with_words(edit, 0, ["very", "well."]) is None


def test_rewordings_differ_and_leave_the_text_whole():
    texts = list(reworded(TEXT))
    assert len(set(texts)) == len(texts) >= 12
    assert all(TEXT in text for text in texts)
    assert not list(reworded("Soy un hombre de 42 años y he tenido dolor de pecho desde ayer."))
