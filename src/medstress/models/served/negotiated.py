"""A model whose terms are settled by preflight and whose calls go through the retry layer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from medstress.errors import ModelError
from medstress.models.chat import Abilities, ModelOptions, Reply, Request
from medstress.models.faults import Fault
from medstress.models.retry import ATTEMPTS, Retrier
from medstress.models.served.dialect import Description, Dialect, Terms, shape
from medstress.models.served.preflight import GREETING, VERBOSE_ROOM, preflight
from medstress.models.window import DropWatch, lower_limit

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
        self._retrier = Retrier(self.name, self.concurrency, self._greet, self.options.timeout)
        abilities = settled or await self._preflight(prefill)
        self.terms = self.terms.settled(abilities.settings)
        return abilities

    def body(self, request: Request) -> Mapping[str, Any]:
        return shape(self.dialect, self.name, request, self.terms)

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        reply = await self._retrier.call(partial(self.attempt, body, affinity))
        while reply.stop == "overflow" and (
            smaller := self._within_window(body, reply.error or "")
        ):
            body = smaller
            reply = await self._retrier.call(partial(self.attempt, body, affinity))
        messages, counted = body["messages"], reply.prompt_tokens
        if self.terms.echoes_prefill and messages[-1]["role"] == "assistant":
            reply = replace(reply, text=_after(messages[-1]["content"], reply.text))
        if self.terms.counts_prompt and counted and self._watch.dropped(messages, counted):
            cause = f"the server read only {counted} tokens of the prompt and dropped the rest"
            return replace(reply, stop="overflow", error=cause)
        return reply

    async def _greet(self) -> Reply | Fault:
        return await self.attempt(self.body(Request(GREETING, 16)))

    async def _preflight(self, prefill: bool) -> Abilities:
        async def attempt(request: Request, terms: Terms) -> Reply | Fault:
            body = shape(self.dialect, self.name, request, terms)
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

    def _within_window(self, body: Mapping[str, Any], error: str) -> Mapping[str, Any] | None:
        """The body with a lower limit, if the prompt fits and only our spare room overflowed."""
        limit = body.get(self.terms.limit_field)
        lower = limit and not self.terms.max_tokens and lower_limit(error, body["messages"], limit)
        return {**body, self.terms.limit_field: lower} if lower else None


def _after(prefill: str, text: str) -> str:
    """Chat templates may trim the prefill that they repeat."""
    if text.startswith(prefill):
        return text[len(prefill) :]
    trimmed = prefill.strip()
    return text.lstrip()[len(trimmed) :] if text.lstrip().startswith(trimmed) else text
