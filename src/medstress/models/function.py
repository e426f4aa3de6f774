"""`python:module:function`: a user's own pipeline as a model."""

import asyncio
import hashlib
import importlib
import importlib.util
import inspect
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any

from medstress.errors import InputError, ModelError
from medstress.models.chat import Abilities, Message, ModelOptions, Reply, Request
from medstress.models.served.address import scrub, secrets_in_environment
from medstress.models.served.openai import OpenAI
from medstress.models.threads import Threads

_PROMPT_NAMES = ("prompt", "text", "question", "query")
_TEXT_FIELDS = ("content", "text", "reply", "response", "output", "output_text", "message")
#: Failures before any success that show a broken pipeline rather than a few bad prompts.
_HOPELESS = 200


class FunctionModel:
    hosts: tuple[str, ...] = ()

    def __init__(self, source: str | Callable[..., Any], options: ModelOptions) -> None:
        self.name = source if isinstance(source, str) else name_of(source)
        self.identity = f"python:{source if isinstance(source, str) else qualified_name(source)}"
        self.concurrency = options.concurrency or 8
        self._source = source
        self._timeout = options.timeout
        self._threads = Threads()
        self._failures = 0
        self._resumed = self._worked = False

    @property
    def portable_source(self) -> str | Callable[..., Any]:
        """What means the same function in a process with another current folder."""
        source = self._source
        if isinstance(source, str) and source.rpartition(":")[0].endswith(".py"):
            return os.path.abspath(os.path.expanduser(source))
        return source

    def settle(self, abilities: Abilities) -> None:
        """A function's bodies do not depend on preflight."""

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        source = self._source
        self._function = load_function(source) if isinstance(source, str) else source
        self._wants_prompt = _wants_prompt(self._function, self.name)
        self._is_async = inspect.iscoroutinefunction(self._function)
        self._places = asyncio.Semaphore(self.concurrency)
        self._resumed = settled is not None
        # Nothing can prove that a function continues a turn, so its author has to say so.
        return settled or Abilities(prefill=getattr(self._function, "prefill", False) is True)

    def body(self, request: Request) -> Mapping[str, Any]:
        return {"messages": list(request.messages)}

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        messages = body["messages"]
        # Copies, since a pipeline may well append to its list or edit a message.
        argument = _as_prompt(messages) if self._wants_prompt else [dict(m) for m in messages]
        async with self._places:
            began = time.perf_counter()
            try:
                async with asyncio.timeout(self._timeout):
                    result = await self._call(argument)
                reply = _as_reply(result, time.perf_counter() - began)
            except ModelError:
                raise
            except (Exception, SystemExit) as error:
                return self._failed(error)
        self._worked = True
        return reply

    async def close(self) -> None:
        self._threads.close()

    async def _call(self, argument: object) -> object:
        if self._is_async:
            return await self._function(argument)
        result = await self._threads.run(partial(self._function, argument))
        return await result if inspect.isawaitable(result) else result

    def _failed(self, error: BaseException) -> Reply:
        said = str(error)
        if isinstance(error, TimeoutError) and not said:
            said = f"no reply within {self._timeout:g} s"
        cause = f"{type(error).__name__}: {scrub(said, secrets_in_environment())[:500]}"
        self._failures += 1
        if self._failures >= _HOPELESS and not (self._worked or self._resumed):
            raise ModelError(f"{self.name} has failed on every call so far. The last: {cause}")
        return Reply(stop="error", error=_storable(cause))


def name_of(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def qualified_name(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, partial) else function
    named = inner if hasattr(inner, "__qualname__") else type(inner)
    return f"{getattr(named, '__module__', '')}:{named.__qualname__}"


def load_function(name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.rpartition(":")
    if not module_name or not attribute:
        raise InputError(f"python:{name}: write python:MODULE:FUNCTION or python:FILE.py:FUNCTION.")
    try:
        module = _import(module_name)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {scrub(str(error), secrets_in_environment())}"
        raise InputError(f"python:{name}: cannot import {module_name}: {cause}") from error
    function: Any = reduce(lambda at, part: getattr(at, part, None), attribute.split("."), module)
    if not callable(function):
        raise InputError(f"python:{name}: {module_name} has no function named {attribute}.")
    loaded: Callable[..., Any] = function
    return loaded


def _import(name: str) -> object:
    path = Path(name).expanduser().resolve() if name.endswith(".py") else None
    folder = str(path.parent if path else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    if path is None:
        return importlib.import_module(name)
    # Two files may share a name, with each other or with an installed package.
    unique = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if unique not in sys.modules:
        spec = importlib.util.spec_from_file_location(unique, path)
        assert spec and spec.loader
        sys.modules[unique] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[unique])
        except BaseException:
            del sys.modules[unique]
            raise
    return sys.modules[unique]


def _wants_prompt(function: Callable[..., Any], name: str) -> bool:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False
    try:
        signature.bind(None)
    except TypeError:
        raise InputError(
            f"{name} must take one argument, the list of messages, but it takes {signature}."
        ) from None
    first = next(iter(signature.parameters.values()))
    if first.annotation is first.empty:
        return first.name in _PROMPT_NAMES
    return first.annotation in (str, "str")


def _as_prompt(messages: Sequence[Message]) -> str:
    if all(message["role"] != "assistant" for message in messages):
        return "\n\n".join(message["content"] for message in messages)
    return "\n\n".join(f"{m['role'].capitalize()}: {m['content']}" for m in messages)


def _as_reply(result: Any, seconds: float) -> Reply:
    if isinstance(result, Reply):
        return result
    if hasattr(result, "model_dump"):
        result = result.model_dump()
    if isinstance(result, dict) and result.get("choices"):
        return OpenAI().read(result, json.dumps(result, default=str), seconds)
    text = _storable(_text_of(result))
    cut = isinstance(result, Mapping) and result.get("finish_reason") == "length"
    return Reply(text=text, stop="length" if cut else "stop", seconds=seconds, raw=text)


def _text_of(result: Any) -> str:
    if result is None or isinstance(result, str):
        return str(result or "")
    if isinstance(result, bytes):
        return result.decode(errors="replace")
    if isinstance(result, bool | int | float):
        return str(result)
    if isinstance(result, Mapping):
        field = next((field for field in _TEXT_FIELDS if field in result), None)
        if result.get("error") and not (field and result[field]):
            raise RuntimeError(result["error"])
        if field and "answer" not in result:
            return _text_of(result[field])
        return json.dumps(dict(result), ensure_ascii=False, default=str)
    if isinstance(result, list) and all(isinstance(part, Mapping) for part in result):
        # A whole conversation ends in the reply. Anything else is one reply's content blocks.
        if result and result[-1].get("role") == "assistant":
            return _text_of(result[-1])
        if all(part.get("type") for part in result):
            return "".join(part["text"] for part in result if part["type"] == "text")
    if isinstance(result, Iterator):
        return "".join(result)
    for field in _TEXT_FIELDS:
        if hasattr(result, field):
            return _text_of(getattr(result, field))
    raise TypeError(
        f"the function returned a {type(result).__name__}; return the reply as a string"
    )


def _storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
