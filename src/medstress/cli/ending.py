"""How a command ends: what it prints, and its exit status."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, TextIO

import click
from click.exceptions import Exit

from medstress.errors import MedstressError, ModelError

if TYPE_CHECKING:
    from medstress.findings.comparison import Comparison
    from medstress.findings.gate import Gate
    from medstress.findings.results import Results

GATE_TRIPPED = 1
BAD_INPUT = 2
INCOMPLETE = 3


@contextmanager
def exit_statuses() -> Iterator[None]:
    """Python and click end with 1 on any failure, but that status is the gate's alone.

    A command chooses its own status by raising `Exit`, so a `SystemExit` is from a user's code.
    """
    try:
        yield
    except (Exit, click.UsageError):
        raise
    except MedstressError as error:
        complain(f"Error: {error}")
        raise Exit(INCOMPLETE if isinstance(error, ModelError) else BAD_INPUT) from None
    except KeyboardInterrupt:
        complain("Interrupted.")
        raise Exit(INCOMPLETE) from None
    except SystemExit as error:
        complain(f"Error: a model or a plug-in called sys.exit({error.code!r}) before the end.")
        raise Exit(BAD_INPUT) from None
    except OSError as error:
        complain(f"Error: {error}.")
        raise Exit(BAD_INPUT) from None
    except BaseException:
        complain(f"{traceback.format_exc()}Error: medstress failed, as shown above.")
        raise Exit(BAD_INPUT) from None
    finally:
        _drop_unwritten(sys.stdout)
        _drop_unwritten(sys.stderr)


@contextmanager
def gentle_sigterm() -> Iterator[None]:
    """Make a scheduler's stop like Ctrl-C, also in a background job, which ignores that."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _drop_unwritten(stream: TextIO | None) -> None:
    """Python would try once more to write it as it exits, and end with a status of its own."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str) -> None:
    """A reader such as `head` may leave early, which must not change the exit status."""
    with suppress(BrokenPipeError):
        click.echo(text)


def complain(text: str) -> None:
    from medstress.report.text import printable

    with suppress(OSError):
        click.echo(printable(text, lines=True), err=True)


def print_rows(rows: Iterable[Mapping[str, object]]) -> None:
    """JSON Lines in UTF-8, with every control and line-breaking character escaped."""
    from medstress.report.text import json_line

    with suppress(BrokenPipeError):
        sys.stdout.flush()
        for row in rows:
            sys.stdout.buffer.write(json_line(row))
        sys.stdout.buffer.flush()


def conclude(results: "Results", out: Path, *, gate: "Gate", junit: Path | None = None) -> None:
    """Print the summary, write the JUnit file, and exit with the audit's status."""
    from rich.console import Console

    from medstress.report.terminal import print_summary
    from medstress.store.folder import REPORT_FILE

    # rich would exit with 1 if it found the pipe closed, so it only lays the text out.
    console = Console(highlight=False)
    with console.capture() as summary:
        print_summary(results, out / REPORT_FILE, console)
    say(summary.get().removesuffix("\n"))
    exit_for(results, out, gate, junit)


def exit_for(judged: "Results | Comparison", out: Path, gate: "Gate", junit: Path | None) -> None:
    """Returns only if the audit is complete and passes the gate."""
    from medstress.findings.gate import audit_of
    from medstress.report.junit import render_junit
    from medstress.report.terminal import not_judged
    from medstress.store.folder import make_folder, write_private

    if junit:
        make_folder(junit.parent)
        write_private(junit, render_junit(judged, gate))
    results, reasons = audit_of(judged), gate.reasons(judged)
    passed = gate.require_clear and results.complete and not reasons
    for line in not_judged(results) if passed else reasons:
        complain(f"{gate}: {line}")
    if not results.complete and results.access == "documents":
        complain("The audit is incomplete: some recorded calls, or a reader's, did not finish.")
    elif not results.complete:
        complain(f"The audit is incomplete. To resume it, repeat its command with --out {out}")
    if reasons or not results.complete:
        raise Exit(GATE_TRIPPED if reasons else INCOMPLETE)
