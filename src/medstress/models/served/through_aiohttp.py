"""HTTP over TLS or through a proxy, with private certificate authorities."""

import os
import ssl
from collections.abc import Mapping

import aiohttp
from yarl import URL

from medstress.errors import InputError
from medstress.models.served.client import (
    CONNECT_SECONDS,
    MOST_BYTES,
    Endless,
    Received,
    Unreachable,
    Untrusted,
)

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class AiohttpClient:
    def __init__(
        self, headers: Mapping[str, str], timeout: float, *, tls: bool, proxy: str | None
    ) -> None:
        # No default headers on the session: aiohttp would also show those to a proxy.
        self._headers = headers
        self._proxy = proxy
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_tls() if tls else True),
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def request(self, url: URL, body: bytes | None) -> Received:
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                content = response.content
                data = bytearray(await content.readany())
                while not content.at_eof():
                    data += await content.readany()
                    if len(data) > MOST_BYTES:
                        response.close()
                        raise Endless
        except aiohttp.ClientError as error:
            raise _translated(error) from error
        return response.status, response.headers, bytes(data)

    async def close(self) -> None:
        await self._session.close()


def _translated(error: aiohttp.ClientError) -> OSError:
    # The text of a response error holds the whole URL, with its query.
    told = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return Untrusted(told)
    if isinstance(error, aiohttp.ClientConnectorError):
        return Unreachable(told)
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return Unreachable("no answer")
    if isinstance(error, TimeoutError):
        return TimeoutError()
    return ConnectionError(told or type(error).__name__)


def _tls() -> ssl.SSLContext:
    context = ssl.create_default_context()
    for path, variable in {os.environ.get(name): name for name in _CA_VARIABLES}.items():
        try:
            if path and os.path.isdir(path):
                context.load_verify_locations(capath=path)
            elif path:
                context.load_verify_locations(path)
        except OSError as error:
            raise InputError(f"{variable}: cannot read certificates in {path}: {error}") from error
    return context
