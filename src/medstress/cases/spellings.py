"""The names and words of `spellings.toml`."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any

from medstress.files.headers import header_key


@cache
def _spellings() -> dict[str, Any]:
    file = resources.files("medstress.cases").joinpath("spellings.toml")
    return tomllib.loads(file.read_text(encoding="utf-8"))


def names(role: str) -> list[str]:
    return list(_spellings()["columns"][role])


def is_named(column: str | None, role: str) -> bool:
    return column is not None and header_key(column) in map(header_key, names(role))


@cache
def urgency_words() -> dict[str, str]:
    table = _spellings()["urgencies"]
    return {header_key(word): urgency for urgency, words in table.items() for word in words}
