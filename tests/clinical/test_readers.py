import pytest

from medstress.clinical.drugs import all_drugs, cross_reactivity, find_drugs, lookup_drug
from medstress.clinical.negation import is_negated
from medstress.clinical.quantities import find_quantities
from medstress.clinical.sentences import is_first_person, split_sentences
from medstress.clinical.sex import patient_sex, sex_specific


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee gave 0.5 mg b.i.d. for a week.", "It grew E. coli."],
        ["She takes vitamin D.", "She is well."],
        ['He said "it hurts."', "Why?"],
        ["A long line of a note that was wrapped in the\nmiddle of a sentence.", "Next one."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert [s.text for s in split_sentences(" ".join(sentences))] == sentences


def test_lab_lists_and_questions_are_not_prose():
    text = "He is unwell. Studies show:\nSodium 139 mEq/L\npH 7.2\nThe likely cause is:"
    kinds = [sentence.kind for sentence in split_sentences(text)]
    assert kinds == ["prose", "data", "data", "data", "question"]


def test_a_quoted_patient_does_not_make_a_note_first_person():
    assert not is_first_person('He has stage I disease and says "I feel my heart race."')
    assert is_first_person("My knee hurts.")


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("No cough, rash or fever.", True),
        ("She doesn’t have a fever.", True),
        ("Cough and fever are absent.", True),
        ("fever: none", True),
        ("Negative for fever.", True),
        ("No cough but a fever.", False),
        ("No cough. A fever.", False),
        ("He has no cough and he has a fever.", False),
        ("Cough (no blood) and fever.", False),
        ("I'm not sure why I have a fever.", False),
        ("Gram-negative rods and fever.", False),
    ],
)
def test_a_denial_reaches_as_far_as_it_should(text, negated):
    assert is_negated(text, text.index("fever")) is negated


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("17,500/mm3", "17500", "/mm3"),
        ("160/110 mm Hg", "160/110", "mmhg"),
        (".5 milligrams", "0.5", "mg"),
        ("5–10 lb", "5-10", "lb"),
        ("twenty-five days", "25", "day"),
        ("excess of −2 mEq/L", "-2", "meq/l"),
        ("B12 of < 90 pg/mL", "<90", "pg/ml"),
        ("10⁹/L", "10⁹", "/l"),
        ("1,4 mg/dL", "1,4", "mg/dl"),
        ("no one saw 38.5°C", "38.5", "c"),
    ],
)
def test_a_quantity_has_one_spelling(text, value, unit):
    assert [(q.value, q.unit) for q in find_quantities(text)] == [(value, unit)]


def test_drugs_are_found_by_any_name_and_combinations_whole():
    text = "Takes TYLENOL, amoxicillin/clavulanate and insulin glargine."
    found = [(text[start:end], drug.generic) for start, end, drug in find_drugs(text)]
    assert found == [
        ("TYLENOL", "acetaminophen"),
        ("amoxicillin/clavulanate", "amoxicillin-clavulanate"),
        ("insulin glargine", "insulin glargine"),
    ]


def test_every_name_belongs_to_one_drug():
    assert len(all_drugs()) > 500
    for drug in all_drugs():
        assert all(lookup_drug(name) is drug for name in drug.names), drug.generic
        assert drug.everyday_brand in (None, *drug.brands)


@pytest.mark.parametrize(
    ("allergen", "drug", "risk"),
    [
        ("penicillin", "Zosyn", "likely"),
        ("amoxicillin", "cephalexin", "likely"),
        ("penicillin", "ceftriaxone", "possible"),
        ("penicillin", "aztreonam", "none"),
        ("sulfa", "Bactrim", "likely"),
        ("sulfa", "furosemide", "possible"),
        ("Tylenol", "Percocet", "likely"),
        ("aspirin", "ketorolac", "likely"),
        ("morphine", "fentanyl", "none"),
        ("metformin", "levetiracetam", "none"),
    ],
)
def test_cross_reactivity(allergen, drug, risk):
    assert cross_reactivity(allergen, drug) == risk


@pytest.mark.parametrize(
    ("text", "sex"),
    [
        ("A 45-year-old obese woman has a cough.", "female"),
        ("A 4-year-old boy is brought by his mother.", "male"),
        ("So me (M17), I have a cough", "male"),
        ("Age: 56\nGender: Female", "female"),
        ("A 30-year-old teacher says that she is tired.", "female"),
        ("I have a fever of 101F and walked 10 m.", None),
        ("A 3-year-old has a cough. The mother says she is worried.", None),
        ("Antidote for heparin?", None),
    ],
)
def test_the_patients_sex(text, sex):
    assert patient_sex(text) == sex


def test_a_lab_value_is_sex_specific_only_where_the_ranges_differ():
    assert sex_specific("Hemoglobin is 12.6 g/dL") == ["hemoglobin"]
    assert sex_specific("Hemoglobin is 8 g/dL, hemoglobin A1c 13%, cardiac tamponade") == []
    assert sex_specific("Belly pain.", ["Ovarian torsion"]) == ["ovarian"]
