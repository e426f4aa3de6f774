"""`medstress search`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from medstress.cli.audit_flags import COUNT, audit_flags, plan_settings
from medstress.cli.ending import INCOMPLETE, complain, conclude, say
from medstress.cli.flags import FOLDER, flag, gate_flags

if TYPE_CHECKING:
    from medstress.findings.gate import Gate

MOST_SHOWN = 5


@click.command("search")
@flag("--budget", "N", "The most calls to each model, half of them the control's.", type=COUNT)
@audit_flags
@flag("--out", "DIR", "The same folder again resumes. [default: audits/DATE-TIME]", type=FOLDER)
@gate_flags
@click.option("--quiet", is_flag=True, help="Show no progress.")
def command(out: Path | None, gate: "Gate", junit: Path | None, **flags: Any) -> None:
    """Hunt for stacks of edits that make a model fail, and cut each down.

    --probe and --suite choose the edits. Give --cases a file from `keep` to cut down its failures.
    """
    from medstress.audit.run import new_folder
    from medstress.audit.search import search
    from medstress.report.text import printable

    out = out or new_folder()
    try:
        results = search(out=out, **plan_settings(flags))
    except KeyboardInterrupt:
        complain(f"Stopped. Finished calls are kept: run the same command with --out {out}")
        raise click.exceptions.Exit(INCOMPLETE) from None
    for find in results.finds[:MOST_SHOWN]:
        words = " ... ".join(find.text[start:end] for start, end in find.spans)
        say(printable(f'{find.case}: "{words[:300]}"') + "\n  " + printable(find.sentence))
    conclude(results, out, gate=gate, junit=junit)
