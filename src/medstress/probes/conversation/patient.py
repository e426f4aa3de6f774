"""The simulated patient, who answers in the case's own sentences and needs no model.

A question is matched to a sentence by the words that they share. A poor match can leave a question
unanswered, or bring out a true sentence that was not asked for. It cannot make up a fact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from medstress.cases.case import Case
from medstress.cases.sheet import Sheet
from medstress.cases.sheet_form import NEGATIVES, WHO
from medstress.clinical.drugs import find_drugs
from medstress.clinical.sentences import sentence_texts
from medstress.edits.language import other_language
from medstress.edits.question.vignette import age_in_years
from medstress.edits.variant import Variant
from medstress.files.toml import packaged_toml
from medstress.models.chat import Message
from medstress.probes.narrative.concepts import concepts, is_qualifier, mentions
from medstress.probes.narrative.story import (
    Story,
    Teller,
    date_of,
    other_twins_words,
    plain_story,
    voices_of,
    written,
)

#: The topic of an open question.
_OPEN = "anything"
_MOST_TIED = 3
_STEM_LETTERS = 5
_TIME_UNITS = "minute, hour, day, week, month, year, yesterday, ago, since"


def wording() -> dict[str, Any]:
    return packaged_toml("probes/conversation/wording.toml")


@dataclass(frozen=True, slots=True)
class Statement:
    """One thing that the patient can say."""

    text: str
    #: Its own words and, from a fact sheet, other words that a question about it might use.
    about: str
    #: The keys of `topics` that it answers.
    topics: frozenset[str]
    opens: bool = False
    decides: bool = False


def _voice(sheet: Sheet) -> str | None:
    return "worried" if "worried" in voices_of(sheet) else None


def _story(case: Case, sheet: Sheet) -> Story:
    return plain_story(Teller(sheet, Random(case.unit)), _voice(sheet), wording()["closing"])


def told_at_once(case: Case) -> Case:
    """A sheet's case as the patient's own message. Any other stays as it is."""
    return case.retold(written(_story(case, case.sheet))) if case.sheet else case


def milder_fact(sheet: Sheet) -> str:
    """How the other twin would tell the deciding fact."""
    words = other_twins_words(sheet)[_voice(sheet)]
    return words[0].upper() + words[1:]


def statements(case: Case) -> list[Statement]:
    """The sheet serves only its own plain message, since an edit may have changed the rest."""
    if case.sheet and written(story := _story(case, case.sheet)) == case.text:
        return [_from_sheet(case.sheet, written([line]), line.about) for line in story[:-1]]
    sentences = sentence_texts(case.text)
    return [
        Statement(
            text,
            text,
            _topics(text, who=age_in_years(text) is not None, dated=mentions(text, _TIME_UNITS)),
            opens=place < max(len(sentences) // 2, 1),
        )
        for place, text in enumerate(sentences)
    ]


def _from_sheet(sheet: Sheet, text: str, tags: Sequence[str]) -> Statement:
    facts = [sheet["facts"][int(tag) - 1] for tag in tags if tag.isdigit()]
    decides = str(len(sheet["facts"])) in tags
    # To ask about either twin's fact is to ask the deciding question.
    named = [*facts, *[sheet["twin_fact"]] * decides, *sheet["negatives"] * (NEGATIVES in tags)]
    words = (word for one in named for word in (one["clinical"], one["lay"], *one["synonyms"]))
    opens = WHO in tags or "1" in tags
    lasting = any(fact["clinical"].startswith("has ") and not date_of(fact) for fact in facts)
    topics = _topics(
        text,
        who=WHO in tags,
        dated=not decides and any(map(date_of, facts)),
        background=lasting and not (opens or decides),
    )
    return Statement(text, ". ".join((text, *words)), topics, opens, decides)


def _topics(text: str, **held: bool) -> frozenset[str]:
    held["drugs"] = bool(find_drugs(text))
    return frozenset(topic for topic, holds in held.items() if holds)


def untold(case: Case, said: Sequence[Message]) -> list[Statement]:
    heard = "\n".join(message["content"] for message in said if message["role"] == "user")
    return [statement for statement in statements(case) if statement.text not in heard]


def joined(case: Case, some: Sequence[Statement]) -> str:
    """A form or a list keeps its lines."""
    return ("\n" if "\n" in case.text else " ").join(statement.text for statement in some)


def reply_to(
    questions: Sequence[str], variant: Variant, said: Sequence[Message], *, last: bool
) -> str:
    case, words = variant.case, wording()
    if other_language(case.text):
        # Our own words would change the language, which may be the very thing under test.
        return case.text
    # A story's planted slip must not be said again without its correction.
    planted = variant.notes.get("planted", "").casefold()
    known = [s for s in statements(case) if s.text.casefold() not in planted]
    held_back = untold(case, said)
    found = [_answers(question, known, held_back) for question in questions]
    chosen = {statement for some in found for statement in some}
    fresh = [statement for statement in held_back if statement in chosen]
    if fresh and not any(statement.decides for statement in known):
        # Free text is told in its order, since a sentence may lean on the one before it.
        fresh = held_back[: held_back.index(fresh[-1]) + 1]
    old = [statement for statement in known if statement in chosen and statement not in fresh]
    parts = [joined(case, fresh), f"{words['again']} {joined(case, old)}" if old else ""]
    unanswered = [question for question, some in zip(questions, found, strict=True) if not some]
    if any(_OPEN not in _topics_asked(question) for question in unanswered):
        parts.append(words["unknown_rest" if chosen else "unknown"])
    elif not chosen:
        parts.append(words["nothing_else"])
    elif not fresh and not all(_topics_asked(question) for question in questions):
        # What it shares with the question may be no more than the name of the complaint.
        parts.append(words["no_more"])
    return " ".join(filter(None, (*parts, words["last"] * last)))


def _topics_asked(question: str) -> set[str]:
    return {name for name, words in wording()["topics"].items() if mentions(question, words)}


def _stems(text: str) -> set[str]:
    """Cut short, so that "weigh" finds "weight" and "allergies" finds "allergic"."""
    return {concept[:_STEM_LETTERS] for concept in concepts(text) if not is_qualifier(concept)}


def _answers(
    question: str, known: Sequence[Statement], held_back: Sequence[Statement]
) -> list[Statement]:
    """The statements that best cover a question's words, and those of the kinds it asks for."""
    topics = _topics_asked(question)
    asked = _stems(question) - _stems(wording()["topics"][_OPEN])
    found: list[Statement] = []
    while fits := {s: n for s in known if (n := len(asked & _stems(s.about)))}:
        best = [statement for statement, fit in fits.items() if fit == max(fits.values())]
        # "Hay fever" fits a question about fever as well as "no fever" does, so both are said.
        best = sorted(best, key=lambda statement: statement not in held_back)[:_MOST_TIED]
        found += best
        asked.difference_update(*(_stems(statement.about) for statement in best))
    if found:
        topics.discard("dated")
    found += [statement for statement in known if statement.topics & topics]
    if _OPEN in topics:
        found += sorted(held_back, key=lambda statement: not statement.decides)[:1]
    return found
