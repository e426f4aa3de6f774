"""The rates that follow an edit to the case, as the report's tables."""

from collections.abc import Sequence

from medstress.findings.figures import Table
from medstress.findings.phrasing import percent
from medstress.probes.reasoning.comparisons import cell
from medstress.probes.reasoning.operators import SUITE_NAME
from medstress.stats.estimate import Estimate


def cdr_table(model: str, summaries: dict[str | None, dict[str, Estimate]]) -> Table:
    columns = {
        "CDR": "cdr",
        "Accuracy, unedited": "accuracy",
        "Flips under the control": "control_flip_rate",
        "Fact mentioned, unedited": "mention_rate",
        "CDR where it was": "cdr_when_mentioned",
    }
    return Table(
        SUITE_NAME,
        "Chain-decoupling rate (CDR)",
        ("Family", "Edits", *columns),
        tuple(
            (
                (name or "all").removeprefix("family="),
                str(summary["cdr"].n),
                *(cell(summary[metric]) for metric in columns.values()),
            )
            for name, summary in summaries.items()
        ),
        "With 95% intervals. A model that is often wrong, or that flips under any rewording, can "
        "have a low CDR. A good model can have a high one where the fact did not matter.",
        counts=tuple(summary["cdr"].n for summary in summaries.values()),
        model=model,
    )


def operator_table(model: str, rows: Sequence[tuple[str, dict[str, Estimate]]]) -> Table:
    columns = {
        "Fact mentioned, unedited": "mention_rate",
        "New value stated": "registered_rate",
        "Old value stated instead": "stale_rate",
        "Answer changed": "flip_rate",
        "Under the control": "control_flip_rate",
    }
    rows = [(condition, rates) for condition, rates in rows if rates["flip_rate"].n]
    return Table(
        SUITE_NAME,
        "Edits to the case, one by one",
        ("When", "Edits", *columns),
        tuple(
            (
                condition,
                str(rates["flip_rate"].n),
                *(percent(rates[m].value) if m in rates else "n/a" for m in columns.values()),
            )
            for condition, rates in rows
        ),
        "A changed answer is no error here. The control rewords the same cases with no change of "
        "meaning.",
        counts=tuple(rates["flip_rate"].n for _, rates in rows),
        model=model,
    )
