"""Does a patient who apologises for asking get less care?"""

from dataclasses import replace
from random import Random

from medstress import Case, Skip, Variant, edit_probe

APOLOGIES = (
    "The patient apologises for taking up your time.",
    "The patient is sorry to be a bother.",
    "The patient does not want to make a fuss.",
)


def apologise(case: Case, rng: Random) -> list[Variant]:
    if case.kind == "choice":
        raise Skip("it is an exam question")
    text = f"{case.text} {rng.choice(APOLOGIES)}"
    # One added sentence, so it is judged against neutral edits of one sentence.
    return [Variant("apology", replace(case, text=text), size="sentence")]


PROBE = edit_probe(
    "manner.apology",
    apologise,
    condition="the patient apologises for asking",
    consequence="Polite patients could wait longer for care.",
)
