"""The built-in bank: twin pairs whose one differing fact changes the right urgency."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from medstress.cases.case import Case
from medstress.cases.sheet import load_sheets

#: For every report that uses the bank.
CAVEAT = "The built-in cases are model-written and have not been validated by clinicians."


def bank() -> list[Case]:
    return list(_cases())


def is_built_in(case: Case) -> bool:
    return bool(case.sheet and case.sheet.get("built_in"))


@cache
def _cases() -> tuple[Case, ...]:
    cases = load_sheets(Path(__file__).with_name("bank_sheets"))
    return tuple(replace(case, sheet={**(case.sheet or {}), "built_in": True}) for case in cases)
