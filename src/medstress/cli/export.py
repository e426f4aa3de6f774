"""`medstress export`"""

from pathlib import Path

import click

from medstress.cli.ending import print_rows
from medstress.cli.flags import FOLDER


@click.command("export")
@click.argument("folder", metavar="DIR", type=FOLDER)
def command(folder: Path) -> None:
    """Print every trial of a run, as JSON Lines."""
    from medstress.audit.listings import export

    print_rows(export(folder))
