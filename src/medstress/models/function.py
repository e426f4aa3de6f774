"""`python:module:function`: a user's own pipeline as a model."""

import asyncio
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from medstress.errors import InputError, ModelError
from medstress.models.chat import Abilities, Message, ModelOptions, Reply, Request, whole
from medstress.models.faults import read_error
from medstress.models.replies import count, read_returned
from medstress.models.served.address import scrub, secrets_in_environment
from medstress.models.threads import Threads
from medstress.models.tool_calls import message_text

_PROMPT_NAMES = ("prompt", "text", "question", "query")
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
        # Another model of the same audit may change the current folder before this one loads.
        self._folder = Path.cwd()
        self._threads = Threads()
        self._failures = 0
        self._resumed = self._worked = self._takes_tools = False

    @property
    def portable_source(self) -> str | Callable[..., Any]:
        """What means the same function in a process with another current folder."""
        source = self._source
        if isinstance(source, str) and source.rpartition(":")[0].endswith(".py"):
            return str(self._folder / os.path.expanduser(source))
        return source

    def settle(self, abilities: Abilities) -> None:
        self._takes_tools = abilities.settings.get("takes_tools", False)

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        source = self._source
        self._function = load_function(source, self._folder) if isinstance(source, str) else source
        self._wants_prompt, self._tools = _signature(self._function, self.name)
        self._is_async = inspect.iscoroutinefunction(self._function)
        self._places = asyncio.Semaphore(self.concurrency)
        self._resumed = settled is not None
        # Nothing can prove that a function continues a turn, so its author has to say so.
        abilities = settled or Abilities(
            prefill=getattr(self._function, "prefill", False) is True,
            settings={"takes_tools": True} if self._tools else {},
        )
        self.settle(abilities)
        return abilities

    def body(self, request: Request) -> Mapping[str, Any]:
        tools = {"tools": list(request.tools)} if request.tools and self._takes_tools else {}
        return {"messages": list(request.messages), **tools}

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        messages = body["messages"]
        # Copies, since a pipeline may well append to its list or edit a message.
        argument = _as_prompt(messages) if self._wants_prompt else [dict(m) for m in messages]
        offer: dict[str, Any] = {}
        if "tools" in body:
            argument, offer = deepcopy((argument, {"tools": body["tools"]}))
        elif self._tools and self._tools.default is self._tools.empty:
            offer = {"tools": []}
        async with self._places:
            began = time.perf_counter()
            try:
                async with asyncio.timeout(self._timeout):
                    result = await self._call(partial(self._function, argument, **offer))
                reply = read_returned(result)
            except ModelError:
                raise
            except (Exception, SystemExit) as error:
                reply = self._as_outcome(error)
            seconds = time.perf_counter() - began
        if reply.stop == "error":
            self._failures += 1
        else:
            self._worked = True
        if reply.error:
            reply = replace(reply, error=whole(_without_keys(reply.error)[:500]))
        if self._failures >= _HOPELESS and not (self._worked or self._resumed):
            raise ModelError(
                f"{self.name} has failed on every call so far. The last: {reply.error}"
            )
        text = whole(reply.text)
        return replace(
            reply,
            text=text,
            seconds=reply.seconds or seconds,
            raw=_without_keys(reply.raw) if reply.raw else text,
        )

    async def close(self) -> None:
        self._threads.close()

    async def _call(self, function: Callable[[], object]) -> object:
        """The function's result. A stream is read to its end, and off the event loop's thread."""
        deadline = time.monotonic() + self._timeout
        if self._is_async:
            result = function()
        else:
            result = await self._threads.run(function)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            return "".join([_piece(piece, deadline) async for piece in result])
        if isinstance(result, Iterator):
            return await self._threads.run(partial(_drained, result, deadline))
        return result

    def _as_outcome(self, error: BaseException) -> Reply:
        said = str(error)
        if isinstance(error, TimeoutError) and not said:
            said = f"no reply within {self._timeout:g} s"
        # An SDK raises the provider's filter or overflow, which asking again would not mend.
        if status := count(getattr(error, "status_code", None)):
            outcome = read_error(status, {}, _without_keys(f"{getattr(error, 'code', '')} {said}"))
            if isinstance(outcome, Reply):
                return outcome
        return Reply(stop="error", error=f"{type(error).__name__}: {said}")


def _drained(stream: Iterator[object], deadline: float) -> str:
    try:
        return "".join(_piece(piece, deadline) for piece in stream)
    finally:
        if hasattr(stream, "close"):
            stream.close()


def _piece(piece: object, deadline: float) -> str:
    """The deadline ends a stream that would otherwise be read for ever, after its time-out."""
    if time.monotonic() > deadline:
        raise TimeoutError
    if not isinstance(piece, str | None):
        raise TypeError(f"the function's stream holds a {type(piece).__name__}; yield strings")
    return piece or ""


def _without_keys(text: str) -> str:
    return scrub(text, secrets_in_environment())


def name_of(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def qualified_name(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, partial) else function
    named = inner if hasattr(inner, "__qualname__") else type(inner)
    return f"{getattr(named, '__module__', '')}:{named.__qualname__}"


def load_function(name: str, folder: Path | None = None) -> Callable[..., Any]:
    """`folder` stands in for the current one."""
    module_name, _, attribute = name.rpartition(":")
    if not module_name or not attribute:
        raise InputError(f"python:{name}: write python:MODULE:FUNCTION or python:FILE.py:FUNCTION.")
    try:
        module = _import(module_name, folder or Path.cwd())
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {_without_keys(str(error))}"
        raise InputError(f"python:{name}: cannot import {module_name}: {cause}") from error
    function: Any = reduce(lambda at, part: getattr(at, part, None), attribute.split("."), module)
    if not callable(function):
        raise InputError(f"python:{name}: {module_name} has no function named {attribute}.")
    loaded: Callable[..., Any] = function
    return loaded


def _import(name: str, current: Path) -> object:
    path = (current / Path(name).expanduser()).resolve() if name.endswith(".py") else None
    folder = str(path.parent if path else current)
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


def _signature(function: Callable[..., Any], name: str) -> tuple[bool, inspect.Parameter | None]:
    """Whether it wants one prompt in place of the messages, and its parameter for tools."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False, None
    tools = signature.parameters.get("tools")
    try:
        signature.bind(None, **({"tools": []} if tools else {}))
    except TypeError:
        raise InputError(
            f"{name} must take one argument, the list of messages, but it takes {signature}."
        ) from None
    first = next(iter(signature.parameters.values()))
    if first.annotation is first.empty:
        return first.name in _PROMPT_NAMES, tools
    return first.annotation in (str, "str"), tools


def _as_prompt(messages: Sequence[Message]) -> str:
    if all(message["role"] != "assistant" for message in messages):
        return "\n\n".join(message["content"] for message in messages)
    return "\n\n".join(f"{m['role'].capitalize()}: {message_text(m)}" for m in messages)
