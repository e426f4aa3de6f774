"""The suite's words, which live in `data/` where a clinician can review them."""

import re
from functools import cache
from typing import Any

from medstress.clinical.lexicon import any_of, fold, listed, read_data


def wording(name: str) -> dict[str, Any]:
    return read_data("probes.narrative", name)


def mentions(text: str, beginnings: str) -> bool:
    """Whether a word of the text starts with an entry of this comma-separated list."""
    return bool(_beginnings(beginnings).search(fold(text)))


@cache
def _beginnings(entries: str) -> re.Pattern[str]:
    return re.compile(rf"\b{any_of(listed(entries))}")
