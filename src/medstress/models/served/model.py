"""Models behind a server: terms settled by preflight, and calls through the retry layer."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import orjson

from medstress.errors import ModelError
from medstress.models.chat import Abilities, ModelOptions, Reply, Request
from medstress.models.faults import Fault, read_error
from medstress.models.placement import Placement
from medstress.models.replies import count, fields_of, parse_json
from medstress.models.retry import ATTEMPTS, Retrier
from medstress.models.served.address import Address, scrub
from medstress.models.served.apis import (
    ChatApi,
    ChatCompletions,
    Description,
    Responses,
    Terms,
    messages_in,
    shape,
)
from medstress.models.served.preflight import (
    GREETING,
    VERBOSE_ROOM,
    GreetingRejected,
    normal_ends,
    preflight,
    same_model,
)
from medstress.models.served.transport import HttpResponse, Transport
from medstress.models.window import DropWatch, lower_limit, stated_ceiling

DEFAULT_CONCURRENCY = 16
_LOOKUP_SECONDS = 5
#: Seconds for which a replica that failed is passed over.
_REST_SECONDS = 5


class NegotiatedModel(ABC):
    """Subclasses say how one attempt travels: over HTTP, or through litellm."""

    #: Whether replies should bear `name`. An Azure deployment, for one, is named freely.
    named_as_served = True

    def __init__(self, name: str, api: ChatApi, options: ModelOptions, concurrency: int):
        self.name = name
        self.concurrency = options.concurrency or concurrency
        self.usual_api = api
        self.options = options
        self.terms = Terms(options.temperature, room=VERBOSE_ROOM, max_tokens=options.max_tokens)
        self._watch = DropWatch()

    @property
    def api(self) -> ChatApi:
        return Responses() if self.terms.responses else self.usual_api

    @abstractmethod
    async def attempt(self, body: Mapping[str, Any], affinity: str = "") -> Reply | Fault: ...

    async def describe(self) -> Description:
        return Description()

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        self._retrier = Retrier(
            self.name, self.concurrency, self.options.timeout, check=self._greet
        )
        abilities = settled or await self._preflight(prefill)
        self.terms = self.terms.settled(abilities.settings)
        return abilities

    def body(self, request: Request) -> Mapping[str, Any]:
        return shape(self.api, self.name, request, self.terms)

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        reply = await self._within_limits(body, affinity)
        if reply.odd_end:
            whole = reply.odd_end in await self._normal_ends()
            reply = replace(reply, stop="stop" if whole else "length")
        messages, counted = messages_in(body), reply.prompt_tokens
        if self.terms.echoes_prefill and messages[-1]["role"] == "assistant":
            reply = replace(reply, text=_after(messages[-1]["content"], reply.text))
        if self.terms.counts_prompt and counted and self._watch.dropped(messages, counted):
            cause = f"the server read only {counted} tokens of the prompt and dropped the rest"
            return replace(reply, stop="overflow", error=cause)
        return reply

    async def _within_limits(self, body: Mapping[str, Any], affinity: str) -> Reply:
        """Asks again with a lower token limit, where the server refuses only our spare room."""
        field, ceiling = self.terms.limit_field, None
        while True:
            reply = await self._retrier.call(partial(self.attempt, body, affinity))
            limit, error, lower = body.get(field), reply.error or "", None
            if not limit or self.terms.max_tokens:
                return reply
            if reply.stop == "overflow":
                lower = lower_limit(error, messages_in(body), limit)
            elif reply.stop == "error" and error.startswith(("HTTP 400", "HTTP 422")):
                lower = ceiling = stated_ceiling(error, limit, was_ceiling=limit == ceiling)
            if not lower:
                return reply
            body = {**body, field: lower}

    async def _normal_ends(self) -> Sequence[str]:
        """A run begun by an earlier release has not noted them, and learns them when it must."""
        if (ends := self.terms.normal_ends) is None:
            ends = normal_ends(self.terms, await self._retrier.call(self._greet))
            self.terms = replace(self.terms, normal_ends=ends)
        return ends

    async def _greet(self) -> Reply | Fault:
        return await self.attempt(self.body(Request(GREETING, 16)))

    async def _preflight(self, prefill: bool) -> Abilities:
        async def attempt(request: Request, terms: Terms) -> Reply | Fault:
            body = shape(self.api, self.name, request, terms)
            # Some servers refuse a prefill or tools with a 500, which is not worth waiting out.
            doubtful = request.tools or request.messages[-1]["role"] == "assistant"
            attempts = 4 if doubtful else ATTEMPTS
            return await self._retrier.persist(lambda: self.attempt(body), attempts)

        description = await self.describe()
        name = self.name if self.named_as_served else ""
        ways = self.api.prefill_ways if prefill else ()
        try:
            return await preflight(attempt, name, self.terms, description, ways, self.options.tools)
        except ModelError as error:
            cause = str(error).removeprefix(f"{self.name}: ")
            raise type(error)(f"Cannot use the model {self.name}: {cause}") from None


class ServedModel(NegotiatedModel):
    """On one HTTP server, or on several replicas of it."""

    def __init__(
        self,
        provider: str,
        name: str,
        addresses: Sequence[Address],
        api: ChatApi,
        options: ModelOptions,
        concurrency: int = DEFAULT_CONCURRENCY,
    ) -> None:
        super().__init__(name, api, options, concurrency * len(addresses))
        self.identity = f"{provider}:{name}@{','.join(sorted(a.base for a in addresses))}"
        self.hosts = tuple(dict.fromkeys(address.host for address in addresses))
        self._addresses = addresses
        #: By each replica's base URL.
        self._transports: dict[str, Transport] = {}
        self._placement = Placement()
        self._resting: dict[str, float] = {}

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        try:
            self._transports = {
                a.base: Transport(a, self.api.headers, self.options.timeout)
                for a in self._addresses
            }
            abilities = await super().start(settled, prefill=prefill)
            if len(self._transports) > 1:
                abilities = await self._compare_replicas(abilities)
        except BaseException:
            await self.close()
            raise
        return abilities

    async def _preflight(self, prefill: bool) -> Abilities:
        """A model that will not take a chat completion may speak only the Responses API."""
        try:
            return await super()._preflight(prefill)
        except GreetingRejected as rejection:
            if not isinstance(self.api, ChatCompletions):
                raise
            self.speak_responses()
            try:
                return await super()._preflight(prefill)
            except ModelError as error:
                raise error if "responses" in str(rejection).lower() else rejection from None

    def speak_responses(self) -> None:
        self.terms = replace(self.terms, responses=True, limit_field=Responses.limit_field)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    async def attempt(self, body: Mapping[str, Any], affinity: str = "") -> Reply | Fault:
        if len(self._transports) == 1:
            return await self._post(next(iter(self._transports)), body)
        now = time.monotonic()
        working = [base for base in self._transports if self._resting.get(base, 0) <= now]
        working = working or [min(self._resting, key=self._resting.__getitem__)]
        base = self._placement.take(dict.fromkeys(working, 1), messages_in(body), affinity)
        try:
            result = await self._post(base, body)
        finally:
            self._placement.release(base)
        if isinstance(result, Reply):
            self._resting.pop(base, None)
        elif result.kind != "rejected":
            rest = self.options.timeout if result.kind == "timeout" else _REST_SECONDS
            self._resting[base] = time.monotonic() + rest
        return result

    async def describe(self) -> Description:
        found = await asyncio.gather(
            *(
                self.api.describe(self.name, transport.address, partial(_lookup, transport))
                for transport in self._transports.values()
            )
        )
        windows = [description.window for description in found if description.window]
        return replace(found[0], window=min(windows, default=None))

    async def _post(self, base: str, body: Mapping[str, Any]) -> Reply | Fault:
        transport = self._transports[base]
        url = self.api.url(transport.address)
        began = time.perf_counter()
        response = await transport.request(url, body)
        if isinstance(response, Fault):
            return response
        result = self._read(response, time.perf_counter() - began)
        if isinstance(result, Fault):
            result = replace(result, message=scrub(result.message, transport.address.secrets))
            if response.status in (401, 403) or result.message.startswith("the key"):
                return replace(result, message=f"{result.message}. {transport.address.key_advice}")
            if response.status in (404, 405):
                return replace(result, message=f"{result.message} (at {url}).")
        return result

    def _read(self, response: HttpResponse, seconds: float) -> Reply | Fault:
        status, headers, raw = response.status, response.headers, response.text
        if status != 200:
            return read_error(status, headers, raw)
        try:
            data = parse_json(raw)
        except (ValueError, RecursionError):
            return Fault("transient", "HTTP 200, but the reply is not JSON", raw=raw[:2000])
        try:
            reply = self.api.read(data)
        except (LookupError, TypeError, AttributeError):
            # Gateways that have already sent a 200 put the real status in the body.
            if error := fields_of(data).get("error"):
                return read_error(count(fields_of(error).get("code")) or 200, headers, raw)
            return Fault("transient", "HTTP 200, but the JSON is not a chat reply", raw=raw[:2000])
        if reply.stop == "error":
            return Fault("transient", reply.error or "", raw=raw[:2000])
        return replace(reply, seconds=seconds, raw=raw)

    async def _compare_replicas(self, abilities: Abilities) -> Abilities:
        body = self.body(Request(GREETING, 16))
        results = await asyncio.gather(*(self._post(url, body) for url in self._transports))
        warnings, names = list(abilities.warnings), {}
        for url, result in zip(self._transports, results, strict=True):
            if isinstance(result, Fault):
                if result.kind in ("rejected", "fatal"):
                    raise ModelError(f"Cannot use the replica {url}: {result.message}")
                warnings.append(f"The replica {url} did not answer at first: {result.message}")
            elif result.served:
                names[url] = result.served
        if any(not same_model(min(names.values(), key=len), name) for name in names.values()):
            listed = ", ".join(f"{name!r} at {url}" for url, name in names.items())
            raise ModelError(f"The replicas of {self.name} serve different models: {listed}.")
        return replace(abilities, warnings=tuple(dict.fromkeys(warnings)))


def _after(prefill: str, text: str) -> str:
    """Chat templates may trim the prefill that they repeat."""
    if text.startswith(prefill):
        return text[len(prefill) :]
    trimmed = prefill.strip()
    return text.lstrip()[len(trimmed) :] if text.lstrip().startswith(trimmed) else text


async def _lookup(
    transport: Transport, url: str, body: Mapping[str, Any] | None
) -> Mapping[str, Any]:
    with suppress(TimeoutError, ValueError):
        response = await asyncio.wait_for(transport.request(url, body), _LOOKUP_SECONDS)
        if not isinstance(response, Fault) and response.status == 200:
            return fields_of(orjson.loads(response.text))
    return {}
