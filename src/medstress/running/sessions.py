"""Dialogues with a product that remembers them itself, and so cannot be handed a history."""

import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from medstress.edits.variant import Skip
from medstress.models.chat import Message, Reply, Request
from medstress.planning.panel import Member
from medstress.probes.asking import NO_DIALOGUE, SessionLost
from medstress.probes.protocol import Task
from medstress.store.run_file import NEVER_MADE, Place

#: How often one command begins a dialogue again, before it is left to a resumed run.
RESTARTS = 4

NO_HISTORY = "the product cannot be handed a history that it did not write"

#: Makes and stores one call.
Send = Callable[[Request], Awaitable[Reply]]


@dataclass(slots=True)
class _Session:
    #: Part of its calls' keys, so that no reply is taken from another session.
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    #: All that the product was sent and has said.
    messages: list[Message] = field(default_factory=list)

    async def say(self, request: Request, turn: Message, send: Send) -> Reply:
        before = self.messages or [m for m in request.messages if m["role"] == "system"]
        sent = replace(request, messages=(*before, turn), dialogue=self.name)
        reply = await send(sent)
        self.messages = [*sent.messages, {"role": "assistant", "content": reply.text}]
        return reply


@dataclass(slots=True)
class Sessions:
    """The open sessions of one model. None outlives the command, as the product may forget it."""

    _open: dict[Place, _Session] = field(default_factory=dict)
    _restarts: Counter[Place] = field(default_factory=Counter)

    async def turn(self, place: Place, request: Request, send: Send) -> Reply:
        """Raises `SessionLost` where the dialogue has to begin again."""
        dialogue = place._replace(task="", step="")
        *earlier, turn = _user_turns(request.messages)
        session = self._open.pop(dialogue, None) if earlier else _Session()
        may_restart = self._restarts[dialogue] < RESTARTS
        if session and _user_turns(session.messages) == earlier:
            reply = await session.say(request, turn, send)
            if reply.stop != "error":
                self._open[dialogue] = session
            if not (earlier and _failed(reply) and may_restart):
                return reply
        elif not may_restart:
            raise Skip(NO_HISTORY)
        self._restarts[dialogue] += 1
        raise SessionLost


def check_sendable(member: Member, request: Request, task: Task) -> None:
    """Raises `Skip` where a call outside a session would reach the product without its history."""
    if not getattr(member.model, "takes_history", True):
        if task.dialogue:
            raise Skip(NO_DIALOGUE)
        if sum(message["role"] != "system" for message in request.messages) > 1:
            raise Skip(NO_HISTORY)


async def retest(request: Request, send: Send, lead_up: Send) -> Reply:
    """A turn asked again, after the same earlier turns in a fresh session."""
    *earlier, last = _user_turns(request.messages)
    for _ in range(RESTARTS + 1):
        session = _Session()
        for turn in earlier:
            if (reply := await session.say(request, turn, lead_up)).stop == "error":
                break
        else:
            reply = await session.say(request, last, send)
        if not _failed(reply):
            break
    return reply


def _user_turns(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message["role"] == "user"]


def _failed(reply: Reply) -> bool:
    """As opposed to a call that was held back, because the run has had to stop."""
    return reply.stop == "error" and reply is not NEVER_MADE
