"""A predictive model behind HTTP: `{"instances": [...]}` out, `{"predictions": [...]}` back."""

import http.client
import os
import time
from typing import Any
from urllib.parse import urlsplit

import orjson
import polars as pl

from medstress.errors import InputError, ModelError

KEY = "MEDSTRESS_MODEL_KEY"
BATCH, ATTEMPTS, SECONDS = 500, 5, 120
#: These say that the model could not score the rows. Anything else is not the model's doing.
_REJECTED = (400, 422, 500)
_PASSING = (408, 429, 502, 503, 504)
_FIELDS = ("predictions", "probabilities", "scores", "outputs")


def without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


class Endpoint:
    """Follows no redirect and uses no proxy, so that rows go only to the host that was named."""

    def __init__(self, url: str) -> None:
        try:
            self.parts, self.shown = urlsplit(url), without_secrets(url)
            usable = self.parts.hostname and self.parts.port != 0 and not self.parts.username
        except ValueError:
            usable = False
        if not usable:
            raise InputError(f"--model: write http://HOST:PORT/PATH, and put any key in {KEY}.")
        self.host = self.parts.netloc

    def __call__(self, rows: pl.DataFrame) -> list[Any]:
        return [value for batch in rows.iter_slices(BATCH) for value in self._score(batch)]

    def _score(self, rows: pl.DataFrame) -> list[Any]:
        body = orjson.dumps({"instances": rows.to_dicts()}, default=str)
        for attempt in range(ATTEMPTS):
            try:
                status, reply = self._post(body)
            except (OSError, http.client.HTTPException) as error:
                problem = str(error) or type(error).__name__
            else:
                if status == 200:
                    return self._read(reply, len(rows))
                problem = f"HTTP {status}"
                if status in _REJECTED:
                    raise ValueError(f"{problem}: {reply[:200].decode(errors='replace')}")
                if status not in _PASSING:
                    problem += f"; put its key in {KEY}" * (status in (401, 403))
                    break
            time.sleep(0.25 * 2**attempt * (attempt < ATTEMPTS - 1))
        raise ModelError(f"The model at {self.shown} cannot be used: {problem}.")

    def _post(self, body: bytes) -> tuple[int, bytes]:
        secure = self.parts.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get(KEY, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{KEY} holds a character that cannot be part of a key.")
            headers["Authorization"] = f"Bearer {key}"
        target = self.parts._replace(scheme="", netloc="", fragment="").geturl() or "/"
        connection = kind(self.host, timeout=SECONDS)
        try:
            connection.request("POST", target, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def _read(self, reply: bytes, count: int) -> list[Any]:
        try:
            # Python servers write NaN, which JSON does not have.
            values = orjson.loads(reply.replace(b"NaN", b"null"))
        except orjson.JSONDecodeError:
            values = None
        if isinstance(values, dict):
            if "error" in values and not any(field in values for field in _FIELDS):
                raise ValueError(str(values["error"])[:200])
            values = next((values[field] for field in _FIELDS if field in values), None)
        if not isinstance(values, list) or len(values) != count:
            raise ModelError(
                f'The model at {self.shown} must answer {{"predictions": [...]}}, with one '
                f"prediction for each of the {count} instances."
            )
        return values
