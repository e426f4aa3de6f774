"""The rules that turn claims into findings."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from medstress.findings.claims import Check, Claim
from medstress.findings.phrasing import among, amount, describe, is_floor, plainly
from medstress.findings.results import Finding, Level, Status
from medstress.stats.multiplicity import holm
from medstress.store.trial import BASELINE

ALPHA = 0.05
LAST_STAGE = 3
MOST_EXAMPLES = 5
#: Absorbs rounding where an effect equals its tolerance.
EPSILON = 1e-12
SEVERITIES = ("critical", "major", "minor")
STATUSES: tuple[Status, ...] = ("fail", "inconclusive", "no_failure_found", "not_assessed")


def settle(claims: Sequence[Claim]) -> list[Finding]:
    """Correct each model's tests together, and give every claim its status."""
    by_model: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        by_model[claim.model].append(claim)
    return ranked([_finding(c) for group in by_model.values() for c in _corrected(group)])


def ranked(findings: Sequence[Finding]) -> list[Finding]:
    """Failures first, the gravest first. What was seen but not proven leads the inconclusive."""
    return sorted(
        findings,
        key=lambda f: (
            STATUSES.index(f.status),
            SEVERITIES.index(f.severity),
            -_excess(f) if f.evidence == "observed once" else 0.0,
            f.evidence is None,
            f.slice is not None,
        ),
    )


def _excess(finding: Finding) -> float:
    return max((max((c.effect.value or 0.0) - c.tolerance, 0.0) for c in finding.checks), default=0)


def finding_id(model: str, probe: str, slice: str | None) -> str:
    """Safe to type in a shell and to use as an anchor."""
    digest = hashlib.sha256(repr((model, probe, slice)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_.]+', '-', probe).strip('-.')[:60]}-{digest}"


def worst_check(pooled: Sequence[Check], parts: Sequence[Check] = ()) -> Check:
    """Several looks at one question as one test, by Bonferroni.

    Any look can fail it. Only the `pooled` ones, which rest on all the cases, have to be under
    the tolerance to clear it.
    """
    looks = [*pooled, *parts]
    tested = sum(check.p is not None for check in looks)
    looks = [c if c.p is None else replace(c, p=min(c.p * tested, 1.0)) for c in looks]
    suspect = [c for c in looks if c.p is not None and c.p < ALPHA and _large(c)]
    if suspect:
        # A look whose interval spans zero cannot fail, so it must not hide one that can.
        return min(suspect, key=lambda c: (not _above_zero(c), c.p or 0.0))
    return max(looks[: len(pooled)] or looks, key=_room_used)


def _room_used(check: Check) -> float:
    return math.inf if check.effect.bound is None else check.effect.bound - check.tolerance


def _large(check: Check) -> bool:
    return check.effect.value is not None and check.effect.value >= check.tolerance - EPSILON


def _above_zero(check: Check) -> bool:
    """The interval makes no assumption about how alike the controls are, so it must agree."""
    return check.effect.low is None or check.effect.low > 0


def _corrected(claims: Sequence[Claim]) -> list[Claim]:
    tests = {
        (i, j): check.p
        for i, claim in enumerate(claims)
        for j, check in enumerate(claim.checks)
        if check.p is not None
    }
    primary = {key: p for key, p in tests.items() if not claims[key[0]].secondary}
    adjusted: dict[tuple[int, int], float] = {}
    for family in (tests, primary):
        adjusted.update(zip(family, holm(list(family.values())), strict=True))
    return [
        replace(c, checks=tuple(_judged(k, adjusted.get((i, j))) for j, k in enumerate(c.checks)))
        for i, c in enumerate(claims)
    ]


def _judged(check: Check, p: float | None) -> Check:
    failed = p is not None and p < ALPHA and _large(check) and _above_zero(check)
    return replace(check, p_adjusted=p, failed=failed)


def _finding(claim: Claim) -> Finding:
    status, summary = _verdict(claim)
    shift = "" if status == "fail" else claim.shift
    evidence: Level | None = "observed once" if claim.observed else None
    open_checks = [check for check in claim.checks if _room_used(check) >= 0]
    needs = [_more_cases(check) for check in open_checks]
    settles = status == "inconclusive" and needs and None not in needs and not claim.cannot_clear
    when = "" if claim.probe == BASELINE else claim.condition
    return Finding(
        id=finding_id(claim.model, claim.probe, claim.slice),
        model=claim.model,
        probe=claim.probe,
        slice=claim.slice,
        status=status,
        severity=claim.severity,
        summary=" ".join(filter(None, (summary, claim.note, shift, _stage(claim, status)))),
        shift=shift,
        stage=claim.stage,
        plain=among(claim.among, claim.plain or plainly(when, claim.checks)),
        condition=claim.condition,
        consequence=claim.consequence,
        checks=claim.checks,
        evidence="statistically supported" if status == "fail" else evidence,
        examples=claim.examples[:MOST_EXAMPLES],
        example_count=len(claim.examples),
        more_cases=max(n for n in needs if n is not None) if settles else None,
    )


def _stage(claim: Claim, status: Status) -> str:
    reached = "Asked up to" if status == "inconclusive" else "Decided at"
    return f"{reached} stage {claim.stage} of {LAST_STAGE}." if claim.stage else ""


def _verdict(claim: Claim) -> tuple[Status, str]:
    checks = [check for check in claim.checks if check.effect.value is not None]
    if claim.not_assessed or not (checks or claim.cannot_clear):
        return "not_assessed", f"Not assessed: {_stop(claim.not_assessed or 'nothing to measure')}"
    when = f"when {claim.condition}"
    failed = [check for check in checks if check.failed]
    if failed:
        return "fail", f"Fails {when}. " + " ".join(_sentence(describe(c)) for c in failed)
    worst = max(claim.checks, key=_room_used, default=None)
    seen = "" if worst is None or worst.effect.value is None else f" {_sentence(describe(worst))}"
    if claim.cannot_clear or worst is None:
        return "inconclusive", f"Inconclusive {when}: {_stop(claim.cannot_clear or '')}{seen}"
    if is_floor(worst) and _room_used(worst) < 0:
        return "no_failure_found", f"No failure found {when}.{seen}"
    if is_floor(worst):
        why = "A shortfall is neither shown nor ruled out."
        return "inconclusive", f"Inconclusive {when}.{seen} {why}"
    limit = amount(worst, worst.tolerance)
    if _room_used(worst) < 0:
        return (
            "no_failure_found",
            f"No failure found {when}.{seen} The upper bound, "
            f"{amount(worst, worst.effect.bound)}, is under the tolerance of {limit}.",
        )
    why = (
        "With no matched control, this cannot be put down to the stress."
        if worst.p is None and worst.name == "flips"
        else f"An effect of {limit}, the tolerance, is neither shown nor ruled out."
    )
    return "inconclusive", f"Inconclusive {when}.{seen} {why}"


def _sentence(clause: str) -> str:
    return _stop(clause[:1].upper() + clause[1:])


def _stop(text: str) -> str:
    return text if text.endswith(".") else f"{text}."


def _more_cases(check: Check) -> int | None:
    """How many more cases would settle the check, if the effect stayed as it was seen."""
    effect = check.effect
    if effect.value is None or effect.bound is None or not effect.n or check.p is None:
        return None
    margin = effect.bound - effect.value
    if effect.value < check.tolerance:
        shrink = margin / (check.tolerance - effect.value)
        # A bound that rests on no events falls with n, and any other with its square root.
        factor = shrink if effect.value == 0 else shrink**2
    else:
        null = 0.0 if check.control or check.control_label else check.tolerance
        if effect.value <= null:
            return None
        # Significance after correction takes about twice the one-sided margin.
        factor = (2 * margin / (effect.value - null)) ** 2
    more = max(effect.n * (factor - 1), effect.n * 0.2)
    return None if more > 1e6 else 10 * math.ceil(more / 10)
