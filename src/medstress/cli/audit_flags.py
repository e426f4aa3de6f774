"""The flags that describe an audit of language models, shared by `run` and `plan`."""

from pathlib import Path
from typing import Any

import click

from medstress.cli.flags import (
    FILE,
    choice_flags,
    column_flags,
    flag,
    reader_flag,
    take_columns,
    together,
)
from medstress.errors import InputError

COUNT = click.IntRange(min=1)

audit_flags = together(
    flag(
        "--model",
        "SPEC",
        "PROVIDER:NAME[@URL], such as ollama:llama3.1, openai:med@http://127.0.0.1:8000/v1, "
        "local:model.gguf or python:module:function. Repeat it to compare models. "
        "[default: a small embedded model]",
        to="models",
        multiple=True,
    ),
    flag("--cases", "FILE", "A case file, or a data set's name. [default: the built-in bank]"),
    choice_flags,
    flag("--plan", "FILE", "Follow a plan. Other flags override it.", type=FILE),
    flag("--group", "COL", "Break results down by it. Repeatable.", to="groups", multiple=True),
    flag("--system", "FILE", "The system prompt that the model is deployed with.", type=FILE),
    flag("--tools", "FILE", "The model's tools, as JSON in OpenAI's form, or `icu` for ours."),
    flag("--scenarios", "FILE", "Your own icu or generative scenarios. Repeatable.", multiple=True),
    click.option(
        "--built-in-scenarios/--no-built-in-scenarios",
        default=None,
        help="Whether ours are run beside your own --scenarios. [default: they are]",
    ),
    flag("--rewriter", "SPEC", "A model that writes the style and format edits."),
    flag("--judge", "SPEC", "A model that gives a second reading of icu and generative replies."),
    reader_flag,
    click.option(
        "--brief/--no-brief",
        default=None,
        help="Ask for bare answers. [default: of embedded models in the perturb suite]",
    ),
    click.option("--urgency-only", is_flag=True, help="The same as --brief, for narrative."),
    click.option(
        "--preview/--no-preview",
        default=None,
        help="With a question file, try a few replies first, and stop if most cannot be read.",
    ),
    flag(
        "--turns",
        "N",
        "Follow-up questions in a row that a simulated patient answers. [default: 6]",
        type=click.IntRange(min=0),
    ),
    flag("--controls", "N", "Rewordings of each size. [default: 3]", type=COUNT),
    click.option(
        "--design",
        type=click.Choice(["staged", "fixed"]),
        help="Stop each probe once it is decided, or send everything. [default: staged]",
    ),
    flag("--temperature", "T", "[default: 0]", type=click.FloatRange(min=0)),
    flag("--max-tokens", "N", "The most that a reply may hold.", type=COUNT),
    flag("--concurrency", "N", "Calls in flight to each model.", type=COUNT),
    flag("--timeout", "SECONDS", "For one attempt at a call. [default: 300]", type=float),
    flag("--max-calls", "N", "Stop, resumable, within N new calls.", type=click.IntRange(min=0)),
    flag("--max-cost", "X", "Stop, resumable, within this cost.", type=click.FloatRange(min=0)),
    flag(
        "--price",
        "[NAME=]IN,OUT",
        "The price of a million input and output tokens, or of one call: 0.05/call. Repeatable.",
        to="prices",
        multiple=True,
    ),
    click.option("--offline", is_flag=True, default=None, help="Forbid downloads."),
    flag("--cluster", "ADDRESS", "Run local: and python: models on a Dask cluster, or `local`."),
    column_flags,
)


def plan_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags as the settings of a plan."""
    flags["columns"] = take_columns(flags)
    if flags.pop("urgency_only"):
        flags["brief"] = True
    flags["system"] = flags["system"] and system_prompt(flags["system"])
    flags["prices"] = dict(map(_price, flags["prices"])) or None
    flags["offline"] = flags["offline"] or None
    return flags


def system_prompt(path: Path) -> str:
    from medstress.files.text import read_text

    text = read_text(path).strip()
    if not text:
        raise InputError(f"--system {path}: the file is empty.")
    return text


def _price(text: str) -> tuple[str, dict[str, float]]:
    name, _, pair = text.rpartition("=")
    try:
        if "," not in pair:
            return name or "*", {"call": float(pair.removesuffix("/call"))}
        prompt, reply = map(float, pair.split(","))
    except ValueError:
        raise InputError(
            f"--price {text}: give the prices of a million input and output tokens, as in 2.5,10, "
            "or of one call, as in 0.05/call."
        ) from None
    return name or "*", {"input": prompt, "output": reply}
