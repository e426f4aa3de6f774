"""A file of kept failures, read as a case file. Its `kept` column holds all that `check` needs."""

from dataclasses import replace

from pydantic import ValidationError

from medstress.cases.question import NAMES, Question, built_in
from medstress.errors import InputError, problems
from medstress.files.table import InputTable

KEPT = "kept"


def is_kept(table: InputTable) -> bool:
    return all(isinstance(record.values.get(KEPT), dict) for record in table)


def kept_cases(table: InputTable) -> tuple[InputTable, Question | None]:
    """The rows that are cases, and the question that their answers belong to."""
    cases = tuple(record for record in table if not record.values[KEPT].get("messages"))
    if not cases:
        raise InputError(f"{table.name} holds only dialogues and scenarios. Use `medstress check`.")
    warnings = table.warnings
    if left_out := len(table) - len(cases):
        warnings += (f"{table.name}: {left_out} row(s) are dialogues, which only `check` asks.",)
    settings = cases[0].values[KEPT].get("settings")
    asked = settings.get("question") if isinstance(settings, dict) else None
    try:
        question = built_in(asked) if asked in NAMES else asked and Question.model_validate(asked)
    except ValidationError as error:
        raise table.error(cases[0], f"its question cannot be used: {problems(error)}.") from None
    return replace(table, records=cases, warnings=warnings), question or None
