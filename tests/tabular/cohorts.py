"""Simulated cohorts whose truth is known, and ways to look into their results."""

import polars as pl
from scipy.special import expit

from medstress.validation.planted.cohorts import EVERYTHING as EVERYTHING
from medstress.validation.planted.cohorts import ROLES as ROLES
from medstress.validation.planted.cohorts import changed as changed
from medstress.validation.planted.cohorts import scrambled as scrambled
from medstress.validation.planted.cohorts import sound as sound


def failures(results, probe=None):
    return {f.slice: f for f in results.findings if f.status == "fail" and probe in (None, f.probe)}


def finding(results, probe, slice=None):
    (found,) = (f for f in results.findings if (f.probe, f.slice) == (probe, slice))
    return found


def measure(results, metric, probe="baseline", slice=None):
    (found,) = (
        m for m in results.measures if (m.probe, m.metric, m.slice) == (probe, metric, slice)
    )
    return found


def by_glucose(rows: pl.DataFrame):
    return expit((rows["glucose"].fill_null(110).to_numpy() - 125) / 15)
