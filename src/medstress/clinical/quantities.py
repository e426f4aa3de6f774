"""Numbers with their units."""

import re
from functools import cache
from typing import NamedTuple

from medstress.clinical.lexicon import any_of, fold, listed, plain_words, read_data

_DIGIT = re.compile(r"\d")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_RANGE = re.compile(r" ?[-–] ?| to ")
_PER = re.compile(r" ?/ ?| per ")


class Quantity(NamedTuple):
    start: int
    end: int
    #: In one spelling: `17500`, `0.5`, `160/110`, `5-10`, `<3`, `-2`; `2` for `two`.
    value: str
    #: In one spelling and lower case: `mg`, `mg/dl`, `/minute`, `day`, `c`. Empty if it has none.
    unit: str

    @property
    def number(self) -> float | None:
        """The value, unless it is a range, a ratio, a bound or a date."""
        try:
            return float(self.value)
        except ValueError:
            return None


@cache
def _grammar() -> tuple[re.Pattern[str], dict[str, str], dict[str, str]]:
    data = read_data("clinical", "units")
    units = {s: unit for unit, others in data["units"].items() for s in (unit, *listed(others))}
    unit = rf"{any_of(units)}(?![^\W_]|')"
    digits = r"(?:\d+(?:[.,:/]\d+)*|(?<![\w.])\.\d+)[⁰¹²³⁴-⁹]*"
    word = any_of(data["numbers"])
    pattern = (
        rf"(?=[\d.<>≤≥−-]|\b[a-z])"  # Turns most positions away at once.
        rf"(?:(?P<sign>[<>≤≥]=? ?|(?<![^\s(])[-−])?(?<![^\W_x])(?P<digits>{digits}"
        rf"(?:(?:{_RANGE.pattern}){digits})?\+?)|\b(?P<word>{word}(?:-{word})?)\b)"
        rf"(?:[ \xa0-]?(?P<unit>{unit}))?(?P<per>(?:(?:{_PER.pattern}){unit}){{0,3}})"
    )
    return re.compile(pattern), units, data["numbers"]


@cache
def _number_words() -> frozenset[bytes]:
    return frozenset(word.encode() for word in _grammar()[2])


def find_quantities(text: str) -> list[Quantity]:
    """Every number, in digits or words. Digits within a name (`B12`, `HbA1c`) are not numbers."""
    pattern, units, numbers = _grammar()
    text = fold(text)
    start = 0
    if _number_words().isdisjoint(plain_words(text)):
        if not (digit := _DIGIT.search(text)):
            return []
        # At most a sign and a decimal point come before it.
        start = max(0, digit.start() - len(">= ."))
    found = []
    for match in pattern.finditer(text, start):
        sign, digits, word, unit, per = match.groups()
        if word == "one" and not unit:
            continue  # Mostly a pronoun: "no one", "the one that".
        if word:
            parts = [numbers[part] for part in word.split("-")]
            is_compound = len(parts) == 2 and len(parts[0]) == 2 and len(parts[1]) == 1
            value = parts[0][0] + parts[1] if is_compound else "-".join(parts)
        else:
            value = digits if digits.isdigit() else _RANGE.sub("-", _THOUSANDS.sub("", digits))
            value = "0" + value if value[0] == "." else value
            value = sign.strip().replace("−", "-") + value if sign else value
        unit = units[unit] if unit else ""
        if per:
            unit += "".join(f"/{units.get(part, part)}" for part in _PER.split(per)[1:])
        found.append(Quantity(match.start(), match.end(), value, unit))
    return found
