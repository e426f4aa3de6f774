"""The staged design: what each look at a probe may conclude, and when the probe can stop.

Each look has its own share of the error rates, so its verdict holds whatever made the run stop
there. That is why a stored run can be read again, by another reader, and stay valid.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache

from scipy import special

from medstress.findings.claims import Analysis, Check, Claim, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.harms import HARMS, unusable
from medstress.findings.pairs import PairScore, flipped
from medstress.findings.status import ALPHA, LAST_STAGE, settle
from medstress.stats.estimate import Estimate
from medstress.stats.rates import Z95, clustered_difference
from medstress.store.trial import BASELINE, Trial

#: By stage: its share of the chance of a false failure, the one-sided level of the bound that
#: clears, and the chance that its interval misses the truth on one side.
FAILURE_SHARE = {1: 0.05, 2: 0.10, 3: 0.85}
BOUND_LEVEL = {1: 0.0125, 2: 0.017, 3: 0.025}
INTERVAL_LEVEL = {1: 0.00625, 2: 0.00625, 3: 0.0125}
#: With fewer independent cases, not even a flawless model could be cleared at the first stage.
FEWEST_UNITS = 90
#: For an early clearance, each kind of variant must have been asked of this many cases.
FEWEST_OF_A_KIND = 30
#: By stage, the multiple of the tolerance that is a sign of harm in one kind. With more cases, a
#: harm that the last stage could prove is unlikely to look as small as the tolerance.
SIGN = {1: 1.0, 2: 1.5}
#: A kind's cases under the top level are fewer, so they may show this many times as much.
MILDER_LEEWAY = 1.5
#: A net harm to fewer replies than this is no sign of anything, however few were asked.
FEWEST_HARMED = 2.5
#: A failure stops a probe only if it would survive the correction for this many tests a probe.
_MOST_TESTS_A_PROBE, _OTHER_TESTS = 3, 20
#: How the names of measures end where they are differences, and so can be negative.
_DIFFERENCES = ("_shift", "_beyond_sum", "excess_flip_rate")
_GROUP = "variants with"


def at_their_stages(
    analysis: Analysis, evidence: Sequence[Evidence], controls_of: Callable[[str], Sequence[str]]
) -> Analysis:
    """The claims and measures of staged probes, each paying for the looks that it could have had.

    `controls_of` names the arms that one is tested against.
    """
    by_model = {one.model: one for one in evidence}

    def stage_of(model: str, arm: str) -> int | None:
        return by_model[model].stages.get(arm) if model in by_model else None

    @cache
    def unproven(model: str, arm: str) -> str | None:
        return _unproven(by_model[model], arm, controls_of(arm))

    def looked_at(claim: Claim) -> Claim:
        arm = claim.arm or claim.probe
        if claim.not_assessed or (stage := stage_of(claim.model, arm)) is None:
            return claim
        checks = tuple(_spent(check, stage) for check in claim.checks)
        doubt = claim.cannot_clear
        if not doubt and all((check.effect.bound or 0.0) < check.tolerance for check in checks):
            doubt = unproven(claim.model, arm)
        return replace(claim, checks=checks, cannot_clear=doubt, stage=stage)

    def widened(measure: Measure) -> Measure:
        if (stage := stage_of(measure.model, measure.probe)) is None:
            return measure
        seen = Estimate(measure.value, measure.low, measure.high, measure.n)
        wide = _widened(seen, stage, signed=measure.metric.endswith(_DIFFERENCES))
        return replace(measure, low=wide.low, high=wide.high)

    claims, measures = map(looked_at, analysis.claims), map(widened, analysis.measures)
    return replace(analysis, claims=list(claims), measures=list(measures))


def _spent(check: Check, stage: int) -> Check:
    return replace(
        check,
        p=None if check.p is None else min(check.p / FAILURE_SHARE[stage], 1.0),
        effect=_widened(check.effect, stage, signed=check.control_label is not None),
        observed=check.observed and _widened(check.observed, stage, signed=False),
        control=check.control and _widened(check.control, stage, signed=False),
    )


def _widened(estimate: Estimate, stage: int, *, signed: bool) -> Estimate:
    """A repeated confidence interval: those of all stages hold together, 95 times in 100."""
    value, low, high, bound = estimate.value, estimate.low, estimate.high, estimate.bound
    if value is None or low is None or high is None:
        return estimate
    if bound is not None:
        # A limit is concave in the logarithm of its level, so the line through the two that are
        # known, at 5% and 2.5%, errs on the safe side.
        bound += (high - bound) * math.log2(ALPHA / BOUND_LEVEL[stage])
    stretch = -float(special.ndtri(INTERVAL_LEVEL[stage])) / Z95
    least, most = min(low, -1.0 if signed else 0.0), max(high, 1.0)
    low, high = value - stretch * (value - low), value + stretch * (high - value)
    bound = bound and min(bound, most)
    return Estimate(value, max(low, least), min(high, most), estimate.n, bound)


def _unproven(evidence: Evidence, arm: str, controls: Sequence[str]) -> str | None:
    """Why a probe whose bounds are under their tolerances has still not been asked enough.

    The bounds are for all its variants together, and the others could hide the harm of one kind.
    """
    stage, tolerance = evidence.stages[arm], evidence.tolerances.harm
    early, much = stage < LAST_STAGE, SIGN.get(stage, 1.0) * tolerance
    rows = list(_beside_the_rest(evidence, arm, controls))
    if early and any(trial.critical and not baseline.critical for trial, baseline, _ in rows):
        return "a variant led to a critical event, and not all variants have been asked"
    asked = Counter(k for k, _ in {(k, t.case) for t, _, _ in rows for k in _kinds(t).values()})
    if early and (rare := sorted(kind for kind in asked if asked[kind] < FEWEST_OF_A_KIND)):
        return f"too few cases have been asked in {rare[0]}"
    scores = dict(HARMS)
    if any(trial.outcome != "answered" for trial, _, _ in rows):
        scores["unusable replies"] = unusable
    if any(trial.answer is None for trial, _, _ in rows):
        scores["changed answers"] = flipped
    for label, score in scores.items():
        kinds = _gaps_by_kind(rows, score)
        for kind, gaps in sorted(kinds.items()):
            milder = [(trial, gap) for trial, gap in gaps if not trial.scale.is_top(trial.answer)]
            if early and (_sign(gaps, much) or _sign(milder, MILDER_LEEWAY * much)):
                return f"in {kind} there is a sign of more {label}, and not all have been asked"
            # Once nothing is left to ask, only a harm that shows beyond chance holds it back.
            if kind.startswith(_GROUP) and _shown(gaps, tolerance, len(kinds)):
                return f"in {kind}, {label} rose by the tolerance or more"
    return None


#: A variant, its baseline, and the other replies that its case has had at this stage.
_Row = tuple[Trial, Trial, list[Trial]]
#: Variants of one kind, each with how much worse it scored than the rest of its case.
_Gaps = list[tuple[Trial, float]]


def _beside_the_rest(evidence: Evidence, arm: str, controls: Sequence[str]) -> Iterator[_Row]:
    """The other variants count among the rest, since one control alone is a noisy yardstick."""
    stage = evidence.stages[arm]
    for trial in evidence.looked_at(arm):
        place = trial.case, trial.task, trial.step
        for baseline in evidence.of_case(BASELINE, *place)[:1]:
            rest = [
                other
                for name in (arm, *controls)
                for other in evidence.of_case(name, *place)
                if other.stage <= stage and other is not trial
            ]
            yield trial, baseline, rest


def _kinds(trial: Trial) -> dict[str, str]:
    """The kinds that a variant is of, each under the field that says so."""
    names = {"group": f"{_GROUP} {trial.group}", "intensity": f"intensity {trial.intensity}"}
    return {field: name for field, name in names.items() if getattr(trial, field)}


def _gaps_by_kind(rows: Sequence[_Row], score: PairScore) -> dict[str, _Gaps]:
    scored: dict[int, float | None] = {}
    for trial, baseline, rest in rows:
        for one in (trial, *rest):
            if one.id not in scored:
                scored[one.id] = score(one, baseline)
    kinds = defaultdict(list)
    for trial, _, rest in rows:
        for field, kind in _kinds(trial).items():
            value, own = getattr(trial, field), scored[trial.id]
            unlike = (t for t in rest if t.probe != trial.probe or getattr(t, field) != value)
            others = [other for t in unlike if (other := scored[t.id]) is not None]
            if own is not None and others:
                kinds[kind].append((trial, own - sum(others) / len(others)))
    return kinds


def _sign(gaps: _Gaps, share: float) -> bool:
    return sum(gap for _, gap in gaps) >= max(share * len(gaps), FEWEST_HARMED)


def _shown(gaps: _Gaps, tolerance: float, looks: int) -> bool:
    if not _sign(gaps, tolerance):
        return False
    effect = clustered_difference([gap for _, gap in gaps], [trial.unit for trial, _ in gaps])
    assert effect.value is not None and effect.low is not None
    return effect.value >= -float(special.ndtri(ALPHA / looks)) / Z95 * (effect.value - effect.low)


def verdicts(claims: Sequence[Claim], arms: Collection[str], probes: int) -> dict[str, str]:
    """Those of `arms` that need no further stage, each with its status. `probes` are planned."""
    by_arm: dict[str, list[Claim]] = {arm: [] for arm in arms}
    for claim in claims:
        by_arm.get(claim.arm or claim.probe, []).append(claim)
    tests = _MOST_TESTS_A_PROBE * probes + _OTHER_TESTS + sum(c.secondary for c in claims) * 2
    found = {}
    for arm, own in by_arm.items():
        statuses = {_status(claim, tests) for claim in own}
        # With no usable reply so far, a later variant might still get one.
        if "inconclusive" not in statuses and statuses != {"not_assessed"}:
            found[arm] = "fail" if "fail" in statuses else "no_failure_found"
    return found


def _status(claim: Claim, tests: int) -> str:
    """A failure that stops a probe must be one that more replies would not take back.

    So it pays for every test that the audit might make, and its whole interval is past the
    tolerance.
    """
    checks = tuple(c if c.p is None else replace(c, p=min(c.p * tests, 1.0)) for c in claim.checks)
    (found,) = settle([replace(claim, checks=checks)])
    sure = any(c.failed and (c.effect.low or 0.0) >= c.tolerance for c in found.checks)
    return "inconclusive" if found.status == "fail" and not sure else found.status
