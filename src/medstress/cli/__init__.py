"""The command line. Each command's file imports the library only when it runs."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from medstress.cli.ending import BAD_INPUT, INCOMPLETE, complain
from medstress.errors import MedstressError, ModelError

COMMANDS = (
    *("plan", "run", "score", "tabular"),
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

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MedstressError as error:
            complain(f"Error: {error}")
            ctx.exit(INCOMPLETE if isinstance(error, ModelError) else BAD_INPUT)
        except KeyboardInterrupt:
            complain("Interrupted.")
            ctx.exit(INCOMPLETE)
        except BrokenPipeError:
            # The reader, such as `head`, has all it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="medstress")
def main() -> None:
    """Stress-test medical AI: find where a model breaks, and how sure that is.

    Exit status: 0 the audit completed, 1 the --fail-on gate tripped, 2 bad usage or input,
    3 incomplete and resumable.
    """
    # Our matrices are small, and idle BLAS threads would spin on the cores that a model needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # An audit makes many small objects and few cycles, so the default collector mostly wastes time.
    gc.set_threshold(50_000, 20, 20)
    # Nor is anything gained by searching them all for cycles while the process ends.
    atexit.register(gc.freeze)
