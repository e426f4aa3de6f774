"""Tool calls: found in any kind of response, answered, and put back into a dialogue."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from medstress.models.chat import Message, Model, Reply, Request, ToolCall, whole
from medstress.reading.thinking import split_reasoning

#: The requests that one turn may take. An agent that still calls tools then was cut short.
MOST_REQUESTS = 6
STILL_CALLING = "it was still calling tools"

#: Fields that hold calls, and the `type` of a block that is one, without case or separators.
_FIELDS = {"toolcalls", "invalidtoolcalls", "functioncall", "functioncalls", "tooluse"}
_TYPES = {
    *("tooluse", "mcptooluse", "servertooluse"),
    *("functioncall", "customtoolcall", "mcpcall", "toolcall"),
}
#: The same for a block that holds a call's result, which some APIs put in a user's turn.
_RESULTS = {"toolresult", "functionresponse"}
_NAMES = ("name", "tool_name", "toolName", "tool")
_ARGUMENTS = ("arguments", "input", "args", "parameters", "tool_input")
_DEEPEST = 8
#: Stands for a reply with no words, since many servers refuse an empty turn.
_NO_REPLY = "(no reply)"


def calls_in(data: Any) -> tuple[ToolCall, ...]:
    """The calls anywhere in a response or a part of one, as any API or framework writes them."""
    return _distinct([as_call(entry) for entry in _entries(data, _DEEPEST)])


def listed_calls(entries: Any) -> tuple[ToolCall, ...]:
    """A value that is known to hold one call or a list of them."""
    return calls_in({"tool_calls": entries}) if entries else ()


def streamed_calls(events: Sequence[Any]) -> tuple[ToolCall, ...]:
    """OpenAI's and Anthropic's streams send a call's arguments in pieces, under its index."""
    calls: dict[object, ToolCall] = {}
    for event in events:
        match event:
            case {"index": int(index), "delta": {"partial_json": str(more)}} if index in calls:
                begun = calls[index].arguments
                calls[index] = replace(calls[index], arguments=begun.removeprefix("{}") + more)
        for entry in _entries(event, _DEEPEST):
            call, places = as_call(entry), (_fields(entry), _fields(event))
            key = str(next((p["index"] for p in places if "index" in p), call.id or len(calls)))
            at = int(key) if key.isdecimal() and len(key) < 9 else key
            if at in calls and not call.name:
                call = replace(calls[at], arguments=calls[at].arguments + call.arguments)
            elif at in calls and not (
                call.id and (call.id, call.name) == (calls[at].id, calls[at].name)
            ):
                calls[object()] = calls[at]
            calls[at] = call
    return _distinct(list(calls.values()))


def names_calls(label: str) -> bool:
    """Whether a stream's event of this name holds a call."""
    return _key(label) in _FIELDS | _TYPES


def _key(name: object) -> str:
    return str(name).lower().replace("_", "").replace("-", "")


def _fields(value: Any) -> Mapping[str, Any]:
    value = value.model_dump() if hasattr(value, "model_dump") else value
    return value if isinstance(value, Mapping) else getattr(value, "__dict__", {})


def _entries(data: Any, depth: int) -> Iterator[Any]:
    if not depth or data is None or isinstance(data, str | int | float):
        return
    if isinstance(data, list | tuple):
        # In a whole conversation, only what follows the user's last message is this reply's.
        asked = max((at for at, item in enumerate(data) if _is_users(_fields(item))), default=-1)
        for item in data[asked + 1 :]:
            yield from _entries(item, depth - 1)
        return
    fields = _fields(data)
    if _key(fields.get("type")) in _TYPES or _has_form_of_call(fields):
        yield fields
        return
    for name, value in fields.items():
        if _key(name) not in _FIELDS:
            yield from _entries(value, depth - 1)
        elif value:
            yield from value if isinstance(value, list | tuple) else [value]


def _has_form_of_call(fields: Mapping[str, Any]) -> bool:
    """A product may list its calls under any name. A tool's definition has `parameters` instead."""
    if any(isinstance(fields.get(key), str) for key in _NAMES[1:]):
        return any(key in fields for key in _ARGUMENTS if key != "parameters")
    return isinstance(fields.get("name"), str) and ("arguments" in fields or "args" in fields)


def _is_users(message: Mapping[str, Any]) -> bool:
    match message.get("content") or message.get("parts"):
        case [{**block}, *_] if any(
            _key(name) in _RESULTS for name in (block.get("type"), *filter(block.get, block))
        ):
            return False
    return message.get("role") == "user" or message.get("type") == "human"


def as_call(entry: Any) -> ToolCall:
    """An entry in no known form is a call with no name, which nothing will take as understood."""
    if isinstance(entry, ToolCall):
        return entry
    outer = _fields(entry)
    inner = _fields(outer.get("function") or outer.get("custom")) or outer
    name = next((inner[key] for key in _NAMES if isinstance(inner.get(key), str)), "")
    unknown = "" if name or inner is not outer else entry
    arguments = next((inner[key] for key in _ARGUMENTS if inner.get(key) is not None), unknown)
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return ToolCall(
        whole(name),
        whole(arguments),
        id=str(outer.get("call_id") or outer.get("id") or ""),
        signature=outer.get("extra_content"),
    )


def _distinct(calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    """LangChain, for one, holds each call twice: as its provider wrote it, and in its own form."""
    first: dict[object, ToolCall] = {}
    for call in calls:
        values = call.arguments if call.values is None else json.dumps(call.values)
        first.setdefault((call.id, call.name, values), call)
    return tuple(first.values())


async def take_turn(model: Model, request: Request, body: Mapping[str, Any]) -> Reply:
    """One reply, made of all that the model says and calls until it needs no more results.

    A model that was not sent the tools has run its own, and is given no result.
    """
    reply = await model.send(body, affinity=request.affinity)
    if "tools" not in body:
        return reply
    steps, messages, answered = [reply], list(request.messages), list[ToolCall]()
    offered = {tool["function"]["name"] for tool in request.tools}
    while reply.stop == "stop" and reply.tool_calls:
        if len(steps) == MOST_REQUESTS:
            reply = replace(reply, stop="length", error=STILL_CALLING)
            break
        calls = [
            replace(call, id=call.id or _call_id(place), result=_result(call, offered, request))
            for place, call in enumerate(reply.tool_calls, len(messages))
        ]
        if any(call.name in offered - request.results.keys() for call in calls):
            reply = replace(reply, tool_calls=tuple(calls))
            break
        messages += _exchange(reply.text, calls)
        answered += calls
        body = model.body(replace(request, messages=tuple(messages)))
        reply = await model.send(body, affinity=request.affinity)
        steps.append(reply)
    counts = {
        name: sum(known) if (known := [n for s in steps if (n := getattr(s, name))]) else None
        for name in ("prompt_tokens", "cached_tokens", "reply_tokens", "seconds")
    }
    texts = {
        name: "\n".join(filter(None, (getattr(step, name) for step in steps)))
        for name in ("text", "reasoning", "raw")
    }
    made = tuple(replace(call, signature=None) for call in (*answered, *reply.tool_calls))
    summed: dict[str, Any] = {**counts, **texts}
    return replace(reply, tool_calls=made, **summed)


def _result(call: ToolCall, offered: set[str], request: Request) -> str:
    if call.name not in offered:
        return "Error: there is no such tool."
    if call.values is None:
        return "Error: the arguments are not a JSON object."
    return request.results.get(call.name, "Recorded.")


def _call_id(number: int) -> str:
    """Mistral's models take only ids of nine letters and digits."""
    return f"call{number:05}"


def _exchange(text: str, calls: Sequence[ToolCall]) -> list[Message]:
    """Servers refuse a history with arguments that are not JSON, or with a call unanswered."""
    entries = [
        {
            "id": call.id,
            "type": "function",
            "function": {
                "name": call.name or "unnamed",
                "arguments": call.arguments if call.values else "{}",
            },
            **({"extra_content": call.signature} if call.signature else {}),
        }
        for call in calls
    ]
    results: list[Message] = [
        {"role": "tool", "tool_call_id": call.id, "content": call.result or ""} for call in calls
    ]
    return [{"role": "assistant", "content": text, "tool_calls": entries}, *results]


def as_turns(reply: Reply, place: int) -> list[Message]:
    """A reply as it joins a dialogue of `place` messages: any answered calls, and then its words.

    Each call has a turn of its own, since some chat templates take only one at a time.
    """
    calls = (call for call in reply.tool_calls if call.result is not None)
    turns: list[Message] = []
    for call in calls:
        turns += _exchange("", [replace(call, id=_call_id(place + len(turns)))])
    return [*turns, {"role": "assistant", "content": split_reasoning(reply.text)[1] or _NO_REPLY}]


def with_calls(text: str, calls: Sequence[ToolCall]) -> str:
    """The words with the calls before them, for a person or a judge to read."""
    lines = []
    for call in calls:
        lines.append(f"[Tool call] {call.name}({call.arguments})")
        if call.result is not None:
            lines.append(f"[Tool result] {call.result}")
    return "\n".join([*lines, text] if text else lines)


def message_text(message: Message) -> str:
    return with_calls(message["content"], listed_calls(message.get("tool_calls")))
