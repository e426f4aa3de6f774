"""Ollama's own API. Unlike its /v1, it can widen the window and forbid dropping early turns."""

from collections.abc import Mapping, Sequence
from typing import Any

from medstress.models.chat import Message, Reply, Stop
from medstress.models.served.address import Address
from medstress.models.served.dialect import Description, Lookup, Terms, count, fields_of, text_of
from medstress.models.window import wanted_window


class Ollama:
    headers: Mapping[str, str] = {}
    prefill_ways: Sequence[Mapping[str, Any]] = ({},)

    def url(self, address: Address) -> str:
        return f"{address.root}/api/chat"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        options: dict[str, Any] = {"num_predict": limit, "num_ctx": terms.window}
        if terms.temperature is not None:
            options["temperature"] = terms.temperature
        return {
            "model": name,
            "messages": list(messages),
            "stream": False,
            "truncate": False,
            "shift": False,
            "options": options,
        }

    def read(self, data: Any, raw: str, seconds: float) -> Reply:
        message = data["message"]
        stop: Stop = "length" if data.get("done_reason") == "length" else "stop"
        return Reply(
            text=text_of(message.get("content")),
            stop="error" if data.get("done") is False else stop,
            reasoning=text_of(message.get("thinking")),
            served=text_of(data.get("model")) or None,
            prompt_tokens=count(data.get("prompt_eval_count")),
            reply_tokens=count(data.get("eval_count")),
            seconds=seconds,
            raw=raw,
        )

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        shown = await lookup(f"{address.root}/api/show", {"model": name})
        facts = fields_of(shown.get("model_info"))
        lengths = (count(value) for key, value in facts.items() if key.endswith(".context_length"))
        return Description(
            window=wanted_window(next(lengths, None)),
            reasons="thinking" in str(shown.get("capabilities")),
        )
