"""Axes: round limits, ticks and their labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_CATEGORY_LABELS = 6


@dataclass(frozen=True, slots=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    categories: tuple[str, ...] = ()

    def place(self, value: float | str) -> float:
        """From 0 at the low end to 1 at the high end."""
        if self.categories:
            value = self.categories.index(str(value))
        return min(max((float(value) - self.low) / (self.high - self.low), 0.0), 1.0)


def number(value: float | None, *, share: bool = False) -> str:
    if value is None:
        return "undefined"
    if share:
        return f"{round(value * 100, 1) + 0:g}%"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0:.3g}"


def linear(values: Iterable[float | None], *, share: bool = False, zero: bool = False) -> Axis:
    known = [v for v in values if v is not None and math.isfinite(v)] or [0.0, 1.0]
    low, high = min(known), max(known)
    if zero or share:
        low, high = min(low, 0.0), max(high, 0.0)
    if high - low < 1e-9:
        high = low + (0.1 if share else max(abs(low) * 0.1, 1.0))
    rough = (high - low) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(m * power for m in (1, 2, 5, 10) if m * power >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = tuple(
        (i * step, number(i * step, share=True) if share else f"{round(i * step, 10):g}")
        for i in range(first, last + 1)
    )
    return Axis(first * step, last * step, ticks)


def categorical(names: Sequence[str]) -> Axis:
    """Of many names, such as dates, only some are written."""
    every = 1 if len(names) <= MOST_CATEGORY_LABELS else math.ceil(len(names) / 4)
    ticks = tuple((float(i), name) for i, name in enumerate(names) if i % every == 0)
    return Axis(-0.5, len(names) - 0.5, ticks, tuple(names))
