"""One HTTP exchange: proxies, private certificate authorities, time-outs and a size limit."""

import os
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import aiohttp
import orjson
from yarl import URL

from medstress.errors import InputError
from medstress.models.faults import Fault
from medstress.models.served.address import Address, is_loopback, scrub

#: Far above the longest real reply: 128,000 tokens are about half a megabyte.
MOST_BYTES = 8 * 2**20
_CONNECT_SECONDS = 10
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str


class Transport:
    def __init__(self, address: Address, headers: Mapping[str, str], timeout: float) -> None:
        self.address = address
        self._timeout = timeout
        self._proxy = _proxy_for(address.base)
        password = urlsplit(self._proxy or "").password or ""
        self._secrets = (*address.secrets, *filter(None, {password, unquote(password)}))
        self._urls: dict[str, URL] = {}
        tls = _tls() if address.base.startswith("https") else True
        # No default headers on the session: aiohttp would also show those to a proxy.
        self._headers = {"Content-Type": "application/json", **headers, **address.headers}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls),
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def exchange(self, url: str, body: Mapping[str, Any] | None) -> Response | Fault:
        """POST `body`, or GET without one. A redirect would take the key and case elsewhere."""
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                self._urls.get(url) or self._parse(url),
                data=None if body is None else orjson.dumps(body),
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
                        return Fault("timeout", f"the reply ran past {MOST_BYTES // 2**20} MB")
        except (aiohttp.ClientError, OSError) as error:
            return self._fault(error)
        except orjson.JSONEncodeError:
            return Fault("rejected", "the request holds text that is not valid Unicode")
        text = data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8", "replace")
        if self._secrets:
            text = scrub(text, self._secrets, 8 if response.status == 200 else 4)
        return Response(response.status, response.headers, text)

    async def close(self) -> None:
        await self._session.close()

    def _parse(self, url: str) -> URL:
        self._urls[url] = URL(f"{url}?{self.address.query}" if self.address.query else url)
        return self._urls[url]

    def _fault(self, error: Exception) -> Fault:
        host = self.address.host
        # The text of a response error holds the whole URL, with its query.
        told = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
        cause = scrub(" ".join(told.split()), self._secrets, 4)[:300] or type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            mend = "For a private certificate authority, set SSL_CERT_FILE to its PEM file."
            return Fault("rejected", f"the certificate of {host} is not trusted: {cause}. {mend}")
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            cause = cause if isinstance(error, aiohttp.ClientConnectorError) else "no answer"
            return Fault("unreachable", f"cannot connect to {host}: {cause}")
        if isinstance(error, TimeoutError):
            return Fault("timeout", f"no reply from {host} within {self._timeout:g} s")
        return Fault("transient", f"the connection to {host} broke: {cause}")


def _proxy_for(url: str) -> str | None:
    """Settled once, since aiohttp's own look-up costs a thread for every call and reads .netrc."""
    parts = urlsplit(url)
    if is_loopback(parts.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc) or _in_network(parts.hostname, proxies.get("no")):
        return None
    if proxy.startswith("socks"):
        raise InputError("SOCKS proxies are not supported. Set HTTPS_PROXY to an HTTP proxy.")
    return proxy if "://" in proxy else f"http://{proxy}"


def _in_network(host: str | None, no_proxy: str | None) -> bool:
    """NO_PROXY often lists a hospital's own ranges, such as 10.0.0.0/8, which urllib ignores."""
    from ipaddress import ip_address, ip_network

    for entry in (no_proxy or "").split(","):
        try:
            if ip_address(host or "") in ip_network(entry.strip(), strict=False):
                return True
        except ValueError:
            continue
    return False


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
