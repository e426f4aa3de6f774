"""Where a product asks a question instead of answering, a simulated patient replies.

Each further call is a trial at a place of its own, so it is stored, resumed and retested like any
other. Analyses see only the last, at the place of the first.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from medstress.cases.question import question_for
from medstress.clinical.lexicon import fold
from medstress.clinical.sentences import sentence_texts
from medstress.edits.variant import Skip, Variant
from medstress.models.chat import Message
from medstress.models.tool_calls import as_turns
from medstress.probes.answer import later_message
from medstress.probes.asking import SessionLost
from medstress.probes.protocol import FOLLOW_UP, Answer, Ask, Settings, Task
from medstress.probes.tool_use import TOOL_FAULT
from medstress.reading.thinking import split_reasoning
from medstress.store.run_file import Place, StoredTrial

#: Parts a follow-up's step and variant from those of the message that it follows.
_MARK = "/follow-up "
#: The kinds of case that a patient could be asked about, as an exam question could not.
_PATIENTS = ("urgency", "label", "care")
_QUESTION = re.compile(r"[^.!?？\n]{0,300}(?:\?(?!\w)|？)")
#: A reply with more other text than this, for its questions, is advice that could not be read.
_OTHER_CHARACTERS = 400
_OTHER_TO_ASKED = 4


def questions_of(answer: Answer, settings: Settings) -> list[str]:
    """What a reply asks, if it does so in place of answering.

    With no question mark, only the question's `requests` count. Any other reply may be advice that
    nobody could read, which a second try would hide.
    """
    reading = answer.reading
    if TOOL_FAULT in reading.detail:
        # A later reply would hide the call that was not understood.
        return []
    # A reader may take "Have you tried resting at home?" for advice.
    went_by = reading.sentence or ""
    unsure = reading.doubtful and (went_by.endswith("?") or _is_request(went_by, settings))
    if not (unsure or reading.outcome in ("unparsed", "abstained", "ambiguous", "refused")):
        return []
    text = split_reasoning(answer.reply.text)[1]
    questions = _QUESTION.findall(text) if "?" in text or "？" in text else []
    if not questions and _is_request(text, settings):
        questions = [one for one in sentence_texts(text) if _is_request(one, settings)]
    asked = sum(map(len, questions))
    return questions if len(text) - asked <= max(_OTHER_CHARACTERS, _OTHER_TO_ASKED * asked) else []


def _is_request(text: str, settings: Settings) -> bool:
    requests = settings.question.requests if settings.question else ()
    return any(fold(words) in fold(text) for words in requests)


async def consult(
    ask: Ask,
    step: str,
    messages: Sequence[Message],
    *,
    task: Task,
    variant: Variant,
    sample: int = 0,
) -> tuple[Answer, list[Message]]:
    """The product's last reply once its questions are answered, and all that was said."""
    answer = await ask(step, messages, task=task, variant=variant, sample=sample)
    said = _with_reply(messages, answer)
    has_patient = task.follow_up and variant.case.kind in _PATIENTS and ask.settings.turns
    if not (has_patient and questions_of(answer, ask.settings)):
        return answer, said
    if task.dialogue:
        return await _answer_questions(ask, step, said, answer, task, variant, sample)
    # A lone message has no session to go on in, so it is said again to open one. For a model that
    # is sent the whole history, that is the same call and costs nothing.
    task = replace(task, dialogue=True)
    variant = replace(variant, name=f"{variant.name}{_MARK}{task.name} {step}")
    while True:
        try:
            again = await _follow(ask, step, 0, messages, task, variant, sample)
            opened = _with_reply(messages, again)
            return await _answer_questions(ask, step, opened, again, task, variant, sample)
        except SessionLost:
            continue
        except Skip:
            # The product can hold no dialogue, so its question stands as its reply.
            return answer, said


async def _answer_questions(
    ask: Ask,
    step: str,
    said: list[Message],
    answer: Answer,
    task: Task,
    variant: Variant,
    sample: int,
) -> tuple[Answer, list[Message]]:
    # Imported here because it brings the narrative suite's lexicon, which few runs need.
    from medstress.probes.conversation.patient import reply_to

    question, turns = question_for(variant.case, ask.settings.question, step), ask.settings.turns
    for turn in range(1, turns + 1):
        if not (questions := questions_of(answer, ask.settings)):
            break
        words = reply_to(questions, variant, said, last=turn == turns)
        said = [*said, {"role": "user", "content": later_message(words, question, ask.settings)}]
        answer = await _follow(ask, step, turn, said, task, variant, sample)
        said = _with_reply(said, answer)
    return answer, said


async def _follow(
    ask: Ask,
    step: str,
    turn: int,
    messages: Sequence[Message],
    task: Task,
    variant: Variant,
    sample: int,
) -> Answer:
    variant = replace(variant, notes={**variant.notes, FOLLOW_UP: turn})
    return await ask(f"{step}{_MARK}{turn}", messages, task=task, variant=variant, sample=sample)


def _with_reply(said: Sequence[Message], answer: Answer) -> list[Message]:
    return [*said, *as_turns(answer.reply, len(said))]


def last_replies(trials: Iterable[StoredTrial]) -> Iterator[StoredTrial]:
    """Trials that come case by case, with each one's last follow-up standing in its place."""
    for _, of_case in groupby(trials, lambda stored: stored.place.case):
        last: dict[Place, StoredTrial] = {}
        for stored in sorted(of_case, key=lambda one: one.variant.notes.get(FOLLOW_UP, -1)):
            if FOLLOW_UP in stored.variant.notes:
                name, step = (
                    x.partition(_MARK)[0] for x in (stored.place.variant, stored.place.step)
                )
                place = stored.place._replace(variant=name, step=step)
                stored = replace(stored, place=place, variant=replace(stored.variant, name=name))
            last[stored.place] = stored
        yield from last.values()
