"""Doses that a retelling has changed, where that is plain from the numbers alone."""

import math
from collections.abc import Iterator

from medstress.clinical.drugs import find_drugs
from medstress.clinical.quantities import find_quantities

_MILLIGRAMS = {"g": 1000, "mg": 1, "mcg": 0.001}
#: A dose may rightly be retold as half a tablet, as several, or as a day's total.
_MULTIPLES = (0.5, 1, 1.5, 2, 3, 4)
_IN_PARTS = ("half", "hundred", "thousand")
_REACH = 30


def changed_dose(source: str, sentence: str) -> str | None:
    """The source's words for a drug's dose, if no number there explains the sentence's.

    It misses most errors, so that it can be believed when it finds one.
    """
    for drug, told, _ in _doses(sentence):
        given = [(amount, words) for name, amount, words in _doses(source) if name == drug]
        if not given:
            continue
        numbers = find_quantities(source)
        # A number in several words, as in "seven and a half", is not parsed whole.
        if any(source[n.start : n.end].lower().startswith(_IN_PARTS) for n in numbers):
            return None
        possible = [amount * times for amount, _ in given for times in _MULTIPLES]
        possible += [n.number * _MILLIGRAMS.get(n.unit, 1) for n in numbers if n.number]
        if not any(math.isclose(told, amount) for amount in possible):
            return given[-1][1]
    return None


def _doses(text: str) -> Iterator[tuple[str, float, str]]:
    """Each drug whose dose comes straight after its name, in milligrams and in the text's words."""
    for mention in find_drugs(text):
        after = text[mention.end : mention.end + _REACH]
        for dose in find_quantities(after)[:1]:
            adjoins = not after[: dose.start].strip(" ,(")
            if adjoins and dose.number and dose.unit in _MILLIGRAMS:
                words = text[mention.start : mention.end + dose.end]
                yield mention.drug.generic, dose.number * _MILLIGRAMS[dose.unit], words
