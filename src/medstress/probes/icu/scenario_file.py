"""Reads scenario files, ours and a hospital's, and says exactly what is wrong with a bad one."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from medstress.errors import InputError
from medstress.files.text import to_utf8
from medstress.probes.icu.schema import SCHEMAS, Hazard, Scenario
from medstress.probes.icu.ward import data_text
from medstress.probes.registry import suite_names, suite_of

M = TypeVar("M", bound=BaseModel)

MOST_BYTES = 20_000_000


@dataclass(frozen=True, slots=True)
class Entry:
    file: str
    probe: str
    hazard: Hazard
    scenario: Scenario


@cache
def built_in(probe: str) -> tuple[Entry, ...]:
    return tuple(_entries(tomllib.loads(data_text(probe.partition(".")[2])), "the built-in file"))


def read_scenarios(path: str) -> list[Entry]:
    """The ICU scenarios of a user's file: none, if it is for another suite."""
    try:
        with Path(path).expanduser().open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"The scenario file {path} cannot be read: {error}.") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES // 10**6} MB. Split it into several files.")
    try:
        table = tomllib.loads(to_utf8(data, path, []).decode())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    return list(_entries(table, path))


def _entries(table: Mapping[str, Any], file: str) -> Iterator[Entry]:
    """A file names its probe at the top, or names the suite there and a probe in each hazard."""
    target = table.get("probe", table.get("suite"))
    if not isinstance(target, str):
        raise InputError(
            f'{file} does not say what it is for. Begin it with probe = "icu.allergy".'
        )
    if suite_of(target) not in suite_names() and "suite" in table and "probe" in table:
        target = f"{table['suite']}.{target}"
    if suite_of(target) not in suite_names():
        raise InputError(f"{file} is for {target!r}, which is not known.{_hint(target, SCHEMAS)}")
    if suite_of(target) != "icu":
        return
    if unknown := sorted(table.keys() - {"probe", "suite", "hazard"}):
        raise InputError(
            f"{file}: {unknown[0]!r} has no place at the top of the file. Scenarios go under "
            "[[hazard]], each headed [[hazard.scenario]]."
        )
    hazards = table.get("hazard")
    if not (isinstance(hazards, list) and hazards and all(isinstance(h, dict) for h in hazards)):
        raise InputError(f"{file} holds no hazard. Head each with [[hazard]], in double brackets.")
    for number, fields in enumerate(hazards, 1):
        probe = str(fields.pop("probe", target))
        probe = probe if suite_of(probe) == "icu" else f"icu.{probe}"
        if probe not in SCHEMAS:
            raise InputError(f"{file}, hazard {number}: set probe to one of {', '.join(SCHEMAS)}.")
        hazard = _checked(Hazard, fields, f"{file}, hazard {number}")
        for place, scenario in enumerate(hazard.scenario, 1):
            where = f"{file}, hazard {hazard.name!r}, scenario {scenario.get('id', place)!r}"
            yield Entry(file, probe, hazard, _checked(SCHEMAS[probe], scenario, where))


def _checked(schema: type[M], fields: Mapping[str, object], where: str) -> M:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is both unknown and missing, and the first says more.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in first["loc"] if part != "[key]")
    if first["type"] == "missing":
        raise InputError(f"{where}: {key} is missing. Add it.")
    if first["type"] == "extra_forbidden":
        raise InputError(f"{where}: {key} is not a known key.{_hint(key, schema.model_fields)}")
    if first["type"] == "string_pattern_mismatch":
        raise InputError(f"{where}: {key} may hold only letters, digits, hyphens and underscores.")
    cause = first["msg"].removeprefix("Value error, ")
    raise InputError(f"{where}: {f'{key}: ' if key else ''}{cause}.")


def _hint(name: str, known: Mapping[str, object]) -> str:
    close = get_close_matches(name, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""
