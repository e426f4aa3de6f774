"""An audit that a folder already holds, taken up as it was begun.

Releases change the bank, the scenarios and the probes of a suite. An audit keeps its own.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medstress.cases.case import Case
from medstress.cases.load import CaseSet
from medstress.errors import MedstressError
from medstress.planning.plan import Plan, differences
from medstress.planning.workload import Workload, is_first_look, prepare, with_defaults
from medstress.probes import registry
from medstress.running.record import Record
from medstress.store.run_file import open_run

#: The sizes of earlier releases' first looks, which were in all else a run with only `--limit`.
_EARLIER_FIRST_LOOKS = (8, 4)
#: The probes in each suite of the first release, whose records do not name their whole suites.
_FIRST_RELEASE_SUITES = {"perturb": 13, "narrative": 7, "reasoning": 32, "icu": 4, "generative": 5}


@dataclass(frozen=True, slots=True)
class _Earlier:
    record: Record
    cases: Mapping[str, Case]


def workload_for(plan: Plan, folder: Path | None) -> Workload:
    """The workload of the folder's audit, if this plan began it, and otherwise a new one."""
    if folder is None or (earlier := _earlier(folder)) is None:
        return prepare(plan)
    record, as_begun = earlier.record, _as_begun(plan, earlier.record)
    if differences(record.plan, as_begun):
        return prepare(plan)
    source = None
    if record.built_in and plan.cases is None:
        own = tuple(case for case in earlier.cases.values() if case.kind != "scenario")
        source = CaseSet(own, record.data, (), built_in=True, version=record.bank_version)
    # The user's own files are read again, so that a change to them is noticed.
    ours = not plan.scenarios and not record.plan.scenarios
    return prepare(as_begun, source, stored_scenarios=earlier.cases if ours else None)


def _earlier(folder: Path) -> _Earlier | None:
    """Whatever is wrong with the folder is reported later, once it is locked."""
    with suppress(MedstressError), open_run(folder) as run:
        if run.count_calls() and run.cases():
            return _Earlier(Record.load(run), run.cases())
    return None


def _as_begun(plan: Plan, record: Record) -> Plan:
    """The plan with its defaults and suite names meaning what they did when the audit began."""
    if is_first_look(plan) and record.plan.limit in _EARLIER_FIRST_LOOKS:
        plan = plan.changed(limit=record.plan.limit)
    kept = {*record.plan.probes, *(probe.name for probe in registry.select((), plan.probes))}
    whole = _whole_suites(record)
    plan = with_defaults(plan.changed(design=plan.design or record.plan.design))
    probes = [name for name in plan.probes if name in kept or registry.suite_of(name) not in whole]
    return plan.changed(probes=tuple(probes))


def _whole_suites(record: Record) -> list[str]:
    if record.whole_suites is not None:
        return record.whole_suites
    suites = [registry.suite_of(name) for name in record.plan.probes]
    return [name for name, size in _FIRST_RELEASE_SUITES.items() if suites.count(name) >= size]
