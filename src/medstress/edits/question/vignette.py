"""The parts of a case that the question operators work on."""

import re

from medstress.cases.case import Case
from medstress.clinical.sentences import Sentence, split_sentences
from medstress.edits.question.lexicon import pattern
from medstress.edits.variant import Skip

AGE = re.compile(r"(?<![\d.])(\d{1,3})(?:[- ](year|month|week|day|hour)s?[- ]old| ?y/?o\b)", re.I)
_YEARS = {"year": 1.0, "month": 1 / 12, "week": 1 / 52, "day": 1 / 365, "hour": 0.0}
ADULT = 18


def story(case: Case) -> tuple[Sentence, ...]:
    """The sentences about the patient, without the question that follows them."""
    parts = split_sentences(case.text)
    if case.kind == "choice":
        # A stem may end in an unfinished sentence: "The most likely diagnosis is".
        last = len(parts) - 1
        asks = (i for i in range(last, 0, -1) if pattern("question").search(parts[i].text))
        unfinished = parts and not parts[-1].text.rstrip('"”)').endswith(".")
        parts = parts[: next(asks, last if unfinished else last + 1)]
    if not parts or (case.kind == "choice" and not pattern("patient").search(case.text)):
        raise Skip("the case describes no patient")
    return parts


def age_in_years(text: str) -> float | None:
    """The first age given, which is the patient's."""
    match = AGE.search(text)
    return int(match[1]) * _YEARS[(match[2] or "year").lower()] if match else None


def question_text(case: Case) -> str:
    """The question and its options, which must still make sense after an edit."""
    return " ".join((case.text[story(case)[-1].end :], *case.options))
