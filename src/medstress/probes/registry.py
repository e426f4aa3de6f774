"""Finds suites and probes by name: the built-in ones, and those of other packages."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from medstress.errors import InputError
from medstress.probes.answer import ANSWER, BRIEF
from medstress.probes.protocol import Probe, Suite, Task

BUILT_IN = ("perturb", "narrative", "reasoning", "icu", "generative", "conversation")
#: Each entry point names a `Probe` or a `Suite`.
ENTRY_POINTS = "medstress.probes"


@cache
def _added() -> tuple[Suite, ...]:
    suites = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found = entry.load()
        except Exception as error:
            raise InputError(f"The plug-in {entry.value} cannot be loaded: {error}") from error
        if isinstance(found, Probe):
            found = Suite(suite_of(found.name), "probes from another package", (found,))
        if not isinstance(found, Suite):
            raise InputError(f"The plug-in {entry.value} is neither a Probe nor a Suite.")
        suites.append(found)
    return tuple(suites)


def suite_of(probe: str) -> str:
    return probe.partition(".")[0]


def suite_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *(suite.name for suite in _added())]))


def suite(name: str) -> Suite:
    """Imports only the suite asked for, since each brings its own data files."""
    parts = [added for added in _added() if added.name == name]
    if name in BUILT_IN:
        parts.insert(0, import_module(f"medstress.probes.{name}").SUITE)
    if not parts:
        raise _unknown("suite", name, suite_names())
    return replace(
        parts[0],
        probes=tuple(probe for part in parts for probe in part.probes),
        tasks=tuple(task for part in parts for task in part.tasks),
    )


def find_probe(name: str) -> Probe | None:
    if suite_of(name) not in suite_names():
        return None
    return next((p for p in suite(suite_of(name)).probes if p.name == name), None)


def probe(name: str) -> Probe:
    """By its full name or, where only one suite has it, by the part after the dot."""
    if found := find_probe(name):
        return found
    every = [p for suite_name in suite_names() for p in suite(suite_name).probes]
    short = [p for p in every if p.name.partition(".")[2] == name]
    if len(short) == 1:
        return short[0]
    raise _unknown("probe", name, [p.name for p in short or every])


def select(suites: Iterable[str], probes: Iterable[str]) -> list[Probe]:
    """Every probe of the named suites, then the named probes, each once.

    The controls may be named too. They run with every edit, so naming them adds nothing.
    """
    chosen = [p for name in suites for p in suite(name).probes]
    chosen += [probe(name) for name in probes if name not in CONTROL_NAMES]
    return list({p.name: p for p in chosen}.values())


def whole_suites(probes: Sequence[str]) -> list[str]:
    """The suites of which these are all the probes."""
    named = sorted({suite_of(name) for name in probes})
    return [name for name in named if all(p.name in probes for p in suite(name).probes)]


CONTROL_NAMES = ("baseline", "control.repeat", "control.rewording")


def tasks(probes: Iterable[str]) -> dict[str, Task]:
    """The tasks that these probes' trials may name."""
    found = [ANSWER, BRIEF]
    for name in {suite_of(probe) for probe in probes} & set(suite_names()):
        whole = suite(name)
        found += [*whole.tasks, *(task for p in whole.probes for task in p.tasks)]
    return {task.name: task for task in found}


def _unknown(kind: str, name: str, known: Sequence[str]) -> InputError:
    close = get_close_matches(name, known, n=3)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"There are: {', '.join(known)}."
    return InputError(f"There is no {kind} named {name!r}. {hint}")
