"""A server's address, the key that belongs to it, and keeping that key out of what is stored."""

import base64
import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

from medstress.errors import InputError

KEYS_VARIABLE = "MEDSTRESS_KEYS"
_PUBLIC_QUERY = ("api-version",)
_SECRET_QUERY = re.compile(r"key|token|secret|pass|auth|sig|code", re.I)
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)(?:_|$)", re.I)


@dataclass(frozen=True, slots=True)
class Address:
    #: Without user, password, query or a trailing slash.
    base: str
    query: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    #: How to give this host a key, for when it refuses ours.
    key_advice: str = ""

    @property
    def host(self) -> str:
        return urlsplit(self.base).netloc

    @property
    def root(self) -> str:
        """Where a server's own routes are, beside the compatible ones under /v1."""
        return self.base.removesuffix("/v1")


def split_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")
            return parts
    except ValueError:
        pass
    raise InputError(
        f"{public_url(url)!r} is not a server's URL. Write it like http://127.0.0.1:8000/v1, "
        "with any special character of a password percent-encoded."
    )


def origin(url: str) -> tuple[str, str, int]:
    parts = split_url(url)
    return parts.scheme, parts.hostname or "", parts.port or (80, 443)[parts.scheme == "https"]


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".") == "localhost"
    return address.is_loopback or address.is_unspecified


def public_url(url: str) -> str:
    """Without user, password or any query value that might be a key. Takes malformed URLs too."""
    scheme, mark, rest = url.partition("://") if "://" in url else ("", "", url)
    path, _, query = rest.rpartition("@")[2].partition("#")[0].partition("?")
    kept = urlencode([pair for pair in parse_qsl(query) if pair[0] in _PUBLIC_QUERY])
    return f"{scheme}{mark}{path}{'?' if kept else ''}{kept}"


def make_address(url: str, header: str, key: str | None, key_advice: str) -> Address:
    """`header` carries the key; Authorization carries it as a bearer token."""
    parts = split_url(url)
    headers = {}
    secrets = [value for name, value in parse_qsl(parts.query) if _SECRET_QUERY.search(name)]
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        headers["Authorization"] = f"Basic {token}"
        secrets += [token, password or user]
    if key:
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"The key holds a line break or an unusual character. {key_advice}")
        headers[header] = f"Bearer {key}" if header == "Authorization" else key
        secrets.append(key)
    base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return Address(base, parts.query, headers, tuple(secrets), key_advice)


def key_for_host(url: str) -> str | None:
    """From MEDSTRESS_KEYS: HOST=KEY or HOST:PORT=KEY, separated by commas or spaces."""
    keys = {}
    for entry in re.findall(r"[^\s,]+", os.environ.get(KEYS_VARIABLE, "")):
        host, _, key = entry.partition("=")
        if not key:
            raise InputError(f"Write {KEYS_VARIABLE} as HOST=KEY, with commas between several.")
        keys[host.rpartition("://")[2].partition("/")[0].lower()] = key
    _, host, port = origin(url)
    host = f"[{host}]" if ":" in host else host
    return keys.get(f"{host}:{port}") or keys.get(host)


def scrub(text: str, secrets: Iterable[str], shortest: int = 8) -> str:
    """Placeholder keys such as `x` or `none` are left, since they are also words of a reply."""
    for secret in secrets:
        if len(secret) >= shortest:
            text = text.replace(secret, "[key]").replace(secret.replace("/", "\\/"), "[key]")
    return text


def secrets_in_environment() -> list[str]:
    """For errors from code that finds its own keys."""
    return [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
