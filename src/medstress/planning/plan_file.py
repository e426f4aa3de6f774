"""A plan as a commented TOML file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from medstress.errors import InputError
from medstress.files.toml import packaged_toml, read_toml
from medstress.planning.plan import Plan, checked_plan

#: All that a plan for a predictive model holds.
_TABULAR = (
    *("format", "intended_use", "population", "access", "seed", "require_clear"),
    *("tolerances", "accept", "documentation", "tabular"),
)


def wording() -> dict[str, Any]:
    return packaged_toml("planning/plan_wording.toml")


def template(name: str | None) -> Plan:
    """A starting point, with an empty documentation checklist."""
    templates = wording()["templates"]
    key = name and name.lower().replace("_", "-").replace("summariz", "summaris")
    if key and key not in templates:
        raise InputError(f"There is no template {name!r}. Choose from: {', '.join(templates)}.")
    return checked_plan({"documentation": wording()["documentation"], **templates.get(key, {})})


def read_plan(path: Path) -> Plan:
    if path.is_dir():
        path /= "plan.toml"
    settings = read_toml(path)
    if not settings:
        raise InputError(f"{path} holds no settings. Write a plan with `medstress plan --out`.")
    for name in ("models", "suites", "probes", "groups", "scenarios"):
        if isinstance(settings.get(name), str):
            settings[name] = [settings[name]]

    def found(name: str) -> str:
        beside = path.parent / name
        return os.path.normpath(beside) if os.path.exists(beside) else name

    for name in ("question", "tools"):
        if isinstance(settings.get(name), str):
            settings[name] = found(settings[name])
    if "format" in settings:
        # We now write the design, so this plan was agreed on before there were stages.
        settings.setdefault("design", "fixed")
    plan = checked_plan(settings, str(path))
    return plan.changed(
        cases=plan.cases and found(plan.cases), scenarios=tuple(map(found, plan.scenarios))
    )


def plan_text(plan: Plan, path: Path, heading: Sequence[str], *, tabular: bool = False) -> str:
    """`path` is where it will be saved, since the files that it names are relative to that."""
    import tomlkit

    def relative(name: str) -> str:
        if Path(name).is_absolute() or not Path(name).exists():
            return name
        return Path(os.path.relpath(Path(name).resolve(), path.parent.resolve())).as_posix()

    settings = plan.model_dump(mode="json")
    settings["accept"] = plan.accept.model_dump(exclude_defaults=True)
    settings["cases"] = plan.cases and relative(plan.cases)
    settings["question"] = plan.question and plan.question.as_written()
    settings["scenarios"] = list(map(relative, plan.scenarios))
    settings["tools"] = plan.tools and tomlkit.string(
        plan.tools, literal="'''" not in plan.tools and "\x7f" not in plan.tools, multiline=True
    )
    comments, examples = wording()["comments"], wording()["examples"]
    plain = [_commented("\n".join(heading))]
    tables: list[str] = []
    for name in (name for name in comments if name in _TABULAR or not tabular):
        value = _without_blanks(settings[name])
        if value in (None, [], {}):
            if name in examples:
                plain.append(_commented(f"{comments[name]}\n{name} = {examples[name]}"))
        else:
            block = _commented(comments[name]) + tomlkit.dumps({name: value})
            # In TOML, whatever follows a table belongs to it.
            (tables if isinstance(value, dict) else plain).append(block)
    return "\n".join([*plain, *tables])


def _without_blanks(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {k: _without_blanks(v) for k, v in value.items() if v not in (None, [])}
    return value


def _commented(text: str) -> str:
    return "".join(f"# {line}".rstrip() + "\n" for line in text.split("\n"))
