"""Flags that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from medstress.cases.columns import Columns

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def together(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for flag in reversed(flags):
            function = flag(function)
        return function

    return apply


def flag(name: str, metavar: str, help: str, *, to: str = "", **more: Any) -> Callable[[F], F]:
    return click.option(name, *filter(None, [to]), metavar=metavar, help=help, **more)


reader_flag = flag(
    "--reader",
    "SPEC",
    "A model that reads replies in prose. The folder remembers it. [default: embedded]",
)


def gate_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command is called with `gate` and `junit`."""

    @click.option(
        "--fail-on",
        type=click.Choice(["critical", "major", "minor"]),
        help="Exit 1 if a finding this severe fails, or if nothing was assessed.",
    )
    @click.option(
        "--require-clear", is_flag=True, help="Exit 1 unless every assessed finding is cleared."
    )
    @flag("--junit", "FILE", "Also write the findings as JUnit XML.", type=FILE)
    @wraps(command)
    def gated(fail_on: str | None, require_clear: bool, **flags: Any) -> None:
        from medstress.findings.gate import Gate

        if flags.get("plan") and not require_clear:
            from medstress.planning.plan_file import read_plan

            require_clear = read_plan(flags["plan"]).require_clear
        command(gate=Gate(fail_on, require_clear), **flags)

    return gated


choice_flags = together(
    flag(
        "--suite",
        "NAME",
        "perturb (the default), narrative, conversation, reasoning, icu or generative. Repeatable.",
        to="suites",
        multiple=True,
    ),
    flag(
        "--probe",
        "NAME",
        "One probe, such as perturb.typos. Repeatable.",
        to="probes",
        multiple=True,
    ),
    flag("--limit", "N", "Cases or scenarios a probe.", type=click.IntRange(min=1)),
    flag("--seed", "N", "Seeds the sample and the edits. [default: 0]", type=int),
)

column_flags = together(
    flag("--text-column", "COL", "Holds the case text. Several are joined.", multiple=True),
    flag("--id-column", "COL", "Holds the case's id."),
    flag("--answer-column", "COL", "Holds the right answer."),
    flag("--option-column", "COL", "Holds an option. Repeat it in order.", multiple=True),
    flag("--pair-column", "COL", "Is the same for twins, which count as one unit."),
    flag("--index-base", "0|1", "What a numbered answer counts from.", type=click.IntRange(0, 1)),
    flag(
        "--question",
        "FILE|NAME",
        "What the product is asked, its scale and where its answer stands: a question file, or "
        "urgency, esi, choice, care, draft, note or differential.",
    ),
    click.option(
        "--task",
        type=click.Choice(["choice", "urgency", "care"]),
        help="The same as --question with that name.",
    ),
)


def take_columns(flags: dict[str, Any]) -> "Columns | None":
    """Remove the column flags, but for --question, from `flags`. None if none was given."""
    from medstress.cases.columns import Columns

    columns = Columns(
        text=flags.pop("text_column"),
        id=flags.pop("id_column"),
        answer=flags.pop("answer_column"),
        options=flags.pop("option_column"),
        pair=flags.pop("pair_column"),
        index_base=flags.pop("index_base"),
        task=flags.pop("task"),
    )
    return None if columns == Columns() else columns
