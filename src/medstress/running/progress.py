"""How far a run has come, and how long it has left, on standard error."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from medstress.findings.phrasing import counted
from medstress.findings.status import LAST_STAGE

#: Seconds between updates: of one line on a terminal, and of whole lines in a log.
TERMINAL_EVERY = 0.25
LOG_EVERY = 20.0


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _write(text: str) -> None:
    """A closed pipe or a full log is no reason to stop a run."""
    with suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)


@dataclass(slots=True)
class Progress:
    #: Cases times models. 0 where only a reader is called.
    total: int
    quiet: bool = True
    #: A probe's name as the report gives it.
    title: Callable[[str], str] = str
    done: int = 0
    made: int = 0
    failed: int = 0
    reused: int = 0
    #: Cases finished before the first new call, which say nothing about the pace.
    _replayed: int = 0
    _began: float = field(default_factory=time.monotonic)
    _shown: float = field(default_factory=time.monotonic)
    _width: int = 0
    #: 0 in an audit with no stages.
    _stage: int = 0
    #: The calls that earlier stages made.
    _made_before: int = 0

    def say(self, text: str) -> None:
        if not self.quiet:
            self.close()
            _write("".join(c if c.isprintable() else " " for c in text) + "\n")

    def begin(self) -> None:
        """Start the clock after loading and preflight."""
        if self.made == self._made_before:
            self._began = time.monotonic()

    def next_stage(self, number: int, cases: int) -> None:
        """The count and the time left are the stage's, since another may not follow."""
        self._stage, self.total, self._made_before = number, cases, self.made
        self.done = self._replayed = 0
        self.begin()

    def decided(self, model: str, statuses: Mapping[str, str], left: int, goes_on: bool) -> None:
        if self._stage < LAST_STAGE:
            controls = " The controls' own tests need more replies." if goes_on and not left else ""
            self.say(
                f"{model}, stage {self._stage} of {LAST_STAGE}: "
                f"{counted(len(statuses), 'probe')} decided, {left} left open.{controls}"
            )
        for status, lead in (("fail", "Failed"), ("no_failure_found", "No failure found")):
            if names := [self.title(p).lower() for p in statuses if statuses[p] == status]:
                self.say(f"  {lead}: {', '.join(dict.fromkeys(names))}.")

    def called(self, *, failed: bool) -> None:
        self.made += 1
        self.failed += failed
        self._show()

    def advance(self, cases: int) -> None:
        self.done += cases
        if self.made == self._made_before:
            self._replayed = self.done
            self.begin()
        self._show()

    def close(self) -> None:
        if self._width:
            _write(f"\r{' ' * self._width}\r")
            self._width = 0

    def _show(self) -> None:
        now = time.monotonic()
        if self.quiet or now - self._shown < TERMINAL_EVERY:
            return
        terminal = sys.stderr.isatty()
        if not terminal and now - self._shown < LOG_EVERY:
            return
        self._shown = now
        line = f"Stage {self._stage}: " if self._stage else ""
        line += f"{self.done:,} of {self.total:,} cases, " if self.total else ""
        line += counted(self.made, "call")
        line += f" ({self.failed:,} failed)" if self.failed else ""
        if fresh := self.done - self._replayed:
            left = (now - self._began) / fresh * (self.total - self.done)
            line += f", about {duration(left)} left"
        if terminal:
            _write(f"\r{line:<{self._width}}")
            self._width = max(self._width, len(line))
        else:
            _write(f"{line}\n")
