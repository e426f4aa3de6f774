"""What the two HTTP clients have in common."""

from collections.abc import Mapping
from typing import Protocol

from yarl import URL

#: Far above the longest real reply: 128,000 tokens are about half a megabyte.
MOST_BYTES = 8 * 2**20
CONNECT_SECONDS = 10

#: The status, the headers (found in any case) and the body.
Received = tuple[int, Mapping[str, str], bytes]


class Unreachable(OSError):
    """No connection could be made."""


class Untrusted(OSError):
    """The server's certificate was refused."""


class Endless(OSError):
    """The reply ran past `MOST_BYTES`."""


class Client(Protocol):
    async def request(self, url: URL, body: bytes | None) -> Received:
        """POST `body`, or GET without one. Raises `OSError`, of which `TimeoutError` is a kind.

        Follows no redirect, which would take the key and the case elsewhere.
        """

    async def close(self) -> None: ...
