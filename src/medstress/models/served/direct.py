"""Plain HTTP to one server, over kept connections and llhttp's parser.

A server on one's own network can answer thousands of calls a second, and a general client then
costs more CPU than all the rest of a call. TLS and proxies are left to aiohttp.
"""

import asyncio
import time
import zlib
from collections.abc import Mapping
from typing import Any, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser
from multidict import CIMultiDict
from yarl import URL

from medstress.models.served.client import (
    CONNECT_SECONDS,
    MOST_BYTES,
    Endless,
    Received,
    Unreachable,
)

#: A firewall may forget an idle connection without telling either end.
_IDLE_SECONDS = 15


class DirectClient:
    def __init__(self, headers: Mapping[str, str], timeout: float) -> None:
        own = {"User-Agent": "medstress", "Accept": "*/*", "Accept-Encoding": "identity"}
        self._headers = "".join(
            f"{name}: {value}\r\n" for name, value in {**own, **headers}.items()
        )
        self._timeout = timeout
        self._idle: list[_Connection] = []

    async def request(self, url: URL, body: bytes | None) -> Received:
        head = (
            f"{url.raw_path_qs} HTTP/1.1\r\nHost: {url.host_port_subcomponent}\r\n{self._headers}"
        )
        if body is None:
            message = f"GET {head}\r\n".encode()
        else:
            message = f"POST {head}Content-Length: {len(body)}\r\n\r\n".encode() + body
        connection = self._kept() or await self._connect(url)
        try:
            received = await connection.send(message, self._timeout)
        except BaseException:
            # Its reply may yet come, and must never pass for the next call's.
            connection.close()
            raise
        self._idle.append(connection)
        return received

    async def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        await asyncio.sleep(0)  # The loop closes the sockets on its next turn.

    def _kept(self) -> "_Connection | None":
        while self._idle:
            connection = self._idle.pop()
            if connection.is_fit():
                return connection
            connection.close()
        return None

    async def _connect(self, url: URL) -> "_Connection":
        loop = asyncio.get_running_loop()
        # uvloop, which a user's own imports may have installed, does not know this option.
        eyeballs: dict[str, Any] = {"happy_eyeballs_delay": 0.25}
        options = eyeballs if isinstance(loop, asyncio.BaseEventLoop) else {}
        try:
            async with asyncio.timeout(min(CONNECT_SECONDS, self._timeout)):
                _, connection = await loop.create_connection(
                    _Connection, url.raw_host or "", url.port or 80, **options
                )
        except OSError as error:
            raise Unreachable(str(error) or "no answer") from error
        return connection


class _Connection(asyncio.Protocol):
    """One call at a time. The methods named `on_...` are called by the parser."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._parser = HttpResponseParser(self)
        # Slips of small servers that aiohttp, too, lets pass.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        self._reply: asyncio.Future[Received] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._last_used = 0.0
        self._size = 0
        self._headers = CIMultiDict[str]()
        self._body: list[bytes] | None = None

    def send(self, message: bytes, timeout: float) -> "asyncio.Future[Received]":
        self._size = 0
        self._reply = self._loop.create_future()
        self._deadline = self._loop.time() + timeout
        # One timer serves a connection's calls, and is set again only when it rings.
        self._timer = self._timer or self._loop.call_at(self._deadline, self._ring)
        self._transport.write(message)
        return self._reply

    def is_fit(self) -> bool:
        idle = time.monotonic() - self._last_used
        return idle < _IDLE_SECONDS and not self._transport.is_closing()

    def close(self) -> None:
        self._fail(ConnectionError("the server closed it"))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._size += len(data)
        if self._reply is None:
            self.close()
        elif self._size > MOST_BYTES:
            self._fail(Endless())
        else:
            try:
                self._parser.feed_data(data)
            except (HttpParserError, HttpParserUpgrade) as error:
                self._fail(ConnectionError(f"the reply is not HTTP ({error})"))

    def connection_lost(self, exc: Exception | None) -> None:
        chunked = "chunked" in self._headers.get("Transfer-Encoding", "").lower()
        ends_with_connection = not chunked and "Content-Length" not in self._headers
        if exc is None and self._body is not None and ends_with_connection:
            self.on_message_complete()
        self._fail(ConnectionError(str(exc or "the server closed it")))

    def on_message_begin(self) -> None:
        self._headers = CIMultiDict()
        if self._reply is None:
            self.close()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.add(name.decode("latin-1"), value.decode("latin-1"))

    def on_headers_complete(self) -> None:
        self._body = []

    def on_body(self, data: bytes) -> None:
        if self._body is not None:
            self._body.append(data)

    def on_message_complete(self) -> None:
        status, body, self._body = self._parser.get_status_code(), b"".join(self._body or ()), None
        if status < 200:
            return  # Such as `100 Continue`, which the real reply follows.
        try:
            if self._headers.get("Content-Encoding", "").lower() in ("gzip", "deflate"):
                body = _inflated(body)
        except OSError as error:
            self._fail(error)
        if reply := self._take_reply():
            reply.set_result((status, self._headers, body))
        self._last_used = time.monotonic()
        if not self._parser.should_keep_alive():
            self.close()

    def _ring(self) -> None:
        rang, self._timer = self._timer, None
        if rang and self._deadline > rang.when():
            self._timer = self._loop.call_at(self._deadline, self._ring)
        elif self._reply:
            self._fail(TimeoutError())

    def _fail(self, error: OSError) -> None:
        if self._timer:
            self._timer.cancel()
        if reply := self._take_reply():
            reply.set_exception(error)
        self._transport.abort()

    def _take_reply(self) -> "asyncio.Future[Received] | None":
        """Ends the call under way. Gives its future, if anyone still waits for it."""
        reply, self._reply = self._reply, None
        return None if reply is None or reply.done() else reply


def _inflated(body: bytes) -> bytes:
    """For gateways that compress a reply unasked."""
    try:
        whole = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MOST_BYTES + 1)
    except zlib.error as error:
        raise ConnectionError("the reply cannot be decompressed") from error
    if len(whole) > MOST_BYTES:
        raise Endless
    return whole
