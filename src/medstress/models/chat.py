"""What every chat model looks like to the rest of medstress."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Protocol, TypedDict


class Message(TypedDict):
    """As OpenAI's chat completions take it, except that `content` is never null."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    #: As the model wrote them, which may not be JSON.
    arguments: str = ""
    id: str = ""
    #: What medstress answered. None where it gave no answer.
    result: str | None = None
    #: What the provider wants back with the call while the turn lasts, such as signed thinking.
    signature: Any = None

    @property
    def values(self) -> dict[str, Any] | None:
        """The arguments, or None where they are not a JSON object."""
        try:
            values = json.loads(self.arguments.strip() or "{}")
        except (ValueError, RecursionError):
            return None
        return values if isinstance(values, dict) else None


def whole(text: str) -> str:
    """Text that UTF-8 can hold. A reply cut inside a character can end in half a surrogate pair."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


#: Why a reply ended, the same for every provider. `error` alone is asked again on resume.
Stop = Literal["stop", "length", "refusal", "blocked", "overflow", "error"]


@dataclass(frozen=True, slots=True)
class Request:
    #: A trailing assistant message is a prefill, allowed only where `Abilities.prefill` holds.
    messages: tuple[Message, ...]
    #: Room for the visible reply. An adapter adds room for hidden reasoning.
    max_tokens: int
    #: Calls that share this key share a prefix and should reach the same slot, replica or worker.
    affinity: str = ""
    #: The only replies that are wanted. The embedded model is held to them; others ignore them.
    choices: tuple[str, ...] = ()
    #: For a model that `keeps_sessions`: calls that share this name are turns of one session.
    dialogue: str = ""
    #: The tools on offer, in OpenAI's form. A model that takes them has `tools` in its body.
    tools: tuple[Mapping[str, Any], ...] = ()
    #: By tool, what its calls are answered with. A call of any other offered tool ends the turn.
    results: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reply:
    #: What the model wrote, without any prefill. Never an error message.
    text: str = ""
    stop: Stop = "stop"
    reasoning: str = ""
    #: The model name that the server reported.
    served: str | None = None
    error: str | None = None
    prompt_tokens: int | None = None
    #: Prompt tokens that the server took from its cache instead of evaluating them.
    cached_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float | None = None
    #: The response as it came, free of keys.
    raw: str = ""
    #: The provider's reason for ending, where it is none that we know.
    odd_end: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Abilities:
    """What preflight settled. Stored with the run and reused on resume, so bodies stay the same."""

    served: str | None = None
    prefill: bool = False
    context_window: int | None = None
    #: JSON: the parameters that are sent, and whatever else the adapter settled.
    settings: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelOptions:
    temperature: float | None = 0.0
    #: Replaces every request's own limit.
    max_tokens: int | None = None
    #: Calls in flight. None lets the adapter choose.
    concurrency: int | None = None
    timeout: float = 300.0
    #: Forbids downloads.
    offline: bool = False
    cluster: str | None = None
    quiet: bool = False
    #: Those that its requests will offer, for preflight to try.
    tools: tuple[Mapping[str, Any], ...] = ()


class Model(Protocol):
    """Made by `medstress.models.spec.make_model`, which opens nothing.

    One that cannot be sent all that a request holds sets `takes_system` or `takes_history` to
    False. One that remembers a dialogue itself sets `keeps_sessions`.
    """

    @property
    def name(self) -> str:
        """The NAME of its spec."""

    @property
    def identity(self) -> str:
        """Part of each call's key: stable between runs, distinct between models, free of keys."""

    @property
    def hosts(self) -> tuple[str, ...]:
        """Where case text will go. Empty when medstress itself sends it nowhere."""

    @property
    def concurrency(self) -> int:
        """The most calls that `send` lets through at once."""

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        """Load or connect, and run preflight unless `settled`. Prefill is tried only if asked for.

        Raises `ModelError` or `InputError` when the model cannot be used.
        """

    def body(self, request: Request) -> Mapping[str, Any]:
        """The JSON that will really be sent. Pure, once started."""

    async def send(self, body: Mapping[str, Any], *, affinity: str = "") -> Reply:
        """One call, with its waiting and retries. A failed call is a reply that stops in `error`.

        Raises `ModelError` only when no later call can succeed, which stops the run, resumable.
        """

    async def close(self) -> None: ...
