"""Both HTTP clients against a server that writes its replies byte by byte as given."""

import asyncio
import gzip
from contextlib import asynccontextmanager
from functools import partial

import pytest
from yarl import URL

from medstress.models.served.client import MOST_BYTES, Endless, Unreachable
from medstress.models.served.direct import DirectClient
from medstress.models.served.through_aiohttp import AiohttpClient

pytestmark = pytest.mark.parametrize(
    "make", [DirectClient, partial(AiohttpClient, tls=False, proxy=None)], ids=["direct", "aiohttp"]
)

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
#: In a script, the server closes the connection, or never goes on.
CLOSE, HANG = object(), object()


def sized(body, headers=b""):
    return OK + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


@asynccontextmanager
async def scripted(make, *scripts, timeout=20):
    """Each request gets the next script. Gives a way to ask, and (connection, request) pairs."""
    waiting, seen, tasks = list(scripts), [], []

    async def serve(reader, writer):
        tasks.append(asyncio.current_task())
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                seen.append((writer, head + await reader.readexactly(2)))
                for piece in waiting.pop(0):
                    if piece is CLOSE:
                        return
                    if piece is HANG:
                        await asyncio.Event().wait()
                    writer.write(piece)
                    await writer.drain()
                    await asyncio.sleep(0.002)
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = URL(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/a b?v=1")
    client = make({"api-key": "k"}, timeout)
    try:
        yield partial(client.request, url, b"{}"), seen
    finally:
        await client.close()
        server.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks)


def outcomes(make, *scripts, **options):
    """The body or the error of one request for each script, and what the server saw."""

    async def work():
        found = []
        async with scripted(make, *scripts, **options) as (ask, seen):
            for _ in scripts:
                try:
                    found.append((await ask())[2])
                except OSError as error:
                    found.append(error)
        return found, seen

    return asyncio.run(work())


@pytest.mark.parametrize(
    "script",
    [
        [sized(b"hello")],
        [bytes([byte]) for byte in sized(b"hello")],
        [CHUNKED, b"2\r\nhe\r\n", b"3 \r\nllo\r\n0\r\n\r\n"],
        [b"HTTP/1.0 200 OK\r\n\r\nhe", b"llo", CLOSE],
        [b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello", CLOSE],
        [sized(b"hello", b"Connection: close\r\n"), HANG],
        [b"HTTP/1.1 100 Continue\r\n\r\n", sized(b"hello")],
        [b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello"],
        [sized(gzip.compress(b"hello"), b"content-encoding: gzip\r\n")],
    ],
    ids=["sized", "dripped", "chunked", "to the end", "1.0", "closing", "100", "bare LF", "gzip"],
)
def test_every_way_of_framing_a_reply_gives_its_body(make, script):
    assert outcomes(make, script, script)[0] == [b"hello", b"hello"]


@pytest.mark.parametrize(
    "script",
    [
        [CLOSE],
        [OK + b"Content-", CLOSE],
        [sized(b"hello")[:-1], CLOSE],
        [CHUNKED, b"2\r\nhe\r\n", CLOSE],
        [b"SSH-2.0-OpenSSH\r\n\r\n"],
        [sized(b"hello", b"Content-Encoding: gzip\r\n")],
    ],
    ids=["nothing", "half a head", "short", "short chunks", "not HTTP", "not gzip"],
)
def test_a_broken_reply_is_an_error_and_the_next_call_works(make, script):
    (first, second), _ = outcomes(make, script, [sized(b"next")])
    assert isinstance(first, ConnectionError)
    assert second == b"next"


def test_a_connection_is_kept_and_the_request_is_whole(make):
    _, ((first, request), (second, _)) = outcomes(make, [sized(b"1")], [sized(b"2")])
    assert first is second
    assert request.startswith(b"POST /a%20b?v=1 HTTP/1.1\r\nHost: 127.0.0.1:")
    assert b"\r\napi-key: k\r\n" in request
    assert request.endswith(b"\r\n\r\n{}")


def test_a_reply_that_stalls_times_out(make):
    (first,), _ = outcomes(make, [sized(b"hello")[:-1], HANG], timeout=0.3)
    assert isinstance(first, TimeoutError | Unreachable)


def test_the_reply_to_a_cancelled_call_never_answers_the_next(make):
    async def work():
        async with scripted(make, [b""] * 20 + [sized(b"late")], [sized(b"next")]) as (ask, seen):
            call = asyncio.ensure_future(ask())
            while not seen:
                await asyncio.sleep(0)
            call.cancel()
            await asyncio.wait([call])
            return await ask()

    assert asyncio.run(work())[2] == b"next"


def test_a_reply_past_the_size_limit_is_cut_off_even_when_compressed(make):
    huge = bytes(MOST_BYTES + 2**20)
    packed = sized(gzip.compress(huge, 1), b"Content-Encoding: gzip\r\n")
    found, _ = outcomes(make, [sized(huge)], [packed])
    assert [type(error) for error in found] == [Endless, Endless]
