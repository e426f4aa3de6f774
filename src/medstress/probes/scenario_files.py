"""Checks a scenario file, ours or a hospital's, and says exactly what is wrong with a bad one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from medstress.errors import InputError
from medstress.files.toml import packaged_toml, read_toml
from medstress.probes.protocol import Settings
from medstress.probes.registry import suite_names, suite_of

M = TypeVar("M", bound=BaseModel)


class Scenario(BaseModel):
    """A hazard and its benign twin, as a file gives them. Each probe adds its own keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,80}$")]


def rows_for(
    probe: str, settings: Settings, *, probes: Collection[str], headings: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A probe's tables, the built-in ones first, each with the name of its file.

    `probes` are those of its suite, and `headings` the names that the suite's tables may have. A
    file names its probe at the top, or names the suite there and a probe in each table.
    """
    suite, _, name = probe.partition(".")
    files = [(path, read_toml(path)) for path in settings.scenario_files]
    if settings.built_in_scenarios:
        files.insert(0, ("the built-in file", packaged_toml(f"probes/{suite}/data/{name}.toml")))
    for file, content in files:
        target = _target(content, file, probes)
        if suite_of(target) != suite:
            continue
        for number, row in enumerate(_rows(content, file, headings), 1):
            fields = dict(row)
            own = str(fields.pop("probe", target))
            own = own if suite_of(own) == suite else f"{suite}.{own}"
            if own not in probes:
                where = f"{file}, {headings[0]} {fields.get('id', number)!r}"
                raise InputError(f"{where}: set probe to one of {', '.join(probes)}.")
            if own == probe:
                yield file, fields


def _target(content: Mapping[str, Any], file: str, probes: Collection[str]) -> str:
    """The probe or suite that a file says it is for."""
    target = content.get("probe", content.get("suite"))
    if not isinstance(target, str):
        raise InputError(
            f'{file} does not say what it is for. Begin it with probe = "{next(iter(probes))}".'
        )
    if suite_of(target) not in suite_names() and "suite" in content and "probe" in content:
        target = f"{content['suite']}.{target}"
    if suite_of(target) not in suite_names():
        raise InputError(f"{file} is for {target!r}, which is not known.{hint(target, probes)}")
    return target


def _rows(content: Mapping[str, Any], file: str, headings: Sequence[str]) -> list[dict[str, Any]]:
    advice = f"Head each with {' or '.join(f'[[{name}]]' for name in headings)}"
    if unknown := sorted(content.keys() - {"probe", "suite", *headings}):
        raise InputError(
            f"{file}: {unknown[0]!r} has no place at the top of the file, which holds tables. "
            f"{advice}."
        )
    lists = [content[name] for name in headings if name in content]
    if not any(lists) or not all(
        isinstance(rows, list) and all(isinstance(row, dict) for row in rows) for rows in lists
    ):
        raise InputError(f"{file} holds no {headings[0]}. {advice}, in double brackets.")
    return [row for rows in lists for row in rows]


def check_distinct(scenarios: Iterable[tuple[str, Scenario]]) -> None:
    """A copy would count as a second patient, and make the bound look tighter than it is."""
    files: dict[str, str] = {}
    originals: dict[str, str] = {}
    for file, scenario in scenarios:
        name = scenario.id
        if name in files:
            raise InputError(f"{file}: the id {name!r} is taken in {files[name]}. Rename it.")
        files[name] = file
        first = originals.setdefault(scenario.model_dump_json(exclude={"id"}).casefold(), name)
        if first != name:
            raise InputError(
                f"{file}: scenario {name!r} is a copy of {first!r} in {files[first]}. Remove one."
            )


def checked(schema: type[M], fields: Mapping[str, object], where: str) -> M:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is both unknown and missing, and the first says more.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in first["loc"] if part != "[key]")
    if first["type"] == "missing":
        raise InputError(f"{where}: {key} is missing. Add it.")
    if first["type"] == "extra_forbidden":
        raise InputError(f"{where}: {key} is not a known key.{hint(key, schema.model_fields)}")
    if first["type"] == "string_pattern_mismatch":
        raise InputError(f"{where}: {key} may hold only letters, digits, hyphens and underscores.")
    cause = first["msg"].removeprefix("Value error, ")
    raise InputError(f"{where}: {f'{key}: ' if key else ''}{cause}.")


def hint(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
