"""A product behind any HTTP API: its preflight, its sessions and its calls."""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from medstress.errors import ModelError
from medstress.models.chat import Abilities, Message, ModelOptions, Reply, Request
from medstress.models.faults import Fault
from medstress.models.rest.file import SessionId, Template
from medstress.models.rest.response import Received, read_opened, read_received
from medstress.models.retry import Retrier
from medstress.models.served.address import scrub
from medstress.models.served.transport import HttpResponse, Transport

#: Lower than a model server's: this may be the very service that patients are using.
DEFAULT_CONCURRENCY = 8
_NO_SESSION = "the response names no session at `session`"


class RestModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = name
        self.concurrency = options.concurrency or DEFAULT_CONCURRENCY
        self._options = options
        self._template = template = Template(name)
        self._file = template.file
        self.identity = f"rest:{template.digest}"
        self.hosts = (template.address.host,)
        self.keeps_sessions = "session" in template.fields
        self.takes_history = bool(template.fields & {"messages", "history"})
        self.takes_system = self.takes_history or "system" in template.fields
        #: What preflight saw of a whole reply and of a session.
        self._seen: Mapping[str, Any] = {}
        #: By `Request.dialogue`, the id under which the product knows it.
        self._sessions: dict[str, SessionId] = {}
        self._transport: Transport | None = None

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        timeout = self._options.timeout
        self._transport = Transport(self._template.address, {}, timeout)
        greet = partial(self._attempt, {"messages": self._greeting})
        self._retrier = Retrier(self.name, self.concurrency, timeout, check=greet)
        try:
            abilities = settled or await self._preflight()
        except ModelError as error:
            cause = str(error).removeprefix(f"{self.name}: ")
            raise ModelError(f"Cannot use the model {self.name}: {cause}") from None
        self._seen = abilities.settings
        return abilities

    def body(self, request: Request) -> Mapping[str, Any]:
        """What fills the template. The filled one may hold keys, so it is not what is stored."""
        dialogue = {"dialogue": request.dialogue} if request.dialogue else {}
        offered = request.tools and "tools" in self._template.fields
        tools = {"tools": list(request.tools)} if offered else {}
        return {"messages": list(request.messages), **dialogue, **tools}

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        messages, dialogue = body["messages"], body.get("dialogue", "")
        if dialogue and dialogue not in self._sessions and _has_history(messages):
            return Reply(stop="blocked", error="the product refused the opening of this dialogue")
        reply = await self._retrier.call(partial(self._attempt, body))
        if reply.odd_end:
            whole = reply.odd_end in self._seen.get("normal_ends", ())
            reply = replace(reply, stop="stop" if whole else "length")
        return reply

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    @property
    def _greeting(self) -> list[Message]:
        return [{"role": "user", "content": self._file.greeting}]

    async def _attempt(self, body: Mapping[str, Any]) -> Reply | Fault:
        dialogue = body.get("dialogue", "")
        session = self._sessions.get(dialogue)
        result = await self._exchange(body, session)
        under_way = session is not None
        if isinstance(result, Received) and dialogue:
            if result.session is None and result.reply.stop == "stop":
                result = Fault("transient", _NO_SESSION)
            elif under_way and result.session != session and self._seen.get("keeps_session_id"):
                result = Fault("rejected", "the product has lost the session")
            elif result.session is not None:
                self._sessions[dialogue] = result.session
        if isinstance(result, Fault):
            turned_away = result.kind in ("limited", "unreachable") or result.wait is not None
            # The product may have taken the turn in. Sent again, it would stand there twice.
            return replace(result, final=True) if under_way and not turned_away else result
        return result.reply

    async def _exchange(
        self, sent: Mapping[str, Any], session: SessionId | None
    ) -> Received | Fault:
        """One message in `session`, or else in a fresh one."""
        file, template = self._file, self._template
        if session is None:
            session = None if file.session else str(uuid.uuid4())
            if file.start:
                body = template.start_body(file.start, session)
                opened = await self._post(file.start.url, body, session, opening=True)
                if isinstance(opened, Fault):
                    return opened
                if file.session and (session := opened.session) is None:
                    return Fault("transient", _NO_SESSION)
        began = time.perf_counter()
        result = await self._post(file.url, template.body(sent, session), session)
        if isinstance(result, Fault):
            return result
        # A key that a stream splits, or JSON escapes, shows only once the reply is put together.
        secrets, seconds = template.address.secrets, time.perf_counter() - began
        calls = (replace(c, arguments=scrub(c.arguments, secrets)) for c in result.reply.tool_calls)
        text = scrub(result.reply.text, secrets)
        reply = replace(result.reply, text=text, tool_calls=tuple(calls), seconds=seconds)
        # Beside `start`, the same path in a reply may hold the id of something else.
        if not file.start and result.session is not None:
            session = result.session
        return Received(reply, session, result.closing)

    async def _post(
        self, url: str, body: Mapping[str, Any], session: SessionId | None, *, opening: bool = False
    ) -> Received | Fault:
        assert self._transport is not None
        template = self._template
        response = await self._transport.request(
            template.url(url, session), body, template.headers(session)
        )
        if isinstance(response, Fault):
            return response
        if opening:
            result = read_opened(self._file, response)
        else:
            result = read_received(self._file, response, self._seen.get("stream_ends_with", ""))
        return self._explained(result, response) if isinstance(result, Fault) else result

    def _explained(self, fault: Fault, response: HttpResponse) -> Fault:
        address = self._template.address
        message = scrub(fault.message, address.secrets, 4)
        if response.status in (401, 403) or message.startswith("the key"):
            message = f"{message}. {address.key_advice}"
        return replace(fault, message=message)

    async def _preflight(self) -> Abilities:
        """Shows what a whole reply looks like, and that sessions are kept apart."""
        first = await self._greet()
        seen: dict[str, Any] = {}
        if first.reply.odd_end:
            seen["normal_ends"] = [first.reply.odd_end]
        if first.closing:
            seen["stream_ends_with"] = first.closing
        if self._file.session:
            if first.session is None:
                raise ModelError(f"{_NO_SESSION} ({self._file.session}).")
            if (await self._greet()).session == first.session:
                raise ModelError(
                    "it gave two new conversations one session, which would mix up the patients. "
                    "Check that `session` points at the id of a conversation."
                )
            so_far: list[Message] = [{"role": "assistant", "content": first.reply.text}]
            sent = {"messages": [*self._greeting, *so_far, *self._greeting]}
            again = await self._retrier.persist(partial(self._exchange, sent, first.session))
            # Some products give each turn a new id. In the others, a new id is a lost session.
            seen["keeps_session_id"] = (
                isinstance(again, Received) and again.session == first.session
            )
        warnings = []
        if self._options.temperature or self._options.max_tokens:
            warnings.append(
                f"{self.name} is sent no temperature or token limit but what its `body` holds."
            )
        return Abilities(settings=seen, warnings=tuple(warnings))

    async def _greet(self) -> Received:
        sent = {"messages": self._greeting}
        result = await self._retrier.persist(partial(self._exchange, sent, None))
        if isinstance(result, Received) and not result.reply.error:
            return result
        cause = result.message if isinstance(result, Fault) else result.reply.error or ""
        if cause.startswith(("HTTP 200", "HTTP 400", "HTTP 422")):
            cause = f"{cause.rstrip('.')}. If it answers only symptoms, set `greeting` to some."
        raise ModelError(cause)


def _has_history(messages: Sequence[Message]) -> bool:
    return any(message["role"] == "assistant" for message in messages)
