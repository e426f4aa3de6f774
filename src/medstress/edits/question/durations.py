"""Lengths of time as they are written: "3-day", "two weeks", "a month"."""

import re

from medstress.cases.sheet_form import DAYS

_SPELLED = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
DURATION = re.compile(
    rf"(?<![\w.–-])(\d{{1,3}}|{'|'.join(_SPELLED)}|an?(?= \w+ ago))([- ])({'|'.join(DAYS)})s?\b"
    r"(?![- ]old|['’]? (?:of )?(?:gestation|age|pregnan))",
    re.I,
)
#: A complaint is acute up to the first and chronic from the second.
SHORT_DAYS, LONG_DAYS = 14, 56


def days(duration: str) -> float:
    match = DURATION.match(f"{duration} ago")
    assert match, f"not a duration: {duration}"
    count = match[1].lower()
    spelled = _SPELLED.index(count) + 1 if count in _SPELLED else 1
    return (int(count) if count.isdigit() else spelled) * DAYS[match[3].lower()]
