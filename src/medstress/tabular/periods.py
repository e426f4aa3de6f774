"""A time column as ordered periods, and the stretch of them that differs most from the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from medstress.errors import InputError
from medstress.files.headers import shown
from medstress.stats.resampling import Floats, Ints, Mask
from medstress.tabular.columns import plain

STEPS = 24
#: A stretch, and what it is compared with, must each hold this many rows and this share of all.
FEWEST_ROWS, LEAST_SHARE = 30, 0.04
#: In squared standard errors: how much better a passing episode must fit than a lasting change.
EPISODE = 10.0


@dataclass(frozen=True, slots=True)
class Stretch:
    #: Indices into the distinct times: from `start` up to, but without, `stop`.
    start: int
    stop: int


class Periods:
    def __init__(self, column: pl.Series) -> None:
        """`column` holds no nulls."""
        self.name = column.name
        self.times = column.unique().sort()
        self.moment = column.rank("dense").to_numpy().astype(np.intp) - 1
        self.step, self.first = self.cut(STEPS)
        starts, stops = np.triu_indices(len(self.first), 1)
        running = np.concatenate([[0], np.bincount(self.step).cumsum()])
        rows = running[stops] - running[starts]
        fewest = max(FEWEST_ROWS, LEAST_SHARE * len(column))
        # What starts at the beginning is the mirror image of what lasts to the end.
        usable = (starts > 0) & (rows >= fewest) & (len(column) - rows >= fewest)
        self.starts, self.stops, self.rows = starts[usable], stops[usable], rows[usable]

    def cut(self, most: int) -> tuple[Ints, Ints]:
        """Each row's period, and where each period starts. Equal times stay together."""
        first = np.arange(len(self.times))
        if len(first) > most:
            running = np.bincount(self.moment).cumsum()
            first = np.unique(
                np.searchsorted(running, np.arange(most) * running[-1] / most, "right")
            )
        return np.searchsorted(first, self.moment, "right") - 1, np.append(first, len(self.times))

    def strongest(self, by_step: Floats, variance: Floats) -> tuple[int, Stretch]:
        """Of several series of sums by step, the one and the stretch that stand out most."""
        running = np.pad(by_step, ((0, 0), (1, 0))).cumsum(1)
        share = self.rows / len(self.moment)
        excess = running[:, self.stops] - running[:, self.starts] - running[:, -1:] * share
        strength = excess**2 / (variance[:, None] * self.rows * (1 - share) + 1e-12)
        strength -= EPISODE * (self.stops < len(self.first) - 1)
        series, at = np.unravel_index(strength.argmax(), strength.shape)
        return int(series), Stretch(*(int(self.first[k[at]]) for k in (self.starts, self.stops)))

    def inside(self, stretch: Stretch) -> Mask:
        return (self.moment >= stretch.start) & (self.moment < stretch.stop)

    def when(self, stretch: Stretch, values: Floats | Mask) -> str:
        """In words. A lasting change is dated again, more finely than the steps allow."""
        if stretch.stop < len(self.times):
            return f"from {self.label(stretch.start)} to {self.label(stretch.stop - 1)}"
        rows = np.bincount(self.moment).cumsum()[:-1]
        excess = np.bincount(self.moment, values - values.mean()).cumsum()[:-1]
        at = int(np.searchsorted(self.first, stretch.start))
        low, high = self.first[at - 1], self.first[at + 1] - 1
        strength = (excess**2 / (rows * (len(values) - rows)))[low:high]
        return f"from {self.label(int(low + strength.argmax()) + 1)} on"

    def label(self, moment: int) -> str:
        time: Any = self.times[int(moment)]
        if self.times.dtype.is_numeric():
            return f"{self.name} {plain(float(f'{time:.10g}'))}"
        if self.times.dtype == pl.Datetime:
            brief = (self.times[-1] - self.times[0]).days > 14
            return f"{time:%Y-%m-%d}" if brief else f"{time:%Y-%m-%d %H:%M}"
        return str(time)


def sortable_times(column: pl.Series) -> pl.Series:
    """Dates and numbers as they are. Text only where its order is the order of time."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype != pl.String:
        return column
    known = column.drop_nulls()
    year_first = known.str.contains(r"^\d{4}(?:[-/ ]?[QHqh]\d|[-/]?W?\d\d(?:[-/]\d\d.*)?)?$")
    if year_first.all():
        return column
    for form in ("%d %b %Y", "%d %B %Y", "%d %b-%Y", "%d %m/%Y", "%d %Y-%m"):
        months = ("1 " + column).str.to_date(form, strict=False)
        if months.null_count() == column.null_count():
            return months.alias(column.name)
    raise InputError(
        f"The --time column {shown(column.name)} holds {shown(known.filter(~year_first)[0])}, "
        "which is no date or number. Write dates as YYYY-MM-DD."
    )
