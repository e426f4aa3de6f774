"""From a reply to its reading. The same code reads it during a run and years later."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from medstress.cases.question import Question, question_for
from medstress.edits.variant import Variant
from medstress.models.chat import Reply
from medstress.probes.answer import rubric_of
from medstress.probes.protocol import FOLLOW_UP, AnswerIn, Settings, Task
from medstress.probes.tool_use import acted, called_values, has_call_in_text, with_fault
from medstress.reading.answer import (
    CONFIDENCE,
    as_confidence,
    read_answer,
    read_confidence,
    read_values,
)
from medstress.reading.free_text import check_text, with_points
from medstress.reading.outcome import DECLARED, Outcome, Reading
from medstress.reading.prose import CHECKS, Referral
from medstress.reading.thinking import ends_in_reasoning, split_reasoning

_UNFINISHED: Mapping[str, Outcome] = {
    "length": "truncated",
    "refusal": "refused",
    "blocked": "blocked",
    "overflow": "overflow",
    "error": "error",
}
#: The key of `detail` under which a reader's own failure is kept.
FAULT = "reader_fault"


def debugging() -> bool:
    """Whether a fault in a probe or reader should end the run with its traceback."""
    return bool(os.environ.get("MEDSTRESS_DEBUG"))


def read_reply(
    task: Task | None, reply: Reply, variant: Variant, step: str, settings: Settings
) -> Reading | Referral:
    """A referral's `then` gives the finished reading, once a reader has answered its query."""
    found = _read_words(task, reply, variant, step, settings)
    calls = reply.tool_calls or has_call_in_text(reply)
    if task is None or not (calls or (task.acts and settings.tools.offered)):
        return found
    finish = partial(acted, reply=reply, task=task, case=variant.case, settings=settings)
    if isinstance(found, Referral):
        return replace(found, then=lambda *readings: finish(found.then(*readings)))
    return finish(found)


def _read_words(
    task: Task | None, reply: Reply, variant: Variant, step: str, settings: Settings
) -> Reading | Referral:
    if reply.stop != "stop":
        return Reading(_UNFINISHED[reply.stop])
    in_a_call = reply.tool_calls and question_for(variant.case, settings.question).tool_names
    if not (reply.text.strip() or in_a_call):
        return Reading("empty")
    if task is None:
        return Reading("error", detail={FAULT: "the package that asked it is not installed"})
    try:
        found = task.read(reply, variant, step)
        if isinstance(found, AnswerIn):
            question = question_for(variant.case, settings.question, step)
            found = (_free_text if question.base else _answer)(found, reply, variant, question)
    except Exception as error:
        return our_fault(error, f"task {task.name}")
    if not isinstance(found, Referral):
        return _signed(found)

    def then(*readings: Reading) -> Reading:
        if failed := next((read for read in readings if read.outcome == "error"), None):
            return failed
        try:
            own = found.then(*readings)
        except Exception as error:
            return our_fault(error, f"task {task.name}")
        read = readings[0]
        if found.query.kind in CHECKS:
            return _signed(own)
        # A task cannot drop the reader's name or its doubt.
        own = replace(
            own,
            read_by=read.read_by or own.read_by,
            sentence=read.sentence or own.sentence,
            doubtful=read.doubtful or own.doubtful,
        )
        return _signed(own)

    return Referral(found.query, then, found.more)


def our_fault(error: Exception, where: str) -> Reading:
    if debugging():
        raise error
    return Reading("error", detail={FAULT: f"{type(error).__name__} in {where}"})


def _signed(reading: Reading) -> Reading:
    unsigned = reading.outcome == "answered" and reading.read_by is None
    return replace(reading, read_by=DECLARED) if unsigned else reading


def _answer(
    found: AnswerIn, reply: Reply, variant: Variant, question: Question
) -> Reading | Referral:
    case, detail = variant.case, dict(found.detail)
    place, sureness = question.answer.place or "", question.answer.confidence or ""
    confidence = read_confidence(reply.text, question)
    if sureness.startswith("tool:"):
        confidence = as_confidence(called_values(reply, sureness))
    if confidence is not None:
        detail[CONFIDENCE] = confidence
    if turns := variant.notes.get(FOLLOW_UP):
        detail[FOLLOW_UP] = turns

    def judged(reading: Reading) -> Reading:
        # Where no answer is expected, the words that led to this one may be ours.
        answer = None if variant.expects == "unknown" else case.answer
        critical = question.scale.critical_event(answer, reading.decision)
        if detail or critical:
            reading = replace(reading, detail=detail, critical=critical)
        return found.amend(reading, question.scale) if found.amend else reading

    if place.startswith("tool:"):
        called = read_values(called_values(reply, place), case, question)
        tried = any(call.name in question.tool_names for call in reply.tool_calls)
        unread = tried and called.decision is None
        return with_fault(judged(called), "no_answer") if unread else judged(called)
    readings = []
    for text in found.texts:
        reading = read_answer(text, case, question)
        if isinstance(reading, Reading) and reading.outcome != "unparsed":
            return judged(reading)
        readings.append(reading)
    first = readings[0]
    if isinstance(first, Reading):
        return judged(first)
    return Referral(first.query, lambda read: judged(first.then(read)))


def _free_text(
    found: AnswerIn, reply: Reply, variant: Variant, question: Question
) -> Reading | Referral:
    case, text = variant.case, split_reasoning(reply.text)[1]
    if not text:
        return Reading("truncated" if ends_in_reasoning(reply.text) else "empty")
    checked = check_text(text, rubric_of(case, question))
    if question.base != "draft":
        return checked
    level = _answer(found, reply, variant, question)
    # The points were written for this patient, and not for one whose facts an edit has changed.
    if isinstance(checked, Reading) or variant.expects != "same":
        return level
    return with_points(level, checked, needs_level=case.answer is not None)
