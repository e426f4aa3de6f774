"""Faults in the data as recorded: placeholders for missing values, and sites' differing units."""

from dataclasses import replace

import numpy as np
import polars as pl

from medstress.findings.claims import Analysis, Check, Claim, Tally
from medstress.findings.phrasing import percent
from medstress.stats.rates import binomial_p, effective_size
from medstress.stats.resampling import Floats, Mask
from medstress.tabular.cohort import Cohort
from medstress.tabular.columns import is_quantity, numbers, plain
from medstress.tabular.knowledge import never_zero, quantity, wording
from medstress.tabular.shift import share_gap, unit_change
from medstress.tabular.subgroups import site_parts

PROBE = "tabular.inputs"
PLACEHOLDERS = (0, -1, -9, -99, -999, -9999, 99, 999, 9999, 99999)
TOLERANCE = 0.01


def rate_check(cohort: Cohort, label: str, has: Mask, tolerance: float) -> Check:
    size = float(len(has))
    if cohort.bootstrap.repeated:
        size = effective_size(has, cohort.patient.tolist())
    p = binomial_p(float(has.mean()) * size, size, tolerance)
    return Check(
        "rate",
        label,
        cohort.bootstrap.rate(has),
        p,
        tolerance,
        tally=Tally(int(has.sum()), len(has)),
    )


def inputs(cohort: Cohort, reference: pl.DataFrame | None) -> Analysis:
    found, sites = Analysis(), site_parts(cohort)
    for name in cohort.features or cohort.inputs:
        if not is_quantity(cohort.frame[name]):
            continue
        values = numbers(cohort.frame[name])
        developed = (
            numbers(reference[name]) if reference is not None and name in reference else None
        )
        for code in placeholders(values):
            has = values == code
            values = np.where(has, np.nan, values)
            new = developed is not None and not (developed == code).any()
            if code == 0 and not (new or never_zero(name)):
                found.notes.append(
                    f"{name} is 0 in {percent(has.mean())} of rows, far from its other values. "
                    "Check whether 0 means that it was not measured."
                )
                continue
            at = sorted(((has[r].mean(), site) for site, r in sites.items() if len(r) >= 30))[::-1]
            where = ", ".join(f"{percent(share)} at {site}" for share, site in at[:4] if share)
            label = f"rows with {name}={plain(code)}"
            found.claims.append(
                Claim(
                    cohort.model,
                    PROBE,
                    f"{name} holds {'zero' if code == 0 else plain(code)}, which looks like a "
                    "placeholder for a missing value",
                    (rate_check(cohort, label, has, TOLERANCE),),
                    slice=f"{name}={plain(code)}",
                    consequence=wording("inputs"),
                    note=(f"That is {where}." if where else "")
                    + " The development data has none." * new,
                    plain=f"{has.sum():,} of {len(has):,} {cohort.rows_are} have {name} recorded "
                    f"as {plain(code)}, which probably means that it is missing"
                    + f" ({where.replace(' at ', ' of those at ').replace('=', ' ')})" * bool(where)
                    + ".",
                )
            )
        if quantity(name):
            for site, rows in sites.items():
                inside = np.zeros(len(cohort), bool)
                inside[rows] = True
                found.claims += _other_unit(cohort, name, values, site, inside)
    return found


def placeholders(values: Floats) -> list[float]:
    """Usual codes for "missing" that recur, and stand well apart from the other values."""
    real = values[~np.isnan(values) & ~np.isin(values, PLACEHOLDERS)]
    if len(real) < 20:
        return []
    low, quarter, upper, high = np.quantile(real, [0.005, 0.25, 0.75, 0.995])
    room = max((upper - quarter) / 2, 1.5)
    return [
        code
        for code in PLACEHOLDERS
        if np.count_nonzero(values == code) >= max(3, len(values) // 200)
        and (
            0 < (upper - quarter) / 2 < low
            if code == 0
            else code < low - room or code > high + room or code < 0 <= real.min()
        )
    ]


def _other_unit(cohort: Cohort, name: str, values: Floats, site: str, inside: Mask) -> list[Claim]:
    known = ~np.isnan(values)
    here, there = values[inside & known], values[~inside & known]
    if not 20 <= len(here) <= len(there):
        return []
    own, usual = float(np.median(here)), float(np.median(there))
    if not (unit := unit_change(name, usual, own)):
        return []
    middle = float(f"{(own + usual) / 2:.2g}")
    has, patient = values[known] < middle, cohort.patient[known]
    # Two units leave the sites' values all but apart, which case mix does not.
    check = share_gap(f"rows with {name} under {plain(middle)}", has, inside[known], patient, 0.7)
    claim = Claim(
        cohort.model,
        PROBE,
        f"{name} at {site} is compared with the other sites",
        (replace(check, control_label="the other sites"),),
        slice=f"{site} & input={name}",
        consequence=wording("inputs"),
        note=f"Its median is {own:.4g} against {usual:.4g}. That fits a change from {unit}.",
    )
    return [claim]
