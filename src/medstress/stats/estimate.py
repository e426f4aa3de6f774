"""A number with its uncertainty."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value and its two-sided 95% interval. What is undefined is None, never zero or NaN."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    #: The one-sided 95% upper bound, which decides whether a probe can be cleared.
    bound: float | None = None


UNDEFINED = Estimate(None, None, None, 0)
