"""How far an input has moved between two sets of rows, as a share of the patients."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medstress.findings.claims import Check, Claim, Tally
from medstress.stats.estimate import Estimate
from medstress.stats.resampling import Floats, Ints, Mask, around, upper_tail
from medstress.tabular.columns import Levels, band, is_quantity, numbers
from medstress.tabular.group_tests import corrected, suspect
from medstress.tabular.knowledge import quantity


def traits(column: Levels) -> tuple[list[str], NDArray[np.bool_]]:
    """Yes-or-no questions about a value, and for each the levels that answer yes.

    A quantity's are "under this?", which see a change in spread as well as in level.
    """
    each = np.eye(len(column.names), dtype=bool)
    if column.edges is None:
        return list(column.names), each
    under = each.cumsum(0)[: len(column.edges)] > 0
    names = [band(None, edge) for edge in column.edges]
    return [*names, column.names[-1]], np.vstack([under, each[-1:]])


def share_gap(
    label: str,
    has: Mask,
    inside: Mask,
    patient: Ints,
    tolerance: float,
    weights: Floats | None = None,
) -> Check:
    """Two-sided. The error allows for patients with several rows, on one side or both.

    `weights` make up for losses to follow-up, and average 1 on each side.
    """
    each = np.ones(len(has)) if weights is None else weights
    n, rest = int(inside.sum()), int((~inside).sum())
    here, there = (float((each * has)[side].mean()) for side in (inside, ~inside))
    pooled = float((each * has).mean())
    pulls = np.bincount(patient, each * np.where(inside, (has - here) / n, (there - has) / rest))
    error = math.sqrt(max(float(pulls @ pulls), pooled * (1 - pooled) * (1 / n + 1 / rest)))
    patients = min(int(np.count_nonzero(np.bincount(patient[side]))) for side in (inside, ~inside))
    gap, continuity = abs(here - there), (1 / n + 1 / rest) / 2
    return Check(
        "shift",
        label,
        around(gap, max(error, continuity), n, patients),
        min(2 * upper_tail(gap - continuity, error, patients), 1.0),
        tolerance,
        observed=Estimate(here, None, None, n),
        control=Estimate(there, None, None, rest),
        tally=Tally(int(has[inside].sum()), n) if weights is None else None,
        control_tally=Tally(int(has[~inside].sum()), rest) if weights is None else None,
    )


def medians(column: pl.Series, inside: Mask) -> str:
    """The two medians in words, and the change of unit that would explain them."""
    if not is_quantity(column):
        return ""
    values = numbers(column)
    sides = [values[side & ~np.isnan(values)] for side in (~inside, inside)]
    if not all(map(len, sides)):
        return ""
    before, after = (float(np.median(side)) for side in sides)
    text = f"The median of {column.name} goes from {before:.4g} to {after:.4g}."
    if unit := unit_change(column.name, before, after):
        text += f" That fits a change of unit from {unit}."
    return text


def unit_change(column: str, before: float, after: float) -> str | None:
    if not (known := quantity(column)):
        return None
    factor, offset, name = known.conversion(before)
    converted = before * factor + offset
    return name if converted > 0 and 0.75 < after / converted < 1.33 else None


def shortlist(claims: Sequence[Claim], whole: Claim, *, looks: int | None = None) -> list[Claim]:
    """Those of many like claims that may fail; or else `whole`, speaking for the worst of them."""
    paid = [replace(c, checks=corrected(c.checks, looks or len(claims))) for c in claims]
    if chosen := [claim for claim in paid if suspect(claim.checks)]:
        return chosen
    worst = max(paid, key=_room_used, default=None)
    if worst is None:
        return []
    note = f"The worst of {len(claims)} was when {worst.condition}." if len(claims) > 1 else ""
    return [replace(whole, checks=worst.checks, note=note or worst.note)]


def _room_used(claim: Claim) -> float:
    return max(
        math.inf if c.effect.bound is None else c.effect.bound - c.tolerance for c in claim.checks
    )
