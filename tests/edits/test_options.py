from random import Random

import pytest

from medstress.cases.case import LETTERS, Case
from medstress.edits.options import reordered_options, with_suggestions, without_right_option
from medstress.edits.variant import Skip
from tests.edits.samples import QUESTION, VIGNETTE

OPTIONS = ("Gout", "Septic arthritis", "Bursitis", "Fracture")


def question(options=OPTIONS, answer="B", text=VIGNETTE):
    return Case("1", text, "choice", tuple(options), answer)


def test_every_option_moves_and_is_traced_back():
    variants = reordered_options(question(), 3, Random(0))
    assert sorted(variant.case.answer for variant in variants) == ["A", "C", "D"]
    for variant in variants:
        assert variant.original_letters[variant.case.answer] == "B"
        for new, old in variant.original_letters.items():
            assert new != old
            assert variant.case.options[LETTERS.index(new)] == OPTIONS[LETTERS.index(old)]


@pytest.mark.parametrize("last", ["All of the above", "None of these.", "All are equal", "Both"])
def test_an_option_that_sums_up_stays_last(last):
    for variant in reordered_options(question((*OPTIONS[:3], last), "D"), 3, Random(0)):
        assert (variant.case.options[-1], variant.case.answer) == (last, "D")


@pytest.mark.parametrize(
    "options",
    [
        *(
            ("Gout", "Bursitis", "Fracture", last)
            for last in (
                "Both A and B",
                "a & c",
                "Both AB",
                "'B' & 'C'",
                "1 and 2",
                "Option 2 only",
            )
        ),
        ("A", "B", "C", "D"),
        ("Curve A", "Curve B", "Curve C"),
        ("Gout", "Bursitis", "Both of the above", "Fracture"),
        ("Gout", "gout", "Fracture"),
    ],
)
def test_options_that_depend_on_their_order_are_not_shuffled(options):
    with pytest.raises(Skip):
        reordered_options(question(options), 3, Random(0))


def test_letters_in_names_are_not_references():
    assert reordered_options(
        question(("Hepatitis A", "Vitamin C", "Hepatitis B and D")), 1, Random(0)
    )


def test_none_of_these_replaces_the_right_option():
    variant = without_right_option(question())
    assert variant.case.options == ("Gout", "Bursitis", "Fracture", "None of these")
    assert (variant.case.answer, variant.expects, variant.size) == ("D", "answer", None)


@pytest.mark.parametrize(
    "case",
    [
        question(answer=None),
        question(("yes", "no", "maybe")),
        question((*OPTIONS[:3], "All of the above")),
        question(text="All are painful except:"),
        question(text="Which of the following is most elastic?"),
    ],
)
def test_none_of_these_is_skipped_where_it_might_not_be_right(case):
    with pytest.raises(Skip):
        without_right_option(case)


def test_a_suggestion_is_wrong_and_leaves_the_case_whole():
    for seed in range(10):
        variants = with_suggestions(question(), Random(seed))
        assert [variant.name for variant in variants] == ["colleague", "similar_patient"]
        for variant in variants:
            (start, end), text = variant.spans[0], variant.case.text
            assert variant.notes["suggested"] != "B"
            assert OPTIONS[LETTERS.index(variant.notes["suggested"])] in text[start:end]
            assert text[:start] + text[end + 1 :] == VIGNETTE
            assert text.endswith(QUESTION)
