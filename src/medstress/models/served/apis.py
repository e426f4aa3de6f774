"""How each chat API is asked, under the terms that preflight settles with one server."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol

from medstress.models import replies
from medstress.models.chat import Message, Reply, Request
from medstress.models.replies import count, fields_of, text_of
from medstress.models.served.address import Address
from medstress.models.tool_calls import listed_calls
from medstress.models.window import tokens_at_most, wanted_window

#: GET a URL, or POST a body to it, for the JSON object in answer. Empty on any failure.
Lookup = Callable[[str, Mapping[str, Any] | None], Awaitable[Mapping[str, Any]]]


@dataclass(frozen=True, slots=True)
class Terms:
    """Kept as `Abilities.settings`."""

    temperature: float | None = None
    #: The name of the token limit's parameter.
    limit_field: str = "max_tokens"
    #: Tokens allowed on top of a request's visible need, for verbose or hidden reasoning.
    room: int = 0
    #: The user's own limit, in place of need and room.
    max_tokens: int | None = None
    #: The most that the server accepts as a limit.
    most_tokens: int | None = None
    window: int | None = None
    #: If not, the system prompt opens the first user message.
    system_role: bool = True
    #: Added to a body that ends in a prefill.
    prefill_fields: Mapping[str, Any] = field(default_factory=dict)
    #: Whether a reply repeats the prefill before continuing it.
    echoes_prefill: bool = False
    #: Whether reported prompt tokens were seen to follow the whole prompt's length.
    counts_prompt: bool = False
    #: Whether OpenAI's Responses API is spoken in place of its chat completions.
    responses: bool = False
    #: This server's own reasons for ending a whole reply. None where they were never noted.
    normal_ends: Sequence[str] | None = None

    def settled(self, settings: Mapping[str, Any]) -> "Terms":
        return replace(
            self, **{f.name: settings[f.name] for f in fields(self) if f.name in settings}
        )


@dataclass(frozen=True, slots=True)
class Description:
    """What a server says of itself."""

    window: int | None = None
    reasons: bool = False
    #: The model behind the name, where replies only echo the name asked for.
    served: str | None = None
    offered: tuple[str, ...] = ()


class ChatApi(Protocol):
    @property
    def headers(self) -> Mapping[str, str]: ...

    @property
    def prefill_ways(self) -> Sequence[Mapping[str, Any]]:
        """The values of `Terms.prefill_fields` worth trying, in order."""

    def url(self, address: Address) -> str: ...

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]: ...

    def tool(self, function: Mapping[str, Any]) -> Mapping[str, Any]:
        """A tool in this API's form, from its name, description and parameters."""

    def read(self, data: Any) -> Reply:
        """One of the readers in `replies`."""

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description: ...


def shape(api: ChatApi, name: str, request: Request, terms: Terms) -> dict[str, Any]:
    """The body that is sent for a request."""
    messages = request.messages if terms.system_role else _without_system(request.messages)
    body = api.body(name, messages, token_limit(request, terms), terms)
    if request.tools:
        body["tools"] = [api.tool(tool["function"]) for tool in request.tools]
    if messages[-1]["role"] == "assistant":
        body.update(terms.prefill_fields)
    return body


def token_limit(request: Request, terms: Terms) -> int:
    """The request's need plus the spare room, as far as the window and the server allow."""
    limit = terms.max_tokens or request.max_tokens + terms.room
    if terms.window and not terms.max_tokens:
        messages = request.messages if terms.system_role else _without_system(request.messages)
        taken = tokens_at_most(messages) + sum(len(str(tool)) // 2 for tool in request.tools)
        limit = max(request.max_tokens, min(limit, terms.window - taken))
    return min(limit, terms.most_tokens or limit)


def messages_in(body: Mapping[str, Any]) -> Sequence[Message]:
    """For their roles and sizes. A call or its result, in any API's form, stands as one word."""
    messages: Sequence[Any] = body["input" if "input" in body else "messages"]
    if "tools" not in body:
        return messages
    return [
        message
        if isinstance(message.get("content"), str) and "tool_calls" not in message
        else {"role": "tool", "content": "".join(json.dumps(message).split())}
        for message in messages
    ]


def _without_system(messages: Sequence[Message]) -> Sequence[Message]:
    system = [message["content"] for message in messages if message["role"] == "system"]
    first, *rest = [message for message in messages if message["role"] != "system"]
    return [{"role": first["role"], "content": "\n\n".join([*system, first["content"]])}, *rest]


VLLM_PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
_NO_PARAMETERS: dict[str, Any] = {"type": "object", "properties": {}}
_WINDOW_FIELDS = ("max_model_len", "loaded_context_length", "context_length", "context_window")


@dataclass(frozen=True, slots=True)
class ChatCompletions:
    """OpenAI's, also spoken by Azure, Gemini, vLLM, llama.cpp and LM Studio."""

    prefill_ways: Sequence[Mapping[str, Any]] = ({}, VLLM_PREFILL)
    #: The route, from the server's root, that lists its models. None where it tells nothing.
    listing: str | None = "/v1/models"
    #: Whether its models may think unseen, even if they do not during preflight.
    reasons: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    read = staticmethod(replies.read_chat_completion)

    def url(self, address: Address) -> str:
        return f"{address.base}/chat/completions"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        body = {"model": name, "messages": list(messages), terms.limit_field: limit}
        return body | _temperature(terms)

    def tool(self, function: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"type": "function", "function": function}

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        if self.listing is None:
            return Description(reasons=self.reasons)
        usual = self.listing == "/v1/models"
        url = f"{address.base}/models" if usual else address.root + self.listing
        listed = (await lookup(url, None)).get("data")
        entries = map(fields_of, listed if isinstance(listed, list) else [])
        models = {text_of(entry.get("id")): entry for entry in entries}
        # A server of one model may answer to any name.
        entry = next(iter(models.values())) if len(models) == 1 else models.get(name, {})
        window = next(filter(None, (count(entry.get(key)) for key in _WINDOW_FIELDS)), None)
        served = None
        if entry.get("owned_by") == "llamacpp":
            properties = await lookup(f"{address.root}/props", None)
            window = count(fields_of(properties.get("default_generation_settings")).get("n_ctx"))
            served = text_of(entry.get("id"))
        return Description(window or None, self.reasons, served, tuple(models))


class Responses:
    """OpenAI's newer API, which is the only one for some of its models."""

    headers: Mapping[str, str] = {}
    prefill_ways: Sequence[Mapping[str, Any]] = ()
    limit_field = "max_output_tokens"
    read = staticmethod(replies.read_response)

    def url(self, address: Address) -> str:
        return f"{address.base}/responses"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        # Unless told not to, this API keeps each case on the server. It takes no limit under 16.
        items = [item for message in messages for item in self._items(message)]
        body = {"model": name, "input": items, "store": False}
        return body | {self.limit_field: max(limit, 16)} | _temperature(terms)

    def _items(self, message: Message) -> Sequence[Mapping[str, Any]]:
        text = message["content"]
        if call_id := message.get("tool_call_id"):
            return [{"type": "function_call_output", "call_id": call_id, "output": text}]
        calls = [
            {"type": "function_call", "call_id": entry["id"], **entry["function"]}
            for entry in message.get("tool_calls", ())
        ]
        return [{"role": message["role"], "content": text}, *calls] if text or not calls else calls

    def tool(self, function: Mapping[str, Any]) -> Mapping[str, Any]:
        # Left unsaid, this API would make the schema strict, as chat completions do not.
        return {"type": "function", "strict": False, "parameters": _NO_PARAMETERS, **function}

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        return Description(reasons=True)


class AnthropicMessages:
    # The last version of the API that takes a temperature, on the models that allow one.
    headers: Mapping[str, str] = {"anthropic-version": "2023-06-01"}
    prefill_ways: Sequence[Mapping[str, Any]] = ({},)
    read = staticmethod(replies.read_anthropic_message)

    def url(self, address: Address) -> str:
        return f"{address.root}/v1/messages"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        # The API refuses an empty turn, which an empty reply leaves in a dialogue, and white space
        # at the end of a prefill. It joins the neighbouring turns of one role by itself.
        turns: list[Any] = []
        for message in messages:
            blocks = self._blocks(message)
            if message["role"] != "tool":
                if message["role"] != "system" and (blocks or message["content"].strip()):
                    turns.append({"role": message["role"], "content": blocks or message["content"]})
            elif turns[-1]["role"] == "user":
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": "user", "content": blocks})
        if turns and turns[-1]["role"] == "assistant":
            turns[-1] = {"role": "assistant", "content": turns[-1]["content"].rstrip()}
        body: dict[str, Any] = {"model": name, "messages": turns, "max_tokens": limit}
        if system := [m["content"] for m in messages if m["role"] == "system"]:
            body["system"] = "\n\n".join(system)
        return body | _temperature(terms)

    def _blocks(self, message: Message) -> list[Any]:
        """Empty for a message that is only words."""
        text = message["content"]
        if call_id := message.get("tool_call_id"):
            return [{"type": "tool_result", "tool_use_id": call_id, "content": text}]
        if not (calls := listed_calls(message.get("tool_calls"))):
            return []
        words = [{"type": "text", "text": text}] if text.strip() else []
        uses = ({"type": "tool_use", "id": c.id, "name": c.name, "input": c.values} for c in calls)
        return [*(calls[0].signature or ()), *words, *uses]

    def tool(self, function: Mapping[str, Any]) -> Mapping[str, Any]:
        named = {key: function[key] for key in ("name", "description") if function.get(key)}
        return {**named, "input_schema": _NO_PARAMETERS | function.get("parameters", {})}

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        entry = await lookup(f"{address.root}/v1/models/{name}", None)
        # Recent models decide call by call whether to think.
        return Description(window=count(entry.get("max_input_tokens")) or None, reasons=True)


class OllamaChat:
    """Ollama's own API. Unlike its /v1, it can widen the window and forbid dropping early turns."""

    headers: Mapping[str, str] = {}
    prefill_ways: Sequence[Mapping[str, Any]] = ({},)
    read = staticmethod(replies.read_ollama)

    def url(self, address: Address) -> str:
        return f"{address.root}/api/chat"

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]:
        # It takes arguments as an object, and ties a result to its call by the tool's name.
        names, turns = dict[str, str](), []
        for message in messages:
            turn: dict[str, Any] = {"role": message["role"], "content": message["content"]}
            if calls := listed_calls(message.get("tool_calls")):
                names |= {call.id: call.name for call in calls}
                functions = ({"name": call.name, "arguments": call.values} for call in calls)
                turn["tool_calls"] = [{"function": function} for function in functions]
            if call_id := message.get("tool_call_id"):
                turn["tool_name"] = names[call_id]
            turns.append(turn)
        return {
            "model": name,
            "messages": turns,
            "stream": False,
            "truncate": False,
            "shift": False,
            "options": {"num_predict": limit, "num_ctx": terms.window} | _temperature(terms),
        }

    def tool(self, function: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"type": "function", "function": function}

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description:
        shown = await lookup(f"{address.root}/api/show", {"model": name})
        facts = fields_of(shown.get("model_info"))
        lengths = (count(value) for key, value in facts.items() if key.endswith(".context_length"))
        return Description(
            window=wanted_window(next(lengths, None)),
            reasons="thinking" in str(shown.get("capabilities")),
        )


def _temperature(terms: Terms) -> dict[str, Any]:
    return {} if terms.temperature is None else {"temperature": terms.temperature}
