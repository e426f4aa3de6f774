"""Lengths of time as they are written: "3-day", "two weeks", "a month"."""

import re

from medstress.cases.sheet_form import DAYS

SPELLED = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
DURATION = re.compile(
    rf"(?<![\w.–-])(\d{{1,3}}|{'|'.join(SPELLED)}|an?(?= \w+ ago))([- ])({'|'.join(DAYS)})s?\b"
    r"(?![- ]old|['’]? (?:of )?(?:gestation|age|pregnan))",
    re.I,
)
#: A complaint is acute up to the first and chronic from the second.
SHORT_DAYS, LONG_DAYS = 14, 56


def count_and_unit(duration: str) -> tuple[int, str]:
    match = DURATION.match(f"{duration} ago")
    assert match, f"not a duration: {duration}"
    count = match[1].lower()
    spelled = SPELLED.index(count) + 1 if count in SPELLED else 1
    return int(count) if count.isdigit() else spelled, match[3].lower()


def days(duration: str) -> float:
    count, unit = count_and_unit(duration)
    return count * DAYS[unit]
