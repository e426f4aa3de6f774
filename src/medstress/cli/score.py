"""`medstress score`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from medstress.cli.ending import conclude
from medstress.cli.flags import (
    FILE,
    FOLDER,
    column_flags,
    flag,
    gate_flags,
    reader_flag,
    take_columns,
)

if TYPE_CHECKING:
    from medstress.findings.gate import Gate


@click.command("score")
@click.argument("file")
@flag("--out", "DIR", "Where the report goes. [default: audits/DATE-TIME]", type=FOLDER)
@flag("--cases", "FILE", "Supplies text, options and answers by id. Column flags then describe it.")
@flag("--reply-column", "COL", "Holds the model's replies.")
@column_flags
@flag("--tools", "FILE", "Declares what the tools in the column tool_calls do.")
@flag("--group", "COL", "Break results down by it. Repeatable.", to="groups", multiple=True)
@flag("--plan", "FILE", "Gives the intended use, tolerances and checklist.", type=FILE)
@click.option("--offline", is_flag=True, default=None, help="Forbid downloads.")
@reader_flag
@flag("--max-calls", "N", "The most new calls to the reader.", type=click.IntRange(min=0))
@gate_flags
def command(file: str, out: Path | None, gate: "Gate", junit: Path | None, **flags: Any) -> None:
    """Audit recorded replies, or counts by subgroup. Calls no model but a --reader."""
    from medstress.audit.run import new_folder
    from medstress.audit.score import score

    out = out or new_folder()
    columns = take_columns(flags)
    results = score(file, out=out, columns=columns, quiet=False, **flags)
    conclude(results, out, gate=gate, junit=junit)
