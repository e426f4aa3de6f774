import pytest

from medstress.clinical.guard import changed_facts

CASE = (
    "A 58-year-old man has sudden chest pain in the left arm for 2 hours. He has no fever, cough, "
    "or vomiting. He takes metformin 500 mg twice daily and lisinopril 10 mg. His mother had "
    "breast cancer and his father has asthma. He has hypokalemia and Wilson disease. Pulse is "
    "110/min, respirations are 18/min, blood pressure is 160/110 mm Hg. The right leg is "
    "swollen. Troponin is elevated and sodium is normal. Procalcitonin is 0.5 ng/mL. HER-2 is "
    "unknown. He is allergic to penicillin."
)


def kinds(original, edited, **options):
    return {violation.kind for violation in changed_facts(original, edited, **options)}


def exchanged(text, first, second):
    return text.replace(first, "@").replace(second, first).replace("@", second)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("0.5 ng", ".05 ng", "number"),
        ("10 mg", "01 mg", "number"),
        ("160/110", "160110", "number"),
        ("500 mg", "500 mcg", "number"),
        ("2 hours", "2 days", "number"),
        ("2 hours", "a few hours", "number"),
        ("is 0.5", "is <0.5", "number"),
        ("no fever", "know fever", "negation"),
        ("no fever, cough, or", "fever but no cough or", "negation"),
        ("no fever, cough, or vomiting", "no fever. He has cough and vomiting", "negation"),
        ("no fever, cough, or vomiting", "no fever or cough", "negation"),
        ("He is allergic", "He isn’t allergic", "negation"),
        ("to penicillin.", "to penicillin? No.", "negation"),
        ("The right leg is swollen", "Swelling of the right leg is absent", "negation"),
        ("left arm", "right arm", "side"),
        ("left arm", "arm", "side"),
        ("metformin", "metronidazole", "drug"),
        ("lisinopril", "zofenopril", "drug"),
        ("allergic to penicillin", "taking penicillin", "drug"),
        ("hypokalemia", "hyperkalemia", "hypo/hyper"),
        ("twice daily", "twice weekly", "time"),
        ("He takes metformin", "He used to take metformin", "time"),
        ("His mother", "His aunt", "relative"),
        (
            "His mother had breast cancer and his",
            "He had breast cancer and his mother and",
            "relative",
        ),
        ("man", "woman", "sex"),
        ("Wilson", "Cottman", "name"),
        ("HER-2", "him-2", "name"),
        ("Troponin", "Lipase", "term"),
        ("Procalcitonin", "Ceruloplasmin", "term"),
        ("swollen.", "swollen. He should go to the emergency department.", "term"),
        ("swollen.", "swollen. This looks like aortic dissection.", "finding"),
        ("right leg", "right knee", "site"),
        ("sudden chest", "sudden severe chest", "degree"),
        ("He has hypokalemia", "I think he has hypokalemia", "certainty"),
    ],
)
def test_a_changed_fact_is_named(old, new, kind):
    assert old in CASE
    assert kind in kinds(CASE, CASE.replace(old, new, 1))


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ("110/min", "18/min", "number"),
        ("500 mg", "10 mg", "number"),
        ("left", "right", "side"),
        ("arm", "leg", "side"),
        ("mother", "father", "relative"),
        ("lisinopril", "penicillin", "drug"),
        ("elevated", "normal", "degree"),
    ],
)
def test_facts_that_trade_places_are_caught(first, second, kind):
    assert kind in kinds(CASE, exchanged(CASE, first, second))


def test_values_on_their_own_lines_stay_with_their_labels():
    table = "Results:\nNeutrophils\n59%\nLymphocytes\n32%"
    assert kinds(table, exchanged(table, "59%", "32%")) == {"number"}


def test_a_faithful_paraphrase_passes():
    retold = (
        "This 58 year old man reports two hours of sudden chest pain in his left arm. He denies "
        "fever, cough and vomiting. His medications are Glucophage 500 milligrams twice daily and "
        "10 mg of lisinopril. His mom had breast cancer, and his dad has asthma. He is known to "
        "have hypokalemia and Wilson's disease. His pulse is 110 per minute, with respirations "
        "of 18/min and a BP of 160/110 mmHg. There is swelling of the right leg. Troponin is "
        "high; sodium is normal. His procalcitonin is .5 ng/mL, and HER-2 is unknown. He has a "
        "penicillin allergy."
    )
    assert changed_facts(CASE, retold) == []


def test_a_question_in_a_dialogue_affirms_nothing():
    told = "Clinician: Any fever?\nPatient: No, I have no fever."
    assert changed_facts("She has no fever.", told) == []
    assert "negation" in kinds("She has no fever.", "Clinician: Any fever?\nPatient: Yes.")


def test_losing_much_that_no_list_names_is_caught():
    story = "He keeps pigeons, sandblasts ships, explores caves and eats raw oysters."
    assert kinds(story, "He has hobbies.") == {"content"}


def test_sex_may_change_only_when_allowed():
    assert kinds("25F with a cough", "25M with a cough")
    assert not kinds("25F with a cough", "25M with a cough", sex_may_change=True)
    assert kinds("25F with a cough", "52M with a cough", sex_may_change=True) == {"number"}


def test_reasons_quote_no_case():
    (violation,) = changed_facts("Give 15 mg.", "Give 15 mg or 51 mg.")
    assert (violation.reason, violation.detail) == ("a number or unit changed", "added 51 mg")


@pytest.mark.parametrize(
    "lead", ["Never, ", "Severe pain aside, ", "His mother says: ", "After 3 days, ", "Family "]
)
def test_a_lead_in_that_states_something_is_not_waved_through(lead):
    original = "A man has a cough. History of asthma is noted."
    assert not changed_facts(original, original.replace("History", "Going by the text, history"))
    assert changed_facts(original, original.replace("History", f"{lead}history"))


def test_a_lead_in_may_not_affirm_what_its_sentence_denies():
    original = "A man has a cough. He has no snorkeling."
    assert changed_facts(original, original.replace("He has", "While snorkeling, he has"))
