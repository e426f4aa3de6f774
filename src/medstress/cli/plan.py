"""`medstress plan`"""

import shlex
from itertools import count
from pathlib import Path
from typing import Any

import click

from medstress.cli.audit_flags import audit_flags, plan_settings
from medstress.cli.ending import say
from medstress.cli.flags import flag


@click.command("plan")
@flag("--template", "NAME", "Start from triage, decision-support, summarisation or risk-score.")
@flag("--intended-use", "TEXT", "What the model is for.")
@flag("--population", "TEXT", "The patients that it is meant for.")
@audit_flags
@click.option("--require-clear", is_flag=True, default=None, help="Put that gate in the plan.")
@flag("--out", "PATH", "A .toml file, or a folder for plan.toml. [default: plan.toml]", type=Path)
@click.option("--force", is_flag=True, help="Replace a plan that is already there.")
def command(out: Path | None, force: bool, **flags: Any) -> None:
    """Write a plan, and show what it would ask, cost and detect.

    Calls no model. With --plan and no --out, nothing is written.
    """
    from medstress.audit.plan_file import plan, plan_path
    from medstress.report.forecast import forecast_lines

    if out is None and flags["plan"] is None:
        names = (Path("plan.toml" if n == 1 else f"plan-{n}.toml") for n in count(1))
        out = next(name for name in names if force or not name.exists())
    expected = plan(out=out, overwrite=force, **plan_settings(flags))
    if expected:
        say("\n".join(forecast_lines(expected)) + "\n")
    if out:
        name = shlex.quote(str(plan_path(out)))
        then = "run" if expected else "tabular FILE"
        say(f"Plan: {name}\nRead and edit it, then: medstress {then} --plan {name}")
