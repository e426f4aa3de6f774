"""Any analysis again, for each subpopulation."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from medstress.cases.case import Case
from medstress.cases.sheet import columns_of
from medstress.errors import InputError
from medstress.findings.claims import Analysis
from medstress.findings.evidence import Evidence
from medstress.findings.phrasing import group_in_words

MOST_GROUPS = 50
#: A numeric column with more values than this is cut at its quartiles.
MOST_NUMBERS = 10


def subpopulations(cases: Mapping[str, Case], column: str) -> dict[str, dict[str, Case]]:
    """The cases by slice name. Those with no value form a visible `missing` group."""
    own = {name: case for name, case in cases.items() if case.kind != "scenario"}
    columns = {key.casefold(): key for case in own.values() for key in columns_of(case)}
    if column.casefold() not in columns:
        known = ", ".join(sorted(columns.values())) or "none"
        raise InputError(f"--group {column}: the cases have no such column. They have: {known}.")
    key = columns[column.casefold()]
    values = _banded({name: case.meta.get(key, "").strip() for name, case in own.items()})
    groups: dict[str, dict[str, Case]] = defaultdict(dict)
    for name, value in values.items():
        groups[f"{column}={value or 'missing'}"][name] = own[name]
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"--group {column}: it has {len(groups)} different values, and at most "
            f"{MOST_GROUPS} can be shown. Add a column that merges them."
        )
    return dict(sorted(groups.items()))


def _banded(values: Mapping[str, str]) -> Mapping[str, str]:
    try:
        numbers = {name: float(value) for name, value in values.items() if value}
    except ValueError:
        return values
    array = np.array(list(numbers.values()))
    if len(set(numbers.values())) <= MOST_NUMBERS or not np.isfinite(array).all():
        return values
    bands = np.searchsorted(np.quantile(array, [0.25, 0.5, 0.75]), array)
    names = {b: f"{array[bands == b].min():g} to {array[bands == b].max():g}" for b in set(bands)}
    return {**values, **{name: names[band] for name, band in zip(numbers, bands, strict=True)}}


def broken_down(
    evidence: Sequence[Evidence], analyse: Callable[[Sequence[Evidence]], Analysis]
) -> Analysis:
    """The measures and claims of `analyse` within each group of each `--group` column."""
    result = Analysis()
    for column in evidence[0].groups:
        for name, cases in subpopulations(evidence[0].cases, column).items():
            part = analyse([one.within(cases) for one in evidence])
            result.measures += [replace(m, slice=_joined(name, m.slice)) for m in part.measures]
            result.claims += [
                replace(
                    claim,
                    slice=_joined(name, claim.slice),
                    secondary=True,
                    among=group_in_words(name),
                )
                for claim in part.claims
                if not claim.not_assessed
            ]
    return result


def _joined(group: str, slice: str | None) -> str:
    # The suite's own slice describes the variant: sex=male & sex=female would read as nonsense.
    if slice and slice.partition("=")[0] == group.partition("=")[0]:
        slice = f"shown_{slice}"
    return f"{group} & {slice}" if slice else group
