"""How a command ends: what it prints, and its exit status."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from medstress.findings.results import Results

GATE_TRIPPED = 1
BAD_INPUT = 2
INCOMPLETE = 3


def complain(text: str) -> None:
    from medstress.report.text import printable

    click.echo(printable(text, lines=True), err=True)


def print_rows(rows: Iterable[Mapping[str, object]]) -> None:
    """JSON Lines in UTF-8, with every control and line-breaking character escaped."""
    from medstress.report.text import json_line

    sys.stdout.flush()
    for row in rows:
        sys.stdout.buffer.write(json_line(row))
    sys.stdout.buffer.flush()


def conclude(
    results: "Results", out: Path, *, fail_on: str | None = None, junit: Path | None = None
) -> None:
    """Print the summary, write the JUnit file, and exit with the audit's status."""
    from medstress.report.terminal import print_summary
    from medstress.store.folder import REPORT_FILE

    print_summary(results, out / REPORT_FILE)
    exit_for(results, out, fail_on, junit)


def exit_for(results: "Results", out: Path, fail_on: str | None, junit: Path | None) -> None:
    """Returns only if the audit is complete and passes the gate."""
    from medstress.findings.gate import gate_reasons
    from medstress.report.junit import render_junit
    from medstress.store.folder import make_folder, write_private

    if junit:
        make_folder(junit.parent)
        write_private(junit, render_junit(results, fail_on or "minor"))
    reasons = gate_reasons(results, fail_on) if fail_on else []
    for reason in reasons:
        complain(f"--fail-on {fail_on}: {reason}")
    if not results.complete and results.access == "documents":
        complain("The audit is incomplete: some recorded calls ended in an error.")
    elif not results.complete:
        complain(f"The audit is incomplete. To resume it, repeat its command with --out {out}")
    if reasons or not results.complete:
        sys.exit(GATE_TRIPPED if reasons else INCOMPLETE)
