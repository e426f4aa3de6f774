"""`medstress report`"""

from pathlib import Path

import click

from medstress.cli.ending import conclude
from medstress.cli.flags import FOLDER, flag, gate_flags


@click.command("report")
@click.argument("folder", metavar="DIR", type=FOLDER)
@flag("--out", "OTHER", "Write there instead of in DIR.", type=FOLDER)
@gate_flags
def command(folder: Path, out: Path | None, fail_on: str | None, junit: Path | None) -> None:
    """Write an audit's report again. Calls no model."""
    from medstress.audit.report import write_report

    conclude(write_report(folder, out=out), out or folder, fail_on=fail_on, junit=junit)
