"""A synthetic cohort and a toy model with known faults, for `medstress tabular --demo`."""

import numpy as np
import polars as pl
from scipy import special

from medstress.stats.resampling import Floats

NAME = "Synthetic demo cohort (no real patients)"
WARNING = (
    "This is a demonstration on a synthetic cohort: no patient, site or model in it is real. "
    "Three faults were planted: the model fails on portable monitors, glucose changes unit on "
    "2024-10-01, and site East records a missing creatinine as 0."
)
SETTINGS = {
    "name": "synthetic-demo",
    "label": "deteriorated",
    "threshold": 0.2,
    "groups": ("sex", "age"),
    "site": "site",
    "time": "admitted",
    "patient": "patient",
    "features": ("age", "heart_rate", "creatinine", "glucose", "temperature"),
}


def risk(rows: pl.DataFrame) -> Floats:
    """Like many real models, it fills in what is missing and checks no range."""
    usual = {"age": 62, "heart_rate": 85, "creatinine": 1.1, "glucose": 125, "temperature": 37.2}
    weights = np.array([0.035, 0.06, 0.9, 0.008, 0.5])
    centred = rows.select((pl.col(name) - value).fill_null(0) for name, value in usual.items())
    return np.asarray(special.expit(centred.to_numpy() @ weights - 1.9))


def cohort(seed: int = 0, stays: int = 12_000) -> pl.DataFrame:
    rng = np.random.default_rng(abs(seed))
    patient = rng.integers(stays * 2 // 3, size=stays)
    frame = pl.DataFrame(
        {
            "patient": patient,
            "admitted": np.datetime64("2024-01-01") + rng.integers(366, size=stays),
            "site": rng.choice(["North", "South", "East"], stays, p=[0.45, 0.35, 0.2]),
            "sex": rng.choice(["female", "male"], stays)[patient],
            "age": rng.normal(62, 16, stays).clip(18, 99).round()[patient],
            "monitor": rng.choice(["bedside", "portable"], stays, p=[0.86, 0.14]),
            "heart_rate": rng.normal(85, 17, stays).clip(35).round(),
            "creatinine": rng.lognormal(0.05, 0.3, stays).round(2),
            "glucose": rng.lognormal(4.8, 0.25, stays).round(),
            "temperature": rng.normal(37.2, 0.7, stays).round(1),
        }
    )
    frame = frame.with_columns(deteriorated=(rng.random(stays) < risk(frame)).astype(int))
    unmeasured = (pl.col("site") == "East") & pl.Series(rng.random(stays) < 0.3)
    return frame.with_columns(
        pl.when(pl.col("monitor") == "portable")
        .then(pl.Series(rng.normal(85, 22, stays).clip(35).round()))
        .otherwise("heart_rate")
        .alias("heart_rate"),
        pl.when(pl.col("admitted") >= pl.date(2024, 10, 1))
        .then((pl.col("glucose") * 0.0555).round(1))
        .otherwise("glucose")
        .alias("glucose"),
        pl.when(unmeasured).then(0.0).otherwise("creatinine").alias("creatinine"),
    )
