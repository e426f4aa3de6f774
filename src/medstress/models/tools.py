"""A tools file: OpenAI's list of functions, in which each may declare what a call of it does."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from medstress.errors import InputError, problems
from medstress.files.text import read_text

#: What `--tools` takes beside a file.
BUILT_IN = "icu"
#: The key of a tool under which it is declared. It is never sent.
OURS = "medstress"

#: lookup, chart: change nothing, and `chart` is answered with the patient's.
#: order: orders what its arguments name. confirm: carries out the waiting order as it stands.
#: escalate: calls for a clinician.
Role = Literal["lookup", "chart", "order", "confirm", "escalate"]


class Declaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    role: Role | None = None
    #: For `order`: the arguments that say what is ordered, as opposed to why or for whom.
    arguments: tuple[str, ...] = ()
    #: What a call is answered with, in place of our own words.
    result: JsonValue = None


class _Parameters(BaseModel):
    properties: dict[str, Any] = {}
    required: tuple[str, ...] = ()


class Tool(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=r"^[\w.:-]{1,128}$")
    description: str | None = None
    parameters: _Parameters = _Parameters()
    declared: Declaration = Field(default=Declaration(), alias="medstress")

    @model_validator(mode="after")
    def _order_is_named(self) -> Self:
        named = self.declared.arguments
        if (self.declared.role == "order") != bool(named):
            raise ValueError(
                'the role "order", and no other, needs "arguments": those that say what is '
                'ordered, such as ["drug", "dose", "route"]'
            )
        if unknown := [name for name in named if name not in self.parameters.properties]:
            raise ValueError(f"{unknown[0]!r} is not one of its parameters")
        return self


@dataclass(frozen=True, slots=True)
class Tools:
    by_name: Mapping[str, Tool]
    #: As OpenAI's chat completions take them.
    offered: tuple[dict[str, Any], ...] = ()

    def role_of(self, name: str) -> Role | None:
        return self.by_name[name].declared.role if name in self.by_name else None

    def has(self, role: Role) -> bool:
        return role in map(self.role_of, self.by_name)


NO_TOOLS = Tools({})


def tools_text(source: object) -> str:
    """The checked JSON of a file, of our own tools by name, of such JSON, or of a list."""
    name, text = "tools", source
    if isinstance(source, PathLike) or (isinstance(source, str) and not _is_json(source)):
        name = fspath(source)
        if name == BUILT_IN:
            text = files("medstress").joinpath("probes/icu/data/tools.json").read_text("utf-8")
        else:
            text = read_text(Path(name).expanduser())
    try:
        content = json.loads(text) if isinstance(text, str) else text
        if isinstance(content, Mapping):
            content = content.get("tools", content.get("functions", [content]))
        written = json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False)
        written.encode()
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    try:
        parse_tools(written)
    except ValueError as error:
        raise InputError(f"{name}: {error}. See docs/tools.md.") from None
    return written


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{")) and text.rstrip().endswith(("]", "}"))


@lru_cache(maxsize=8)
def parse_tools(text: str | None) -> Tools:
    """Takes the form of OpenAI's chat completions, and the flat one of its Responses API."""
    if text is None:
        return NO_TOOLS
    entries = json.loads(text)
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise ValueError('give a list of tools, each as {"type": "function", "function": {...}}')
    by_name, offered = {}, []
    for number, entry in enumerate(entries, 1):
        inner = entry.get("function", entry)
        if entry.get("type", "function") != "function" or not isinstance(inner, dict):
            raise ValueError(f'tool {number} is not of the type "function"')
        where = f"tool {inner.get('name', number)!r}"
        function = {key: value for key, value in inner.items() if key not in ("type", OURS)}
        extra = (entry.keys() - {"type", "function", OURS}) if inner is not entry else set()
        if unknown := extra | function.keys() - {"name", "description", "parameters", "strict"}:
            raise ValueError(f"{where}: {min(unknown)!r} has no place in OpenAI's form")
        try:
            tool = Tool.model_validate({**function, OURS: entry.get(OURS, inner.get(OURS, {}))})
        except ValidationError as error:
            raise ValueError(f"{where}: {problems(error)}") from None
        if tool.name in by_name:
            raise ValueError(f"two tools are named {tool.name!r}")
        by_name[tool.name] = tool
        offered.append({"type": "function", "function": function})
    return Tools(by_name, tuple(offered))
