"""The short summary that a command prints."""

from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from medstress.findings.phrasing import capital
from medstress.findings.results import Results
from medstress.findings.verdict import verdict
from medstress.report.caveats import pass_marks
from medstress.report.headlines import (
    cleared,
    in_turn,
    judged_models,
    sentence,
    tag,
    title,
    titles,
    undecided,
    verdict_in_words,
    worst_first,
)
from medstress.report.outline import at_rest, shifts
from medstress.report.text import printable

#: Characters for a list of tests that is folded into one line.
ROOM = 150
_STYLES = {"missed": "bold red", "undecided": "bold yellow", "met": "bold green"}


def print_summary(results: Results, report: Path, console: Console | None = None) -> None:
    console = console or Console(highlight=False)

    def say(text: str, style: str = "", indent: int = 0) -> None:
        # `Text` is never read as markup. The encoding is the terminal's, which may be narrow.
        shown = printable(text).encode(console.encoding, "replace").decode(console.encoding)
        line = Text(shown, style)
        if indent and console.is_terminal:
            console.print(Padding.indent(line, indent))
        else:
            console.print(Text(" " * indent) + line, soft_wrap=True)

    judged, worst = judged_models(results), worst_first(results)
    for model in results.models:
        console.print()
        if model.name in judged:
            own = verdict(results, model.name)
            say(f"{model.name}: {verdict_in_words(results, model.name).lower()}", _STYLES[own.word])
        else:
            say(model.name, "bold")
        failures = [finding for finding in worst if finding.model == model.name]
        leading = in_turn(failures)
        for finding in leading:
            say(f"{title(finding)} ({tag(results, finding)}): {sentence(finding)}", indent=2)
        findings = [finding for finding in results.findings if finding.model == model.name]
        untested = [f for f in findings if f.status == "not_assessed"]
        tested = {f.probe for f in findings if f.status != "not_assessed"}
        folded = {
            "Also failed": [f for f in failures if f not in leading and f.status == "fail"],
            "Undecided, which is not a pass": undecided(findings, leading),
            "Real shifts that failed no test": [f for f in shifts(results) if f in findings],
            "No failure found": cleared(findings),
            "Could not be tested": [f for f in untested if f.probe not in tested],
            "Only partly tested": [f for f in untested if f.probe in tested],
        }
        for heading, some in folded.items():
            if some:
                say(f"{heading}: {titles(some, ROOM)}.", indent=2)
        for doubt in own.doubts if model.name in judged else ():
            say(f"{capital(doubt)}.", "yellow", 2)
        if rest := at_rest(results, model.name):
            say(f"Without stress: {'; '.join(rest)}.", "dim", 2)
    console.print()
    if marks := pass_marks(results):
        say(" ".join(marks))
    for warning in results.warnings:
        say(f"WARNING: {warning}", "yellow")
    for note in results.notes:
        if "small sample" in note:
            say(note)
    say("A stress test cannot prove a model safe.")
    say(f"Report: {report}", "bold")


def not_judged(results: Results) -> list[str]:
    """What a gate that passed every assessed finding says nothing about: a line for each model."""
    lines = []
    for model in judged_models(results):
        doubts = verdict(results, model).doubts
        said = [f"it cannot be judged, since {', and '.join(doubts)}"] * bool(doubts)
        untested = [f for f in results.findings if (f.model, f.status) == (model, "not_assessed")]
        if untested:
            said.append(f"not assessed: {titles(untested, ROOM, partly=True)}")
        if said:
            lead = f"{model} passed on the assessed findings only."
            lines.append(" ".join([lead, *(f"{capital(clause)}." for clause in said)]))
    return lines
