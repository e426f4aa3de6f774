"""Charts laid out as shapes, which the templates turn into SVG. All text is escaped there."""

import textwrap
from dataclasses import dataclass

from medstress.findings.claims import Check
from medstress.findings.figures import Chart, Point
from medstress.findings.phrasing import amount, capital, is_floor, percent
from medstress.report.scales import Axis, categorical, linear, number
from medstress.stats.estimate import Estimate

WIDTH, HEIGHT = 440, 262
LEFT, RIGHT, TOP, BOTTOM = 46, 420, 10, 224


@dataclass(frozen=True, slots=True)
class Dot:
    x: float
    y: float
    low: float | None
    high: float | None
    label: str
    tip: str


@dataclass(frozen=True, slots=True)
class Plane:
    """A line chart or a scatter plot."""

    x_ticks: list[tuple[float, list[str]]]
    y_ticks: list[tuple[float, str]]
    #: Each series' dots, in runs that an undefined value breaks.
    series: list[list[list[Dot]]]
    #: x1, y1, x2, y2, label.
    guides: list[tuple[float, float, float, float, str]]
    #: x, y, width, height, label.
    regions: list[tuple[float, float, float, float, str]]
    #: Of the type along the bottom.
    size: float


@dataclass(frozen=True, slots=True)
class Bar:
    """One row of a forest plot. Places are percentages of the width."""

    label: str
    text: str
    at: float | None
    low: float | None
    high: float | None
    series: int = 0


@dataclass(frozen=True, slots=True)
class Rows:
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    guides: list[tuple[float, str]]


def plane(chart: Chart) -> Plane:
    points = [point for series in chart.series for point in series.points]
    xs = [p.x for p in points] + [g.x for g in chart.guides if g.x is not None]
    ys = [y for p in points for y in (p.y, p.low, p.high)] + [g.y for g in chart.guides]
    ys += [y for region in chart.regions for y in region.y]
    numeric = [x for x in xs if not isinstance(x, str)] + [x for r in chart.regions for x in r.x]
    if any(isinstance(x, str) for x in xs):
        across = categorical(list(dict.fromkeys(map(str, xs))))
    else:
        across = linear(numeric, share=chart.x_share)
    up = linear(ys, share=chart.y_share)

    def x(value: float | str) -> float:
        return round(LEFT + across.place(value) * (RIGHT - LEFT), 1)

    def y(value: float) -> float:
        return round(BOTTOM - up.place(value) * (BOTTOM - TOP), 1)

    series = []
    for index, one in enumerate(chart.series):
        # Series that share a category stand a little apart, so that all intervals show.
        nudge = (index - (len(chart.series) - 1) / 2) * 4 * bool(across.categories)
        runs: list[list[Dot]] = [[]]
        for p in one.points:
            if p.y is None:
                runs.append([])
                continue
            low, high = (None if v is None else y(v) for v in (p.low, p.high))
            where = p.x if isinstance(p.x, str) else number(p.x, share=chart.x_share)
            tip = f"{one.name}, {p.label or where}: {_figure(p, chart.y_share)}"
            runs[-1].append(Dot(x(p.x) + nudge, y(p.y), low, high, p.label, tip))
        series.append(runs)
    guides = []
    for g in chart.guides:
        if g.x is not None:
            guides.append((x(g.x), float(BOTTOM), x(g.x), float(TOP), g.label))
        elif g.y is not None:
            guides.append((LEFT, y(g.y), RIGHT, y(g.y), g.label))
        elif not across.categories:
            start, end = max(across.low, up.low), min(across.high, up.high)
            guides.append((x(start), y(start), x(end), y(end), g.label))
    # No word is broken, so a long one makes the type smaller.
    width = (RIGHT - LEFT) / (len(across.ticks) or 1)
    longest = max((len(word) for _, name in across.ticks for word in name.split()), default=1)
    size = min(max(width / (0.62 * longest), 8), 13)
    room = max(int(width / (0.6 * size)), 8)
    return Plane(
        [
            (
                x(name if across.categories else v),
                textwrap.wrap(name, room, max_lines=2, placeholder="…", break_on_hyphens=False),
            )
            for v, name in across.ticks
        ],
        [(y(v), name) for v, name in up.ticks],
        series,
        guides,
        [
            (x(r.x[0]), y(r.y[1]), x(r.x[1]) - x(r.x[0]), y(r.y[0]) - y(r.y[1]), r.label)
            for r in chart.regions
            if not across.categories
        ],
        round(size, 1),
    )


def _figure(point: Point, share: bool) -> str:
    text = number(point.y, share=share)
    if point.y is not None and point.low is not None and point.high is not None:
        text += f" ({number(point.low, share=share)} to {number(point.high, share=share)})"
    return text if point.n is None else f"{text}, n={point.n:,}"


def _bar(scale: Axis, label: str, text: str, seen: Estimate, series: int = 0) -> Bar:
    at, low, high = (
        None if v is None else round(scale.place(v) * 100, 1)
        for v in (seen.value, seen.low, seen.high)
    )
    return Bar(label, text, at, low, high, series)


def _ticks(scale: Axis) -> list[tuple[float, str]]:
    zero = next((at for at, (value, _) in enumerate(scale.ticks) if value == 0), 0)
    ticks = scale.ticks if len(scale.ticks) <= 6 else scale.ticks[zero % 2 :: 2]
    return [(round(scale.place(value) * 100, 1), name) for value, name in ticks]


def rows(chart: Chart) -> Rows:
    """A forest plot or a bar chart: a row for each point, so that long labels can wrap."""
    points = [(i, s.name, p) for i, s in enumerate(chart.series) for p in s.points]
    lines = [(v, g.label) for g in chart.guides for v in (g.y, g.x) if isinstance(v, float | int)]
    values = [v for _, _, p in points for v in (p.y, p.low, p.high)] + [v for v, _ in lines]
    scale = linear(values, share=chart.y_share, zero=chart.form == "bar")
    order = {x: place for place, x in enumerate(dict.fromkeys(p.x for _, _, p in points))}
    bars = [
        _bar(
            scale,
            f"{p.x} ({name})" if len(chart.series) > 1 else str(p.x),
            _figure(p, chart.y_share),
            Estimate(p.y, p.low, p.high, 0),
            index,
        )
        for index, name, p in sorted(points, key=lambda item: order[item[2].x])
    ]
    guides = [
        (scale.place(v) * 100, f"{name}: {number(v, share=chart.y_share)}") for v, name in lines
    ]
    return Rows(bars, _ticks(scale), guides)


def _spread(estimate: Estimate, low: str, high: str) -> str:
    return "" if estimate.low is None or estimate.high is None else f" ({low} to {high})"


def effect_rows(check: Check) -> Rows:
    """An effect beside its control, on one scale with the tolerance."""
    share = check.unit == "share"
    show = percent if share else number
    if is_floor(check) and (seen := check.observed) and check.control:
        floor = check.control.value or 0.0
        scale = linear([seen.value, seen.low, seen.high, floor], share=share)
        text = show(seen.value) + _spread(seen, show(seen.low), show(seen.high))
        guide = scale.place(floor) * 100, f"{check.control_label}: {show(floor)}"
        return Rows([_bar(scale, "Seen", text, seen)], _ticks(scale), [guide])
    arms = [
        (label, estimate)
        for label, estimate in (
            ("Seen", check.observed),
            (capital(check.control_label or "the control"), check.control),
        )
        if estimate is not None
    ]
    estimates = [check.effect, *(estimate for _, estimate in arms)]
    limits = [v for e in estimates for v in (e.value, e.low, e.high)]
    scale = linear([*limits, check.tolerance], share=share, zero=True)
    bars = [
        _bar(scale, label, show(e.value) + _spread(e, show(e.low), show(e.high)), e, 1)
        for label, e in arms
    ]
    low, high = (
        amount(check, v).removesuffix(" points") for v in (check.effect.low, check.effect.high)
    )
    text = amount(check, check.effect.value) + _spread(check.effect, low, high)
    bars.append(_bar(scale, "Difference" if check.control_label else "Seen", text, check.effect))
    tolerance = scale.place(check.tolerance) * 100, f"tolerance: {amount(check, check.tolerance)}"
    return Rows(bars, _ticks(scale), [tolerance])
