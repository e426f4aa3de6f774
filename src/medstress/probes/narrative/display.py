"""Estimates as table cells and chart points."""

from medstress.findings.figures import Point
from medstress.findings.phrasing import percent
from medstress.stats.estimate import Estimate


def share(estimate: Estimate) -> str:
    if estimate.value is None:
        return "not measured"
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def points(difference: Estimate | float | None) -> str:
    """A difference between shares, in signed points, with its interval if it has one."""
    if isinstance(difference, Estimate):
        if difference.value is None:
            return "not measured"
        return f"{points(difference.value)} ({points(difference.low)} to {points(difference.high)})"
    return "not measured" if difference is None else f"{round(100 * difference, 1) + 0:+g}"


def point(x: float | str, estimate: Estimate, label: str = "") -> Point:
    return Point(x, estimate.value, estimate.low, estimate.high, estimate.n, label)


def short_name(probe: str) -> str:
    return probe.partition(".")[2].replace("_", " ")
