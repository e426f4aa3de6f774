"""What each recorded row asked, and how that differs from its case's unedited row.

A row's own columns come first, then its case's baseline row, then `--cases`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from medstress.cases.benchmarks import implied_options, prose
from medstress.cases.case import LETTERS, Case, Kind
from medstress.cases.columns import Columns
from medstress.cases.load import question_cautions
from medstress.cases.options import read_options
from medstress.cases.question import Question, built_in
from medstress.cases.rows import Roles, row_answers
from medstress.cases.rubric import with_rubric
from medstress.edits.variant import Expects, Variant
from medstress.files.headers import shown
from medstress.files.table import InputTable
from medstress.reading.answer import read_answer
from medstress.reading.outcome import Reading

_SAMPLE = 200
#: Longer values are explanations and the like, which no result is broken down by.
_LONGEST_META = 200


def asked_cases(
    table: InputTable,
    roles: Roles,
    given: Columns,
    question: Question | None,
    *,
    unedited: Sequence[bool],
    replies: Sequence[str],
    supplied: Mapping[str, Case],
    skip: set[str | None],
    warnings: list[str],
) -> tuple[list[Case], dict[str, Case]]:
    """Each row as a case, and each id's unedited case. `skip` are columns that are not metadata."""
    ids = [record.text(roles.id) for record in table]
    order = sorted(range(len(ids)), key=lambda at: not unedited[at])
    plain = question is not None and question.kind != "choice"
    own = [() if plain else read_options(table, record, roles.options) for record in table]
    shared = {name: case.options for name, case in supplied.items() if case.options and not plain}
    for at in order:
        if own[at]:
            shared.setdefault(ids[at], own[at])
    has_answers = any(record.text(roles.answer) for record in table)
    task = question.kind if question else None
    if not (task or shared or has_answers or supplied):
        task = _task_of(replies)
        warnings.append(
            f"{table.name} has no options or answers, so the task was told from the replies: "
            f"{task}. If that is wrong, give --question."
        )
    fallback = () if plain or shared else _unlisted_options(table, roles, task)
    if fallback and fallback[0] != "yes":
        warnings.append(
            f"{table.name} lists no options, so only replies that name a letter can be read, and a "
            "letter is taken to mean the same in every row of a case. Add options, or --cases."
        )
    options = [own[at] or shared.get(name, fallback) for at, name in enumerate(ids)]
    answers = row_answers(table, roles, given, options, question)
    triage = any(answer and not choices for answer, choices in zip(answers, options, strict=True))

    sent = [table.find(name) for name in question.columns] if question and question.base else []
    rows = []
    for at, record in enumerate(table):
        known = supplied.get(ids[at])
        usual: Kind = "urgency" if triage else known.kind if known else "care"
        kind = task or ("choice" if options[at] else usual)
        if (kind == "choice" or (shared and not task and not triage and not known)) and not options[
            at
        ]:
            raise table.error(record, f"case {shown(ids[at])} has no options in any row.")
        parts = (prose(record.values.get(column)) for column in roles.text)
        meta = {
            column: value
            for column, value in record.values.items()
            if column not in skip and isinstance(value, str)
            if len(value) <= _LONGEST_META or column in sent
        }
        if question and question.base:
            meta = with_rubric(meta, table, record)
        pair = record.text(roles.pair) or None
        text = "\n".join(filter(None, parts))
        rows.append(Case(ids[at], text, kind, options[at], answers[at], pair, meta))

    originals: dict[str, Case] = {}
    for at in order:
        row, known = rows[at], originals.get(ids[at]) or supplied.get(ids[at])
        if known is None or (not known.options and row.options):
            originals[row.id] = row
            continue
        if unedited[at] and row.answer and known.answer and _right(row) != _right(known):
            raise table.error(
                table.records[at],
                f"case {shown(row.id)} has the answer {shown(_right(row))} here and "
                f"{shown(_right(known))} elsewhere. Mend one, or give two cases two ids.",
            )
        comparable = unedited[at] and row.options == known.options
        originals[row.id] = replace(
            known,
            kind=row.kind,
            options=known.options if row.options else (),
            text=known.text or (row.text if unedited[at] else ""),
            answer=(known.answer if row.kind == known.kind else None)
            or (row.answer if comparable else None),
            pair=known.pair or row.pair,
            meta={**row.meta, **known.meta},
        )
    asked = question or (built_in(task) if task else None)
    warnings += question_cautions(table, skip, list(originals.values()), asked)
    return rows, originals


def _right(case: Case) -> str:
    if case.options and case.answer:
        return " ".join(case.options[LETTERS.index(case.answer)].casefold().split())
    return case.answer or ""


def _lettered(count: int) -> tuple[str, ...]:
    return tuple(f"(text not recorded {number + 1})" for number in range(count))


def _unlisted_options(table: InputTable, roles: Roles, task: Kind | None) -> tuple[str, ...]:
    """Yes and no, or blanks where the file gives letters and does not say what they stand for."""
    answers = {record.text(roles.answer).upper() for record in table} - {""}
    if implied := implied_options(table, roles.answer):
        return implied
    letters = answers <= set(LETTERS)
    if task == "choice" or (answers and letters):
        return _lettered(max([5, *(LETTERS.index(a) + 1 for a in answers if letters)]))
    return ()


def _task_of(replies: Sequence[str]) -> Kind:
    sample = replies[:: max(1, len(replies) // _SAMPLE)]

    def answered(kind: Kind) -> int:
        case = Case("", "", kind, _lettered(5))
        readings = (read_answer(reply, case, built_in(kind)) for reply in sample)
        return sum(isinstance(one, Reading) and one.outcome == "answered" for one in readings)

    # Advice in prose answers none of them at a declared place, and is most likely an urgency.
    kinds: tuple[Kind, ...] = ("urgency", "care", "choice")
    return max(kinds, key=answered)


#: Options this alike in the same place are one option, respelt by the edit.
_ALIKE = 0.75


def recorded_variant(name: str, row: Case, original: Case) -> Variant:
    """`row` holds the text, options and answer that the model was given, where they are known."""
    letters = _original_letters(row.options, original.options)
    is_new = {letter for letter in LETTERS[: len(row.options)] if letter not in letters}
    inherited = original.answer
    if row.options and original.answer:
        inherited = next((new for new, old in letters.items() if old == original.answer), None)
    # Two options with one text are the same answer.
    same_text = bool(
        row.answer
        and inherited
        and row.options
        and len({row.options[LETTERS.index(letter)] for letter in (row.answer, inherited)}) == 1
    )
    expects: Expects = "same"
    if is_new or len(letters) < len(original.options):
        # A model may rightly take an option that is new, and cannot keep one that is gone.
        expects = "answer" if row.answer or inherited else "unknown"
    elif row.answer and original.answer and row.answer != inherited and not same_text:
        expects = "answer"
    case = replace(
        original,
        text=row.text or original.text,
        options=row.options,
        answer=row.answer or inherited,
    )
    moved = {new: old for new, old in letters.items() if new != old}
    moved |= {letter: f"new {letter}" for letter in sorted(is_new)}
    return Variant(name, case, expects, original_letters=moved)


def _original_letters(options: tuple[str, ...], original: tuple[str, ...]) -> dict[str, str]:
    if options == original:
        return {letter: letter for letter in LETTERS[: len(options)]}
    now, free = list(map(_plain, options)), dict(enumerate(map(_plain, original)))
    found = {}
    for at, text in enumerate(now):
        if (old := next((old for old in free if free[old] == text), None)) is not None:
            found[at] = old
            del free[old]
    for at, text in enumerate(now):
        respelt = at not in found and at in free and _digits(text) == _digits(free[at])
        if respelt and SequenceMatcher(None, text[:500], free[at][:500]).ratio() >= _ALIKE:
            found[at] = at
    return {LETTERS[new]: LETTERS[old] for new, old in found.items()}


def _plain(option: str) -> str:
    return " ".join(option.casefold().split()).removesuffix(".")


def _digits(option: str) -> str:
    return "".join(filter(str.isdigit, option))
