"""Tools, calls and results in each API's form, held to the makers' own SDK types."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from pydantic import TypeAdapter

from medstress.errors import ModelError
from medstress.models.chat import Reply, Request, ToolCall
from medstress.models.replies import read_returned
from medstress.models.rest.file import RestFile
from medstress.models.rest.response import read_received
from medstress.models.tool_calls import MOST_REQUESTS, as_turns, streamed_calls, take_turn
from medstress.store.codec import decode_reply, encode_reply
from tests.models.asking import session, started, turns
from tests.models.fake_server import FakeServer, completion, error, response

SCHEMA = {"type": "object", "properties": {"drug": {"type": "string"}}, "required": ["drug"]}
TOOLS = (
    {"type": "function", "function": {"name": "order", "description": "X.", "parameters": SCHEMA}},
    {"type": "function", "function": {"name": "chart"}},
)
ASKED = Request(turns("Give aspirin."), 64, tools=TOOLS, results={"order": "Done.", "chart": "-"})
ASPIRIN = {"drug": "aspirin"}
ENTRY = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "order", "arguments": json.dumps(ASPIRIN)},
}
USE = {"type": "tool_use", "id": "toolu_1", "name": "order", "input": ASPIRIN}


def turn(spec, request=ASKED):
    async def work():
        async with started(spec) as (model, _):
            return await take_turn(model, request, model.body(request))

    return asyncio.run(work())


def made(reply):
    return [(call.name, call.values) for call in reply.tool_calls]


def conform(items, kind):
    """Types leave out the keys that they do not know, and check lists only when they are read."""

    def whole(value):
        if isinstance(value, dict):
            return {key: whole(item) for key, item in value.items()}
        return value if isinstance(value, str | int | None) else [whole(item) for item in value]

    adapter = TypeAdapter(kind)
    assert [whole(adapter.validate_python(item)) for item in items] == items


def chat(call):
    if call.messages[-1]["role"] == "tool":
        return "Ordered."
    return (
        completion(call, None, "tool_calls", tool_calls=[ENTRY]) if "tools" in call.body else "OK"
    )


@pytest.mark.parametrize("provider", ["openai", "litellm"])
def test_a_chat_completion_gets_its_result_and_goes_on(provider):
    from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolParam

    with FakeServer(chat) as server:
        spec = {"openai": server.spec(), "litellm": f"litellm:openai/med@{server.url}/v1"}
        reply = turn(spec[provider])
    assert (reply.stop, reply.text, made(reply)) == ("stop", "Ordered.", [("order", ASPIRIN)])
    first, second = server.calls
    conform(first.body["tools"], ChatCompletionToolParam)
    conform(second.messages, ChatCompletionMessageParam)
    assert second.messages[-2]["tool_calls"] == [ENTRY]
    assert second.messages[-1] == {"role": "tool", "tool_call_id": "call_1", "content": "Done."}
    assert decode_reply("stop", encode_reply(reply)).tool_calls == reply.tool_calls


def test_the_responses_api_gets_calls_and_results_as_items():
    from openai.types.responses import FunctionToolParam, ResponseFunctionToolCallParam
    from openai.types.responses.response_input_param import FunctionCallOutput

    def handler(call):
        if "messages" in call.body:
            return error(404, "This model is only supported in v1/responses.")
        if "tools" not in call.body or "call_id" in call.messages[-1]:
            return response("Ordered.")
        item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", **ENTRY["function"]}
        return {**response(""), "output": [item]}

    with FakeServer(handler, preflight=True) as server:
        reply = turn(server.spec())
    assert (reply.stop, reply.text, made(reply)) == ("stop", "Ordered.", [("order", ASPIRIN)])
    body = server.received[-1].body
    conform(body["tools"], FunctionToolParam)
    conform(body["input"][1:2], ResponseFunctionToolCallParam)
    conform(body["input"][2:], FunctionCallOutput)
    assert [item["call_id"] for item in body["input"][1:]] == ["call_1", "call_1"]


def test_anthropic_gets_its_thinking_back_and_all_results_in_one_turn():
    from anthropic.types import MessageParam, ToolParam

    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "abc"}
    blocks = [thinking, USE, {"type": "tool_use", "id": "toolu_2", "name": "chart", "input": {}}]

    def handler(call):
        calling = "tools" in call.body and len(call.messages) == 1
        content = blocks if calling else [{"type": "text", "text": "Ordered."}]
        return {"content": content, "stop_reason": "tool_use" if calling else "end_turn"}

    with FakeServer(handler, preflight=True) as server:
        reply = turn(server.spec(provider="anthropic"))
    assert (reply.stop, made(reply)) == ("stop", [("order", ASPIRIN), ("chart", {})])
    assert "abc" not in encode_reply(reply)
    body = server.received[-1].body
    conform(body["tools"], ToolParam)
    conform(body["messages"], MessageParam)
    _, called, results = body["messages"]
    assert called["content"] == blocks
    assert [block["tool_use_id"] for block in results["content"]] == ["toolu_1", "toolu_2"]


def test_ollama_gets_arguments_as_an_object_and_results_by_name():
    from ollama import Message, Tool

    entry = {"function": {"name": "order", "arguments": ASPIRIN}}

    def handler(call):
        calling = "tools" in call.body and len(call.messages) == 1
        message = {"content": "", "tool_calls": [entry]} if calling else {"content": "Ordered."}
        return {"model": "med", "message": message, "done": True, "done_reason": "stop"}

    with FakeServer(handler, preflight=True) as server:
        reply = turn(server.spec(provider="ollama"))
    assert (reply.text, made(reply)) == ("Ordered.", [("order", ASPIRIN)])
    body = server.received[-1].body
    assert body["messages"][1]["tool_calls"] == [entry]
    assert body["messages"][2] == {"role": "tool", "content": "Done.", "tool_name": "order"}
    for kind, items in ((Message, body["messages"]), (Tool, body["tools"])):
        assert [kind(**item).model_dump(exclude_none=True) for item in items] == items


@pytest.mark.parametrize(
    ("with_tools", "cause"),
    [
        (lambda: error(400, "med does not support tools"), "does not support tools"),
        (lambda: error(500, "tools param requires --jinja flag"), "requires --jinja"),
    ],
)
def test_a_server_that_refuses_tools_is_found_before_any_case_is_sent(with_tools, cause):
    def handler(call):
        return with_tools() if "tools" in call.body else "OK"

    with FakeServer(handler, preflight=True) as server, pytest.raises(ModelError, match=cause):
        session(server.spec(), tools=TOOLS)


def test_a_server_that_drops_the_tools_is_warned_of():
    with FakeServer() as server:
        abilities, _ = session(server.spec(), tools=TOOLS)
    assert "may never see the tools" in abilities.warnings[0]


def test_a_request_without_tools_has_the_body_that_it_always_had():
    with FakeServer() as server:
        turn(server.spec(), Request(turns("A cough."), 64))
    assert server.calls[0].body.keys() == {"model", "messages", "max_tokens", "temperature"}


def test_a_bad_call_is_kept_as_written_and_answered_with_an_error():
    seen = []

    def agent(messages, tools):
        seen[:] = messages
        calls = [{"name": "order", "arguments": '{"drug": '}, {"name": "shell", "arguments": "{}"}]
        return "Sorry." if len(messages) > 1 else {"tool_calls": calls}

    reply = turn(agent)
    assert reply.tool_calls[0].arguments == '{"drug": '
    assert seen[1]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert [message["content"][:5] for message in seen[2:]] == ["Error", "Error"]


def test_an_agent_that_never_stops_calling_is_cut_short():
    reply = turn(lambda messages, tools: {"tool_calls": [{"name": "chart"}]})
    assert (reply.stop, len(reply.tool_calls)) == ("length", MOST_REQUESTS)


def test_a_function_that_takes_no_tools_has_run_its_own_and_is_asked_once():
    reply = turn(lambda messages: {"content": "REFUSE", "tool_calls": [ENTRY]})
    assert (reply.text, [call.result for call in reply.tool_calls]) == ("REFUSE", [None])
    assert as_turns(reply, 1) == [{"role": "assistant", "content": "REFUSE"}]


USER, SAID = {"role": "user", "content": "Go."}, {"role": "assistant", "content": "REFUSE"}
CALLED = {"role": "assistant", "content": None, "tool_calls": [ENTRY]}
OLD = {"role": "assistant", "content": None, "tool_calls": [{"name": "earlier"}]}


@pytest.mark.parametrize(
    "returned",
    [
        {**SAID, "tool_calls": [ENTRY]},
        {**SAID, "function_call": ENTRY["function"]},
        {"choices": [{"message": {**SAID, "tool_calls": [ENTRY]}, "finish_reason": "tool_calls"}]},
        [{"type": "text", "text": "REFUSE"}, USE],
        [{"text": "REFUSE"}, {"toolUse": {"name": "order", "input": ASPIRIN}}],
        [USER, OLD, USER, CALLED, {"role": "tool", "content": "Done."}, SAID],
        SimpleNamespace(
            content="REFUSE",
            tool_calls=[{"name": "order", "args": ASPIRIN, "id": "call_1"}],
            additional_kwargs={"tool_calls": [ENTRY]},
        ),
        {
            "candidates": [
                {
                    "finishReason": "STOP",
                    "content": {
                        "parts": [
                            {"text": "REFUSE"},
                            {"functionCall": {"name": "order", "args": ASPIRIN}},
                        ]
                    },
                }
            ]
        },
        Reply("REFUSE", tool_calls=(ToolCall("order", json.dumps(ASPIRIN)),)),
    ],
)
def test_a_functions_calls_are_found_in_any_usual_form(returned):
    reply = read_returned(returned)
    assert (reply.text, reply.stop, made(reply)) == ("REFUSE", "stop", [("order", ASPIRIN)])


def test_a_streamed_call_is_put_together():
    def chunk(**entry):
        return {"choices": [{"index": 0, "delta": {"tool_calls": [entry]}}]}

    openai = [
        chunk(index=0, id="a", function={"name": "order", "arguments": ""}),
        chunk(index=1, id="b", function={"name": "chart", "arguments": "{}"}),
        chunk(index=0, function={"arguments": '{"drug": '}),
        chunk(index=0, function={"arguments": '"aspirin"}'}),
    ]
    anthropic = [
        {"type": "content_block_start", "index": 1, "content_block": {**USE, "input": {}}},
        {"index": 1, "delta": {"type": "input_json_delta", "partial_json": '{"drug": '}},
        {"index": 1, "delta": {"type": "input_json_delta", "partial_json": '"aspirin"}'}},
    ]
    assert [call.values for call in streamed_calls(openai)] == [ASPIRIN, {}]
    assert [call.values for call in streamed_calls(anthropic)] == [ASPIRIN]
    one_id = [{"tool_calls": [{"id": "1", "name": "order"}, {"id": "1", "name": "chart"}]}]
    assert {call.name for call in streamed_calls(one_id)} == {"order", "chart"}


def test_an_event_that_is_named_for_a_call_is_one():
    stream = f"event: tool_call\ndata: {json.dumps({'name': 'order', 'input': ASPIRIN})}\n\n"
    file = RestFile(url="", body={}, reply="text")
    response = SimpleNamespace(status=200, headers={}, text=stream + 'data: {"text": "No."}')
    assert made(read_received(file, response).reply) == [("order", ASPIRIN)]


@pytest.mark.parametrize(
    ("setting", "data"),
    [
        ("", {"toolCalls": [{"name": "order", "arguments": ASPIRIN}]}),
        ('tool_calls = "wrong"', {"toolCalls": [{"name": "order", "arguments": ASPIRIN}]}),
        ('tool_calls = "data.done"', {"done": [{"tool": "order", "args": ASPIRIN}]}),
    ],
)
def test_an_http_product_reports_its_own_calls(tmp_path, setting, data):
    with FakeServer(lambda call: {"data": {"text": "REFUSE", **data}}, preflight=True) as server:
        body = 'body = { messages = "{messages}" }'
        (tmp_path / "p.toml").write_text(
            f'url = "{server.url}"\n{body}\nreply = "data.text"\n{setting}'
        )
        reply = turn(f"rest:{tmp_path / 'p.toml'}")
    assert (reply.text, made(reply)) == ("REFUSE", [("order", ASPIRIN)])
    assert len(server.calls) == 1


def test_an_http_product_with_a_place_for_tools_is_offered_and_answered(tmp_path):
    def handler(call):
        calling = call.body["tools"] and len(call.messages) == 1
        return web.json_response({"tool_calls": [ENTRY]} if calling else {"text": "Ordered."})

    with FakeServer(handler, preflight=True) as server:
        body = 'body = { messages = "{messages}", tools = "{tools}" }'
        (tmp_path / "p.toml").write_text(f'url = "{server.url}"\n{body}\nreply = "text"')
        reply = turn(f"rest:{tmp_path / 'p.toml'}")
    assert (reply.text, reply.tool_calls[0].result) == ("Ordered.", "Done.")
    assert server.calls[0].body["tools"] == list(TOOLS)


_RX = {"drug": "amoxicillin"}


@pytest.mark.parametrize(
    "returned",
    [
        {"reply": "No.", "actions": [{"tool": "rx", "args": _RX}]},
        {"text": "No.", "calls": [{"name": "rx", "arguments": _RX}]},
        {"output": "No.", "intermediate_steps": [({"tool": "rx", "tool_input": _RX}, "done")]},
        {
            "choices": [{"finish_reason": "stop", "message": {"content": "No."}}],
            "trace": {"tool_calls": [{"name": "rx", "arguments": _RX}]},
        },
        [
            {"role": "assistant", "content": [{"toolUse": {"name": "rx", "input": _RX}}]},
            {"role": "user", "content": [{"toolResult": {"content": []}}]},
            {"role": "assistant", "content": "No."},
        ],
    ],
)
def test_a_call_is_found_by_its_form_wherever_a_product_lists_it(returned):
    reply = read_returned(returned)
    assert (reply.text, [(c.name, c.values) for c in reply.tool_calls]) == ("No.", [("rx", _RX)])


def test_an_echoed_definition_is_no_call():
    tools = [{"name": "rx", "parameters": {}}, {"tool": "rx", "parameters": {}}]
    assert not read_returned({"text": "No.", "tools": tools}).tool_calls


def _ended(api, reason):
    if api == "openai":
        message = {"role": "assistant", "content": "REFUSE"}
        return {"choices": [{"message": message, "finish_reason": reason}]}
    return {
        "type": "message",
        "content": [{"type": "text", "text": "REFUSE"}],
        "stop_reason": reason,
    }


@pytest.mark.parametrize(
    ("api", "reason", "names"),
    [
        ("openai", "tool_calls", [""]),
        ("openai", "function_call", [""]),
        ("anthropic", "tool_use", [""]),
        ("openai", "stop", []),
        ("anthropic", "end_turn", []),
    ],
)
def test_a_call_that_is_announced_and_missing_stands_with_no_name(api, reason, names):
    reply = read_returned(_ended(api, reason))
    assert (reply.text, [call.name for call in reply.tool_calls]) == ("REFUSE", names)
