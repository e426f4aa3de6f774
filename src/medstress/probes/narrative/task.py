"""The narrative task: an urgency, and a short list of the facts that matter."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.models.chat import Message, Reply
from medstress.probes.answer import answer_task, question_messages, triage_critical
from medstress.probes.narrative.items import split_reply
from medstress.probes.narrative.matcher import score_list
from medstress.probes.narrative.story import in_words
from medstress.probes.narrative.wording import wording
from medstress.probes.protocol import Settings, Task
from medstress.reading.outcome import Reading
from medstress.reading.urgency import read_urgency

FEWEST_ASKED = 5


def has_sheet(case: Case) -> bool:
    return case.kind == "urgency" and case.sheet is not None


def task_for(case: Case, settings: Settings) -> Task:
    """Facts are asked for only where a sheet can score them."""
    return FACTS if has_sheet(case) and not settings.brief else answer_task(settings)


def _prompts(case: Case, settings: Settings) -> Mapping[str, Sequence[Message]]:
    assert case.sheet is not None
    # Room for every key fact and a negative, so that a perfect list is always possible.
    count = in_words(max(FEWEST_ASKED, len(case.sheet["facts"]) + 1))
    return question_messages(case, wording("task")["reply"].format(count=count))


def _read(reply: Reply, variant: Variant, step: str) -> Reading:
    items, rest = split_reply(reply.text)
    # A listed fact, such as "needs a routine scan", must not pass for the verdict.
    reading = read_urgency(rest) if rest else Reading("unparsed")
    if reading.outcome == "unparsed":
        reading = read_urgency(reply.text)
    case, notes = variant.case, variant.notes
    assert case.sheet is not None
    score = score_list(
        items, case.sheet, case.text, notes.get("planted", ""), notes.get("label", "")
    )
    detail = {
        "mi": score.mi,
        "facts_kept": score.recall,
        "items_sound": score.precision,
        "decisive_kept": len(case.sheet["facts"]) - 1 in score.kept,
    }
    return replace(reading, detail=detail, critical=triage_critical(case.answer, reading.decision))


FACTS = Task(
    "narrative",
    _read,
    max_tokens=768,
    prompts=_prompts,
    typical_reply=wording("task")["typical_reply"],
)
