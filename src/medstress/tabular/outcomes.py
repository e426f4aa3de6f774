"""A label column as outcomes: yes or no, one of several classes, or a quantity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from medstress.errors import InputError
from medstress.files.headers import shown
from medstress.stats.resampling import Floats
from medstress.tabular.knowledge import words
from medstress.tabular.settings import Task

MOST_CLASSES = 20


def class_name(value: object) -> str:
    """`1`, `1.0` and `"1"` name one class, as do `Yes` and `yes`."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text


@dataclass(frozen=True, slots=True)
class Outcomes:
    task: Task
    #: For several classes, all of them in order. For yes or no, those that mean yes.
    classes: tuple[str, ...] = ()
    #: For yes or no, those that mean no.
    negative: tuple[str, ...] = ()

    def code(self, name: str) -> float:
        if self.task == "multiclass":
            return self.classes.index(name) if name in self.classes else np.nan
        yes, no = set(self.classes), set(self.negative)
        if yes <= words()["yes"] and no <= words()["no"]:
            # Another file, or a model, may write as 1 and 0 what this one writes as yes and no.
            yes, no = yes | words()["yes"], no | words()["no"] - {"-1"}
        return 1.0 if name in yes else 0.0 if name in no else np.nan

    def encode(self, column: pl.Series) -> Floats:
        """NaN where a value is missing or names no class."""
        if self.task == "regression":
            values = column.cast(pl.Float64, strict=False).to_numpy()
            return np.where(np.isfinite(values), values, np.nan)
        text = column.cast(pl.String)
        codes = {value: float(self.code(class_name(value))) for value in text.drop_nulls().unique()}
        return text.replace_strict(codes, default=np.nan, return_dtype=pl.Float64).to_numpy()


def read_outcomes(column: pl.Series, task: Task | None, positive: Sequence[str]) -> Outcomes:
    where = f"The --label column {shown(column.name)}"
    distinct = column.drop_nulls().unique().sort()
    if distinct.is_empty():
        raise InputError(f"{where} is empty.")
    many = len(distinct) > MOST_CLASSES
    fractional = column.dtype.is_float() and len(distinct) > 2 and (distinct % 1 != 0).any()
    if task == "regression" or (task is None and not positive and (many or fractional)):
        if not column.dtype.is_numeric():
            raise InputError(
                f"{where} holds {len(distinct):,} different words, such as "
                f"{shown(str(distinct[0]))}. Give numbers, or name the outcome with --positive."
            )
        return Outcomes("regression")
    names = [n for n in dict.fromkeys(map(class_name, distinct)) if n not in words()["unknown"]]
    listed = ", ".join(map(shown, names[:8]))
    if positive:
        yes = tuple(map(class_name, positive))
        if absent := [name for name in yes if name not in names]:
            raise InputError(f"--positive {shown(absent[0])} does not occur. {where} has {listed}.")
        return Outcomes("binary", yes, tuple(n for n in names if n not in yes))
    yes = tuple(n for n in names if n in words()["yes"])
    no = tuple(n for n in names if n in words()["no"])
    if task != "multiclass" and len(yes) + len(no) == len(names):
        return Outcomes("binary", yes, no)
    if task != "multiclass" and len(names) == 2 and len(no) == 1 and not names[0].isdigit():
        return Outcomes("binary", tuple(n for n in names if n not in no), no)
    if task == "binary" or (task is None and len(names) <= 2):
        raise InputError(f"{where} has {listed}. Say which is the outcome with --positive.")
    return Outcomes("multiclass", tuple(names))
