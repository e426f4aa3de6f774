"""One HTTP exchange: the route that it takes, its faults in words, and a reply free of keys."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import orjson
from yarl import URL

from medstress.errors import InputError
from medstress.models.faults import Fault
from medstress.models.served.address import Address, is_loopback, scrub
from medstress.models.served.client import MOST_BYTES, Client, Endless, Unreachable, Untrusted
from medstress.models.served.direct import DirectClient


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str


class Transport:
    def __init__(self, address: Address, headers: Mapping[str, str], timeout: float) -> None:
        self.address = address
        self._timeout = timeout
        proxy = _proxy_for(address.base)
        password = urlsplit(proxy or "").password or ""
        self._secrets = (*address.secrets, *filter(None, {password, unquote(password)}))
        self._urls: dict[str, URL] = {}
        headers = {"Content-Type": "application/json", **headers, **address.headers}
        self._client = _client(headers, timeout, tls=address.base.startswith("https"), proxy=proxy)

    async def exchange(self, url: str, body: Mapping[str, Any] | None) -> Response | Fault:
        """POST `body`, or GET without one."""
        try:
            status, headers, data = await self._client.request(
                self._urls.get(url) or self._parse(url),
                None if body is None else orjson.dumps(body),
            )
        except OSError as error:
            return self._fault(error)
        except orjson.JSONEncodeError:
            return Fault("rejected", "the request holds text that is not valid Unicode")
        text = data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8", "replace")
        if self._secrets:
            text = scrub(text, self._secrets, 8 if status == 200 else 4)
        return Response(status, headers, text)

    async def close(self) -> None:
        await self._client.close()

    def _parse(self, url: str) -> URL:
        self._urls[url] = URL(f"{url}?{self.address.query}" if self.address.query else url)
        return self._urls[url]

    def _fault(self, error: OSError) -> Fault:
        host = self.address.host
        cause = scrub(" ".join(str(error).split()), self._secrets, 4)[:300] or type(error).__name__
        if isinstance(error, Untrusted):
            mend = "For a private certificate authority, set SSL_CERT_FILE to its PEM file."
            return Fault("rejected", f"the certificate of {host} is not trusted: {cause}. {mend}")
        if isinstance(error, Unreachable):
            return Fault("unreachable", f"cannot connect to {host}: {cause}")
        if isinstance(error, Endless):
            return Fault("timeout", f"the reply ran past {MOST_BYTES // 2**20} MB")
        if isinstance(error, TimeoutError):
            return Fault("timeout", f"no reply from {host} within {self._timeout:g} s")
        return Fault("transient", f"the connection to {host} broke: {cause}")


def _client(headers: Mapping[str, str], timeout: float, *, tls: bool, proxy: str | None) -> Client:
    if not tls and not proxy:
        return DirectClient(headers, timeout)
    from medstress.models.served.through_aiohttp import AiohttpClient

    return AiohttpClient(headers, timeout, tls=tls, proxy=proxy)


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
