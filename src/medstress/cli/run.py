"""`medstress run`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from medstress.cli.audit_flags import audit_flags, plan_settings
from medstress.cli.ending import INCOMPLETE, complain, conclude, say
from medstress.cli.flags import FOLDER, flag, gate_flags

if TYPE_CHECKING:
    from medstress.findings.gate import Gate

FIRST_LOOK = """
That was a first look: a tiny general model, one-word answers and a small sample.
"""
YOUR_OWN = """For a full audit of your own model, name it:
  medstress run --model ollama:llama3.1 --suite perturb --suite narrative --out audits/full"""


@click.command("run")
@audit_flags
@flag("--out", "DIR", "The same folder again resumes. [default: audits/DATE-TIME]", type=FOLDER)
@gate_flags
@click.option("--demo", is_flag=True, help="Audit a stand-in with planted faults, in seconds.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
def command(out: Path | None, gate: "Gate", junit: Path | None, **flags: Any) -> None:
    """Audit language models."""
    from medstress.audit.run import new_folder, run

    first_look = not any(flags[name] for name in ("models", "cases", "limit", "plan", "demo"))
    first_look &= not (flags["suites"] or flags["probes"])
    out = out or new_folder()
    try:
        results = run(out=out, **plan_settings(flags))
    except KeyboardInterrupt:
        complain(f"Stopped. Finished calls are kept: run the same command with --out {out}")
        raise click.exceptions.Exit(INCOMPLETE) from None
    conclude(results, out, gate=gate, junit=junit)
    if first_look:
        say(FIRST_LOOK + YOUR_OWN)
    elif flags["demo"]:
        say(f"\n{YOUR_OWN}")
