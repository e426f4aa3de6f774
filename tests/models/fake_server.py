"""A scriptable chat server on loopback, for any test that needs a model behind HTTP.

    with FakeServer(lambda call: "Answer: A") as server:
        medstress.run(models=[server.spec("med")], ...)

The handler may be async. It returns a reply's text, a dict to send as JSON, or an aiohttp
response such as `error(500)`. Preflight never reaches it unless `preflight=True`.
"""

import asyncio
import inspect
import threading
from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

from medstress.models.served.preflight import GREETING, PREFILL


@dataclass(frozen=True)
class Call:
    body: dict
    headers: Mapping[str, str]
    path: str
    request: web.BaseRequest

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def prompt(self):
        return "\n".join(str(message.get("content", "")) for message in self.messages)

    @property
    def is_preflight(self):
        return GREETING[1]["content"] in self.prompt or PREFILL[0]["content"] in self.prompt


def completion(call, text, finish="stop", *, model=None, prompt_tokens=None, **message):
    read = len(call.prompt) // 4 + 4 if prompt_tokens is None else prompt_tokens
    written = len(text or "") // 4
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model or call.body["model"],
        "choices": [
            {
                "index": 0,
                "finish_reason": finish,
                "message": {"role": "assistant", "content": text, **message},
            }
        ],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def response(text, incomplete=None, part="output_text"):
    """A reply of OpenAI's Responses API."""
    content = {"refusal": text} if part == "refusal" else {"text": text, "annotations": []}
    status = "incomplete" if incomplete else "completed"
    message = {"id": "msg_1", "type": "message", "role": "assistant", "status": status}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "med",
        "status": status,
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "output": [
            {
                "id": "rs_1",
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": "Hm."}],
            },
            {**message, "content": [{"type": part, **content}]},
        ],
        "text": {"format": {"type": "text"}},
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def error(status, message="Something went wrong.", headers=None, **fields):
    body = {"error": {"message": message, **fields}}
    return web.json_response(body, status=status, headers=headers)


def drop(call):
    call.request.transport.abort()
    return web.Response()


class FakeServer:
    def __init__(self, handler=lambda call: "OK", *, preflight=False, pages=None, tls=None):
        """`pages` maps a path to the JSON that it gives."""
        self.handler = handler
        self.received = []
        self.in_flight = self.most_in_flight = 0
        self._preflight = preflight
        self._pages = pages or {}
        self._tls = tls

    @property
    def calls(self):
        return [call for call in self.received if not call.is_preflight]

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    def spec(self, name="med", provider="openai"):
        return f"{provider}:{name}@{self.url}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _open(self):
        server = web.Server(self._answer, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        self.port = self._runner.addresses[0][1]

    async def _answer(self, request):
        if request.path in self._pages:
            return web.json_response(self._pages[request.path])
        body = await request.json() if request.method == "POST" else {}
        if not body.keys() & {"messages", "input"}:
            return web.Response(status=404)
        call = Call(body, request.headers, request.path_qs, request)
        self.received.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            result = self.handler(call) if self._preflight or not call.is_preflight else "OK"
            result = await result if inspect.isawaitable(result) else result
        finally:
            self.in_flight -= 1
        if isinstance(result, str):
            result = completion(call, result)
        return web.json_response(result) if isinstance(result, dict) else result
