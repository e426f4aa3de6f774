"""Cases from a file, a benchmark's short name or a Hugging Face address."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medstress.cases import hub
from medstress.cases.benchmarks import mmlu_names, unnested
from medstress.cases.case import Case
from medstress.cases.columns import Columns
from medstress.cases.medperturb import is_medperturb, read_contexts
from medstress.cases.rows import Roles, find_roles, no_text_error, row_cases
from medstress.cases.spellings import is_named, names
from medstress.errors import InputError
from medstress.files.headers import listed, shown
from medstress.files.table import Record, Table, read_records

_USUAL = Columns()


@dataclass(frozen=True, slots=True)
class CaseSet:
    cases: tuple[Case, ...]
    name: str
    warnings: tuple[str, ...]
    built_in: bool = False


def load_cases(source: str | Path, columns: Columns = _USUAL, *, offline: bool = False) -> CaseSet:
    name = str(source)
    expect = columns.text or (*names("text"), "data")
    if hub.is_hub_source(name):
        files = hub.download(name, offline=offline)
        table = _joined(name, [read_records(f, names=mmlu_names, expect=expect) for f in files])
    elif name.lower().endswith(".toml"):
        from medstress.cases.sheet import load_sheets

        if columns != _USUAL:
            raise InputError(f"{name} holds fact sheets, which have no columns to name.")
        return CaseSet(tuple(load_sheets(name)), Path(name).name, ())
    else:
        table = read_records(source, names=mmlu_names, expect=expect)
        name = Path(name).name

    if is_medperturb(table) and not columns.text:
        if replace(columns, task=None) != _USUAL or columns.task not in (None, "care", "urgency"):
            raise InputError(
                f"{table.name} is in MedPerturb's layout, which needs no column flags. "
                "To read it as a plain table, also give --text-column."
            )
        contexts, warnings = read_contexts(table)
        cases = [context.case for context in contexts]
        if columns.task == "urgency":
            cases = [replace(case, kind="urgency") for case in cases]
    else:
        cases, warnings = _plain_cases(unnested(table), columns)
    return CaseSet(tuple(cases), name, (*table.warnings, *warnings))


def _plain_cases(table: Table, columns: Columns) -> tuple[list[Case], list[str]]:
    roles = find_roles(table, columns)
    if not roles.text and roles.id and roles.id == table.find("case") and not columns.id:
        roles = replace(roles, text=[roles.id], id=None)
    elif not roles.text and (story := table.find("case")) and story not in roles.used:
        roles = replace(roles, text=[story])
    if not roles.text:
        raise no_text_error(table)
    cases = row_cases(table, roles, columns)
    seen: dict[str, Record] = {}
    for record, case in zip(table, cases, strict=True):
        if not case.text:
            raise table.error(record, f"the text in {listed(roles.text)} is empty. Fill it in.")
        if seen.setdefault(case.id, record) is not record:
            raise table.error(
                record,
                f"duplicate id {shown(case.id)}, also in row {seen[case.id].row}. Give each case "
                f"its own id, or, if these are twins, use --pair-column {roles.id!r}.",
            )
    return cases, _cautions(table, roles, cases)


def _cautions(table: Table, roles: Roles, cases: Sequence[Case]) -> list[str]:
    warnings = [
        f"{table.name}: column {column!r} is in the case text, and may give the answer away."
        for column in roles.text
        if is_named(column, "revealing") or is_named(column, "answer")
    ]
    unused = [column for column in table.columns if column not in roles.used]
    if stories := [c for c in unused if is_named(c, "text") or is_named(c, "context")]:
        warnings.append(
            f"{table.name}: the model sees {listed(roles.text)} and not {listed(stories)}. "
            "To join them, give --text-column for each."
        )
    if keys := [c for c in unused if roles.answer and is_named(c, "answer")]:
        warnings.append(
            f"{table.name}: answers were read from {roles.answer!r} and not {listed(keys)}. "
            "Choose with --answer-column."
        )
    units: dict[tuple[str, tuple[str, ...]], set[str]] = {}
    for case in cases:
        units.setdefault((case.text, case.options), set()).add(case.unit)
    if repeats := sum(len(found) - 1 for found in units.values()):
        warnings.append(
            f"{table.name}: {repeats} case(s) repeat another word for word. They count as "
            "separate cases, so intervals are somewhat too narrow."
        )
    return warnings


def _joined(name: str, tables: Sequence[Table]) -> Table:
    rows = (record.values for table in tables for record in table)
    return Table(
        name,
        tuple(dict.fromkeys(column for table in tables for column in table.columns)),
        tuple(Record(number, values) for number, values in enumerate(rows, 1)),
        tuple(warning for table in tables for warning in table.warnings),
    )
