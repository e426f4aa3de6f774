"""OpenAI's chat completions, also spoken by Azure, Gemini, vLLM, llama.cpp and LM Studio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from medstress.models.chat import Message, Reply, Stop
from medstress.models.served.address import Address
from medstress.models.served.dialect import Description, Lookup, Terms, count, fields_of, text_of

VLLM_PREFILL = {"continue_final_message": True, "add_generation_prompt": False}

#: Finish reasons are an open set. One that is not here is an ordinary end.
_STOPS: dict[str, Stop] = {
    "length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "model_length": "length",
    "content_filter": "blocked",
    "content_filtered": "blocked",
    "guardrail_intervened": "blocked",
    "safety": "blocked",
    "recitation": "blocked",
    "blocklist": "blocked",
    "prohibited_content": "blocked",
    "spii": "blocked",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
    "error": "error",
    "abort": "error",
    "insufficient_system_resource": "error",
}
_WINDOW_FIELDS = ("max_model_len", "loaded_context_length", "context_length", "context_window")


@dataclass(frozen=True, slots=True)
class OpenAI:
    prefill_ways: Sequence[Mapping[str, Any]] = ({}, VLLM_PREFILL)
    #: The route, from the server's root, that lists its models. None where it tells nothing.
    listing: str | None = "/v1/models"
    #: Whether its models may think unseen, even if they do not during preflight.
    reasons: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)

    def url(self, address: Address) -> str:
        return f"{address.base}/chat/completions"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        body = {"model": name, "messages": list(messages), terms.limit_field: limit}
        if terms.temperature is not None:
            body["temperature"] = terms.temperature
        return body

    def read(self, data: Any, raw: str, seconds: float) -> Reply:
        if not data["choices"] and _prompt_filtered(data):
            return Reply(stop="blocked", seconds=seconds, raw=raw)
        choice = data["choices"][0]
        finish = text_of(choice.get("finish_reason")).partition(":")[0].lower()
        stop = "error" if choice.get("error") else _STOPS.get(finish, "stop")
        message = choice["message"] if stop == "stop" else fields_of(choice.get("message"))
        text = message.get("content") or ""
        reasoning = text_of(message.get("reasoning_content") or message.get("reasoning"))
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if refusal := text_of(message.get("refusal")):
            text, stop = text or refusal, "refusal"
        usage = fields_of(data.get("usage"))
        cached = fields_of(usage.get("prompt_tokens_details")).get("cached_tokens")
        if cached is None:
            cached = fields_of(data.get("timings")).get("cache_n")
        return Reply(
            text=text,
            stop=stop,
            reasoning=reasoning,
            served=text_of(data.get("model")) or None,
            prompt_tokens=count(usage.get("prompt_tokens")),
            cached_tokens=count(cached),
            reply_tokens=count(usage.get("completion_tokens")),
            seconds=seconds,
            raw=raw,
        )

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        if self.listing is None:
            return Description(reasons=self.reasons)
        usual = self.listing == "/v1/models"
        url = f"{address.base}/models" if usual else address.root + self.listing
        listed = (await lookup(url, None)).get("data")
        models = {text_of(m.get("id")): m for m in map(fields_of, _items(listed))}
        # A server of one model may answer to any name.
        entry = next(iter(models.values())) if len(models) == 1 else models.get(name, {})
        window = next(filter(None, (count(entry.get(key)) for key in _WINDOW_FIELDS)), None)
        served = None
        if entry.get("owned_by") == "llamacpp":
            properties = await lookup(f"{address.root}/props", None)
            window = count(fields_of(properties.get("default_generation_settings")).get("n_ctx"))
            served = text_of(entry.get("id"))
        return Description(window or None, self.reasons, served, tuple(models))


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _prompt_filtered(data: Any) -> bool:
    return any(
        fields_of(verdict).get("filtered")
        for result in _items(data.get("prompt_filter_results"))
        for verdict in result["content_filter_results"].values()
    )
