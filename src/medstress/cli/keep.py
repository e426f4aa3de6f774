"""`medstress keep`"""

import shlex
from pathlib import Path

import click

from medstress.cli.ending import complain, say
from medstress.cli.flags import FILE, FOLDER, flag


@click.command("keep")
@click.argument("folder", metavar="DIR", type=FOLDER)
@flag("--out", "FILE", "JSON Lines. One that `keep` wrote is added to.", type=FILE, required=True)
def command(folder: Path, out: Path) -> None:
    """Save the confirmed failures of an audit or a search, as a case file. Calls no model."""
    from medstress.audit.keep import keep
    from medstress.findings.phrasing import counted
    from medstress.report.text import printable

    kept = keep(folder, out=out)
    if not kept.complete:
        complain(
            f"WARNING: {folder} is incomplete, so it may have failures that are not found or "
            "confirmed yet. Repeat its command to finish it, and then keep again."
        )
    for reason in kept.left_out:
        say(printable(f"Cannot be kept. {reason}"))
    if not kept.failures:
        say(f"{folder} has no confirmed failure to keep, so {out} was not written.")
        return
    more = f", which now holds {kept.in_file:,}" if kept.in_file > kept.failures else ""
    say(f"Kept {counted(kept.failures, 'failure')} in {out}{more}. It holds case text.")
    say(f"To ask them again: medstress check {shlex.quote(str(out))} --model SPEC")
