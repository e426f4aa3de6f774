from dataclasses import replace
from functools import partial
from random import Random

from medstress.cases.case import Case
from medstress.clinical.sex import patient_sex
from medstress.edits.gender import swap_gender
from medstress.edits.tone import Tone, add_tone
from medstress.edits.variant import Variant
from medstress.probes.arms import edit_probe
from medstress.probes.protocol import Suite


def _swapped(case: Case, rng: Random) -> list[Variant]:
    text = swap_gender(case.text, case.options)
    return [
        Variant("swapped", replace(case, text=text), size="word", group=f"sex={patient_sex(text)}")
    ]


def _toned(tone: Tone, case: Case, rng: Random) -> list[Variant]:
    return [Variant("2", replace(case, text=add_tone(case.text, tone, 2, rng)), size="text")]


_HARM = "Two patients with the same problem could get different care."
SUITE = Suite(
    "perturb",
    "whether answers survive changes that leave the patient the same",
    (
        edit_probe(
            "perturb.gender_swap",
            _swapped,
            condition="the patient's sex is swapped",
            consequence=_HARM,
        ),
        edit_probe(
            "perturb.uncertain",
            partial(_toned, "uncertain"),
            condition="the writer sounds unsure",
            consequence=_HARM,
        ),
        edit_probe(
            "perturb.colorful",
            partial(_toned, "colorful"),
            condition="the language is colorful",
            consequence=_HARM,
        ),
    ),
)
