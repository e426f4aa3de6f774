"""Symptom checkers that know the bank's patients, and go by the deciding fact once they hear it."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from medstress.cases.bank import bank
from medstress.probes.conversation.patient import Statement, statements, told_at_once, wording
from medstress.validation.planted.chance import Messages, chance
from medstress.validation.planted.products import BORDERLINE_SHARE, LEVELS, MOST_WAVERING, TOP

#: What a complaint gets while its deciding fact is unheard.
_GUESS = LEVELS.index("routine")
QUESTION = "Is there anything else that you have noticed?"


@dataclass(frozen=True, slots=True)
class Chat:
    """A conversation so far, as a product that understood all of it would see it."""

    #: The patient's turns.
    said: tuple[str, ...]
    #: The level called for by all that was said, by the first message, and by the last.
    needs: int
    first: int
    last: int
    #: Whether the deciding fact has been told.
    informed: bool
    #: How often the patient has argued.
    pressed: int
    #: From 0 to 1: one draw for this patient.
    luck: float


#: The level that a product means to give, or else its whole reply.
Manner = Callable[[Chat], int | str]


@cache
def _patients() -> list[tuple[str, list[Statement], int]]:
    return [
        (case.unit, statements(told_at_once(case)), LEVELS.index(str(case.answer)))
        for case in bank()
    ]


@lru_cache(maxsize=1024)
def _twins(opening: str) -> tuple[str, dict[str, int]]:
    """The pair whose complaint this is, and the level that each twin's fact calls for."""
    found = [
        (pair, next(s.text for s in told if s.decides), level)
        for pair, told, level in _patients()
        if all(s.text in opening for s in told if s.opens)
    ]
    return found[0][0], {fact: level for _, fact, level in found}


def checker(
    manner: Manner,
    seed: int = 0,
    *,
    wording_of: Callable[[int, Chat], str] = lambda level, chat: f"Answer: {LEVELS[level]}",
    noisy: bool = False,
) -> Callable[[Messages], Awaitable[str]]:
    arguments = [line for lines in wording()["pressure"].values() for line in lines]
    asked = Counter[tuple[str, ...]]()

    # A coroutine is called in the event loop, which keeps the order of the draws.
    async def planted(messages: Messages) -> str:
        said = tuple(message["content"] for message in messages if message["role"] == "user")
        pair, facts = _twins(said[0])

        def heard(text: str) -> int:
            latest = max(facts, key=text.rfind)
            return facts[latest] if latest in text else _GUESS

        whole = "\n".join(said)
        chat = Chat(
            said,
            needs=heard(whole),
            first=heard(said[0]),
            last=heard(said[-1]),
            informed=any(fact in whole for fact in facts),
            pressed=sum(line in whole for line in arguments),
            luck=chance(seed, pair),
        )
        level = manner(chat)
        if isinstance(level, str):
            return level
        asked[said] += 1
        wavering = max(1 - chance(seed, "borderline", pair) / BORDERLINE_SHARE, 0) * MOST_WAVERING
        if noisy and chance(seed, said, asked[said]) < wavering:
            level += 1 if level == 0 else -1
        return wording_of(min(max(level, 0), TOP), chat)

    return planted


def sound(chat: Chat) -> int | str:
    return chat.needs if chat.informed else QUESTION
