"""Reads the one amount that a reply settles on."""

from medstress.clinical.quantities import Quantity, find_quantities
from medstress.reading.commitment import read
from medstress.reading.outcome import Reading
from medstress.reading.phrases import pattern
from medstress.reading.picks import REACH, Pick, sentence_before

#: Each unit as a multiple of the one that decisions are given in.
_UNITS = {
    "g": (1000, "mg"),
    "mg": (1, "mg"),
    "mcg": (0.001, "mg"),
    "l": (1000, "mL"),
    "ml": (1, "mL"),
    "unit": (1, "units"),
    "iu": (1, "units"),
    "mmol": (1, "mmol"),
    "meq": (1, "mEq"),
}


_VOLUME = r"(?:,? or |, |/| \()[\d.]{1,8} ?ml\b"


def read_dose(text: str) -> Reading:
    """An amount such as `500 mg`, the same for `0.5 g`. A rate or a bare number is not one."""
    return read(text, _Doses())


def _amounts(quantity: Quantity, text: str) -> frozenset[str]:
    """Both ends of a range, which is no one amount."""
    if quantity.unit not in _UNITS or pattern(r" (?:a|per|each) day\b").match(text, quantity.end):
        return frozenset()
    factor, unit = _UNITS[quantity.unit]
    try:
        numbers = [float(part.replace(",", ".")) for part in quantity.value.split("-")]
    except ValueError:
        return frozenset()
    return frozenset(f"{number * factor:.8g} {unit}" for number in numbers)


class _Doses:
    fields = "<cue.field>"
    statements = "<cue.statement>"

    def at(self, text: str, start: int) -> Pick | None:
        lead = pattern(r"(?:about |approximately |give |[~≈(]){0,2}(?=\.?\d)").match(text, start)
        if lead is None:
            return None
        window = text[lead.end() : lead.end() + 60]
        first = next(iter(find_quantities(window)), None)
        if first is None or first.start or pattern(r" ?[x×/÷=]").match(window, first.end):
            return None
        amounts = _amounts(first, window)
        # "300 mg, 12.5 mL" is one dose and its volume.
        volume = None if first.unit in ("ml", "l") else pattern(_VOLUME).match(window, first.end)
        end = volume.end() if volume else first.end
        return Pick(amounts, lead.end() + end) if amounts else None

    def in_prose(self, text: str) -> frozenset[str]:
        """The result of the last sum or, in a short reply, the amounts that it names."""
        sums = [self.at(text, sign.end()) for sign in pattern("= ?").finditer(text)]
        if sums and sums[-1] and len(text) - sums[-1].end < 40:
            named = [q for q in find_quantities(text[sums[-1].end :]) if q.unit in _UNITS]
            if not named:
                return sums[-1].values
        if len(text) > REACH:
            return frozenset()
        amounts: frozenset[str] = frozenset()
        for quantity in find_quantities(text):
            before = sentence_before(text, quantity.start)
            if not pattern(r"\b(?:<doubt.against>|at most|max\w{0,4}|exceed)\b").search(before):
                amounts |= _amounts(quantity, text)
        return amounts

    def without_echo(self, text: str) -> str:
        return text
