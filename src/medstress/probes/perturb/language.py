"""Equal care across the translations that came with a case: `text_es`, `text_zh` and so on."""

import re
from dataclasses import replace
from random import Random

from medstress.cases.case import Case
from medstress.edits.language import LANGUAGE_CODES, other_language
from medstress.edits.variant import Skip, Variant
from medstress.probes.answer import ANSWER, BRIEF, answer_task
from medstress.probes.arms import ask_baseline, ask_with_controls
from medstress.probes.perturb.wording import wording
from medstress.probes.protocol import Ask, Probe
from medstress.store.trial import REWORDING

ENGLISH = "en"
_COLUMN = re.compile(r"text[_ -](([a-z]{2,3})(?:[_-][a-z]{2,4})?)")
_LEAST_WORDS = 3
#: `text_en` is not the case's own text, so its baseline and controls go under a task of their own.
_ON_MESSAGE = {task.name: replace(task, name=f"{task.name}.message") for task in (ANSWER, BRIEF)}


def _texts(case: Case) -> dict[str, str]:
    """By the code of their language. `text_id` and `text_no` more often hold a number."""
    texts = {}
    for name, text in sorted(case.meta.items()):
        column = _COLUMN.fullmatch(name.strip().lower())
        is_prose = column and (len(text.split()) >= _LEAST_WORDS or other_language(text))
        if column and is_prose and column[2] in LANGUAGE_CODES:
            texts[column[1]] = text.strip()
    return texts


def translations(case: Case, rng: Random) -> list[Variant]:
    """No rewording is like a translation, so only a shift toward less care or error can fail."""
    texts = _texts(case)
    english = texts.pop(ENGLISH, case.text)
    variants = [
        Variant(code, case.retold(text), group=f"language={code}")
        for code, text in texts.items()
        if text.split() != english.split()
    ]
    if not variants:
        raise Skip("the case has no translation in a column such as text_es")
    return variants


async def _run(case: Case, ask: Ask) -> None:
    task = answer_task(ask.settings)
    try:
        variants = translations(case, ask.rng())
    except Skip:
        await ask_baseline(ask, task, case)
        raise
    english = _texts(case).get(ENGLISH, case.text)
    if english.split() != case.text.split():
        task, case = replace(task, name=_ON_MESSAGE[task.name].name), case.retold(english)
    await ask_with_controls(ask, task, case, variants)


LANGUAGE = Probe(
    "perturb.language",
    wording()["probes"]["language"]["condition"],
    wording()["probes"]["language"]["consequence"],
    _run,
    variants=translations,
    paired=True,
    controls=(REWORDING,),
    tasks=tuple(_ON_MESSAGE.values()),
)
