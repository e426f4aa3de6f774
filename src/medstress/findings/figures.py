"""Charts and tables as data. Suites describe them; the report draws them."""

from dataclasses import dataclass
from typing import Literal

Mark = Literal["right", "less", "more", "wrong"]
#: The title of a chart that sets the patients of one finding against all the others.
GROUP_CALIBRATION = "Calibration in one group, against the rest"


@dataclass(frozen=True, slots=True)
class Point:
    #: A number, or a category in the order given. In a forest plot, the row's label.
    x: float | str
    y: float | None
    low: float | None = None
    high: float | None = None
    #: How many cases or rows stand behind it, so that small cells can be suppressed.
    n: int | None = None
    label: str = ""


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    points: tuple[Point, ...]


@dataclass(frozen=True, slots=True)
class Guide:
    """A labelled reference line: at an x, at a y, or with neither the diagonal."""

    label: str
    x: float | str | None = None
    y: float | None = None


@dataclass(frozen=True, slots=True)
class Region:
    """A labelled area of a scatter plot."""

    label: str
    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True, slots=True)
class Chart:
    probe: str
    title: str
    form: Literal["line", "scatter", "forest", "bar"]
    series: tuple[Series, ...]
    x_label: str = ""
    y_label: str = ""
    caption: str = ""
    #: Whether the axis holds shares from 0 to 1, drawn as percentages.
    x_share: bool = False
    y_share: bool = True
    guides: tuple[Guide, ...] = ()
    regions: tuple[Region, ...] = ()
    model: str | None = None
    kind: Literal["chart"] = "chart"
    #: Where it draws one finding of its probe, that finding's slice.
    slice: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    probe: str
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    caption: str = ""
    #: The smallest count behind each row. A table without them is left out of aggregate output.
    counts: tuple[int, ...] = ()
    model: str | None = None
    kind: Literal["table"] = "table"
    #: For right answers against given ones: each row's counts, from its second column on, as
    #: `right`, `less` or `more` care, or `wrong`. The first page draws such a table as a grid.
    marks: tuple[tuple[Mark, ...], ...] = ()


@dataclass(frozen=True, slots=True)
class Event:
    hour: float
    label: str
    #: `fact` is what should be remembered, `order` the test of it, then how the model did.
    mark: Literal["plain", "fact", "order", "good", "bad"] = "plain"


@dataclass(frozen=True, slots=True)
class Timeline:
    """One dialogue over time. `trial` is its last turn, whose transcript is shown with it."""

    probe: str
    title: str
    events: tuple[Event, ...]
    trial: int
    caption: str = ""
    model: str | None = None
    kind: Literal["timeline"] = "timeline"


@dataclass(frozen=True, slots=True)
class Exhibit:
    """Transcripts side by side that belong to no finding, with phrases to mark in the replies."""

    probe: str
    title: str
    trials: tuple[int, ...]
    marks: tuple[str, ...] = ()
    caption: str = ""
    model: str | None = None
    kind: Literal["exhibit"] = "exhibit"


@dataclass(frozen=True, slots=True)
class Picture:
    """An image as a PNG in base 64, or a signal as each lead's name and its points for SVG."""

    label: str
    png: str = ""
    #: The points lie in a box of 1000 by 100.
    traces: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Pictures:
    """One patient's signal or image, side by side with what a stress made of it."""

    probe: str
    title: str
    pictures: tuple[Picture, ...]
    caption: str = ""
    model: str | None = None
    kind: Literal["pictures"] = "pictures"


Figure = Chart | Table | Timeline | Exhibit | Pictures
