"""`medstress check`"""

from pathlib import Path
from typing import Any

import click

from medstress.cli.audit_flags import COUNT, system_prompt
from medstress.cli.ending import GATE_TRIPPED, INCOMPLETE, complain, say
from medstress.cli.flags import FILE, flag

MOST_SHOWN = 10


@click.command("check")
@click.argument("file", type=FILE)
@flag("--model", "SPEC", "The model to ask, as for `run`.", required=True)
@flag("--system", "FILE", "A changed system prompt. [default: the kept one]", type=FILE)
@flag("--question", "FILE|NAME", "A changed question, with the same answers.")
@flag("--tools", "FILE", "Changed tools. [default: the kept ones]")
@flag("--reader", "SPEC", "A model that reads replies in prose. [default: embedded]")
@flag("--temperature", "T", "[default: the kept one]", type=click.FloatRange(min=0))
@flag("--max-tokens", "N", "The most that a reply may hold.", type=COUNT)
@flag("--concurrency", "N", "Calls in flight.", type=COUNT)
@flag("--timeout", "SECONDS", "For one attempt at a call. [default: 300]", type=float)
@flag("--max-calls", "N", "Stop, incomplete, within N calls.", type=click.IntRange(min=0))
@click.option("--offline", is_flag=True, default=None, help="Forbid downloads.")
@flag("--junit", "FILE", "Also write a test for each row, as JUnit XML.", type=FILE)
@click.option("--quiet", is_flag=True, help="Show no progress.")
def command(file: Path, junit: Path | None, system: Path | None, **flags: Any) -> None:
    """Ask the failures that `keep` saved again. Exits 1 if one recurs beyond chance."""
    from medstress.audit.check import check
    from medstress.findings.gate import Gate
    from medstress.findings.phrasing import counted
    from medstress.report.junit import render_junit
    from medstress.report.text import printable
    from medstress.store.folder import make_folder, write_private

    checked = check(file, system=system and system_prompt(system), **flags)
    results = checked.results
    if junit:
        make_folder(junit.parent)
        write_private(junit, render_junit(results, Gate("minor")))
    failed = [finding for finding in results.findings if finding.status == "fail"]
    for finding in failed[:MOST_SHOWN]:
        say(printable(f"FAILED {finding.slice}. {finding.summary}"))
    if len(failed) > MOST_SHOWN:
        say(f"and {len(failed) - MOST_SHOWN:,} more, which --junit lists")
    if results.complete:
        broken = len(failed) - checked.recurred
        unsure = sum(finding.status == "inconclusive" for finding in results.findings)
        say(
            f"{checked.recurred:,} of {counted(checked.failures, 'known failure')} failed again."
            + f" {counted(broken, 'case')} that had been right failed too." * bool(broken)
            + f" In {counted(unsure, 'row')}, some tries missed, as chance could." * bool(unsure)
        )
    for warning in results.warnings:
        complain(f"The check is incomplete, so it has not passed. {warning}")
    say(printable(checked.advice, lines=True))
    if not checked.passed:
        raise click.exceptions.Exit(GATE_TRIPPED if failed else INCOMPLETE)
