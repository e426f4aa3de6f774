"""A whole audit of language models, from a plan to a report."""

from collections.abc import Callable, Coroutine, Sequence
from datetime import datetime
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from medstress.audit import output
from medstress.audit.earlier import workload_for
from medstress.audit.follow_up import followed_up
from medstress.concluding.finish import finish
from medstress.concluding.interim import StoredLooks
from medstress.errors import InputError
from medstress.findings.phrasing import counted
from medstress.findings.results import Results
from medstress.models import stand_in
from medstress.models.waiting import wait_for
from medstress.planning.panel import (
    Panel,
    Spec,
    assemble,
    check_prices,
    listed_specs,
    spec_text,
    storable,
)
from medstress.planning.plan import Plan, differences
from medstress.planning.plan_file import read_plan
from medstress.planning.workload import FIRST_PROBES, Workload
from medstress.probes import registry
from medstress.probes.tool_use import role_warnings
from medstress.reading.outcome import EMBEDDED
from medstress.report.names import plain_title
from medstress.running.preview import UnreadablePreview
from medstress.running.progress import Progress
from medstress.running.readers import NamedReader
from medstress.running.record import Ending, Record
from medstress.running.runner import run_workload
from medstress.store.folder import RESULTS_FILE, RUN_FILE, locked
from medstress.store.run_file import RunFile, open_run

PathName = str | PathLike[str]

#: Marks a run that its preview stopped, so that a mended question may take its folder.
_ONLY_PREVIEWED = "only previewed"
#: The stand-in knows only the built-in cases, as our own question puts them.
_NOT_IN_DEMO = ("model", "cases", "suite", "probe", "plan", "question", "system", "tools")


def new_folder() -> Path:
    """Never an old one: replies from last month's model must not pass for today's."""
    first = Path("audits", datetime.now().strftime("%Y-%m-%d-%H%M%S"))
    folder, copy = first, 1
    while folder.exists():
        copy += 1
        folder = first.with_name(f"{first.name}-{copy}")
    return folder


def run(
    models: Spec | Sequence[Spec] = (),
    *,
    cases: PathName | None = None,
    suites: str | Sequence[str] = (),
    probes: str | Sequence[str] = (),
    limit: int | None = None,
    seed: int | None = None,
    concurrency: int | None = None,
    plan: Plan | PathName | None = None,
    out: PathName | None = None,
    judge: Spec | None = None,
    rewriter: Spec | None = None,
    reader: Spec | None = None,
    demo: bool = False,
    quiet: bool = True,
    **settings: object,
) -> Results:
    """Audit one or more models, and write `report.html`, `results.json` and `run.db` to `out`.

    A model is a spec such as `ollama:llama3.1`, or a function from the list of messages to the
    reply. So is `reader`, which reads replies in prose in place of the embedded reader.
    `settings` are any other settings of a plan, such as `system` or `max_calls`. Arguments
    override the plan. The same call with the same `out` resumes, and `Results.complete` says
    whether there is anything left to resume.

    `demo` audits a stand-in with planted faults, which needs no model and no download.
    """
    specs = listed_specs(models)
    if demo:
        own = dict(settings, model=specs, cases=cases, suite=suites, probe=probes, plan=plan)
        if given := [f"--{name}" for name in _NOT_IN_DEMO if own.get(name)]:
            raise InputError(
                f"--demo brings its own product, cases and probes. Leave out {', '.join(given)}."
            )
        specs, probes = [stand_in.SPEC], FIRST_PROBES
    merged = merge_plan(
        plan,
        models=tuple(map(spec_text, specs)),
        cases=cases,
        suites=suites,
        probes=probes,
        limit=limit,
        seed=seed,
        concurrency=concurrency,
        judge=None if judge is None else spec_text(judge),
        rewriter=None if rewriter is None else spec_text(rewriter),
        reader=None if reader is None else spec_text(reader),
        **settings,
    )
    workload = workload_for(merged, None if out is None else Path(out))
    panel = assemble(
        workload.plan, specs, judge=judge, rewriter=rewriter, reader=reader, quiet=quiet
    )
    return execute(workload, panel, new_folder() if out is None else Path(out), quiet=quiet)


def merge_plan(plan: Plan | PathName | None, **settings: object) -> Plan:
    """A plan or plan file, overridden by whatever was given beside it."""
    if plan is not None and not isinstance(plan, Plan):
        plan = read_plan(Path(plan))
    for name, value in settings.items():
        if name in ("suites", "probes", "groups", "scenarios") and value is not None:
            many = value if isinstance(value, list | tuple) else [value]
            settings[name] = tuple(fspath(v) if isinstance(v, PathLike) else v for v in many)
        elif isinstance(value, PathLike):
            settings[name] = fspath(value)
    written = merged = plan or Plan()
    if settings.get("suites") or settings.get("probes"):
        merged = merged.model_copy(update={"suites": (), "probes": ()})
    merged = merged.changed(**settings)
    if written.access == "restricted":
        moved = ["cases"] if merged.cases != written.cases else []
        moved += ["scenarios"] if merged.scenarios != written.scenarios else []
        moved += ["reader"] if merged.reader != written.reader else []
        if changes := differences(written, merged) + moved:
            raise InputError(f"The plan is frozen, and flags would change: {'; '.join(changes)}.")
    return merged.changed(offline=True) if merged.access == "restricted" else merged


def execute(
    workload: Workload,
    panel: Panel,
    folder: Path,
    *,
    quiet: bool = True,
    drive: Callable[..., Coroutine[Any, Any, list[str]]] | None = None,
) -> Results:
    """`drive` makes the calls in place of `run_workload`, and is called as it is."""
    plan = workload.plan
    if plan.budget and drive is None:
        raise InputError("`budget` is a setting of `search`. Limit an audit with --max-calls.")
    check_prices(plan, (*panel.subjects, *panel.staff.values()))
    record = Record(
        storable(plan),
        {m.name: {"spec": m.spec, "hosts": list(m.model.hosts)} for m in panel.subjects},
        workload.source.name,
        workload.data_hash,
        built_in=workload.source.built_in,
        warnings=list(workload.source.warnings),
        bank_version=workload.source.version,
        whole_suites=registry.whole_suites(plan.probes),
    )
    progress = Progress(len(workload.cases) * len(panel.subjects), quiet, plain_title)
    with locked(folder):
        _make_room(folder, record)
        with open_run(folder, write=True) as run_file:
            asked_before = run_file.count_calls() and not run_file.fact(_ONLY_PREVIEWED)
            closed = _is_closed(run_file, plan)
            _begin(run_file, record, workload)
            progress.say(
                f"Auditing {', '.join(record.models)} on {counted(len(workload.cases), 'case')} "
                f"with {counted(len(workload.probes), 'probe')}, into {folder}"
            )
            for warning in role_warnings(workload.settings, plan.probes):
                progress.say(warning)
            drive = drive or partial(run_workload, look=StoredLooks(run_file, plan))
            try:
                reasons = wait_for(drive(workload, panel, run_file, progress, closed=closed))
            except UnreadablePreview:
                run_file.set_fact(_ONLY_PREVIEWED, not asked_before)
                raise
            finally:
                progress.close()
            Ending(reasons).save(run_file)
            progress.say(
                f"{counted(progress.made, 'call')} made"
                + (f", {progress.reused:,} replies reused." if progress.reused else ".")
            )
            results = followed_up(finish(run_file), folder, run_file)
        output.write(results, folder)
    return results


def _make_room(folder: Path, record: Record) -> None:
    """Refuse a folder that holds another audit, unless that one never got past its preview."""
    if not (folder / RUN_FILE).exists():
        if (folder / RESULTS_FILE).exists():
            raise InputError(f"{folder} holds another kind of audit. Choose another --out.")
        return
    with open_run(folder, write=True) as run_file:
        if run_file.fact("record") is None:
            return
        stored = Record.load(run_file)
        differing = differences(stored.plan, record.plan)
        # Where all cases are ours and replies are stored, the stored cases are the ones asked.
        files = any(plan.cases or plan.scenarios for plan in (stored.plan, record.plan))
        changed = stored.data_hash != record.data_hash and (files or not run_file.count_calls())
        if stored.recorded:
            differing = ["it holds recorded replies"]
        elif changed and (not differing or stored.data != record.data):
            differing.append(f"the cases (were {stored.data}, now {record.data}; content differs)")
        if not differing:
            return
        if run_file.count_calls() and not run_file.fact(_ONLY_PREVIEWED):
            raise InputError(
                f"{folder} holds a run with a different plan: {'; '.join(differing)}. "
                "Repeat the first command to resume it, or choose another --out."
            )
    (folder / RUN_FILE).unlink()


def _is_closed(run_file: RunFile, plan: Plan) -> bool:
    """A complete audit does not grow by a later release's variants. A new reader may lead on."""
    if Ending.load(run_file).reasons or run_file.unanswered():
        return False
    return plan.reader in (None, Record.load(run_file).plan.reader)


def _begin(run_file: RunFile, record: Record, workload: Workload) -> None:
    if run_file.fact("record") is None:
        record.save(run_file)
    run_file.add_cases(workload.cases)
    run_file.set_fact("ending", None)
    if workload.plan.reader == EMBEDDED:
        NamedReader.forget(run_file)
    run_file.set_fact(_ONLY_PREVIEWED, False)
