"""Every tabular probe, in the order in which the report shows them."""

from dataclasses import replace

import polars as pl

from medstress.findings.claims import Analysis, Claim
from medstress.tabular.arrays.reach import input_stresses
from medstress.tabular.baseline import baseline
from medstress.tabular.calling import Caller
from medstress.tabular.cohort import Cohort
from medstress.tabular.critical import critical_errors
from medstress.tabular.drift import drift
from medstress.tabular.figures import MOST_CURVES, Listings, group_calibration
from medstress.tabular.floors import Skill, suspected_leak
from medstress.tabular.group_tests import GroupTests, without_echoes
from medstress.tabular.in_words import in_words
from medstress.tabular.inputs import inputs
from medstress.tabular.population import population
from medstress.tabular.rivals import AGAINST, FALL, against, fall
from medstress.tabular.slices import slices
from medstress.tabular.subgroups import sites, subgroups

CASE_MIX = (
    "AUROC and sensitivity differ with case mix even for a sound model. A gap that case mix may "
    "explain is not a failure, but the group is not cleared: whether the gap is acceptable is for "
    "the committee to say."
)
#: Findings about the data, which hold whatever the model is worth.
ABOUT_DATA = ("signal=", "input=", "reference=", "prediction=")


def analyse(
    cohort: Cohort,
    listings: Listings,
    *,
    caller: Caller | None = None,
    reference: pl.DataFrame | None = None,
    earlier: Cohort | None = None,
    unscored: int = 0,
    stressed: Cohort | None = None,
    so_far: Cohort | None = None,
) -> Analysis:
    """`earlier` is the reference where it has scores and outcomes. The rest are as in `Judged`."""
    tests, found = GroupTests(cohort), baseline(cohort, unscored)
    found.extend(against(cohort))
    for probe in (subgroups, slices, sites):
        found.extend(probe(cohort, tests))
    if reference is not None:
        found.extend(population(cohort, reference, listings))
    found.extend(inputs(stressed or cohort, reference))
    found.extend(drift(cohort, tests, so_far or cohort))
    if earlier is not None:
        found.extend(fall(cohort, earlier))
    found.claims = without_echoes(found.claims, tests)
    found.claims = [
        in_words(cohort, claim, tests.blamed[key]) if key in tests.blamed else claim
        for claim in found.claims
        for key in [(claim.probe, claim.slice)]
    ]
    weak = [c for c in found.claims if (c.probe, c.slice) in tests.blamed and c.checks]
    weak.sort(key=lambda claim: min(1.0 if c.p is None else c.p for c in claim.checks))
    for claim in weak[:MOST_CURVES] if cohort.binary else ():
        found.figures += group_calibration(cohort, claim, tests.blamed[claim.probe, claim.slice])
    listings.groups = tests.named | tests.blamed
    found.extend(input_stresses(stressed or cohort, caller))
    found.extend(critical_errors(cohort, listings))
    found.notes.append(CASE_MIX)
    if doubt := _no_footing(cohort):
        found.claims = [
            replace(claim, cannot_clear=claim.cannot_clear or doubt)
            if _about_the_model(claim) and claim.probe != "baseline"
            else claim
            for claim in found.claims
        ]
    return found


def row_by_row(found: Analysis) -> Analysis:
    """For a stream that was not judged by the stay. Its rows neither clear it nor hold it to a
    floor, since a score that warns early is wrong in every row until the onset."""

    def doubted(claim: Claim) -> Claim:
        if not _about_the_model(claim):
            return claim
        if claim.probe in ("baseline", AGAINST):
            claim = replace(claim, checks=tuple(replace(c, p=None) for c in claim.checks))
        why = "the table looks like a stream of scores through each stay. Add --onset and --window"
        return replace(claim, cannot_clear=why)

    return replace(found, claims=[doubted(claim) for claim in found.claims])


def _about_the_model(claim: Claim) -> bool:
    about_data = claim.probe == "tabular.inputs" or (claim.slice or "").startswith(ABOUT_DATA)
    return bool(claim.checks) and (claim.slice == FALL or not about_data)


def leak_warning(cohort: Cohort) -> list[str]:
    leak = suspected_leak(Skill.of(cohort.overall, cohort.outcome), cohort.accept)
    return [f"{leak[0].upper()}{leak[1:]}."] if leak else []


def _no_footing(cohort: Cohort) -> str | None:
    """A model that knows nothing, or has been told the answer, is steady under any stress."""
    skill = Skill.of(cohort.overall, cohort.outcome)
    if suspected_leak(skill, cohort.accept):
        return f"the model's near-perfect score ({skill}) is a suspected leak"
    if (skill.estimate.low or 0.0) <= skill.chance:
        return f"the model is not shown to beat guessing ({skill})"
    return None
