"""`medstress validate`"""

import json
from pathlib import Path

import click

from medstress.cli.ending import GATE_TRIPPED, say
from medstress.cli.flags import FILE, flag

STUDIES = (
    *("alarms", "power", "all-clears", "coverage", "stages", "agreement"),
    *("defects", "scenarios", "search", "gauntlet"),
)


@click.command("validate")
@click.option("--full", is_flag=True, help="The published validation: about half an hour.")
@click.option(
    "--study", "studies", type=click.Choice(STUDIES), multiple=True, help="Only this. Repeatable."
)
@flag("--seed", "N", "Draw other models and decisions.", type=click.IntRange(0), default=0)
@flag("--out", "FILE", "Also write the figures as JSON.", type=FILE)
def command(full: bool, studies: tuple[str, ...], seed: int, out: Path | None) -> None:
    """Audit models with planted defects, and measure medstress's own errors.

    Calls no real model. Without --full it is a quick check, which only a gross fault can trip.
    Exits 1 if a target is missed by more than simulation error.
    """
    from medstress.running.record import our_version
    from medstress.store.folder import make_folder, write_private
    from medstress.validation.run import FULL, QUICK, validate
    from medstress.validation.table import as_record, closing_line, table_lines

    if out:
        make_folder(out.parent)
    tallies = []
    for study in dict.fromkeys(studies or STUDIES):
        found = validate(study, FULL if full else QUICK, seed)
        say("\n".join(table_lines(found)))
        tallies += found
    say(closing_line(tallies))
    missed = any(tally.verdict == "missed" for tally in tallies)
    if out:
        about = {"format": 1, "version": our_version(), "full": full, "seed": seed}
        record = {**about, "missed": missed, "figures": list(map(as_record, tallies))}
        write_private(out, json.dumps(record, indent=1) + "\n")
    if missed:
        raise click.exceptions.Exit(GATE_TRIPPED)
