"""From the rows of a table to cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from medstress.cases.answers import read_answers, right_answer
from medstress.cases.benchmarks import implied_options, prose
from medstress.cases.case import LETTERS, Case, Kind, list_options
from medstress.cases.columns import Columns, is_named, names
from medstress.cases.options import option_columns, read_options
from medstress.cases.question import Question
from medstress.cases.rubric import entries, with_rubric
from medstress.errors import InputError
from medstress.files.headers import header_key, listed, shown
from medstress.files.table import InputRow, InputTable

#: About a quarter of a million tokens, which is more than a case.
MOST_CHARACTERS = 1_000_000


@dataclass(frozen=True, slots=True)
class Roles:
    """The columns of one table, by what they hold. All others are metadata."""

    text: Sequence[str]
    id: str | None
    pair: str | None
    options: Sequence[str]
    answer: str | None
    #: The right option's text, where the file gives both that and its position.
    answer_text: str | None

    @property
    def used(self) -> set[str | None]:
        return {*self.text, *self.options, self.id, self.pair, self.answer, self.answer_text}


def find_roles(
    table: InputTable, given: Columns, question: Question | None, taken: Sequence[str | None] = ()
) -> Roles:
    """Columns named by a flag come first. `taken` are those that the caller uses otherwise."""
    if given.index_base not in (None, 0, 1):
        raise InputError(f"--index-base is {given.index_base}. It is 0 or 1.")
    text = [table.require(name, "--text-column") for name in given.text]
    flagged = {"id": given.id, "pair": given.pair, "answer": given.answer}
    named = {role: table.require(n, f"--{role}-column") for role, n in flagged.items() if n}
    options = option_columns(table, given.options)
    if named.get("answer") in (*text, *options):
        raise InputError(
            f"{table.name}: --answer-column {given.answer!r} is also text or an option, so the "
            "model would be shown the answer."
        )
    claimed = {*taken, *text, *options, *named.values()}

    def usual(role: str) -> str | None:
        columns = (table.find(name) for name in names(role))
        found = named.get(role) or next((c for c in columns if c and c not in claimed), None)
        claimed.add(found)
        return found

    if not text and (main := usual("text")):
        context = usual("context") if header_key(main).startswith("question") else None
        text = [context, main] if context else [main]
    answer, answer_text = usual("answer"), None
    if question and not answer and table.find(question.name) not in claimed:
        answer = table.find(question.name)
    if question and question.kind == "differential" and not answer:
        answer = usual("diagnosis")
    if answer and options and not given.answer:
        if is_named(answer, "position"):
            answer_text = usual("answer") if header_key(answer) == "correctoption" else None
        elif position := usual("position"):
            answer, answer_text = position, answer
    return Roles(text, usual("id"), usual("pair"), options, answer, answer_text)


def row_cases(
    table: InputTable, roles: Roles, given: Columns, question: Question | None
) -> list[Case]:
    """A case for every row. Ids may repeat and texts be empty: the caller knows if they may."""
    plain = question is not None and question.kind != "choice"
    implied = () if plain or roles.options else implied_options(table, roles.answer)
    options = [
        implied or (() if plain else read_options(table, record, roles.options)) for record in table
    ]
    answers = row_answers(table, roles, given, options, question)
    triage = any(answer and not choices for answer, choices in zip(answers, options, strict=True))
    # A bare `48` or `female` means nothing in a story without its column's name.
    terse = {
        column
        for column in roles.text
        if len(roles.text) > 1 and all(len(r.text(column).split(None, 2)) < 3 for r in table)
    }
    used = roles.used
    cases = []
    for at, record in enumerate(table):
        if question and not plain and not options[at]:
            raise table.error(record, "multiple choice needs options. Give --option-column.")
        if roles.id and not record.text(roles.id):
            raise table.error(record, f"the id in column {roles.id!r} is empty. Fill it in.")
        kind: Kind = "choice" if options[at] else "urgency" if triage else "care"
        meta = {
            c: v for c, v in record.values.items() if c not in used and isinstance(v, str) and v
        }
        if question and question.base:
            meta = with_rubric(meta, table, record)
        if question and "options" in question.columns:
            meta["options"] = list_options(read_options(table, record, roles.options))
        cases.append(
            Case(
                id=record.text(roles.id) or str(at + 1),
                text=_text(table, record, roles.text, terse),
                kind=question.kind if question else kind,
                options=options[at],
                answer=answers[at],
                pair=record.text(roles.pair) or None,
                meta=meta,
            )
        )
    return cases


def no_text_error(table: InputTable) -> InputError:
    return InputError(
        f"{table.name} has no column named text or question. Name the one that holds the case "
        f"with --text-column (repeat it to join several). Its columns are {listed(table.columns)}."
    )


def row_answers(
    table: InputTable,
    roles: Roles,
    given: Columns,
    options: Sequence[tuple[str, ...]],
    question: Question | None,
) -> list[str | None]:
    if question and question.kind in ("care", "note"):
        return [None] * len(table)
    if question and question.kind == "differential":
        return ["; ".join(entries(table, record, roles.answer)) or None for record in table]
    # Hugging Face's `choices` and `ending0` layouts always count from 0.
    first = header_key(roles.options[0]) if roles.options else ""
    usual_base = 0 if first == "choices" or first.endswith("0") else None
    read = partial(
        read_answers, table, roles.answer, index_base=given.index_base, usual_base=usual_base
    )
    if question and question.scale.labels and roles.options:
        # The file may give the right label by its letter among the row's options.
        written = [record.text(roles.answer) for record in table]
        lists = [read_options(table, record, roles.options) for record in table]
        if all(lists) and not all(right_answer(value, question) for value in written if value):
            letters = read(lists)
            texts = [a and own[LETTERS.index(a)] for a, own in zip(letters, lists, strict=True)]
            labels = [text and right_answer(text, question) for text in texts]
            if labels.count(None) == texts.count(None):
                return labels
    answers = read(options, question=question)
    for record, choices, answer in zip(table, options, answers, strict=True):
        text = record.text(roles.answer_text)
        if answer and choices and text:
            right = choices[ord(answer) - ord("A")]
            is_other_letter = len(text) == 1 and "A" <= text < chr(ord("A") + len(choices))
            if text not in (right, answer) and (text in choices or is_other_letter):
                raise table.error(
                    record,
                    f"column {roles.answer!r} says {answer}, but {roles.answer_text!r} says "
                    f"{shown(text)}. Mend one, or choose with --answer-column.",
                )
    if roles.answer_text and not all(answers):
        spare = tuple(r for r, answer in zip(table, answers, strict=True) if not answer)
        lists = [choices for choices, answer in zip(options, answers, strict=True) if not answer]
        rest = iter(read_answers(InputTable(table.name, (), spare), roles.answer_text, lists, None))
        return [answer or next(rest) for answer in answers]
    return answers


def _text(table: InputTable, record: InputRow, columns: Sequence[str], terse: set[str]) -> str:
    parts = []
    for column in columns:
        part = prose(record.values.get(column))
        if part is None:
            raise table.error(record, f"column {column!r} is not text. Give --text-column.")
        if part:
            parts.append(f"{column}: {part}" if column in terse else part)
    text = "\n".join(parts)
    if len(text) > MOST_CHARACTERS:
        raise table.error(record, f"the text is longer than {MOST_CHARACTERS:,} characters.")
    return text
