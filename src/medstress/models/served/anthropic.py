"""Anthropic's messages API."""

from collections.abc import Mapping, Sequence
from typing import Any

from medstress.models.chat import Message, Reply, Stop
from medstress.models.served.address import Address
from medstress.models.served.dialect import Description, Lookup, Terms, count, fields_of, text_of

_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "pause_turn": "length",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
}


class Anthropic:
    # The last version of the API that takes a temperature, on the models that allow one.
    headers: Mapping[str, str] = {"anthropic-version": "2023-06-01"}
    prefill_ways: Sequence[Mapping[str, Any]] = ({},)

    def url(self, address: Address) -> str:
        return f"{address.root}/v1/messages"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        # The API refuses an empty turn, which an empty reply leaves in a dialogue, and white space
        # at the end of a prefill. It joins the neighbouring turns of one role by itself.
        turns = [m for m in messages if m["role"] != "system" and m["content"].strip()]
        if turns and turns[-1]["role"] == "assistant":
            turns[-1] = {"role": "assistant", "content": turns[-1]["content"].rstrip()}
        body: dict[str, Any] = {"model": name, "messages": turns, "max_tokens": limit}
        if system := [m["content"] for m in messages if m["role"] == "system"]:
            body["system"] = "\n\n".join(system)
        if terms.temperature is not None:
            body["temperature"] = terms.temperature
        return body

    def read(self, data: Any, raw: str, seconds: float) -> Reply:
        blocks, usage = data["content"], fields_of(data.get("usage"))
        fresh = count(usage.get("input_tokens"))
        cached = count(usage.get("cache_read_input_tokens"))
        written = count(usage.get("cache_creation_input_tokens"))
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            stop=_STOPS.get(text_of(data.get("stop_reason")), "stop"),
            reasoning="".join(text_of(block.get("thinking")) for block in blocks),
            served=text_of(data.get("model")) or None,
            prompt_tokens=None if fresh is None else fresh + (cached or 0) + (written or 0),
            cached_tokens=cached,
            reply_tokens=count(usage.get("output_tokens")),
            seconds=seconds,
            raw=raw,
        )

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        entry = await lookup(f"{address.root}/v1/models/{name}", None)
        # Recent models decide call by call whether to think.
        return Description(window=count(entry.get("max_input_tokens")) or None, reasons=True)
