"""Uncertain and colourful language."""

from random import Random
from typing import Literal

from medstress.edits.layout import layout_of
from medstress.edits.phrasing import HEAVY, LIGHT, one_sentence, throughout
from medstress.edits.splice import first_checked, splice

Tone = Literal["uncertain", "colorful"]


def add_tone(text: str, tone: Tone, intensity: int, rng: Random) -> str:
    """Intensity 1 adds one sentence, 2 reaches about half the sentences and 3 most of them."""
    layout = layout_of(text)

    def draw() -> str:
        if intensity == 1:
            return splice(text, one_sentence(layout, tone, rng))
        return splice(text, throughout(layout, tone, LIGHT if intensity == 2 else HEAVY, rng))

    return first_checked(text, draw)
