"""The charts and the lists of rows that several tabular probes make."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from medstress.findings.claims import Claim
from medstress.findings.figures import GROUP_CALIBRATION, Chart, Guide, Point, Series, Table
from medstress.findings.phrasing import group_in_words
from medstress.stats.estimate import Estimate
from medstress.stats.resampling import Ints
from medstress.tabular.cohort import Cohort

ALERTS = "alerts_per_100_days"
TITLES = {
    "auroc": "AUROC",
    "sensitivity": "Sensitivity",
    "accuracy": "Accuracy",
    "mae": "Mean absolute error",
    ALERTS: "Alerts per 100 days",
}
MOST_ROWS = 40
MOST_CURVES = 6
MOST_SHOWN = 25


def point(x: float | str, estimate: Estimate) -> Point:
    return Point(x, estimate.value, estimate.low, estimate.high, estimate.n)


def forests(
    cohort: Cohort, probe: str, by: str, metrics: Mapping[str, Mapping[str, Estimate]]
) -> list[Chart]:
    charts = []
    for metric in (*cohort.headline, *[ALERTS] * bool(cohort.stays)):
        shown = set(sorted(metrics, key=lambda name: -metrics[name][metric].n)[:MOST_ROWS])
        points = tuple(
            point(name, found[metric]) for name, found in metrics.items() if name in shown
        )
        overall = cohort.overall[metric].value
        cut = f" The {MOST_ROWS} largest of {len(metrics)} are drawn." * (len(shown) < len(metrics))
        charts.append(
            Chart(
                probe,
                f"{TITLES[metric]} by {by}",
                "forest",
                (Series(cohort.model, points),),
                y_label=TITLES[metric],
                caption="With 95% intervals. Groups differ through case mix too, so a gap here is "
                f"a failure only where a finding says so.{cut}",
                y_share=metric in ("sensitivity", "accuracy"),
                guides=() if overall is None else (Guide("All patients", y=overall),),
                model=cohort.model,
            )
        )
    return charts


def calibration_curves(
    cohort: Cohort, probe: str, title: str, parts: Mapping[str, Ints]
) -> list[Chart]:
    large = sorted((n for n in parts if len(parts[n]) >= 40), key=lambda n: -len(parts[n]))
    series = []
    for name in large[:MOST_CURVES] if cohort.is_risk else ():
        rows = parts[name]
        score, steps = cohort.score[rows], min(10 if len(parts) == 1 else 6, len(rows) // 20)
        step = np.searchsorted(np.quantile(score, np.arange(1, steps) / steps), score, "right")
        pieces = [piece for k in range(steps) if len(piece := rows[step == k])]
        points = (
            point(float(cohort.score[p].mean()), cohort.seen(p).rate(cohort.ill[p])) for p in pieces
        )
        series.append(Series(name, tuple(points)))
    chart = Chart(
        probe,
        title,
        "line",
        tuple(series),
        x_label="Predicted risk",
        y_label="Patients with the outcome",
        caption="Above the diagonal the model understates risk; below it, it overstates risk.",
        x_share=True,
        guides=(Guide("Where predicted and real risk agree"),),
        model=cohort.model,
    )
    return [chart] if series else []


def group_calibration(cohort: Cohort, claim: Claim, rows: Ints) -> list[Chart]:
    """The curve of everyone together would hide the fault of the group that the claim is about."""
    others = np.setdiff1d(np.arange(len(cohort)), rows)
    name = f"Patients {claim.among or group_in_words(claim.slice or '')}"
    parts = {name: rows, "All the others": others}
    charts = calibration_curves(cohort, claim.probe, GROUP_CALIBRATION, parts)
    return [replace(chart, slice=claim.slice) for chart in charts if len(chart.series) == 2]


class Listings:
    """Rows listed one by one: the first few in the report, and all in a file beside it."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.files: dict[str, pl.DataFrame] = {}
        #: The rows of the groups that `compare` follows from audit to audit, by probe and slice.
        self.groups: dict[tuple[str, str | None], Ints] = {}

    def add(self, probe: str, title: str, file: str, rows: Ints, why: pl.Series) -> list[Table]:
        """The table has no counts, which keeps it out of aggregate-only output."""
        if not len(rows):
            return []
        cohort, s = self.cohort, self.cohort.settings
        predicted = pl.Series(
            cohort.score[rows] if cohort.score.ndim == 1 else cohort.decision[rows]
        )
        if cohort.outcomes.task == "multiclass":
            predicted = pl.Series(cohort.outcomes.classes).gather(predicted.cast(pl.Int64))
        listed = pl.DataFrame(
            {"row": cohort.row[rows]}
            | ({"patient": cohort.frame[s.patient].gather(rows)} if s.patient else {})
            | {"outcome": cohort.frame[s.label].gather(rows), "prediction": predicted, "why": why}
        )
        self.files[file] = pl.concat([self.files[file], listed]) if file in self.files else listed
        shown = tuple(
            tuple(f"{v:.4g}" if isinstance(v, float | np.floating) else str(v) for v in row)
            for row in listed.head(MOST_SHOWN).iter_rows()
        )
        caption = f"{len(shown)} of {len(rows):,} rows. All are in {file}, beside this report."
        columns = tuple(name.capitalize() for name in listed.columns)
        return [Table(probe, title, columns, shown, caption, model=cohort.model)]


def as_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    return frame.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv()
