"""A `rest:` file: what it may say, and the request that it makes of some messages."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, ValidationError

from medstress.errors import InputError, problems
from medstress.files.toml import read_toml
from medstress.models.chat import Message
from medstress.models.served.address import Address, make_address, origin, public_url
from medstress.models.served.preflight import GREETING

#: As the product gave it, since one that counts its sessions may want a number back.
SessionId = str | int

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FIELD = re.compile(r"(?<!\$)\{(\w+)\}")
#: Both are filled in one pass, so that nothing in a case is ever taken for either.
_GAP = re.compile(f"{_VARIABLE.pattern}|{_FIELD.pattern}")
_LISTS = frozenset({"messages", "history", "tools"})
_FIELDS = _LISTS | {"message", "system", "session"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_HEADER = re.compile(r"key|token|secret|auth|cookie", re.I)


def _checked_path(path: str) -> str:
    try:
        jmespath.compile(path)
    except JMESPathError:
        raise ValueError(f"{path!r} is not a JMESPath, such as choices[0].text") from None
    return path


JsonPath = Annotated[str, AfterValidator(_checked_path)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Start(_Table):
    """The call that opens a session, on a product that has one."""

    url: str
    body: dict[str, JsonValue] = {}


class StreamForm(_Table):
    #: The name of the events that carry the reply. None for all.
    event: str | None = None
    #: Whether each event holds the whole reply so far, in place of the next piece.
    cumulative: bool = False


class RestFile(_Table):
    url: str
    headers: dict[str, str] = {}
    body: dict[str, JsonValue]
    #: None where the whole response is the reply.
    reply: JsonPath | None = None
    #: Where the server gives its id for a session. None where we make one up.
    session: JsonPath | None = None
    stop: JsonPath | None = None
    #: Where the calls stand, if not under one of the names that chat APIs use.
    tool_calls: JsonPath | None = None
    error: JsonPath = "error"
    greeting: str = GREETING[1]["content"]
    start: Start | None = None
    stream: StreamForm = StreamForm()


class Template:
    """A file with its keys looked up. Raises `InputError` for one that cannot be used."""

    def __init__(self, path: str) -> None:
        try:
            self.file = file = RestFile.model_validate(read_toml(path))
        except ValidationError as error:
            raise InputError(f"{path}: {problems(error)}.") from None
        starts = [file.start.url, file.start.body] if file.start else []
        self.fields = _fields_in([file.url, file.headers, file.body]) & _FIELDS
        try:
            _check_fields(file, self.fields)
            self._keys = _look_up([file.url, file.headers, file.body, *starts])
            self.address = self._address()
        except (ValueError, InputError) as error:
            raise InputError(f"{path}: {error}") from None
        # Keys stand in the file by name, so a new key is the same model and a new address is not.
        place = self.address.host, public_url(self._with_root(file.url))
        written = file.model_dump_json(exclude_defaults=True)
        self.digest = hashlib.sha256(f"{place}{written}".encode()).hexdigest()[:16]

    def url(self, template: str, session: SessionId | None) -> str:
        """Without any user and password, which go in a header."""
        parts = urlsplit(self._whole_url(template, session))
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def headers(self, session: SessionId | None) -> dict[str, str]:
        filled = self._fill(self.file.headers, {"session": _as_text(session)})
        return {name: value for name, value in filled.items() if value}

    def start_body(self, start: Start, session: SessionId | None) -> dict[str, Any]:
        return dict(self._fill(start.body, {"session": session}))

    def body(self, sent: Mapping[str, Any], session: SessionId | None) -> dict[str, Any]:
        messages: Sequence[Message] = sent["messages"]
        system = "\n\n".join(m["content"] for m in messages if m["role"] == "system")
        turns = [m for m in messages if m["role"] != "system" or "system" not in self.fields]
        values = {"message": turns[-1]["content"], "messages": turns, "history": turns[:-1]}
        others = {"system": system, "session": session, "tools": sent.get("tools", [])}
        return dict(self._fill(self.file.body, {**values, **others}))

    def _fill(self, value: Any, values: Mapping[str, Any]) -> Any:
        if isinstance(value, dict):
            return {name: self._fill(item, values) for name, item in value.items()}
        if isinstance(value, list):
            return [self._fill(item, values) for item in value]
        if not isinstance(value, str):
            return value
        if (whole := _FIELD.fullmatch(value)) and whole[1] in values:
            return values[whole[1]]
        return _GAP.sub(
            lambda gap: self._keys[gap[1]] if gap[1] else _as_text(values.get(gap[2], gap[0])),
            value,
        )

    def _with_root(self, template: str) -> str:
        """A variable that opens a URL is the server's address. Any other is a key."""
        if not (root := _VARIABLE.match(template)):
            return template
        address, path = self._keys[root[1]], template[root.end() :]
        return address.rstrip("/") + path if path.startswith("/") else address + path

    def _whole_url(self, template: str, session: SessionId | None) -> str:
        return _GAP.sub(
            lambda gap: quote(
                self._keys.get(gap[1], gap[0]) if gap[1] else _as_text(session), safe=""
            ),
            self._with_root(template),
        )

    def _address(self) -> Address:
        file = self.file
        urls = [file.url, *([file.start.url] if file.start else [])]
        # Two different sessions show whether a session could change the host.
        if len({origin(self._whole_url(url, session)) for url in urls for session in "12"}) > 1:
            raise ValueError("every call must go to the one host of `url`, as it gets the keys.")
        for name, value in self.headers("").items():
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise ValueError(f"the header {name!r} holds a line break or an unusual character.")
        roots = {root[1] for url in urls if (root := _VARIABLE.match(url))}
        keys = {name: key for name, key in self._keys.items() if name not in roots}
        advice = f"Check {', '.join(keys)}." if keys else "Give its key in the file's `headers`."
        address = make_address(self._whole_url(file.url, None), "", None, advice)
        written = (
            v.rpartition(" ")[2] for n, v in file.headers.items() if _SECRET_HEADER.search(n)
        )
        encoded = (quote(key, safe="") for key in keys.values())
        secrets = {*address.secrets, *keys.values(), *encoded, *written}
        return replace(address, query="", secrets=tuple(sorted(secrets, key=len, reverse=True)))


def _as_text(value: object) -> str:
    return "" if value is None else str(value)


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _fields_in(value: Any) -> set[str]:
    return {name for text in _strings(value) for name in _FIELD.findall(text)}


def _check_fields(file: RestFile, used: set[str]) -> None:
    starts = [file.start.url, file.start.body] if file.start else []
    if misplaced := _fields_in([file.url, file.headers, *starts]) - {"session"}:
        raise ValueError(
            f"{{{min(misplaced)}}} cannot stand in a URL, a header or `start`: only {{session}} "
            "can. Case text goes in `body`, and a key is written ${VARIABLE}."
        )
    for text in _strings(file.body):
        whole = _FIELD.fullmatch(text)
        if whole and whole[1] not in _FIELDS:
            known = ", ".join(f"{{{name}}}" for name in sorted(_FIELDS))
            raise ValueError(f"there is no {text}. Choose from: {known}.")
        if not whole and (lists := _fields_in(text) & _LISTS):
            raise ValueError(f"{{{min(lists)}}} is a list, so it must be a whole value by itself.")
    if not used & {"message", "messages"}:
        raise ValueError('`body` has no place for the case. Write "{message}" or "{messages}".')
    if "tools" in used and "messages" not in used:
        raise ValueError('"{tools}" needs "{messages}", which carries the results of the calls.')
    if (file.session or file.start) and "session" not in used:
        raise ValueError(
            "the session is never sent. Write {session} in `body`, `url` or `headers`."
        )


def _look_up(value: Any) -> dict[str, str]:
    names = dict.fromkeys(name for text in _strings(value) for name in _VARIABLE.findall(text))
    keys = {name: os.environ.get(name, "").strip() for name in names}
    if unset := [name for name, key in keys.items() if not key]:
        raise ValueError(f"set {', '.join(unset)} in the environment.")
    return keys
