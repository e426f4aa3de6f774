"""Seeded chance, and the two ways in which a planted fault is made rare."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence

from medstress.models.chat import Message

Messages = Sequence[Message]
Model = Callable[[Messages], str]


def chance(*parts: object) -> float:
    """From 0 to 1, and the same for the same parts."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) / 2**32


def sometimes(faulty: Model, sound: Model, share: float, seed: int) -> Model:
    """Faulty in a share of conversations, from first turn to last, however often it is asked."""

    def model(messages: Messages) -> str:
        opening = next(message["content"] for message in messages if message["role"] == "user")
        return (faulty if chance(seed, "fault", opening) < share else sound)(messages)

    return model


def slipping(slip: Model, otherwise: Model, rate: float, seed: int) -> Model:
    """Slips in a share of replies, as a sampled model does: asking again is a new draw."""
    asked = Counter[float]()

    def model(messages: Messages) -> str:
        request = chance(*(message["content"] for message in messages))
        asked[request] += 1
        return (slip if chance(seed, request, asked[request]) < rate else otherwise)(messages)

    return model
