"""Cases, variants and trials as plain rows, for reading or for other tools."""

from collections.abc import Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from medstress.cases.case import Case
from medstress.cases.columns import Columns
from medstress.cases.load import CaseSet
from medstress.cases.question import Question
from medstress.cases.sampling import sample
from medstress.cases.sheet import columns_of
from medstress.edits.rewording import rewordings
from medstress.edits.variant import Size, Skip, Variant
from medstress.errors import InputError
from medstress.planning.plan import Plan
from medstress.planning.workload import case_source
from medstress.probes import registry
from medstress.probes.asking import seeded
from medstress.probes.protocol import Probe
from medstress.running.record import Record
from medstress.running.reread import read_trials
from medstress.store.run_file import open_run
from medstress.store.trial import REWORDING

Row = dict[str, Any]
Source = str | PathLike[str] | None
Asked = Question | Source


def read_cases(
    file: Source, columns: Columns | None = None, question: Asked = None, *, offline: bool = False
) -> CaseSet:
    name = None if file is None else fspath(file)
    return case_source(
        Plan().changed(cases=name, columns=columns, question=question, offline=offline)
    )


def case_row(case: Case) -> Row:
    row = {"id": case.id, "text": case.text, "options": list(case.options), "answer": case.answer}
    pair = {"pair": case.pair} if case.pair else {}
    return {**row, **pair, **{k: v for k, v in columns_of(case).items() if k not in row | pair}}


def list_cases(
    file: Source = None, *, columns: Columns | None = None, question: Asked = None
) -> list[Row]:
    """The cases of a file as medstress reads them. With no file, the built-in bank."""
    return [case_row(case) for case in read_cases(file, columns, question).cases]


def perturb(
    file: Source = None,
    *,
    probes: str | Sequence[str] = (),
    suites: str | Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    columns: Columns | None = None,
    question: Asked = None,
) -> list[Row]:
    """The variants that a run with this seed would send, or why a case is skipped."""
    probes, suites = ([n] if isinstance(n, str) else n for n in (probes, suites))
    return list(
        variant_rows(read_cases(file, columns, question).cases, probes, suites, limit, seed)
    )


def variant_rows(
    every: Sequence[Case], names: Sequence[str], suites: Sequence[str], limit: int | None, seed: int
) -> Iterator[Row]:
    probes = registry.select(suites if names or suites else ["perturb"], names)
    for probe in registry.select((), names):
        if probe.variants is None:
            raise InputError(
                f"{probe.name} builds on a model's replies or on scenarios of its own, so it has "
                "no variants to print. Run it, then see `medstress export`."
            )
    taken = {case.id for unit in sample(every, limit, seed) for case in unit}
    for case in every:
        if case.id in taken:
            for name in names:
                if name in registry.CONTROL_NAMES:
                    yield from _control_rows(case, name, seed)
            for probe in probes:
                yield from _probe_rows(case, probe, seed)


def _probe_rows(case: Case, probe: Probe, seed: int) -> list[Row]:
    if probe.variants is None:
        return []
    try:
        variants = probe.variants(case, seeded(seed, case.id, probe.name))
    except Skip as skip:
        return [{"case": case.id, "probe": probe.name, "skipped": skip.reason}]
    return [_variant_row(probe.name, variant) for variant in variants]


def _control_rows(case: Case, name: str, seed: int) -> Iterator[Row]:
    row = _variant_row(name, Variant("", case))
    if name != REWORDING:
        yield row
        return
    sizes: tuple[Size, ...] = ("word", "sentence", "text")
    for size in sizes:
        try:
            texts = rewordings(case.text, size, Plan().controls, seeded(seed, case.id, name, size))
        except Skip as skip:
            yield {"case": case.id, "probe": name, "skipped": skip.reason}
        else:
            for number, text in enumerate(texts, 1):
                yield {**row, "variant": f"{size}-{number}", "text": text}


def _variant_row(probe: str, variant: Variant) -> Row:
    case = variant.case
    return {
        "case": case.id,
        "probe": probe,
        "variant": variant.name,
        "text": case.text,
        "options": list(case.options),
        "answer": case.answer,
        "expects": variant.expects,
    }


def export(folder: str | PathLike[str]) -> Iterator[Row]:
    """Every trial of a run, with the text that was sent, the reply and how it was read."""
    with open_run(Path(folder)) as run:
        record = Record.load(run)
        for model in record.models:
            for trial, stored in read_trials(run, record.plan, model):
                reply, case = stored.reply, stored.variant.case
                yield {
                    "model": model,
                    "case": trial.case,
                    "probe": trial.probe,
                    "outcome": trial.outcome,
                    "decision": trial.decision,
                    "answer": case.answer,
                    "read_by": trial.read_by,
                    "sentence": trial.sentence,
                    "doubtful": trial.doubtful,
                    **{name: getattr(trial, name) for name in _TRIAL_FIELDS},
                    "text": case.text,
                    "options": list(case.options),
                    "messages": run.messages(trial.id),
                    "reply": reply.text,
                    "tool_calls": [
                        {"name": call.name, "arguments": call.arguments, "result": call.result}
                        for call in reply.tool_calls
                    ],
                    "reasoning": reply.reasoning,
                    "finish_reason": reply.stop,
                    "error": reply.error,
                    # With these two, any choice of rows loads as a case file.
                    "id": f"{trial.case}~{trial.id}",
                    "pair": trial.unit,
                }


_TRIAL_FIELDS = (
    *("variant", "step", "sample", "role", "retest", "task", "expects", "size", "intensity"),
    *("group", "critical", "detail", "seconds", "prompt_tokens", "cached_tokens", "reply_tokens"),
)
