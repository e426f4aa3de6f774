"""The wording that the readers know, compiled from `phrases.toml` on first use."""

import re
import tomllib
from functools import cache
from importlib.resources import files


@cache
def _lists() -> dict[str, list[str]]:
    sections = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
    return {f"{s}.{name}": items for s, lists in sections.items() for name, items in lists.items()}


def _expand(template: str) -> str:
    return re.sub(
        r"<([a-z_]+\.[a-z_-]+)>", lambda m: f"(?:{_expand('|'.join(_lists()[m[1]]))})", template
    )


@cache
def pattern(template: str) -> re.Pattern[str]:
    """A case-blind pattern in which `<section.list>` stands for any phrase of that list."""
    return re.compile(_expand(template), re.IGNORECASE | re.MULTILINE)
