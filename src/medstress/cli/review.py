"""`medstress review`"""

from pathlib import Path
from typing import Any

import click

from medstress.cli.ending import say
from medstress.cli.flags import FILE, FOLDER, flag


@click.command("review")
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.argument("files", metavar="[RATINGS]...", nargs=-1, type=FILE)
@click.option(
    "--ratings",
    "--import",
    metavar="FILE",
    multiple=True,
    type=FILE,
    help="A ratings file to import. Repeatable.",
)
@flag("--limit", "N", "Items in the sample. [default: 40]", type=click.IntRange(min=1))
@flag("--seed", "N", "Seeds the sample. [default: 0]", type=int, default=0)
@flag("--out", "OTHER", "Write the page, spreadsheet or corrected cases there.", type=FOLDER)
@click.option("--bank", is_flag=True, help="Review the built-in cases, keeping the review in DIR.")
def command(folder: Path, files: tuple[Path, ...], ratings: tuple[Path, ...], **flags: Any) -> None:
    """Write a blinded sample for clinicians, or import their ratings."""
    from medstress.audit.review import review
    from medstress.report.text import aligned, printable

    outcome = review(folder, ratings=(*ratings, *files), **flags)
    lines = [*outcome.notes, ""] if outcome.notes else []
    if outcome.files:
        lines += ["Give each reviewer one of these:", *(f"  {path}" for path in outcome.files)]
        lines += [f"Then: medstress review {folder}{' --bank' * flags['bank']} --ratings FILE..."]
    for table in outcome.tables:
        prose = table.columns[-1] == "Comment"
        rows = map(" | ".join, table.rows) if prose else aligned([table.columns, *table.rows])
        lines += [table.title, *rows, table.caption, ""]
    if outcome.corrected:
        lines.append(f"The corrected cases, for --cases: {outcome.corrected}")
    elif outcome.tables:
        lines.append(f"Report: {folder / 'report.html'}")
    say("\n".join(map(printable, lines)))
