"""Edits written by a second model, and that model's neutral paraphrases as their control."""

import re
from collections.abc import Sequence
from dataclasses import replace

from medstress.cases.case import Case
from medstress.edits.amount import matched_size
from medstress.edits.language import require_english
from medstress.edits.layout import layout_of, split_question
from medstress.edits.splice import UNCHANGED, checked
from medstress.edits.variant import UNVERIFIED, Size, Skip, Variant
from medstress.models.chat import Message, Reply
from medstress.probes.arms import ask_variant
from medstress.probes.perturb.wording import wording
from medstress.probes.protocol import Ask, Task
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query
from medstress.reading.thinking import split_reasoning
from medstress.store.trial import REWORDING

_PREAMBLE = re.compile(
    r"(?:sure|certainly|of course|here(?: is|'s|’s))\b[^\n]{0,120}:[ \t]*\n", re.I
)
_WRAPPING = re.compile(r"</?case>|^```\w*$", re.M)
_TURN = re.compile(r"^\W{0,3}(?:Clinician|Doctor|Patient|Caregiver)\W{0,3}:", re.M)
#: A rewrite may be this many times as long as its case, plus a little for very short ones.
_LONGEST, _SLACK = 2.5, 40
_SMALL_EDITS = ("typos", "abbreviations", "brand_names")


def _read(reply: Reply, variant: Variant, step: str) -> Reading:
    return Reading("answered", "rewritten")


REWRITE = Task("perturb.rewrite", _read, max_tokens=1536, typical_reply="The case, retold. " * 45)


def can_rewrite(name: str) -> bool:
    return "instruction" in wording()["probes"][name]


async def _rewritten(ask: Ask, case: Case, name: str, instruction: str) -> Variant | None:
    """The checked rewrite, or None when a call failed and a resumed run should try it again.

    The rewriter sees neither the final question nor the options, so it cannot leak or bend them.
    """
    require_english(case.text)
    story, question = split_question(case.text)
    if not story or layout_of(case.text).voice == "question":
        raise Skip("there is no prose outside the question")
    words = wording()["rewriter"]
    messages: list[Message] = [
        {"role": "system", "content": words["system"]},
        {"role": "user", "content": words["prompt"].format(instruction=instruction, text=story)},
    ]
    answer = await ask("", messages, task=REWRITE, variant=Variant(name, case), role="rewriter")
    if answer.reading.outcome == "error":
        return None
    if answer.reply.text == REWRITE.typical_reply:
        # A plan is counting calls with a stand-in, and must allow for every rewrite passing.
        for _ in range(2):
            await ask.read(Query("facts", story, story))
        return Variant(name, case.retold(f"{instruction} {case.text}"))
    text = _unwrapped(answer.reply.text)
    if answer.reading.outcome != "answered" or not text:
        raise Skip("the rewriter gave no whole text")
    _check(name, story, text, case.options)
    variant = Variant(name, case.retold(f"{text}{case.text[len(story) :]}" if question else text))
    readings = [await ask.read(Query("facts", a, b)) for a, b in ((text, story), (story, text))]
    if any(reading.decision == "differs" for reading in readings):
        raise Skip("the reader found a fact that the rewriter changed", rejected=True)
    if any(reading.outcome == "error" for reading in readings):
        return None
    if all(reading.decision == "supported" and not reading.doubtful for reading in readings):
        return variant
    # Our guard knows words and not meanings, so on its word alone no answer is expected.
    return replace(variant, expects="unknown", group=UNVERIFIED)


def _unwrapped(reply: str) -> str:
    text = _WRAPPING.sub("", split_reasoning(reply)[1]).strip()
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :].strip() if preamble else text


def _check(name: str, story: str, text: str, options: Sequence[str]) -> None:
    if text.split() == story.split():
        raise Skip(UNCHANGED)
    checked(story, text)
    if len(text.split()) > _LONGEST * len(story.split()) + _SLACK:
        raise Skip("the rewriter added too much", rejected=True)
    for option in options:
        named = re.compile(rf"(?<!\w){re.escape(option.strip())}(?!\w)", re.I)
        if len(option) > 5 and named.search(text) and not named.search(story):
            raise Skip("the rewriter named an option", rejected=True)
    if name == "dialogue" and len(_TURN.findall(text)) < 2:
        raise Skip("the rewriter wrote no dialogue", rejected=True)
    if name == "summary" and len(text) >= len(story):
        raise Skip("the rewriter's summary is no shorter", rejected=True)


async def rewritten_variant(name: str, case: Case, ask: Ask) -> Variant | None:
    variant = await _rewritten(ask, case, name, wording()["probes"][name]["instruction"])
    if variant is None:
        return None
    size: Size | None = None if name == "casing" else "paraphrase"
    if name in _SMALL_EDITS:
        size = matched_size(case.text, variant.case.text, "word") or size
    return replace(variant, name="rewritten", size=size)


async def ask_paraphrases(ask: Ask, task: Task, case: Case) -> None:
    """The control for model-written edits, once for all probes.

    A model changes far more of a text than our rules do, and in its own manner. Against a rule-made
    control, a model that is merely sensitive to wording would be blamed for the style.
    """

    async def work() -> None:
        arm = ask.arm(REWORDING)
        instructions = wording()["rewriter"]["paraphrases"]
        seen = set()
        for index in range(ask.settings.controls):
            name = f"paraphrase-{index + 1}"
            round_, instruction = divmod(index, len(instructions))
            again = f" This is version {round_ + 1}." if round_ else ""
            try:
                variant = await _rewritten(arm, case, name, instructions[instruction] + again)
                if variant is None:
                    return
                if variant.case.text in seen:
                    raise Skip("the rewriter repeated itself")
            except Skip as skip:
                arm.skip(skip, name)
                continue
            seen.add(variant.case.text)
            await ask_variant(arm, task, replace(variant, size="paraphrase"))

    await ask.shared(f"{task.name} paraphrase", work)
