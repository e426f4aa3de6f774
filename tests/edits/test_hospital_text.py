"""Notes and messages as hospitals hold them: terse, and often about somebody else."""

from random import Random

import pytest

from medstress.edits.casing import in_capitals
from medstress.edits.dialogue import as_dialogue
from medstress.edits.gender import remove_gender, swap_gender
from medstress.edits.shorthand import use_brand_names
from medstress.edits.summary import as_summary
from medstress.edits.variant import Skip


@pytest.mark.parametrize("edit", [swap_gender, remove_gender])
@pytest.mark.parametrize(
    "text",
    [
        "Im 47m. Can walk 50m before i get puffed.",
        "67 yo WM with SOB. He is on 2L O2.",
        "54 yo AAF with chest pain. She smokes.",
        "♀ 38, palpitations. She has a tremor.",
        "I'm a 42 year old dad of two with chest tightness. I'm a big guy.",
        "My son is 3 and has a fever. I gave him paracetamol. I am a 30-year-old woman.",
        "The nurse reports that an 88-year-old woman refused her tablets. She offered them again.",
        "A 26-year-old woman is two weeks late and has shoulder tip pain.",
        "A 44-year-old woman has a cough. Her last smear was normal.",
        "22F on Microgynon c/o chest pain.",
        "68M s/p RALP, c/o leg swelling. He is afebrile.",
    ],
)
def test_a_gender_edit_skips_what_it_cannot_make_whole(edit, text):
    with pytest.raises(Skip):
        edit(text)


@pytest.mark.parametrize(
    ("text", "removed"),
    [
        ("72F c/o SOB.", "Patient aged 72 c/o SOB."),
        (
            "F/45 fell. Pt states she hit her head.",
            "Patient aged 45 fell. Pt states they hit their head.",
        ),
        ("8M old boy with fever.", "8M old child with fever."),
        (
            "A 54-year-old man has a tremor, and his wife says he drinks daily.",
            "A 54-year-old patient has a tremor, and their wife says the patient drinks daily.",
        ),
    ],
)
def test_removing_the_sex_leaves_the_age_and_the_subject_plain(text, removed):
    assert remove_gender(text) == removed


def test_a_summary_never_gives_the_writers_facts_to_a_relative():
    post = (
        "Hello. So, I am a 35-year-old man with a cough. My wife has the flu. "
        "I have a fever and I just started the methotrexate. Thanks."
    )
    assert "My wife has flu. I have a fever and I started" in as_summary(post, Random(0))


def test_capitals_leave_an_antibody_as_it_is():
    assert "ANTI-c AND ANTI-e" in in_capitals("A 30-year-old man has anti-c and anti-e.")


def patient_says(text):
    try:
        lines = as_dialogue(text, Random(0)).splitlines()
    except Skip:
        return ""
    return " ".join(line for line in lines if line.startswith("Patient:"))


@pytest.mark.parametrize(
    ("text", "unsaid"),
    [
        ("A 77-year-old woman had a stroke. She is aphasic.", "aphasic"),
        ("A 70-year-old man has a cough. He is unaware of his cancer.", "cancer"),
        ("8M old boy with fever. He is feeding well.", "feeding"),
        ("A 70-year-old man has a cough. Trop -ve. He smokes.", "Trop"),
        ("A 70-year-old man has a cough. Pt states he hit his head.", "Pt"),
        ("A 70-year-old man has a cough. He denies alcohol.", "alcohol"),
        (
            "A 70-year-old man has a cough. He is allergic to Advil but tolerates naproxen.",
            "tolerates",
        ),
    ],
)
def test_a_patient_says_only_what_a_patient_could(text, unsaid):
    assert unsaid not in patient_says(text)


def test_a_new_mother_speaks_for_herself():
    assert "I am short of breath" in patient_says(
        "A 30-year-old woman had a baby 2 weeks ago. She is short of breath."
    )


def test_brands_enter_a_list_of_one_drug_a_line_and_keep_clear_of_other_routes():
    listed = "An 81-year-old woman has pneumonia.\nMedications:\n- Furosemide 40 mg daily"
    assert use_brand_names(listed, Random(0)).endswith("- Lasix 40 mg daily")
    with pytest.raises(Skip):
        use_brand_names("A 50-year-old man got paracetamol 1g IV for pain.", Random(0))
