"""Ways in which a model's inputs go wrong in a hospital, each at rising intensity."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from medstress.findings.phrasing import percent
from medstress.stats.resampling import Floats
from medstress.tabular.columns import is_quantity, numbers
from medstress.tabular.knowledge import panels, quantity

MISSING, NOISE, FORMAT = "tabular.missing", "tabular.noise", "tabular.format"
#: The shares of rows that a fault in one column is given to.
SHARES = (0.02, 0.1, 0.25, 0.5, 1.0)
UNSEEN = "not_seen_before"

FrameEdit = Callable[[pl.DataFrame, float], pl.DataFrame]


@dataclass(frozen=True, slots=True)
class Stress:
    probe: str
    kind: str
    #: The column or panel, where the stress has one.
    target: str | None
    #: To follow "when".
    condition: str
    change: FrameEdit
    levels: tuple[float, ...] = SHARES
    #: The intensity that the model is expected to withstand, and so is judged at.
    judged: float = 1.0
    #: What an intensity measures. Empty for a share of the rows.
    scale: str = ""

    def intensity(self, level: float) -> str:
        return f"{percent(level)} {self.scale or 'of rows'}"


def stresses(
    frame: pl.DataFrame, features: Sequence[str], rng: np.random.Generator
) -> list[Stress]:
    amounts = [name for name in features if is_quantity(frame[name])]
    spread = {name: _spread(numbers(frame[name])) for name in amounts}
    # One draw serves every intensity, so that a curve rises with the stress and not by chance.
    chance = {name: rng.random(len(frame)) for name in features}
    jitter = {name: rng.standard_normal(len(frame)) for name in amounts}

    def at_random(rows: pl.DataFrame, level: float) -> pl.DataFrame:
        return rows.with_columns(
            pl.when(pl.Series(chance[name] >= level)).then(rows[name]).alias(name)
            for name in features
        )

    def measured(change: Callable[[str, Floats, float], Floats], names: Sequence[str]) -> FrameEdit:
        return lambda rows, level: rows.with_columns(
            _like(rows[name], change(name, numbers(rows[name]), level * spread[name]))
            for name in names
        )

    condition = "10% of values are missing at random"
    found = [
        Stress(
            MISSING,
            "missing at random",
            None,
            condition,
            at_random,
            (0.02, 0.05, 0.1, 0.25, 0.5),
            0.1,
            "of values",
        )
    ]
    found += [_lost("column lost", name, [name]) for name in features]
    found += [
        _lost("panel lost", f"the {k} panel", names) for k, names in panels(list(features)).items()
    ]
    sizes, scale = (0.05, 0.1, 0.25, 0.5, 1.0), "of a standard deviation"
    if amounts:
        noisy = measured(lambda name, x, size: x + jitter[name] * size, amounts)
        rounded = measured(lambda _, x, size: np.round(x / size) * size, amounts)
        found += [
            Stress(
                NOISE,
                "measurement noise",
                None,
                f"measurements carry noise of 10% {scale}",
                noisy,
                sizes,
                0.1,
                scale,
            ),
            Stress(
                NOISE,
                "rounding",
                None,
                f"measurements are rounded to 25% {scale}",
                rounded,
                sizes,
                0.25,
                scale,
            ),
        ]
    for name in amounts:
        for way, sign in (("high", 1), ("low", -1)):
            biased = measured(partial(_offset, sign), [name])
            condition = f"{name} reads {way} by 10% {scale}"
            found.append(
                Stress(
                    NOISE, "device bias", f"{name} {way}", condition, biased, sizes[1:], 0.1, scale
                )
            )
    for name in features:
        found += _formats(frame[name], name in amounts)
    return found


def _offset(sign: int, _: str, values: Floats, size: float) -> Floats:
    return values + sign * size


def _spread(values: Floats) -> float:
    """A standard deviation that placeholders and outliers do not inflate."""
    low, high = np.nanquantile(values, [0.25, 0.75])
    return float(min((high - low) / 1.349, np.nanstd(values)) or np.nanstd(values))


def _like(column: pl.Series, values: Floats) -> pl.Series:
    """Still a believable measurement: not negative if the column never is."""
    if np.nanmin(numbers(column)) >= 0:
        values = np.maximum(values, 0)
    return pl.Series(column.name, values, nan_to_null=True)


def _set(*columns: pl.Expr) -> FrameEdit:
    return lambda rows, _: rows.with_columns(columns)


def _lost(kind: str, target: str, names: Sequence[str]) -> Stress:
    blank = (pl.when(False).then(pl.col(name)).alias(name) for name in names)
    return Stress(MISSING, kind, target, f"{target} is lost", _set(*blank))


def _formats(column: pl.Series, amount: bool) -> Iterator[Stress]:
    name, values = column.name, pl.col(column.name)

    def fault(kind: str, condition: str, changed: pl.Expr, target: str = name) -> Stress:
        return Stress(FORMAT, kind, target, f"{name} {condition}", _set(changed.alias(name)))

    if amount:
        factor, offset, unit = 10.0, 0.0, "to one a tenth the size"
        if known := quantity(name):
            factor, offset, units = known.conversion(float(np.nanmedian(numbers(column))))
            unit = f"from {units}"
        # A column with negative values is standardised or a difference, and has no unit to slip.
        if known or np.nanmin(numbers(column)) >= 0:
            yield fault("unit change", f"changes unit {unit}", values * factor + offset)
        # Where zero is an ordinary value, no model could tell it from a placeholder.
        for code in (
            (0, -999)
            if np.nanquantile(numbers(column), 0.25) > 2 * _spread(numbers(column))
            else (-999,)
        ):
            yield fault(
                "placeholder",
                f"is missing and the code {code} is sent in its place",
                pl.lit(code, pl.Float64),
                f"{name} as {code}",
            )
    elif column.dtype == pl.String:
        upper = values.str.to_uppercase()
        recased = pl.when(upper == values).then(values.str.to_lowercase()).otherwise(upper)
        yield fault("respelled category", "is written in another case", recased)
        yield fault("respelled category", "has a trailing space", values + " ", f"{name} spaced")
        yield fault("unseen category", "holds a category never seen", pl.lit(UNSEEN))
    elif column.dtype.is_numeric():
        yield fault("unseen category", "holds the unseen code 99", pl.lit(99).cast(column.dtype))
