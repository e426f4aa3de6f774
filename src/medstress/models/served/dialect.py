"""What differs between chat APIs, and the terms that preflight settles with one server."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol

from medstress.models.chat import Message, Reply, Request
from medstress.models.served.address import Address
from medstress.models.window import tokens_at_most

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


class Dialect(Protocol):
    @property
    def headers(self) -> Mapping[str, str]: ...

    @property
    def prefill_ways(self) -> Sequence[Mapping[str, Any]]:
        """The values of `Terms.prefill_fields` worth trying, in order."""

    def url(self, address: Address) -> str: ...

    def body(
        self, name: str, messages: Sequence[Message], limit: int, terms: Terms
    ) -> dict[str, Any]: ...

    def read(self, data: Any, raw: str, seconds: float) -> Reply:
        """Raises LookupError, TypeError or AttributeError when `data` is not a chat reply."""

    async def describe(self, name: str, address: Address, lookup: Lookup) -> Description: ...


def shape(dialect: Dialect, name: str, request: Request, terms: Terms) -> dict[str, Any]:
    """The body for a request: its need plus the spare room, as far as the window allows."""
    messages = request.messages if terms.system_role else _without_system(request.messages)
    limit = terms.max_tokens or request.max_tokens + terms.room
    if terms.window and not terms.max_tokens:
        limit = max(request.max_tokens, min(limit, terms.window - tokens_at_most(messages)))
    body = dialect.body(name, messages, min(limit, terms.most_tokens or limit), terms)
    if messages[-1]["role"] == "assistant":
        body.update(terms.prefill_fields)
    return body


def _without_system(messages: Sequence[Message]) -> Sequence[Message]:
    system = [message["content"] for message in messages if message["role"] == "system"]
    first, *rest = [message for message in messages if message["role"] != "system"]
    return [{"role": first["role"], "content": "\n\n".join([*system, first["content"]])}, *rest]


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def fields_of(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
