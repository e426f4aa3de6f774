"""One line of the validation table: how often something happened, and how often it should."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from medstress.stats.rates import binomial_p

FALSE_ALARMS = 0.05
POWER = 0.90
CLEARANCE = 0.80
ATTRIBUTION = 0.90
COVERAGE = 0.93
#: A target counts as missed when a result this bad would otherwise be rarer than this.
SIMULATION_ERROR = 0.005

Verdict = Literal["met", "within simulation error", "known limit", "missed"]


@dataclass(frozen=True, slots=True)
class Tally:
    #: The table that it stands in, and its place there.
    table: str
    row: str
    column: str
    hits: int
    runs: int
    at_least: float | None = None
    at_most: float | None = None
    #: What a formula or another method says that the share should be, shown beside it.
    expected: float | None = None
    #: Whether the sample is known beforehand to be too small for the target.
    limited: bool = False

    @classmethod
    def of(
        cls, table: str, row: str, column: str, happened: Iterable[object], **more: Any
    ) -> "Tally":
        flags = [bool(flag) for flag in happened]
        return cls(table, row, column, sum(flags), len(flags), **more)

    @property
    def share(self) -> float | None:
        return self.hits / self.runs if self.runs else None

    @property
    def verdict(self) -> Verdict | None:
        """None where there is no target. A target that nothing was measured against is missed."""
        if self.at_least is None and self.at_most is None:
            return None
        if self.share is None:
            return "missed"
        if self.at_least is not None and self.share < self.at_least:
            p = binomial_p(self.runs - self.hits, self.runs, 1 - self.at_least)
        elif self.at_most is not None and self.share > self.at_most:
            p = binomial_p(self.hits, self.runs, self.at_most)
        else:
            return "met"
        if self.limited:
            return "known limit"
        return "missed" if p < SIMULATION_ERROR else "within simulation error"
