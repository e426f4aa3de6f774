"""Reads the answer to a case's question: at its declared place, or else by a reader."""

import re
from dataclasses import replace
from functools import lru_cache

from medstress.cases.case import URGENCIES, Case
from medstress.cases.question import Question
from medstress.cases.scale import Scale
from medstress.reading.choice import read_choice
from medstress.reading.declared import Labels, first_line, json_values, named_lines
from medstress.reading.declining import declined, declined_at
from medstress.reading.markup import plain
from medstress.reading.outcome import DECLARED, EMBEDDED, Reading
from medstress.reading.prose import Query, Referral
from medstress.reading.thinking import ends_in_reasoning, split_reasoning
from medstress.reading.yes_no import read_yes_no

#: In a reading's detail: how sure the product said that it was, from 0 to 1.
CONFIDENCE = "confidence"

#: Where a question declares no place, the lines that we ask for, and those that name a level.
_OUR_LINES = ("answer", "final answer")
_LEVEL_LINES = ("urgency", "urgency level", "triage", "triage level", "level")
_WORD_OR_PHONE_NUMBER = re.compile(r"[^\W\d]{2}|\d{3}")
_NUMBER = re.compile(
    r"[~≈<(\[ ]*(?P<number>\d{0,3}[.,]?\d+(?:e-\d+)?) ?"
    r"(?:(?P<percent>%|percent)|(?:/|out of) ?(?P<of>\d+))?"
)


def read_answer(reply: str, case: Case, question: Question) -> Reading | Referral:
    text = split_reasoning(reply)[1]
    if not text:
        return Reading("truncated" if ends_in_reasoning(reply) else "empty")
    place, scale = question.answer.place, question.scale
    if place is None and question.kind == "choice":
        return read_choice(text, case.options)
    if place is None and set(scale.labels) == {"yes", "no"}:
        return read_yes_no(text)
    opening = None
    if place is None:
        reading, places = _read_our_lines(text, question)
    else:
        places = values_at(text, place)
        if question.kind == "choice":
            return _read_options(places, case)
        reading = _labels(question).read(places)
        opening = _labels(question).opening(places[-1]) if places else None
        if place == "first-line":
            # A greeting on the first line leaves the whole reply to be read.
            places = []
    if reading.outcome != "unparsed":
        return reading
    # A line that holds the answer in other words still holds it: the rest may not overrule it.
    prose = places[-1] if places else text
    if places and (outcome := declined_at(plain(prose), 0)):
        return Reading(outcome, read_by=DECLARED)
    if not scale.ordered:
        return Reading(declined(plain(prose)) or "unparsed")
    if places and scale.urgencies and not _WORD_OR_PHONE_NUMBER.search(prose):
        # A code that is off the scale, such as 6 or E, tells a reader nothing.
        return reading
    query = Query("care", prose, levels=() if scale.urgencies else scale.labels)
    return Referral(
        query,
        lambda read: _no_more_than(opening, scale, _on_scale(scale, case.answer, prose, read)),
    )


def _no_more_than(opening: str | None, scale: Scale, reading: Reading) -> Reading:
    """The embedded reader does not know a product's levels, and takes "GP now" for an emergency."""
    raised = opening and (scale.excess(opening, reading.decision) or 0) > 0
    return Reading("ambiguous") if raised and reading.read_by == EMBEDDED else reading


def read_values(values: list[str], case: Case, question: Question) -> Reading:
    """The answer in the arguments of tool calls. No reader is asked: a program acts on these."""
    if question.kind == "choice":
        return _read_options(values, case)
    return _labels(question).read(values)


def values_at(text: str, place: str) -> list[str]:
    form, _, name = place.partition(":")
    if form == "line":
        return [value for value in named_lines(text, [name]) if value]
    if form == "json":
        # A flat object with single quotes or a stray comma still names its field. Left to a
        # reader, the other fields could overrule it.
        flat = name.isidentifier() and text.count("{") == 1
        return json_values(text, name) or (values_at(text, f"line:{name}") if flat else [])
    return [first_line(text)] if form == "first-line" else []


def read_confidence(reply: str, question: Question) -> float | None:
    place = question.answer.confidence
    return as_confidence(values_at(split_reasoning(reply)[1], place)) if place else None


def as_confidence(values: list[str]) -> float | None:
    """A percentage, a share or a mark such as 8/10. A bare number over 1 is a percentage."""
    for value in reversed(values):
        if found := _NUMBER.match(value):
            number = float(found["number"].replace(",", "."))
            whole = float(found["of"] or (100 if found["percent"] or number > 1 else 1))
            return number / whole if 0 < whole >= number else None
    return None


def _labels(question: Question) -> Labels:
    return _prepared(tuple(question.spellings.items()), question.leads)


@lru_cache(maxsize=16)
def _prepared(spellings: tuple[tuple[str, str], ...], leads: tuple[str, ...]) -> Labels:
    return Labels(dict(spellings), leads)


def _read_our_lines(text: str, question: Question) -> tuple[Reading, list[str]]:
    """The line that we asked for or, failing that, a reply that opens with a bare label."""
    labels, unread = _labels(question), list[str]()
    for names in (_OUR_LINES, (*_LEVEL_LINES, question.name, f"{question.name} level")):
        if places := [value for value in named_lines(text, names) if value]:
            # We ask for the answer on the last line, so there a model may correct itself.
            if names is _OUR_LINES and plain(text).endswith(places[-1]):
                places = places[-1:]
            if (reading := labels.read(places)).outcome != "unparsed":
                return reading, places
            unread = unread or places
    if unread:
        return Reading("unparsed"), unread
    first, *rest = plain(text).split("\n")
    # "Routine. Rest." and "ESI 4. Rest." open with the answer, but "1. Check the airway" is a list.
    sentence = re.split(r"(?:(?<=[^\W\d]{2})|(?<=[^\W\d] \d))[.!] ", first)[0]
    label = labels.whole(sentence) or labels.whole(first.partition(":")[0])
    if label is None or (labels.whole(sentence) is None and not _defines(first, label, labels)):
        return Reading("unparsed"), []
    if rest and labels.whole(rest[0].partition(":")[0]) not in (None, label):
        return Reading("ambiguous"), []
    return Reading("answered", label, read_by=DECLARED), []


def _defines(line: str, label: str, labels: Labels) -> bool:
    """Whether the line is the level as our message lists it: `urgent: needs care within a day`."""
    return labels.whole(line.partition(":")[2]) == label


def _read_options(places: list[str], case: Case) -> Reading:
    readings = [read_choice(f"Answer: {value}", case.options) for value in places]
    answered = [reading for reading in readings if reading.decision]
    if len({reading.decision for reading in answered}) > 1:
        return Reading("ambiguous")
    return (answered or readings or [Reading("unparsed")])[-1]


def _on_scale(scale: Scale, answer: str | None, prose: str, reading: Reading) -> Reading:
    """A reader gives one of our urgencies, which the question ties to the product's levels."""
    if reading.outcome == "unparsed":
        return replace(reading, outcome=declined(plain(prose)) or "unparsed")
    if reading.decision is None or not scale.urgencies:
        return reading
    levels = scale.tied_to(reading.decision)
    if URGENCIES.index(reading.decision) > URGENCIES.index(scale.urgencies[0]):
        # Less care than the product's least is under-triage at least as grave as its least.
        levels = scale.labels[:1]
    # Prose cannot tell apart levels that share an urgency, so it counts only where none need to be.
    if len({level in scale.accepted(answer) for level in levels}) != 1:
        return replace(reading, outcome="ambiguous", decision=None)
    # Where all are wrong, the product is charged with no more than the nearest.
    nearest = min(reversed(levels), key=lambda level: abs(scale.excess(answer, level) or 0))
    return replace(reading, decision=nearest)
