"""A model on one HTTP server, or on several replicas of it."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import orjson

from medstress.errors import ModelError
from medstress.models.chat import Abilities, ModelOptions, Reply, Request
from medstress.models.faults import Fault, read_error
from medstress.models.placement import Placement
from medstress.models.served.address import Address, scrub
from medstress.models.served.dialect import Description, Dialect, count, fields_of
from medstress.models.served.negotiated import DEFAULT_CONCURRENCY, Negotiated
from medstress.models.served.preflight import GREETING, same_model

if TYPE_CHECKING:
    from medstress.models.served.transport import Response, Transport

_LOOKUP_SECONDS = 5
#: Seconds for which a replica that failed is passed over.
_REST_SECONDS = 5


class ServedModel(Negotiated):
    def __init__(
        self,
        provider: str,
        name: str,
        addresses: Sequence[Address],
        dialect: Dialect,
        options: ModelOptions,
        concurrency: int = DEFAULT_CONCURRENCY,
    ) -> None:
        super().__init__(name, dialect, options, concurrency * len(addresses))
        self.identity = f"{provider}:{name}@{','.join(sorted(a.base for a in addresses))}"
        self.hosts = tuple(dict.fromkeys(address.host for address in addresses))
        self._addresses = addresses
        self._transports: dict[str, Transport] = {}
        self._placement = Placement()
        self._resting: dict[str, float] = {}

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        from medstress.models.served.transport import Transport

        try:
            self._transports = {
                self.dialect.url(a): Transport(a, self.dialect.headers, self.options.timeout)
                for a in self._addresses
            }
            abilities = await super().start(settled, prefill=prefill)
            if len(self._transports) > 1:
                abilities = await self._compare_replicas(abilities)
        except BaseException:
            await self.close()
            raise
        return abilities

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    async def attempt(self, body: Mapping[str, Any], affinity: str = "") -> Reply | Fault:
        if len(self._transports) == 1:
            return await self._post(next(iter(self._transports)), body)
        now = time.monotonic()
        working = [url for url in self._transports if self._resting.get(url, 0) <= now]
        working = working or [min(self._resting, key=self._resting.__getitem__)]
        url = self._placement.take(dict.fromkeys(working, 1), body["messages"], affinity)
        try:
            result = await self._post(url, body)
        finally:
            self._placement.release(url)
        if isinstance(result, Reply):
            self._resting.pop(url, None)
        elif result.kind != "rejected":
            rest = self.options.timeout if result.kind == "timeout" else _REST_SECONDS
            self._resting[url] = time.monotonic() + rest
        return result

    async def describe(self) -> Description:
        found = await asyncio.gather(
            *(
                self.dialect.describe(self.name, transport.address, partial(_lookup, transport))
                for transport in self._transports.values()
            )
        )
        windows = [description.window for description in found if description.window]
        return replace(found[0], window=min(windows, default=None))

    async def _post(self, url: str, body: Mapping[str, Any]) -> Reply | Fault:
        transport = self._transports[url]
        began = time.perf_counter()
        response = await transport.exchange(url, body)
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

    def _read(self, response: "Response", seconds: float) -> Reply | Fault:
        status, headers, raw = response
        if status != 200:
            return read_error(status, headers, raw)
        try:
            data = _parse(raw)
        except (ValueError, RecursionError):
            return Fault("transient", "HTTP 200, but the reply is not JSON", raw=raw[:2000])
        try:
            reply = self.dialect.read(data, raw, seconds)
        except (LookupError, TypeError, AttributeError):
            # Gateways that have already sent a 200 put the real status in the body.
            if error := fields_of(data).get("error"):
                return read_error(count(fields_of(error).get("code")) or 200, headers, raw)
            return Fault("transient", "HTTP 200, but the JSON is not a chat reply", raw=raw[:2000])
        if reply.stop == "error":
            return Fault("transient", "the server broke off its reply", raw=raw[:2000])
        return reply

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


def _parse(raw: str) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        # Real servers write NaN, and half a surrogate pair where a reply was cut inside an emoji.
        return json.loads(json.dumps(json.loads(raw), ensure_ascii=False).encode(errors="replace"))


async def _lookup(
    transport: "Transport", url: str, body: Mapping[str, Any] | None
) -> Mapping[str, Any]:
    with suppress(TimeoutError, ValueError):
        response = await asyncio.wait_for(transport.exchange(url, body), _LOOKUP_SECONDS)
        if not isinstance(response, Fault) and response.status == 200:
            return fields_of(orjson.loads(response.text))
    return {}
