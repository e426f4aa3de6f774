"""What is learnt after a run, such as ratings, kept beside it as a list that only grows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter

from medstress.errors import StoreError
from medstress.store.folder import write_private

T = TypeVar("T")

FORMAT = 1


def read_journal(path: Path, entry: type[T]) -> list[T]:
    if not path.exists():
        return []
    try:
        values: Mapping[str, Any] = orjson.loads(path.read_bytes())
        if values["format"] > FORMAT:
            raise StoreError(f"{path} is from a newer version of medstress. Upgrade to open it.")
        return list(map(TypeAdapter(entry).validate_python, values["entries"]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"{path} is damaged. Restore it from a backup, or move it away."
        ) from error


def add_to_journal(path: Path, entry: type[T], entries: Sequence[T]) -> None:
    """The caller holds the folder's lock."""
    values = {"format": FORMAT, "entries": [*read_journal(path, entry), *entries]}
    write_private(path, orjson.dumps(values, option=orjson.OPT_INDENT_2))
