"""An audit of recorded replies, stored and judged as a live run's are."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path

from medstress.audit import output
from medstress.audit.follow_up import followed_up
from medstress.audit.report import read_stored
from medstress.audit.run import merge_plan, new_folder
from medstress.cases.columns import Columns, names
from medstress.cases.load import load_cases
from medstress.cases.medperturb import is_medperturb
from medstress.cases.question import Question, chosen_question
from medstress.concluding.finish import finish
from medstress.errors import InputError
from medstress.files.headers import listed
from medstress.files.table import InputTable, read_records
from medstress.findings.breakdown import subpopulations
from medstress.findings.results import Results
from medstress.planning.panel import Spec, reader_member, spec_text, storable
from medstress.planning.plan import Plan
from medstress.probes.answer import ANSWER
from medstress.probes.registry import CONTROL_NAMES
from medstress.running.record import Ending, Record
from medstress.running.recorded.medperturb import medperturb_recording
from medstress.running.recorded.rows import Recording, row_recording
from medstress.store import codec
from medstress.store.folder import RESULTS_FILE, RUN_FILE, locked
from medstress.store.run_file import Place, RunFile, open_run
from medstress.store.trial import BASELINE, PEOPLE, REWORDING

PathName = str | PathLike[str]


def score(
    file: PathName,
    *,
    out: PathName | None = None,
    cases: PathName | None = None,
    columns: Columns | None = None,
    question: Question | PathName | None = None,
    reply_column: str | None = None,
    tools: PathName | Sequence[object] | None = None,
    groups: str | Sequence[str] = (),
    plan: Plan | PathName | None = None,
    offline: bool | None = None,
    reader: Spec | None = None,
    max_calls: int | None = None,
    quiet: bool = True,
) -> Results:
    """Audit the replies in `file`, and write `report.html`, `results.json` and `run.db` to `out`.

    `cases` supplies text, options and answers by id; `columns` then describes that file, and
    otherwise `file`. `plan` gives the intended use, tolerances and documentation checklist.
    A table of counts by subgroup, with no replies, is audited as a predictive model's.
    No model is called, unless one is named as the `reader` of replies in prose.
    """
    settings = merge_plan(
        plan,
        cases=cases,
        columns=columns,
        question=question,
        tools=tools,
        groups=groups,
        offline=offline,
        reader=None if reader is None else spec_text(reader),
        max_calls=max_calls,
    )
    named = reader_member(settings, reader, quiet=quiet)
    folder = new_folder() if out is None else Path(out)
    expect = [reply_column] if reply_column else [*names("reply"), "clinical_context"]
    table = read_records(fspath(file), expect=expect)
    if not (reply_column or table.find(*names("reply")) or is_medperturb(table)):
        from medstress.audit.tabular import audit_counts
        from medstress.tabular.counts import is_aggregate

        if is_aggregate(fspath(file)):
            return audit_counts(file, out=folder, plan=settings)
    recording = _recording(table, settings, reply_column)
    for column in settings.groups:
        subpopulations(recording.cases, column)
    models = list(dict.fromkeys(read.model for read in recording.reads if read.model != PEOPLE))
    if not models:
        raise InputError(f"{table.name} holds no reply by a model, so there is nothing to audit.")
    probes = sorted({read.probe for read in recording.reads} - set(CONTROL_NAMES))
    # Whatever the plan says about asking was not how these replies were made.
    unasked = ("models", "suites", "judge", "rewriter", "system", "limit", "max_tokens", "brief")
    blank = {name: getattr(Plan(), name) for name in unasked}
    record = Record(
        storable(settings).model_copy(
            update={**blank, "probes": tuple(probes), "temperature": None, "design": None}
        ),
        {model: {} for model in models},
        Path(table.name).name,
        _digest(recording),
        recorded=True,
        warnings=[*table.warnings, *recording.warnings, *_cautions(recording)],
    )
    with locked(folder):
        _make_room(folder, record)
        with open_run(folder, write=True) as run:
            record.save(run)
            _store(run, recording)
            Ending().save(run)
            reasons = read_stored(run, settings, named, quiet=quiet)
            results = followed_up(finish(run), folder, run)
        results = replace(results, warnings=(*reasons, *results.warnings))
        output.write(results, folder)
    return results


def _recording(table: InputTable, plan: Plan, reply_column: str | None) -> Recording:
    if is_medperturb(table) and not (reply_column or table.find("reply")):
        return medperturb_recording(table)
    question = chosen_question(plan.question, plan.columns.task)
    if plan.cases is None:
        return row_recording(table, plan.columns, question, reply_column, {})
    source = load_cases(plan.cases, plan.columns, plan.question, offline=plan.offline)
    supplied = {case.id: case for case in source.cases}
    # The replies may name their case in a column of the same name as the case file's.
    shared_id = plan.columns.id and not table.find("case") and table.find(plan.columns.id)
    found = row_recording(table, Columns(id=shared_id or None), question, reply_column, supplied)
    return replace(found, warnings=[*source.warnings, *found.warnings])


def _cautions(recording: Recording) -> list[str]:
    reads, cautions = recording.reads, []
    unedited = {(read.model, read.variant.case.id) for read in reads if read.probe == BASELINE}
    edited = [read for read in reads if read.probe != BASELINE]
    if alone := [read for read in edited if (read.model, read.variant.case.id) not in unedited]:
        cautions.append(
            f"{len(alone):,} replies (probes {listed(sorted({r.probe for r in alone}), 5)}) have "
            "no baseline reply to be compared with. The unedited arm's probe is named `baseline`."
        )
    sizes = {read.variant.size for read in edited if read.probe == REWORDING}
    edits = {read.variant.size for read in edited if read.probe not in CONTROL_NAMES}
    if edits and not sizes & edits:
        cautions.append(
            "No plainly reworded cases were recorded to match the edits. Added errors are tested, "
            "but mere changes of answer are uncontrolled: any rewording causes some."
        )
    elif None in sizes & edits:
        cautions.append(
            "The rewordings name no size, so they are taken to change as much as the edits do. "
            "Were they smaller, flips would be blamed on an edit unfairly."
        )
    return cautions


def _digest(recording: Recording) -> str:
    digest = hashlib.sha256()
    for read in recording.reads:
        case = read.variant.case
        said = (read.model, read.probe, read.step, read.sample, read.reply.text, read.reply.stop)
        if calls := read.reply.tool_calls:
            digest.update(codec.encode(calls).encode())
        digest.update(codec.encode([case.id, case.text, case.options, case.answer, said]).encode())
    return digest.hexdigest()


def _make_room(folder: Path, record: Record) -> None:
    """Scoring again replaces earlier scoring, and keeps a reader's calls and people's ratings."""
    if (folder / RUN_FILE).exists():
        with open_run(folder, write=True) as run:
            stored = Record.load(run) if run.fact("record") else None
        if stored and not stored.recorded:
            raise InputError(f"{folder} holds a run of live models. Choose another --out.")
        if stored and stored.data_hash != record.data_hash:
            raise InputError(
                f"{folder} holds an audit of other replies ({stored.data}; the content differs). "
                "Choose another --out."
            )
    elif (folder / RESULTS_FILE).exists():
        raise InputError(f"{folder} holds another kind of audit. Choose another --out.")


def _store(run: RunFile, recording: Recording) -> None:
    run.clear_trials()
    run.add_cases(recording.cases.values())
    for read in recording.reads:
        variant = read.variant
        case = recording.cases[variant.case.id]
        place = Place(
            read.model, case.id, read.probe, ANSWER.name, variant.name, read.step, read.sample
        )
        key = codec.call_key("recorded", codec.encode(list(place)), read.sample)
        run.add_call(key, "{}", read.reply)
        run.add_trial(place, variant, case, key)
    run.commit()
