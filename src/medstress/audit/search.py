"""A search for failures that fixed probes miss, with its control, from a plan to a report."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from medstress.audit.earlier import workload_for
from medstress.audit.run import PathName, execute, merge_plan, new_folder
from medstress.edits.stack import Edit
from medstress.errors import InputError
from medstress.findings.finds import CONTROL, EDITS
from medstress.findings.phrasing import counted
from medstress.findings.results import Results
from medstress.planning.panel import Panel, Spec, assemble, listed_specs, spec_text
from medstress.planning.plan import Plan
from medstress.planning.workload import Workload, prepare
from medstress.probes import registry
from medstress.probes.asking import together
from medstress.running.calls import AuditedModel
from medstress.running.direct import with_each_model
from medstress.running.progress import Progress
from medstress.searching import pool
from medstress.searching.hunt import Hunt
from medstress.searching.kept import read_kept
from medstress.searching.tries import Stopped, Tries, Turns
from medstress.store.run_file import RunFile

#: Under this, the search or its control cannot afford to cut down and confirm even one failure.
SMALL_BUDGET = 100


def search(
    models: Spec | Sequence[Spec] = (),
    *,
    budget: int | None = None,
    plan: Plan | PathName | None = None,
    out: PathName | None = None,
    reader: Spec | None = None,
    quiet: bool = True,
    **settings: object,
) -> Results:
    """Hunt for edits that make a model fail, within `budget` calls to each model.

    The other arguments are those of `run`, and `probes` or `suites` choose the edits to stack.
    `Results.finds` holds each confirmed failure, cut down. Where `cases` is a file that `keep`
    wrote, its failures are cut down first. The same call with the same `out` resumes.
    """
    specs = listed_specs(models)
    named = {"models": tuple(map(spec_text, specs)), "reader": reader and spec_text(reader)}
    merged = _for_search(merge_plan(plan, budget=budget, **named, **settings))
    workload = workload_for(merged, None if out is None else Path(out))
    known: dict[str, list[Edit]] = {}
    warnings = list(workload.source.warnings)
    if workload.source.kept:
        workload, known = _from_kept(workload)
    if (workload.plan.budget or 0) < SMALL_BUDGET:
        warnings.append(f"A budget under {SMALL_BUDGET} calls is seldom enough to confirm a find.")
    if foreign := sum(not pool.can_edit(case) for case in workload.cases):
        warnings.append(f"Our edits are English, so the search skips {counted(foreign, 'case')}.")
    workload = replace(workload, source=replace(workload.source, warnings=tuple(warnings)))
    panel = assemble(workload.plan, specs, reader=reader, quiet=quiet)
    folder = new_folder() if out is None else Path(out)
    return execute(workload, panel, folder, quiet=quiet, drive=partial(_search, known))


def _for_search(plan: Plan) -> Plan:
    if plan.budget is None:
        raise InputError("A search needs --budget N, the most calls to make to each model.")
    if unused := [name for name in ("judge", "rewriter", "scenarios") if getattr(plan, name)]:
        raise InputError(f"A search has no use for --{unused[0]}. Leave it out.")
    chosen = registry.select(plan.suites, plan.probes) or registry.select((), pool.STACKABLE)
    if not (probes := tuple(probe.name for probe in chosen if pool.can_stack(probe))):
        raise InputError(f"None of these probes can be stacked. Try: {', '.join(pool.STACKABLE)}.")
    plan = plan.model_copy(update={"suites": (), "probes": probes})
    embedded = all(spec.startswith("local:") for spec in plan.models)
    ours = plan.question is None or plan.question.in_our_words
    return plan.changed(brief=embedded and ours) if plan.brief is None else plan


def _from_kept(workload: Workload) -> tuple[Workload, dict[str, list[Edit]]]:
    """The unedited cases of a file of kept failures, and by case the edits that failed."""
    rows = read_kept(Path(str(workload.plan.cases)))
    cases = {case.id: case for case in workload.source.cases}
    rows = [row for row in rows if row.case.id in cases]
    unedited = {r.about.case: cases[r.case.id] for r in rows if r.about.role == "unedited"}
    if not unedited:
        raise InputError(f"{workload.source.name} holds no failure that an edit caused.")
    known: dict[str, list[Edit]] = {case.id: [] for case in unedited.values()}
    for row in rows:
        case = unedited.get(row.about.case)
        same = case and (row.case.options, row.case.answer) == (case.options, case.answer)
        if case and same and (edit := pool.known_edit(case, row.about.probe, row.case.text)):
            known[case.id].append(edit)
    return prepare(workload.plan, replace(workload.source, cases=(*unedited.values(),))), known


async def _search(
    known: Mapping[str, Sequence[Edit]],
    workload: Workload,
    panel: Panel,
    run: RunFile,
    progress: Progress,
    **_: object,
) -> list[str]:
    plan, settings = workload.plan, workload.settings
    cases = list(filter(pool.can_edit, workload.cases))
    stresses = partial(pool.stresses, probes=workload.probes, settings=settings)
    arms = {EDITS: (stresses, known), CONTROL: (partial(pool.neutrals, settings=settings), {})}
    unfinished = []

    async def hunt(model: AuditedModel, arm: str, tries: Tries) -> None:
        try:
            await Hunt(tries, settings, cases, *arms[arm]).run()
        except Stopped:
            unfinished.append(f"{model.name}: the search stopped at a call that has no reply.")

    async def both(model: AuditedModel) -> None:
        half, turns = (plan.budget or 0) // 2, Turns(asyncio.Lock)
        await together(*(hunt(model, a, Tries(model, settings, a, half, turns)) for a in arms))

    progress.total = 0
    return await with_each_model(plan, panel, run, progress, both) or unfinished[:1]
