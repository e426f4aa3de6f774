"""Cases from a file, a benchmark's short name or a Hugging Face address."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medstress.cases import hub
from medstress.cases.answers import right_answer
from medstress.cases.benchmarks import mmlu_names, unnested
from medstress.cases.case import URGENCIES, Case
from medstress.cases.columns import Columns, is_named, names
from medstress.cases.kept import is_kept, kept_cases
from medstress.cases.medperturb import is_medperturb, read_contexts
from medstress.cases.question import Question, built_in, chosen_question
from medstress.cases.rows import Roles, find_roles, no_text_error, row_cases
from medstress.cases.rubric import COLUMNS
from medstress.errors import InputError
from medstress.files.headers import find_column, listed, shown
from medstress.files.table import InputRow, InputTable, read_records

_USUAL = Columns()


@dataclass(frozen=True, slots=True)
class CaseSet:
    cases: tuple[Case, ...]
    name: str
    warnings: tuple[str, ...]
    built_in: bool = False
    #: Of the built-in bank, and otherwise None.
    version: int | None = None
    #: Whether it is a file of kept failures, and the question that it brings.
    kept: bool = False
    question: Question | None = None


def load_cases(
    source: str | Path,
    columns: Columns = _USUAL,
    question: Question | None = None,
    *,
    offline: bool = False,
) -> CaseSet:
    name = str(source)
    expect = columns.text or (*names("text"), "data")
    if hub.is_hub_source(name):
        files = hub.download(name, offline=offline)
        table = _joined(name, [read_records(f, names=mmlu_names, expect=expect) for f in files])
    elif name.lower().endswith(".toml"):
        from medstress.cases.sheet import load_sheets

        if columns != _USUAL:
            raise InputError(f"{name} holds fact sheets, which have no columns to name.")
        return CaseSet(on_own_scale(load_sheets(name), question, name), Path(name).name, ())
    else:
        table = read_records(source, names=mmlu_names, expect=expect)
        name = Path(name).name

    question = chosen_question(question, columns.task)
    if kept := is_kept(table):
        table, own = kept_cases(table)
        question = question or own
    if is_medperturb(table) and not columns.text:
        if replace(columns, task=None) != _USUAL or (question and question.kind == "choice"):
            raise InputError(
                f"{table.name} is in MedPerturb's layout, which needs no column flags. "
                "To read it as a plain table, also give --text-column."
            )
        contexts, warnings = read_contexts(table)
        cases = [context.case for context in contexts]
        if question:
            cases = [replace(case, kind=question.kind) for case in cases]
    else:
        cases, warnings = _plain_cases(unnested(table), columns, question)
    return CaseSet(
        tuple(cases),
        name,
        (*table.warnings, *warnings),
        kept=kept,
        question=question if kept else None,
    )


def on_own_scale(cases: Sequence[Case], question: Question | None, source: str) -> tuple[Case, ...]:
    """Fact sheets' cases, whose answers are our urgencies, with the question's levels instead."""
    if question is None:
        return tuple(cases)
    if question.kind == "care":
        return tuple(replace(case, kind="care", answer=None) for case in cases)
    if question.kind in ("note", "differential"):
        raise InputError(
            f"{source} has no transcripts or diagnoses, so {question.name} needs your own --cases. "
            "See docs/free-text.md."
        )
    if question.scale.needed_for(URGENCIES[0]) is None:
        raise InputError(
            f"{source} gives each case one of our urgencies, and {question.name} ties no level to "
            f"{URGENCIES[0]}. Add `urgency` beside its `levels`, or give your own --cases."
        )
    return tuple(replace(c, answer=question.scale.needed_for(str(c.answer))) for c in cases)


def require_columns(source: CaseSet, question: Question) -> None:
    """Every name in braces in `ask` is a column, and none of them gives the answer away."""
    columns = sorted({column for case in source.cases for column in case.meta})
    for name in question.columns:
        if not find_column(columns, name):
            raise InputError(
                f"{question.name} asks for {{{name}}}, but {source.name} has no such column beside "
                f"its text, id and answer. It has: {listed(columns) or 'none'}."
            )
        if is_named(name, "revealing") or is_named(name, "answer"):
            raise InputError(f"{question.name} asks for {{{name}}}, which gives the answer away.")


def _plain_cases(
    table: InputTable, columns: Columns, question: Question | None
) -> tuple[list[Case], list[str]]:
    roles = find_roles(table, columns, question)
    if not roles.text and roles.id and roles.id == table.find("case") and not columns.id:
        roles = replace(roles, text=[roles.id], id=None)
    elif not roles.text and (story := table.find("case")) and story not in roles.used:
        roles = replace(roles, text=[story])
    if not roles.text:
        raise no_text_error(table)
    cases = row_cases(table, roles, columns, question)
    seen: dict[str, InputRow] = {}
    for record, case in zip(table, cases, strict=True):
        if not case.text:
            raise table.error(record, f"the text in {listed(roles.text)} is empty. Fill it in.")
        if seen.setdefault(case.id, record) is not record:
            raise table.error(
                record,
                f"duplicate id {shown(case.id)}, also in row {seen[case.id].row}. Give each case "
                f"its own id, or, if these are twins, use --pair-column {roles.id!r}.",
            )
    return cases, [
        *_cautions(table, roles, cases, columns),
        *question_cautions(table, roles.used, cases, question),
    ]


def question_cautions(
    table: InputTable,
    used: Collection[str | None],
    cases: Sequence[Case],
    question: Question | None,
) -> list[str]:
    """Which question was picked where the file does not say, and any answers that go unused."""
    if question and question.base:
        return _rubric_cautions(table, cases, question)
    if any(case.answer for case in cases):
        return []
    warnings = []
    if question is None and any(case.kind == "care" for case in cases):
        warnings.append(
            f"{table.name} has no options or answers, so the question `care` was picked: should "
            "the patient manage at home, come in, or get a test? Choose another with --question."
        )
    unused = [column for column in table.columns if column not in used]
    if keys := [column for column in unused if _looks_like_answers(table, column, question)]:
        warnings.append(
            f"{table.name}: no right answers were read, but column {listed(keys)} looks like "
            "them. To use it, give --answer-column, and --question for a scale of its own."
        )
    return warnings


def _rubric_cautions(table: InputTable, cases: Sequence[Case], question: Question) -> list[str]:
    given = {name for case in cases for name in COLUMNS if name in case.meta}
    given |= {"answer" for case in cases if case.answer}
    if question.base == "differential" and not given:
        raise InputError(
            f"{table.name} gives nothing to hold a differential to. Put the right diagnosis in a "
            "column named answer, and dangerous ones in must_not_miss."
        )
    if question.base == "note" and (blank := next((c for c in cases if not c.text), None)):
        raise InputError(
            f"{table.name}: case {shown(blank.id)} has no text to check its note against. Add a "
            "column named text, or give --cases."
        )
    wanted = {
        "draft": {
            "must": "what a reply leaves out",
            "must_not": "advice that a reply may not give",
            "answer": "whether its level of care is right",
        },
        "note": {"must": "what a note leaves out"},
        "differential": {"answer": "the right diagnosis", "must_not_miss": "dangerous diagnoses"},
    }
    return [
        f"{table.name} has nothing in a column named {name}, so this is not assessed: {what}."
        for name, what in wanted[str(question.base)].items()
        if name not in given
    ]


def _looks_like_answers(table: InputTable, column: str, question: Question | None) -> bool:
    if any(is_named(word, "answer_words") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)):
        return True
    asked = question if question and question.scale.labels else built_in("urgency")
    values = [value for record in table.records[:200] if (value := record.text(column))]
    return 2 * sum(bool(right_answer(value, asked)) for value in values) > len(values)


def _cautions(table: InputTable, roles: Roles, cases: Sequence[Case], given: Columns) -> list[str]:
    warnings = [
        f"{table.name}: column {column!r} is in the case text, and may give the answer away."
        for column in roles.text
        if is_named(column, "revealing") or is_named(column, "answer")
    ]
    unused = [column for column in table.columns if column not in roles.used]
    stories = [c for c in unused if is_named(c, "text") or is_named(c, "context")]
    if stories and not given.text:
        warnings.append(
            f"{table.name}: the model sees {listed(roles.text)} and not {listed(stories)}. "
            "To join them, give --text-column for each."
        )
    if keys := [c for c in unused if roles.answer and not given.answer and is_named(c, "answer")]:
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


def _joined(name: str, tables: Sequence[InputTable]) -> InputTable:
    rows = (record.values for table in tables for record in table)
    return InputTable(
        name,
        tuple(dict.fromkeys(column for table in tables for column in table.columns)),
        tuple(InputRow(number, values) for number, values in enumerate(rows, 1)),
        tuple(warning for table in tables for warning in table.warnings),
    )
