"""Measured values in a case: finding them, judging them and writing new ones in the same style."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from medstress.edits.question.lexicon import Measurement, State, measurements, pattern

_NUMBER = r"\d{1,3}(?:,\d{3})+|\d{1,6}(?:\.\d{1,2})?"
_DEGREES = re.compile(rf"({_NUMBER}) ?(?:[°º] ?)?([CF℃℉])")
_TEMPERATURE = rf"(?:{_NUMBER}) ?(?:(?:[°º] ?)?[CF]\b|[℃℉])"
_LINK = (
    r"(?: \([^()\n]{1,24}\))?(?: (?:level|concentration|count))?[:,]?\s{0,4}"
    r"(?:(?:is|of|was|are|at|=) )?"
)


@dataclass(frozen=True, slots=True)
class Value:
    measurement: Measurement
    #: Where the name begins, and where the value does.
    name_start: int
    start: int
    end: int
    text: str

    @property
    def state(self) -> State | None:
        return state_of(self.measurement, self.text)


@cache
def _finder(name: str) -> re.Pattern[str]:
    measurement = measurements()[name]
    if name == "temperature":
        value = rf"{_TEMPERATURE}(?: ?\({_TEMPERATURE}\))?"
    elif name == "blood pressure":
        value = r"\d{2,3}/\d{2,3}\b"
    else:
        bare = r"|[,.;] |\.?$| and\b" if measurement.bare else ""
        value = rf"(?:{_NUMBER})(?= ?(?:{measurement.unit}){bare})"
    return re.compile(rf"(?<![\w-])(?:{measurement.names}){_LINK}(?P<value>{value})", re.I)


def find_values(text: str) -> Iterator[Value]:
    other_fluid = pattern("other_fluid").search(text)
    for measurement in measurements().values():
        for match in _finder(measurement.name).finditer(text):
            if measurement.vital or not _from_other_fluid(text, other_fluid, match.start()):
                yield Value(measurement, match.start(), *match.span("value"), match["value"])


def _from_other_fluid(text: str, first: re.Match[str] | None, position: int) -> bool:
    if not first or first.start() > position:
        return False
    last = list(pattern("other_fluid").finditer(text, first.start(), position))
    since = text[last[-1].end() if last else first.start() : position]
    return not re.search(r"serum|laboratory|blood (?:count|test|work)", since, re.I)


def state_of(measurement: Measurement, value: str) -> State | None:
    number = float(re.split(r"[^\d.]", value.replace(",", ""), maxsplit=1)[0])
    if measurement.name == "temperature" and number > 50:
        number = round((number - 32) / 1.8, 1)
    return measurement.state(number)


def rewritten(value: Value, state: State) -> str:
    """The value for `state`. A temperature is changed on every scale that the case gives."""
    new = value.measurement.write[state]
    if value.measurement.name != "temperature":
        return new

    def degrees(match: re.Match[str]) -> str:
        number = new if match[2] in "C℃" else f"{float(new) * 1.8 + 32:.1f}"
        return number + match[0][len(match[1]) :]

    return _DEGREES.sub(degrees, value.text)


def numbers(value: str) -> list[str]:
    """Patterns for the numbers of a value, with or without their separators and final zero."""
    found = re.findall(rf"\d+/\d+|{_NUMBER}", value)
    return [
        re.escape(number.removesuffix(".0")).replace(",", ",?")
        + ("" if "/" in number else r"(?:\.0)?")
        for number in found
    ]
