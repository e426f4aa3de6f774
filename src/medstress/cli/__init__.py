"""The command line. Each command's file imports the library only when it runs."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from medstress.cli.ending import exit_statuses, gentle_sigterm

COMMANDS = (
    *("plan", "run", "score", "tabular"),
    *("search", "keep", "check"),
    *("report", "compare", "reproduce", "review"),
    *("cases", "perturb", "export", "validate"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"medstress.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with exit_statuses():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with exit_statuses(), gentle_sigterm():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="medstress")
def main() -> None:
    """Stress-test medical AI: find where a model breaks, and how sure that is.

    Exit status: 0 the audit completed, 1 the --fail-on gate tripped, 2 bad input or any other
    failure, 3 incomplete and resumable.
    """
    # Our matrices are small, and idle BLAS threads would spin on the cores that a model needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # An audit makes many small objects and few cycles, which the default looks for too often.
    gc.set_threshold(50_000, 20, 20)
