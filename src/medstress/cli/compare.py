"""`medstress compare`"""

from dataclasses import replace
from pathlib import Path

import click

from medstress.cli.ending import exit_for
from medstress.cli.flags import FOLDER, flag, gate_flags


@click.command("compare")
@click.argument("old", type=FOLDER)
@click.argument("new", type=FOLDER)
@flag("--old-model", "NAME", "The model to take from OLD, if names do not match.")
@flag("--new-model", "NAME", "The model to take from NEW.")
@flag("--out", "DIR", "Write comparison.html and comparison.json there.", type=FOLDER)
@gate_flags
@click.option("--only-new", is_flag=True, help="Let failures that OLD had too pass the gate.")
def command(
    old: Path,
    new: Path,
    old_model: str | None,
    new_model: str | None,
    out: Path | None,
    fail_on: str | None,
    junit: Path | None,
    only_new: bool,
) -> None:
    """Compare two audits: paired differences, and new, fixed and persisting findings.

    --fail-on and --junit judge NEW.
    """
    from medstress.audit.compare import COMPARISON_PAGE, compare
    from medstress.audit.report import current_results
    from medstress.report.comparison import comparison_lines

    comparison = compare(old, new, old_model=old_model, new_model=new_model, out=out)
    click.echo("\n".join(comparison_lines(comparison)))
    if out:
        click.echo(f"Comparison: {out / COMPARISON_PAGE}")
    if fail_on or junit:
        results = current_results(new)
        known = {
            changed.new.id
            for model in comparison.models
            for changed in model.findings
            if only_new and changed.new and changed.change == "persisting"
        }
        findings = tuple(
            replace(f, status="inconclusive", summary=f"Known from {old}. {f.summary}")
            if f.id in known
            else f
            for f in results.findings
        )
        exit_for(replace(results, findings=findings), new, fail_on, junit)
