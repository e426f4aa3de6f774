"""Asking again, with fresh samples, whether a finding holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from medstress.audit.follow_up import REPRODUCTIONS_FILE, Reproduction
from medstress.audit.report import current_results, write_report
from medstress.audit.run import PathName, execute
from medstress.cases.load import CaseSet
from medstress.cases.question import question_for
from medstress.errors import InputError, ModelError
from medstress.findings.results import Finding, Results
from medstress.planning.panel import Spec, assemble
from medstress.planning.workload import Workload, jobs_for, settings_of
from medstress.probes import registry
from medstress.running.readers import NamedReader
from medstress.running.record import Record, now
from medstress.store.folder import locked
from medstress.store.journal import add_to_journal, read_journal
from medstress.store.run_file import RunFile, open_run


def reproduce(
    folder: PathName,
    finding: str,
    *,
    model: Spec | None = None,
    reader: Spec | None = None,
    allow_pickle: bool = False,
    quiet: bool = True,
) -> Reproduction:
    """Run one finding's test again, and record in the audit whether it holds.

    `finding` is an id, or a probe's name where that is enough. `model` stands in for the stored
    spec, for a model that was passed as a function or has moved. `reader` does the same for
    the audit's named reader.
    """
    folder = Path(folder)
    results = current_results(folder)
    if results.access == "documents" or results.aggregate_only:
        raise InputError(
            f"{folder} rests on records, not on a model, so nothing can be asked again."
        )
    if results.provenance.settings.get("budget"):
        raise InputError(
            f"{folder} holds a search. To ask its finds again, use `keep` and `check`."
        )
    wanted = find_finding(results.findings, finding)
    journal = folder / REPRODUCTIONS_FILE
    attempt = 1 + sum(r.finding == wanted.id for r in read_journal(journal, Reproduction))
    place = f"reproductions/{wanted.id}-{attempt}"
    if results.kind == "tabular":
        from medstress.audit.tabular import audit_again

        fresh = audit_again(folder, folder / place, attempt, model, allow_pickle=allow_pickle)
    else:
        fresh = _ask_again(folder, place, wanted, attempt, model=model, reader=reader, quiet=quiet)
    if not fresh.complete:
        raise ModelError(
            f"The reproduction is incomplete, so nothing was recorded. {' '.join(fresh.warnings)} "
            "The same command resumes it."
        )
    again = next((f for f in fresh.findings if f.id == wanted.id), None)
    status = again.status if again else "not_assessed"
    summary = again.summary if again else "It did not arise in the fresh run."
    record = Reproduction(wanted.id, now(), status, status == wanted.status, summary, place)
    with locked(folder):
        add_to_journal(journal, Reproduction, [record])
    write_report(folder)
    return record


def find_finding(findings: Sequence[Finding], name: str) -> Finding:
    matches = [f for f in findings if f.id == name]
    matches = matches or [f for f in findings if f.probe == name and f.slice is None]
    matches = matches or [f for f in findings if name and f.id.startswith(name)]
    if len(matches) == 1:
        return matches[0]
    listed = "; ".join(f"{f.id} ({f.model}, {f.status})" for f in (matches or findings)[:12])
    problem = "names several findings" if matches else "names no finding of this audit"
    raise InputError(f"{name!r} {problem}. Give one of these ids: {listed or 'there are none'}.")


def _ask_again(
    folder: Path,
    place: str,
    finding: Finding,
    attempt: int,
    *,
    model: Spec | None,
    reader: Spec | None,
    quiet: bool,
) -> Results:
    with open_run(folder) as run:
        record = Record.load(run)
        workload = _workload(run, record, finding, attempt)
    panel = assemble(workload.plan, [model] if model else (), reader=reader, quiet=quiet)
    # The same name gives the fresh finding the same id.
    panel = replace(panel, subjects=(replace(panel.subjects[0], name=finding.model),))
    return execute(workload, panel, folder / place, quiet=quiet)


def _workload(run: RunFile, record: Record, finding: Finding, attempt: int) -> Workload:
    """The same cases, from the run file. A new seed words the edits and controls afresh."""
    planned = record.plan.probes
    suite = [
        name for name in planned if registry.suite_of(name) == registry.suite_of(finding.probe)
    ]
    probes = registry.select((), [finding.probe] if finding.probe in planned else suite or planned)
    # A critical event is one particular question, so that one must be put again as it was.
    events = finding.probe.endswith(".critical_events")
    plan = record.plan.model_copy(
        update={
            "models": (record.models[finding.model]["spec"],),
            "probes": tuple(probe.name for probe in probes),
            "seed": record.plan.seed + (0 if events else attempt),
            "design": "fixed" if events else record.plan.design,
            "limit": None,
            "max_calls": None,
            "max_cost": None,
            "reader": named.spec if (named := NamedReader.load(run)) else None,
        }
    )
    cases = [case for case in run.cases().values() if case.kind != "scenario"]
    if events:
        cases = [
            case
            for case in cases
            if question_for(case, plan.asked).scale.critical_decisions(case.answer)
        ] or cases
    on_cases = tuple(probe for probe in probes if probe.scenarios is None)
    jobs = jobs_for(cases, on_cases, plan) if on_cases else []
    for probe in probes:
        if probe.scenarios:
            own = [run.cases()[name] for name in run.cases_of(probe.name)]
            jobs += jobs_for(own, (probe,), plan)
    source = CaseSet(
        tuple(cases), record.data, (), built_in=record.built_in, version=record.bank_version
    )
    return Workload(plan, settings_of(plan), tuple(probes), tuple(jobs), source)
