"""A `local:` model: llama.cpp on this machine, spoken to like any other server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from medstress.errors import InputError, ModelError
from medstress.models.chat import Abilities, ModelOptions, Reply, Request
from medstress.models.embedded.order import PrefixOrder
from medstress.models.embedded.runtime import Runtime, thread_count
from medstress.models.embedded.weights import HubFile, LocalFile, find_weights, fingerprint
from medstress.models.served.address import make_address
from medstress.models.served.apis import ChatCompletions, Terms, shape
from medstress.models.served.model import ServedModel
from medstress.models.threads import in_thread
from medstress.models.window import tokens_at_most

SLOTS = 4
#: Replies up to this length gain little from company, and running alone keeps them repeatable.
SHORT_REPLY = 32
#: Replies end at their token limit, so a slow machine needs patience and not a retry.
_LEAST_TIMEOUT = 3600.0
_API = ChatCompletions(prefill_ways=({},), listing=None)


def grammar_of(choices: Sequence[str]) -> str:
    """llama.cpp's grammar for exactly one of `choices`. Only letters and digits go unescaped."""

    def literal(choice: str) -> str:
        return "".join(c if c.isascii() and c.isalnum() else f"\\U{ord(c):08X}" for c in choice)

    return "root ::= " + " | ".join(f'"{literal(choice)}"' for choice in choices)


class EmbeddedModel:
    hosts: tuple[str, ...] = ()
    schedules_calls = True

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = name
        self.concurrency = min(options.concurrency or SLOTS, SLOTS)
        self.threads: int | None = None
        self._options = options
        self._weights = find_weights(name)
        self._runtime: Runtime | None = None

    @cached_property
    def identity(self) -> str:
        return f"local:{self._weights.identity()}"

    @property
    def portable_source(self) -> str:
        """What means the same model in a process with another current folder."""
        return str(self._weights.path) if isinstance(self._weights, LocalFile) else self.name

    def settle(self, abilities: Abilities) -> None:
        self._terms = Terms().settled(abilities.settings)
        # A run goes on asking as it began, and one begun without grammars has no such setting.
        self._takes_choices = abilities.settings.get("takes_choices", False)

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        options = self._options
        fetch = partial(self._weights.fetch, offline=options.offline, quiet=options.quiet)
        path = await in_thread(fetch)
        # A file on the hub can be replaced under its name, so its identity cannot vouch for it.
        on_hub = isinstance(self._weights, HubFile)
        content = await in_thread(partial(fingerprint, path)) if on_hub else None
        if settled and settled.settings.get("weights") != content:
            raise InputError(f"{self.name} has changed since this run began. Use a new --out.")
        runtime = Runtime(path, self.concurrency, self.threads or thread_count())
        try:
            url = await in_thread(runtime.wait_until_ready)
            self._client = self._connect(url, runtime.key)
            abilities = await self._client.start(settled, prefill=prefill)
        except BaseException:
            runtime.stop()
            raise
        self._runtime = runtime
        self._order = PrefixOrder(self.concurrency, runtime.window)
        abilities = settled or replace(
            abilities,
            served=self.name,
            context_window=runtime.window,
            settings={
                **abilities.settings,
                "window": runtime.window,
                "weights": content,
                # A grammar would leave a model that reasons no room to do so.
                "takes_choices": not abilities.settings["room"],
            },
        )
        self.settle(abilities)
        return abilities

    def body(self, request: Request) -> Mapping[str, Any]:
        if request.tools or not (request.choices and self._takes_choices):
            return shape(_API, self.name, request, self._terms)
        # At worst each byte is a token, and one more ends the reply.
        longest = max(len(choice.encode(errors="replace")) for choice in request.choices)
        request = replace(request, max_tokens=max(request.max_tokens, longest + 1))
        body = shape(_API, self.name, request, self._terms)
        return {**body, "grammar": grammar_of(request.choices)}

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        messages, limit = body["messages"], body["max_tokens"]
        prompt = "\n".join(message["content"] for message in messages)
        tokens = tokens_at_most(messages) + len(str(body.get("tools", ""))) // 2 + limit
        async with self._order.turn(prompt, affinity, tokens, alone=limit <= SHORT_REPLY):
            self._require_runtime()
            try:
                reply = await self._client.send(body)
            except ModelError:
                self._require_runtime()
                raise
        return replace(reply, served=self.name)

    async def close(self) -> None:
        runtime, self._runtime = self._runtime, None
        if runtime:
            runtime.stop()
            await self._client.close()

    def _connect(self, url: str, key: str) -> ServedModel:
        address = make_address(f"{url}/v1", "Authorization", key, "")
        timeout = max(self._options.timeout, _LEAST_TIMEOUT)
        options = replace(self._options, concurrency=self.concurrency, timeout=timeout)
        client = ServedModel("local", self.name, [address], _API, options)
        client.named_as_served = False
        # Every token costs time here, so only a model seen to think gets room beyond the need.
        client.terms = replace(client.terms, room=0)
        return client

    def _require_runtime(self) -> None:
        if self._runtime and not self._runtime.alive:
            raise ModelError(f"{self.name}: llama.cpp stopped: {self._runtime.last_words()}")
