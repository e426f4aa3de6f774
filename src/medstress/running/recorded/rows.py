"""Recorded replies, one a row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from medstress.cases.case import Case
from medstress.cases.columns import Columns, names
from medstress.cases.question import CARE_STEPS, Question, built_in
from medstress.cases.rows import find_roles
from medstress.edits.variant import Expects, Size, Variant
from medstress.errors import InputError
from medstress.files.headers import header_key, label_key, listed, shown
from medstress.files.table import InputRow, InputTable
from medstress.models.chat import Reply, ToolCall
from medstress.models.replies import ending, parse_json
from medstress.models.tool_calls import listed_calls
from medstress.running.recorded.cases import asked_cases, recorded_variant
from medstress.store.trial import BASELINE, PEOPLE, REPEAT, REWORDING


@dataclass(frozen=True, slots=True)
class Read:
    """One model's or one person's reply to one version of a case."""

    model: str
    probe: str
    variant: Variant
    step: str
    sample: int
    reply: Reply


@dataclass(frozen=True, slots=True)
class Recording:
    #: The unedited cases, by id.
    cases: Mapping[str, Case]
    reads: Sequence[Read]
    warnings: Sequence[str]


_ARMS = {header_key(arm): arm for arm in (BASELINE, REPEAT, REWORDING)} | {"": BASELINE}
_OPTIONAL = ("variant", "sample", "size", "expects", "rater", "reasoning", "role", "retest")
_TOOL_CALLS = "tool_calls"


def row_recording(
    table: InputTable,
    given: Columns,
    question: Question | None,
    reply_column: str | None,
    supplied: Mapping[str, Case],
) -> Recording:
    at = _columns(table, reply_column)
    # An export also holds judges' replies and retests, which belong to no arm.
    records = [
        record
        for record in table
        if record.text(at["role"]) not in ("judge", "rewriter")
        and record.text(at["retest"]) in ("", "0")
    ]
    table = replace(table, records=tuple(records))
    given = replace(given, id=given.id or table.find("case"))
    roles = find_roles(table, given, question, taken=list(at.values()))
    if roles.id is None:
        raise InputError(
            f"{table.name} has no column named case. Name the one that says which case a reply "
            f"belongs to with --id-column. Its columns are {listed(table.columns)}."
        )
    for record in table:
        if not (name := record.text(roles.id)):
            raise table.error(record, f"the case id in column {roles.id!r} is empty.")
        if supplied and name not in supplied:
            raise table.error(record, f"case {shown(name)} is not among the ids in --cases.")
    if at["step"] and not (question or roles.options or roles.answer):
        question = built_in("care")

    warnings: list[str] = []
    probes = [_ARMS.get(header_key(p), p) for p in _labels(table, at["probe"], warnings)]
    models = _labels(table, at["model"], warnings)
    rows, cases = asked_cases(
        table,
        roles,
        given,
        question,
        unedited=[probe == BASELINE for probe in probes],
        replies=[record.text(at["reply"]) for record in table],
        supplied=supplied,
        skip=roles.used | set(at.values()),
        warnings=warnings,
    )
    file_model = Path(table.name).name.removesuffix(".gz").rpartition(".")[0] or "model"
    has_models = any(models)
    seen: dict[tuple[str, ...], dict[str, InputRow]] = {}
    reads, repeated = [], 0
    for record, model, probe, row in zip(table, models, probes, rows, strict=True):
        rater = record.text(at["rater"])
        if has_models and not (model or rater):
            raise table.error(record, "the model is empty. Name it, or the person in `rater`.")
        model = PEOPLE if rater or model.lower() == PEOPLE else model or file_model
        variant = recorded_variant(record.text(at["variant"]), row, cases[row.id])
        variant = replace(
            variant,
            expects=_one_of(table, record, at["expects"], get_args(Expects)) or variant.expects,
            size=_one_of(table, record, at["size"], get_args(Size)),
        )
        step = record.text(at["step"]).lower()
        earlier = seen.setdefault((model, row.id, probe, variant.name, step), {})
        label = f"{rater} {record.text(at['sample'])}".strip()
        if label in earlier:
            raise table.error(
                record,
                f"the same model, case, probe and sample as row {earlier[label].row}. Remove one, "
                "or number them in a `sample` column.",
            )
        repeated += bool(earlier and not label and probe not in (REPEAT, REWORDING))
        earlier[label or f" {record.row}"] = record
        reads.append(Read(model, probe, variant, step, 0, _reply(record, at)))
    if repeated:
        warnings.append(
            f"{table.name}: {repeated:,} row(s) repeat a model, case and probe, and were read as "
            "further samples. If they are copies, remove them."
        )
    if odd := sorted({read.reply.odd_end for read in reads} - {""}):
        warnings.append(
            f"{table.name}: replies with the unknown finish reason {listed(odd)} count as "
            "truncated. Write `stop` for those that are whole."
        )
    # Numbered by label, so that the first sample is the same whatever the order of the rows.
    samples = {
        earlier[label].row: sample
        for earlier in seen.values()
        for sample, label in enumerate(sorted(earlier, key=lambda label: (len(label), label)))
    }
    reads = [replace(r, sample=samples[rec.row]) for r, rec in zip(reads, table, strict=True)]
    return Recording(cases, reads, warnings)


def _columns(table: InputTable, reply_column: str | None) -> dict[str, str | None]:
    at = {role: table.find(*names(role)) for role in ("reply", "model", "probe", "finish_reason")}
    at |= {role: table.find(role) for role in (*_OPTIONAL, _TOOL_CALLS)}
    if reply_column:
        at["reply"] = table.require(reply_column, "--reply-column")
    if at["reply"] is None and at[_TOOL_CALLS] is None:
        raise InputError(
            f"{table.name} has no column named reply. Name the one that holds the model's replies "
            f"with --reply-column. Its columns are {listed(table.columns)}."
        )
    at["step"] = None
    for column in (table.find("step"), table.find("question")):
        steps = {record.text(column).lower() for record in table} - {""}
        if steps and steps <= set(CARE_STEPS):
            at["step"] = column
    # A column of the user's own that shares a name with one of ours is only metadata.
    for role, allowed in (("size", get_args(Size)), ("expects", get_args(Expects))):
        if not any(record.text(at[role]).lower() in allowed for record in table):
            at[role] = None
    if at["probe"] is None and any(r.text(at["variant"]).lower() == BASELINE for r in table):
        at["probe"], at["variant"] = at["variant"], None
    return at


def _labels(table: InputTable, column: str | None, warnings: list[str]) -> list[str]:
    """Each row's value, with `Typos` and `typos` under the commoner spelling."""
    written = [record.text(column) for record in table]
    usual: dict[str, str] = {}
    spelt = {w: usual.setdefault(label_key(w), w) for w, _ in Counter(written).most_common()}
    warnings += [
        f"{table.name}: in column {column!r}, {shown(label)} was read as {shown(other)}."
        for label, other in spelt.items()
        if label != other
    ]
    return [spelt[label] for label in written]


def _one_of(table: InputTable, record: InputRow, column: str | None, allowed: Sequence[str]) -> Any:
    value = record.text(column).lower()
    if value and value not in allowed:
        raise table.error(record, f"{column} is {shown(value)}. It is one of {listed(allowed)}.")
    return value or None


def _reply(record: InputRow, at: Mapping[str, str | None]) -> Reply:
    end = ending(record.text(at["finish_reason"]))
    if end["stop"] == "error":
        return Reply(stop="error", error="the recorded call had failed")
    text, reasoning = record.text(at["reply"]), record.text(at["reasoning"])
    return Reply(text, reasoning=reasoning, tool_calls=_calls(record, at[_TOOL_CALLS]), **end)


def _calls(record: InputRow, column: str | None) -> tuple[ToolCall, ...]:
    """A cell that is not JSON stays, as a call that cannot be understood."""
    value = record.values.get(column or "")
    with suppress(ValueError, RecursionError):
        value = parse_json(value) if isinstance(value, str) else value
    return listed_calls(value)
