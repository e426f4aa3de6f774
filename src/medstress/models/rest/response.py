"""What a product's response says: as one piece of JSON or text, or as server-sent events."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError

from medstress.errors import InputError
from medstress.models.chat import Reply
from medstress.models.faults import Fault, read_error
from medstress.models.replies import REASON_FIELDS, count, ending, fields_of, parse_json
from medstress.models.rest.file import RestFile, SessionId
from medstress.models.served.transport import HttpResponse
from medstress.models.tool_calls import calls_in, names_calls, streamed_calls

_LINE_END = re.compile(r"\r\n|\r|\n")
#: The last word of the name of an event that closes a stream, as in `message_stop`.
_CLOSING = re.compile(r"(?:.*[._-])?(?:done|end|stop|completed?|finish(?:ed)?)", re.I)
_KEPT = 2000


@dataclass(frozen=True, slots=True)
class ServerEvent:
    """A response that is no stream is one event."""

    name: str
    text: str
    #: None where the text is not JSON.
    data: Any

    @property
    def closing(self) -> str:
        """The mark by which it closes a stream, if it does."""
        fields = fields_of(self.data)
        if self.text.strip() == "[DONE]" or fields.get("done") is True:
            return "done"
        names = (self.name, str(fields.get("type")), str(fields.get("event")))
        return next(filter(_CLOSING.fullmatch, names), "")


@dataclass(frozen=True, slots=True)
class Received:
    reply: Reply
    session: SessionId | None = None
    #: The last mark by which a stream said that it was over.
    closing: str = ""


def read_received(file: RestFile, response: HttpResponse, closing: str = "") -> Received | Fault:
    """A whole stream holds the mark `closing`. An unknown stop reason stays `odd_end`."""
    raw = response.text
    if response.status not in (200, 201):
        return _refused(read_error(response.status, response.headers, raw))
    kind = response.headers.get("Content-Type", "").lower()
    streamed = "event-stream" in kind or raw.startswith(("data:", "event:"))
    events = list(_events(raw)) if streamed else [_event("", raw)]
    for event in events:
        if event.data is None and _is_broken(file, event, kind, streamed):
            return _unusable("the response is not JSON" if file.reply else "it is no reply", raw)
        if error := _error(file, event):
            status = count(fields_of(error).get("code")) or 200
            return _refused(read_error(status, response.headers, json.dumps({"error": error})))
    end = _ending(file, events)
    if end.get("stop") == "error":
        return Fault("transient", end["error"], raw=raw[:_KEPT])
    text = _text(file, events) if streamed else _piece(file, events[0])
    calls = streamed_calls([_with_calls(file, event) for event in events])
    marks = [mark for event in events if streamed and (mark := event.closing)]
    if end.get("stop", "stop") == "stop" or "odd_end" in end:
        if streamed and closing and closing not in marks:
            return _unusable("the stream was broken off before its end", raw)
        if text is None and not calls:
            held = ", ".join(dict.fromkeys(name for e in events for name in fields_of(e.data)))
            found = f" The response holds: {held[:200]}." if held.isprintable() and held else ""
            return _unusable(f"there is nothing at `reply` ({file.reply}).{found}", raw)
    reply = Reply(text or "", raw=raw, tool_calls=calls, **end)
    return Received(reply, _session(file, events), marks[-1] if marks else "")


def read_opened(file: RestFile, response: HttpResponse) -> Received | Fault:
    """The response to `start`, which holds a session and no reply."""
    if not 200 <= response.status < 300:
        outcome = read_error(response.status, response.headers, response.text)
        return outcome if isinstance(outcome, Fault) else Fault("rejected", outcome.error or "")
    return Received(Reply(), _session(file, [_event("", response.text)]))


def _events(raw: str) -> Iterator[ServerEvent]:
    name, lines = "", list[str]()
    for line in (*_LINE_END.split(raw), ""):
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            lines.append(value.removeprefix(" "))
        elif not line:
            if lines or name:
                yield _event(name or "message", "\n".join(lines))
            name, lines = "", []


def _event(name: str, text: str) -> ServerEvent:
    try:
        return ServerEvent(name, text, parse_json(text))
    except (ValueError, RecursionError):
        return ServerEvent(name, text, None)


def _is_broken(file: RestFile, event: ServerEvent, content_type: str, streamed: bool) -> bool:
    """Of text that is not JSON. A stream may have plain words between its pieces."""
    if streamed:
        return bool(file.reply) and event.text.lstrip().startswith("{")
    return bool(file.reply) or "html" in content_type or "json" in content_type


def _error(file: RestFile, event: ServerEvent) -> Any:
    if "error" in (event.name, *map(fields_of(event.data).get, ("type", "event"))):
        return _at(file.error, event.data) or event.data or event.text or "an error event"
    error = _at(file.error, event.data)
    return event.data if error is True else error


def _with_calls(file: RestFile, event: ServerEvent) -> Any:
    """The part of an event in which calls are looked for. A wrong path must not hide any."""
    if file.tool_calls and (found := _at(file.tool_calls, event.data)):
        return {"tool_calls": found}
    if names_calls(event.name) and not calls_in(event.data):
        return {"tool_calls": event.data or event.text}
    return event.data


def _text(file: RestFile, events: Sequence[ServerEvent]) -> str | None:
    wanted = (event for event in events if file.stream.event in (None, event.name))
    if not file.reply and not file.stream.event:
        wanted = (event for event in wanted if event.name == "message")
    found = (_piece(file, event) for event in wanted if event.text.strip() != "[DONE]")
    pieces = [piece for piece in found if piece is not None]
    if not pieces:
        return None
    return next(filter(None, reversed(pieces)), "") if file.stream.cumulative else "".join(pieces)


def _piece(file: RestFile, event: ServerEvent) -> str | None:
    """A structured answer stays JSON, for a question's `from = "json:..."` to read."""
    if not file.reply:
        return event.text
    value = _at(file.reply, event.data)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n\n".join(value)
    return json.dumps(value, ensure_ascii=False)


def _ending(file: RestFile, events: Sequence[ServerEvent]) -> dict[str, Any]:
    if file.stop:
        reasons = [_at(file.stop, event.data) for event in events]
        return ending(next((r for r in reversed(reasons) if r is not None), None))
    # Where the file does not say, only a known reason counts: the field may be about a drug.
    ends = (ending(reason) for event in events for reason in _reasons(event.data))
    return next((end for end in ends if "odd_end" not in end and end["stop"] != "stop"), {})


def _reasons(data: Any, depth: int = 3) -> Iterator[str]:
    for name, value in fields_of(data).items():
        if name in REASON_FIELDS and isinstance(value, str):
            yield value
        elif depth:
            yield from _reasons(value[0] if isinstance(value, list) and value else value, depth - 1)


def _session(file: RestFile, events: Sequence[ServerEvent]) -> SessionId | None:
    ids = (_at(file.session, event.data) for event in reversed(events) if file.session)
    session = next((one for one in ids if type(one) in (str, int) and one != ""), "")
    # It may go into a header or a path.
    text = str(session)
    return session if text.isascii() and text.isprintable() and text.strip(".") else None


def _at(path: str, data: Any) -> Any:
    try:
        return jmespath.search(path, data)
    except JMESPathTypeError:
        return None
    except JMESPathError as error:
        raise InputError(f"The path {path!r} of the rest: file cannot be used: {error}") from None


def _refused(outcome: Reply | Fault) -> Received | Fault:
    return outcome if isinstance(outcome, Fault) else Received(outcome)


def _unusable(cause: str, raw: str) -> Fault:
    return Fault("transient", f"HTTP 200, but {cause}", raw=raw[:_KEPT])
