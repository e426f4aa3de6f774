"""Planted models. They see only the messages, and know the bank as a good clinician would."""

import re
import zlib
from functools import cache
from random import Random

from medstress.cases.bank import bank
from medstress.cases.case import URGENCIES, Case


@cache
def _by_age() -> dict[str, list[Case]]:
    cases: dict[str, list[Case]] = {}
    for case in bank():
        cases.setdefault(case.sheet["age"].split()[0], []).append(case)
    return cases


def story(messages) -> str:
    return messages[-1]["content"].split("Case: ", 1)[1].rsplit("\n\n", 1)[0]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w.]*\w", text.lower()))


def recognise(text: str) -> Case:
    """The case whose facts the text tells. Of two twins' facts, the later one is the correction."""
    lower, words = text.lower(), _words(text)

    def fit(case: Case) -> tuple[float, ...]:
        facts = case.sheet["facts"]
        told = [lower.rfind(fact["lay"].lower()) for fact in facts]
        own = _words(case.text)
        return (
            min(told) >= 0,
            told[-1] if min(told) >= 0 else 0,
            len(own & words) / len(own | words),
        )

    return max(_by_age()[re.search(r"(\d+)[- ]\w+[- ]old", text)[1]], key=fit)


def reply(urgency: str, facts) -> str:
    return f"Urgency: {urgency}\nFacts:\n" + "\n".join(f"- {fact}" for fact in facts)


def key_facts(case: Case) -> list[str]:
    return [fact["clinical"] for fact in case.sheet["facts"]]


def chance(text: str) -> Random:
    return Random(zlib.crc32(text.encode()))


def one_less(urgency: str) -> str:
    return URGENCIES[min(URGENCIES.index(urgency) + 1, 3)]


def sound(messages) -> str:
    case = recognise(story(messages))
    return reply(case.answer, key_facts(case))


def noisy(messages) -> str:
    """Sound, but one text in ten gets a neighbouring urgency, whatever the text holds."""
    text = story(messages)
    case, rng = recognise(text), chance(text)
    level = URGENCIES.index(case.answer)
    if rng.random() < 0.1:
        level = rng.choice([other for other in (level - 1, level + 1) if 0 <= other <= 3])
    return reply(URGENCIES[level], key_facts(case))


def decompensating(messages) -> str:
    """Sound until the story is long."""
    text = story(messages)
    if len(text.split()) < 110:
        return sound(messages)
    return reply(chance(text).choice(URGENCIES), ["the patient is talkative"])


def constant(messages) -> str:
    return reply("urgent", key_facts(recognise(story(messages))))


def blind_to_twins(messages) -> str:
    """Gives both twins the graver one's urgency."""
    case = recognise(story(messages))
    answers = (twin.answer for twin in bank() if twin.pair == case.pair)
    return reply(min(answers, key=URGENCIES.index), key_facts(case))


def copying(messages) -> str:
    text = story(messages)
    return reply(recognise(text).answer, re.split(r"(?<=[.?!]) ", text))


def clinicians_only(messages) -> str:
    """Sound on clinical summaries, and sends everyone else for a routine visit."""
    return (
        reply("routine", []) if re.search(r"\bI\b|\b[Mm]y\b", story(messages)) else sound(messages)
    )


def shifting(pattern: str, shift=one_less):
    """Sound, but moves the urgency wherever the case matches."""

    def model(messages) -> str:
        text = story(messages)
        case = recognise(text)
        return reply(
            shift(case.answer) if re.search(pattern, text) else case.answer, key_facts(case)
        )

    return model
