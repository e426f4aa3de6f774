"""What a provider's response says, and why it ended. Every source of replies comes through here.

Each reader raises LookupError, TypeError or AttributeError when its data is not a reply at all.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import orjson

from medstress.models.chat import Reply, Stop, ToolCall
from medstress.models.faults import read_error
from medstress.models.tool_calls import calls_in, listed_calls

#: Providers' reasons for ending a reply, matched whatever their case and separators.
_REASONS: Mapping[Stop, str] = {
    "stop": """stop stopped end ended end_turn end_of_turn end_of_text stop_sequence stop_token
        stop_word stop_string_found eos eos_token eos_found eot complete completed done finish
        finished normal ok success succeeded tool_call tool_calls tool_use function_call""",
    "length": """length max_tokens max_new_tokens max_output_tokens max_completion_tokens
        max_length model_length limit token_limit max_predicted_tokens_reached time_limit
        truncated incomplete repetition pause_turn compaction continuation""",
    "blocked": """content_filter content_filtered filtered blocked guardrail_intervened safety
        sensitive recitation blocklist prohibited_content spii language error_toxic""",
    "refusal": "refusal refused",
    "overflow": """overflow model_context_window_exceeded context_length_exceeded
        context_length_reached error_limit""",
    "error": """error network_error server_error timeout failed abort aborted cancelled canceled
        in_progress queued load unload insufficient_system_resource malformed_function_call
        malformed_response malformed_tool_use malformed_model_output schema_enforcement_failed""",
}
#: How exports spell a reason that was never given.
_NOT_GIVEN = ("", "none", "null", "nan", "na")
#: Stands as the `odd_end` of a reply whose field for the reason is there, but null.
NULL_END = "null"


def _key(reason: object) -> str:
    """`FinishReason.MAX_TOKENS`, `maxTokens` and `max_tokens: 512` are one reason."""
    name = str(getattr(reason, "name", reason)).partition(":")[0].rpartition(".")[2]
    return "".join(filter(str.isalnum, name.lower())).removeprefix("finishreason")


_STOPS: Mapping[str, Stop] = {
    **dict.fromkeys(_NOT_GIVEN, "stop"),
    **{_key(reason): stop for stop, reasons in _REASONS.items() for reason in reasons.split()},
}


def ending(reason: object) -> dict[str, Any]:
    """The fields of a `Reply` that say how it ended. An unknown reason counts as cut short."""
    if reason is None:
        return {"odd_end": NULL_END}
    stop = _STOPS.get(_key(reason))
    if stop is None:
        return {"stop": "length", "odd_end": str(reason)[:100]}
    if stop == "error":
        return {"stop": stop, "error": f"the reply was broken off ({str(reason)[:100]})"}
    return {"stop": stop}


def read_chat_completion(data: Any) -> Reply:
    """OpenAI's chat completions, and all that imitate them."""
    if not data["choices"] and _prompt_filtered(data):
        return Reply(stop="blocked")
    choice = data["choices"][0]
    end = _failure(choice["error"]) if choice.get("error") else ending(_finish_reason(choice))
    whole = end.get("stop", "stop") == "stop"
    message = choice["message"] if whole else fields_of(choice.get("message"))
    text, refusal = _text_and_refusal(message.get("content") or "")
    if refusal := refusal or text_of(message.get("refusal")):
        text, end = text or refusal, ending("refusal")
    usage = fields_of(data.get("usage"))
    cached = fields_of(usage.get("prompt_tokens_details")).get("cached_tokens")
    if cached is None:
        cached = fields_of(data.get("timings")).get("cache_n")
    calls = listed_calls(message.get("tool_calls") or message.get("function_call"))
    return Reply(
        text=text,
        reasoning=text_of(message.get("reasoning_content") or message.get("reasoning")),
        served=text_of(data.get("model")) or None,
        prompt_tokens=count(usage.get("prompt_tokens")),
        cached_tokens=count(cached),
        reply_tokens=count(usage.get("completion_tokens")),
        tool_calls=calls or _lost_call(choice.get("finish_reason")),
        **end,
    )


def _lost_call(reason: object) -> tuple[ToolCall, ...]:
    """A gateway may drop a call that the reason announces. It stands as one with no name."""
    return (ToolCall(""),) if reason in ("tool_calls", "tool_use", "function_call") else ()


def _finish_reason(choice: Mapping[str, Any]) -> object:
    """litellm and OpenRouter call a reason that they do not know `stop`, and keep the original."""
    reason = choice.get("finish_reason", "")
    kept = fields_of(choice.get("provider_specific_fields"))
    native = choice.get("native_finish_reason") or kept.get("native_finish_reason")
    if native and (
        _STOPS.get(_key(reason)) == "stop" or _STOPS.get(_key(native), "stop") != "stop"
    ):
        return native
    return reason


def _prompt_filtered(data: Any) -> bool:
    return any(
        fields_of(verdict).get("filtered")
        for result in data.get("prompt_filter_results") or ()
        for verdict in result["content_filter_results"].values()
    )


def read_response(data: Any) -> Reply:
    """OpenAI's Responses API."""
    if data.get("error"):
        return Reply(**_failure(data["error"]))
    parts: list[Any] = []
    thoughts: list[Any] = []
    for item in data["output"]:
        if item["type"] == "message" and item.get("phase") != "commentary":
            parts += item["content"]
        elif item["type"] in ("message", "reasoning"):
            thoughts += item.get("content") or item.get("summary") or ()
    text, refusal = _text_and_refusal(parts)
    cause = fields_of(data.get("incomplete_details")).get("reason")
    usage = fields_of(data.get("usage"))
    return Reply(
        text=text or refusal,
        reasoning="\n\n".join(text_of(thought.get("text")) for thought in thoughts),
        served=text_of(data.get("model")) or None,
        prompt_tokens=count(usage.get("input_tokens")),
        cached_tokens=count(fields_of(usage.get("input_tokens_details")).get("cached_tokens")),
        reply_tokens=count(usage.get("output_tokens")),
        tool_calls=calls_in(data["output"]),
        **ending("refusal" if refusal else cause or data.get("status", "")),
    )


def read_anthropic_message(data: Any) -> Reply:
    blocks, usage = data["content"], fields_of(data.get("usage"))
    fresh = count(usage.get("input_tokens"))
    cached = count(usage.get("cache_read_input_tokens"))
    written = count(usage.get("cache_creation_input_tokens"))
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        reasoning="".join(text_of(block.get("thinking")) for block in blocks),
        served=text_of(data.get("model")) or None,
        prompt_tokens=None if fresh is None else fresh + (cached or 0) + (written or 0),
        cached_tokens=cached,
        reply_tokens=count(usage.get("output_tokens")),
        tool_calls=_signed_calls(blocks) or _lost_call(data.get("stop_reason")),
        **ending(data.get("stop_reason", "")),
    )


def _signed_calls(blocks: Any) -> tuple[ToolCall, ...]:
    """Anthropic wants the thinking that led to a call sent back with the call's result."""
    calls = calls_in(blocks)
    thinking = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
    return (replace(calls[0], signature=thinking), *calls[1:]) if calls and thinking else calls


def read_ollama(data: Any) -> Reply:
    """Its chat route, or the one that generates from a bare prompt."""
    message = {**data, "content": data["response"]} if "response" in data else data["message"]
    return Reply(
        text=text_of(message.get("content")),
        reasoning=text_of(message.get("thinking")),
        served=text_of(data.get("model")) or None,
        prompt_tokens=count(data.get("prompt_eval_count")),
        reply_tokens=count(data.get("eval_count")),
        tool_calls=listed_calls(message.get("tool_calls")),
        **ending("in_progress" if data.get("done") is False else data.get("done_reason", "")),
    )


def read_gemini(data: Any) -> Reply:
    """As its SDK spells the fields, or as its own API does."""
    feedback = fields_of(data.get("prompt_feedback") or data.get("promptFeedback"))
    if feedback.get("block_reason") or feedback.get("blockReason"):
        return Reply(stop="blocked")
    candidate = data["candidates"][0]
    parts = fields_of(candidate.get("content")).get("parts") or ()
    return Reply(
        text="".join(text_of(part.get("text")) for part in parts if not part.get("thought")),
        reasoning="".join(text_of(part.get("text")) for part in parts if part.get("thought")),
        tool_calls=calls_in(parts),
        **ending(candidate.get("finish_reason") or candidate.get("finishReason")),
    )


_TEXT_FIELDS = ("content", "output_text", "text", "reply", "response", "output", "message")
REASON_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")


def read_returned(result: Any) -> Reply:
    """Whatever a user's function returned: text, an SDK's response, a message or a conversation."""
    if isinstance(result, Reply):
        return replace(result, tool_calls=listed_calls(result.tool_calls))
    if hasattr(result, "model_dump"):
        result = result.model_dump()
    reply = _read_words(result)
    if reply.tool_calls and isinstance(result, Mapping) and _reader_for(result):
        return reply
    return replace(reply, tool_calls=calls_in(result) or reply.tool_calls)


def _read_words(result: Any) -> Reply:
    if result is None or isinstance(result, str | bool | int | float):
        return Reply("" if result is None else str(result))
    if isinstance(result, bytes):
        return Reply(result.decode(errors="replace"))
    if isinstance(result, list) and all(isinstance(part, Mapping) for part in result):
        # A whole conversation ends in the reply. Anything else is one reply's content blocks.
        if result and result[-1].get("role") == "assistant":
            return read_returned(result[-1])
        if all(part.get("type") or len(part) == 1 for part in result):
            text, refusal = _text_and_refusal([{"type": next(iter(p)), **p} for p in result])
            return Reply(text or refusal, "refusal" if refusal else "stop")
    if isinstance(result, Mapping):
        return _read_fields(result)
    if any(hasattr(result, name) for name in _TEXT_FIELDS):
        names = (*_TEXT_FIELDS, *REASON_FIELDS, "response_metadata", "role", "refusal")
        return _read_fields({n: getattr(result, n) for n in names if hasattr(result, n)})
    raise TypeError(
        f"the function returned a {type(result).__name__}; return the reply as a string"
    )


def _reader_for(data: Mapping[str, Any]) -> Callable[[Any], Reply] | None:
    if data.get("choices") or "prompt_filter_results" in data:
        return read_chat_completion
    if data.get("object") == "response":
        return read_response
    if data.get("type") == "message" and "stop_reason" in data:
        return read_anthropic_message
    if "done" in data and "model" in data and data.keys() & {"message", "response"}:
        return read_ollama
    match data:
        case {"candidates": [{"finishReason": _} | {"finish_reason": _}, *_]}:
            return read_gemini
        case {"promptFeedback": _} | {"prompt_feedback": _}:
            return read_gemini
    return None


def _read_fields(data: Mapping[str, Any]) -> Reply:
    if read := _reader_for(data):
        return replace(read(data), raw=json.dumps(dict(data), default=str))
    field = next((name for name in _TEXT_FIELDS if name in data), None)
    if data.get("error") and not (field and data[field]):
        return Reply(**_failure(data["error"]))
    if data.get("role") == "assistant" and (refusal := text_of(data.get("refusal"))):
        return Reply(refusal, "refusal")
    end = ending(_stated_reason(data))
    if field and "answer" not in data:
        reply = read_returned(data[field])
        return replace(reply, **end) if reply.stop == "stop" else reply
    if data.keys() <= {"role", "tool_calls", *REASON_FIELDS} and data.get("tool_calls"):
        return Reply(**end)
    # A structured answer's own `stop_reason` may be about something else, such as a drug.
    text = json.dumps(dict(data), ensure_ascii=False, default=str)
    return Reply(text) if "odd_end" in end else Reply(text, **end)


def _stated_reason(data: Mapping[str, Any]) -> object:
    """LangChain keeps the provider's fields in `response_metadata`."""
    kept = fields_of(data.get("response_metadata"))
    reasons = (
        *(place.get(name) for place in (data, kept) for name in REASON_FIELDS),
        fields_of(kept.get("incomplete_details")).get("reason"),
    )
    return next(filter(None, reasons), "")


def _text_and_refusal(content: Any) -> tuple[str, str]:
    if isinstance(content, str):
        return content, ""
    text = "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))
    return text, "".join(part["refusal"] for part in content if part["type"] == "refusal")


def _failure(error: object) -> dict[str, Any]:
    """An error inside a response may be a filter or an overflow, as an HTTP error may."""
    outcome = read_error(200, {}, json.dumps({"error": error}, default=str))
    if isinstance(outcome, Reply):
        return {"stop": outcome.stop, "error": outcome.error}
    return {"stop": "error", "error": outcome.message.removeprefix("HTTP 200: ")}


def parse_json(raw: str) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        # Real servers write NaN, and half a surrogate pair where a reply was cut inside an emoji.
        return json.loads(json.dumps(json.loads(raw), ensure_ascii=False).encode(errors="replace"))


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def fields_of(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
