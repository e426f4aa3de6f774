"""Tallies as Markdown tables, which read as well in a terminal, and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from medstress.findings.phrasing import percent
from medstress.stats.rates import proportion
from medstress.validation.tally import Tally

#: With fewer runs than this, a percentage would claim more than was measured.
_FEWEST_FOR_PERCENT = 30
_MARKS = {"within simulation error": " ~", "known limit": " *", "missed": " MISSED"}


def table_lines(tallies: Sequence[Tally]) -> Iterator[str]:
    for title in dict.fromkeys(tally.table for tally in tallies):
        own = {(t.row, t.column): t for t in tallies if t.table == title}
        rows, columns = (list(dict.fromkeys(place[axis] for place in own)) for axis in (0, 1))
        grid = [["", *columns]]
        grid += [[row, *(_cell(own.get((row, column))) for column in columns)] for row in rows]
        widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        yield from (title, "")
        yield from (f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in grid)
        yield ""


def _cell(tally: Tally | None) -> str:
    if tally is None:
        return ""
    if tally.runs == 1:
        seen = "yes" if tally.hits else "no"
    elif tally.runs < _FEWEST_FOR_PERCENT:
        seen = f"{tally.hits} of {tally.runs}"
    else:
        seen = percent(tally.share)
    expected = "" if tally.expected is None else f" ({tally.expected:.0%})"
    return seen + expected + _MARKS.get(tally.verdict or "", "")


def closing_line(tallies: Sequence[Tally]) -> str:
    verdicts = [tally.verdict for tally in tallies if tally.verdict]
    return (
        f"Targets: {verdicts.count('met')} met, {verdicts.count('within simulation error')} "
        f"within simulation error (~), {verdicts.count('known limit')} not met at a known limit "
        f"of the bank (*), {verdicts.count('missed')} missed."
    )


def as_record(tally: Tally) -> dict[str, object]:
    estimate = proportion(tally.hits, tally.runs)
    figures = {"share": estimate.value, "low": estimate.low, "high": estimate.high}
    return {**asdict(tally), **figures, "verdict": tally.verdict}
