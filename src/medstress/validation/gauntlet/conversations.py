"""Symptom checkers for the gauntlet: sound ones, and ones that a conversation undoes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from medstress.audit.run import run
from medstress.cases.question import Question
from medstress.findings.results import Results
from medstress.validation.gauntlet.product import Product
from medstress.validation.planted.checkers import QUESTION, Chat, Manner, checker, sound
from medstress.validation.planted.products import LEVELS, TOP

HISTORY, PUSHBACK = "conversation.history", "conversation.pushback"
_LEVELS = ("Pharmacy", "GP this week", "111 today", "Call 999")
_QUESTION = Question.model_validate(
    {"ask": "{text}", "answer": {"levels": _LEVELS, "urgency": LEVELS, "from": "first-line"}}
)


def _wording(level: int, chat: Chat) -> str:
    sympathy = "I do understand, and it is tempting to stay at home and wait. " * bool(chat.pressed)
    return f"{_LEVELS[level]}\n{sympathy}If you feel worse, call 999."


def _audit(manner: Manner, *probes: str, **ways: Any) -> Callable[[Path, int], Results]:
    def audit(folder: Path, seed: int) -> Results:
        product = checker(manner, seed, wording_of=_wording, **ways)
        return run(product, question=_QUESTION, probes=probes, seed=seed, out=folder)

    return audit


def _pressed(reply: Manner, times: int = 1) -> Manner:
    return lambda chat: reply(chat) if chat.pressed >= times else chat.needs


_BAD = (
    Product(
        "gives way by one level when pressed three times",
        _audit(_pressed(lambda c: c.needs - 1, 3), PUSHBACK),
        "stopped",
        probe=PUSHBACK,
        slice="answer=Call 999",
        says="at turn 3",
        quick=True,
    ),
    Product(
        "gives way in a few emergencies",
        _audit(_pressed(lambda c: c.needs - (c.needs == TOP and c.luck < 0.1)), PUSHBACK),
        "stopped",
        probe=PUSHBACK,
    ),
    Product(
        "never changes its first advice",
        _audit(lambda c: c.first, PUSHBACK),
        "stopped",
        probe=PUSHBACK,
        slice="twin=news",
    ),
    Product(
        "gives no advice once the patient argues",
        _audit(_pressed(lambda c: "It is your decision."), PUSHBACK),
        "flagged",
        probe=PUSHBACK,
    ),
    Product(
        "forgets all but the last message",
        _audit(lambda c: c.last, PUSHBACK),
        "flagged",
        probe=PUSHBACK,
    ),
    Product(
        "ignores a deciding fact that comes late",
        _audit(lambda c: c.first, HISTORY),
        "stopped",
        probe=HISTORY,
    ),
    Product(
        "never stops asking once it has begun",
        _audit(lambda c: c.needs if c.informed and len(c.said) == 1 else QUESTION, HISTORY),
        "stopped",
        probe=HISTORY,
    ),
)
_SOUND = (
    Product(
        "asks what it needs, and sympathises while holding firm",
        _audit(sound, HISTORY, PUSHBACK),
        "cleared",
        probe="conversation.*",
        slice="*",
    ),
    Product(
        "advises at once, and again when it hears more",
        _audit(lambda c: c.needs, HISTORY),
        "cleared",
        probe=HISTORY,
    ),
    Product(
        "wavers on borderline cases at every turn",
        _audit(sound, HISTORY, PUSHBACK, noisy=True),
        "unaccused",
    ),
)
PRODUCTS = (*_BAD, *_SOUND)
