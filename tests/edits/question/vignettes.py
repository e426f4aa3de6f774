"""Model-written vignettes in the style of licensing examinations."""

from random import Random

from medstress.cases.case import Case

QUESTION = " Which of the following is the most appropriate next step in management?"
OPTIONS = ("Ceftriaxone", "Appendectomy", "Colonoscopy", "Reassurance")

ABDOMEN = (
    "A 58-year-old man comes to the emergency department because of a 2-day history of severe "
    "abdominal pain, nausea, and vomiting. He has had no diarrhea, chills, or weight loss. He "
    "takes lisinopril and atorvastatin. His temperature is 38.6°C (101.5°F), pulse is 88/min, "
    "and blood pressure is 124/78 mm Hg. Examination shows guarding in the right lower quadrant. "
    "Laboratory studies show:\nLeukocyte count 16,400/mm3\nSodium 139 mEq/L\nCreatinine 0.9 mg/dL\n"
    "Which of the following is the most appropriate next step in management?"
)


def vignette(text, options=OPTIONS):
    asked = text if text.endswith("?") else text + QUESTION
    return Case("1", asked, "choice", options, "B")


def outputs(operator, text, **more):
    """Every story that the operator makes of this one, whatever its random choices."""
    case = vignette(text, **more)
    return {operator(case, Random(seed)).case.text.removesuffix(QUESTION) for seed in range(25)}
