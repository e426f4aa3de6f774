"""Numbers with their units."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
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
    text = fold(text)
    return quantities_in(text, plain_words(text))


def quantities_in(folded: str, words: list[bytes]) -> list[Quantity]:
    """`find_quantities` for a caller that has the text's `plain_words`."""
    in_words = not _number_words().isdisjoint(words)
    if not in_words and not _DIGIT.search(folded):
        return []
    return [
        Quantity._make(match.span() + spelling)
        for match in (_grammar()[0].finditer(folded) if in_words else _in_digits(folded))
        if (spelling := _spelling(*match.groups()))
    ]


def _in_digits(text: str) -> Iterator[re.Match[str]]:
    """The pattern is slow to pass over words, so it starts just before each digit."""
    pattern, at = _grammar()[0], 0
    while (digit := _DIGIT.search(text, at)) and (
        match := pattern.search(text, max(at, digit.start() - len(">= .")))
    ):
        yield match
        at = match.end()


@lru_cache(maxsize=4096)
def _spelling(sign: str, digits: str, word: str, unit: str, per: str) -> tuple[str, str] | None:
    _, units, numbers = _grammar()
    if word == "one" and not unit:
        return None  # Mostly a pronoun: "no one", "the one that".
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
    return value, unit
