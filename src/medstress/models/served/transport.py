"""One HTTP request, for chat models and tabular endpoints: its route, and its faults in words."""

import os
import ssl
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson

from medstress.errors import InputError
from medstress.models.faults import Fault
from medstress.models.served.address import Address, is_loopback, scrub

#: Far above the longest real reply: 128,000 tokens are about half a megabyte.
MOST_BYTES = 8 * 2**20
CONNECT_SECONDS = 10
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class HttpResponse(NamedTuple):
    status: int
    #: Found in any letter case.
    headers: Mapping[str, str]
    #: Free of keys.
    text: str


class Transport:
    """Follows no redirect, which would take the key and the case elsewhere."""

    def __init__(
        self, address: Address, headers: Mapping[str, str], timeout: float, *, proxied: bool = True
    ) -> None:
        self.address = address
        self._timeout = timeout
        self._proxy = _proxy_for(address.base) if proxied else None
        password = urlsplit(self._proxy or "").password or ""
        self._secrets = (*address.secrets, *filter(None, {password, unquote(password)}))
        # Not the session's default headers, which aiohttp would also show to a proxy.
        self._headers = {"Content-Type": "application/json", **headers, **address.headers}
        tls = _tls() if address.base.startswith("https") else True
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls),
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def request(
        self, url: str, body: Mapping[str, Any] | None, headers: Mapping[str, str] | None = None
    ) -> HttpResponse | Fault:
        """POST `body` as JSON, or GET without one. The address's query is added to `url`."""
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                f"{url}?{self.address.query}" if self.address.query else url,
                data=None if body is None else orjson.dumps(body, default=str),
                headers=_merged(self._headers, headers) if headers else self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                data = bytearray()
                async for piece in response.content.iter_any():
                    data += piece
                    if len(data) > MOST_BYTES:
                        response.close()
                        return Fault("timeout", f"the reply ran past {MOST_BYTES // 2**20} MB")
        except (aiohttp.ClientError, OSError) as error:
            return self._fault(error)
        except orjson.JSONEncodeError:
            return Fault("rejected", "the request holds text that is not valid Unicode")
        text = data.decode("utf-8-sig", "replace")
        shortest = 8 if response.status == 200 else 4
        return HttpResponse(response.status, response.headers, scrub(text, self._secrets, shortest))

    async def close(self) -> None:
        await self._session.close()

    def _fault(self, error: Exception) -> Fault:
        host = self.address.host
        # The text of a response error holds the whole URL, with its query.
        said = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
        cause = scrub(" ".join(said.split()), self._secrets, 4)[:300] or type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            mend = "For a private certificate authority, set SSL_CERT_FILE to its PEM file."
            return Fault("rejected", f"the certificate of {host} is not trusted: {cause}. {mend}")
        if isinstance(error, aiohttp.ClientConnectorError):
            return Fault("unreachable", f"cannot connect to {host}: {cause}")
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Fault("unreachable", f"cannot connect to {host}: no answer")
        if isinstance(error, TimeoutError):
            return Fault("timeout", f"no reply from {host} within {self._timeout:g} s")
        return Fault("transient", f"the connection to {host} broke: {cause}")


def _merged(usual: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    replaced = {name.lower() for name in own}
    return {name: value for name, value in usual.items() if name.lower() not in replaced} | {**own}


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


def _proxy_for(url: str) -> str | None:
    """Settled once, since aiohttp's own look-up costs a thread for every call and reads .netrc."""
    parts = urlsplit(url)
    if is_loopback(parts.hostname or ""):
        return None

    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc) or _in_network(parts.hostname, proxies.get("no")):
        return None
    if proxy.startswith("socks"):
        raise InputError("SOCKS proxies are not supported. Set HTTPS_PROXY to an HTTP proxy.")
    return proxy if "://" in proxy else f"http://{proxy}"


def _in_network(host: str | None, no_proxy: str | None) -> bool:
    """NO_PROXY often lists a hospital's own ranges, such as 10.0.0.0/8, which urllib ignores."""

    for entry in (no_proxy or "").split(","):
        try:
            if ip_address(host or "") in ip_network(entry.strip(), strict=False):
                return True
        except ValueError:
            continue
    return False
