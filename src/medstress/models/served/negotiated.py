"""A model whose terms are settled by preflight and whose calls go through the retry layer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from medstress.errors import ModelError
from medstress.models.chat import Abilities, Message, ModelOptions, Reply, Request
from medstress.models.faults import Fault
from medstress.models.retry import ATTEMPTS, Retrier
from medstress.models.served.dialect import Description, Dialect, Terms
from medstress.models.served.preflight import GREETING, VERBOSE_ROOM, preflight
from medstress.models.window import DropWatch, stated_prompt, stated_window, tokens_at_most

DEFAULT_CONCURRENCY = 16


class Negotiated(ABC):
    """Subclasses say how one attempt travels: over HTTP, or through litellm."""

    #: Whether replies should bear `name`. An Azure deployment, for one, is named freely.
    named_as_served = True

    def __init__(self, name: str, dialect: Dialect, options: ModelOptions, concurrency: int):
        self.name = name
        self.concurrency = options.concurrency or concurrency
        self.dialect = dialect
        self.options = options
        self.terms = Terms(options.temperature, room=VERBOSE_ROOM, max_tokens=options.max_tokens)
        self._watch = DropWatch()

    @abstractmethod
    async def attempt(self, body: Mapping[str, Any], affinity: str = "") -> Reply | Fault: ...

    async def describe(self) -> Description:
        return Description()

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        self._retrier = Retrier(
            self.name, self.concurrency, lambda: self.attempt(self.body(Request(GREETING, 16)))
        )
        abilities = settled or await self._preflight(prefill)
        known = {field.name for field in fields(Terms)} & set(abilities.settings)
        self.terms = replace(self.terms, **{key: abilities.settings[key] for key in known})
        return abilities

    def body(self, request: Request) -> Mapping[str, Any]:
        return self._body(request, self.terms)

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        reply = await self._retrier.call(lambda: self.attempt(body, affinity))
        if reply.stop == "overflow" and (smaller := self._within_window(body, reply.error or "")):
            reply = await self._retrier.call(lambda: self.attempt(smaller, affinity))
        messages, counted = body["messages"], reply.prompt_tokens
        if self.terms.echoes_prefill and messages[-1]["role"] == "assistant":
            reply = replace(reply, text=_after(messages[-1]["content"], reply.text))
        if self.terms.counts_prompt and counted and self._watch.dropped(messages, counted):
            cause = f"the server read only {counted} tokens of the prompt and dropped the rest"
            return replace(reply, stop="overflow", error=cause)
        return reply

    async def _preflight(self, prefill: bool) -> Abilities:
        async def attempt(request: Request, terms: Terms) -> Reply | Fault:
            body = self._body(request, terms)
            # Some servers refuse a prefill with a 500, which is not worth waiting out.
            attempts = 4 if request.messages[-1]["role"] == "assistant" else ATTEMPTS
            return await self._retrier.persist(lambda: self.attempt(body), attempts)

        description = await self.describe()
        name = self.name if self.named_as_served else ""
        ways = self.dialect.prefill_ways if prefill else ()
        try:
            return await preflight(attempt, name, self.terms, description, ways)
        except ModelError as error:
            cause = str(error).removeprefix(f"{self.name}: ")
            raise ModelError(f"Cannot use the model {self.name}: {cause}") from None

    def _body(self, request: Request, terms: Terms) -> dict[str, Any]:
        messages = request.messages if terms.system_role else _without_system(request.messages)
        limit = terms.max_tokens or request.max_tokens + terms.room
        if terms.window and not terms.max_tokens:
            limit = max(request.max_tokens, min(limit, terms.window - tokens_at_most(messages)))
        body = self.dialect.body(self.name, messages, min(limit, terms.most_tokens or limit), terms)
        if messages[-1]["role"] == "assistant":
            body.update(terms.prefill_fields)
        return body

    def _within_window(self, body: Mapping[str, Any], error: str) -> Mapping[str, Any] | None:
        """The body with a lower limit, if the prompt fits and only our spare room overflowed."""
        window, limit = stated_window(error), body.get(self.terms.limit_field)
        if not window or not limit or self.terms.max_tokens:
            return None
        left = window - (stated_prompt(error) or tokens_at_most(body["messages"]))
        return {**body, self.terms.limit_field: left} if 16 <= left < limit else None


def _without_system(messages: Sequence[Message]) -> Sequence[Message]:
    system = [message["content"] for message in messages if message["role"] == "system"]
    first, *rest = [message for message in messages if message["role"] != "system"]
    return [{"role": first["role"], "content": "\n\n".join([*system, first["content"]])}, *rest]


def _after(prefill: str, text: str) -> str:
    """Chat templates may trim the prefill that they repeat."""
    if text.startswith(prefill):
        return text[len(prefill) :]
    trimmed = prefill.strip()
    return text.lstrip()[len(trimmed) :] if text.lstrip().startswith(trimmed) else text
