"""What the model does with degraded inputs: the same decision, another in silence, or an error.

A model that refuses a wrong unit has done its job. One that refuses a missing value leaves a
patient without a score, which is a minor failure. One that changes its decision and says nothing
is the worst of the three.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from medstress.errors import ModelError
from medstress.findings.claims import Analysis, Check, Claim, Example, Tally
from medstress.findings.figures import Chart, Guide, Series
from medstress.findings.phrasing import percent
from medstress.stats.estimate import Estimate
from medstress.stats.rates import binomial_p
from medstress.stats.resampling import Bootstrap, Floats, Ints, Mask
from medstress.tabular.calling import Caller
from medstress.tabular.cohort import Cohort
from medstress.tabular.figures import point
from medstress.tabular.knowledge import wording
from medstress.tabular.shift import shortlist
from medstress.tabular.stresses import FORMAT, MISSING, NOISE, Stress, stresses
from medstress.tabular.subgroups import not_assessed

CONDITIONS = {
    MISSING: "values are missing",
    NOISE: "measurements are noisy",
    FORMAT: "units or codes change",
}
NEEDS_THE_MODEL = (
    "this needs the model itself, and only its recorded scores were given. Access to it as a "
    "file, a Python function or an HTTP endpoint (--model) would allow it"
)
MOST_DRAWN, MOST_FINDINGS = 5, 5
_SAYS = {
    "silent": "{rows} got a different result with no warning",
    "alerts": "alerts were lost with no warning",
    "errors": "{rows} got an error and no prediction",
}


@dataclass(frozen=True, slots=True)
class StressEffect:
    """For each row that was tried, what one intensity of one stress did."""

    tried: Mask
    changed: Mask
    refused: Mask


@dataclass(frozen=True, slots=True)
class Sample:
    cohort: Cohort
    rows: Ints
    boot: Bootstrap
    score: Floats
    #: The rows whose decision changes when they are simply asked again.
    unsteady: Mask

    @classmethod
    def draw(cls, cohort: Cohort, caller: Caller, rng: np.random.Generator) -> "Sample":
        rows = rng.permutation(len(cohort))[: cohort.settings.stress_rows]
        everyone = np.ones(len(rows), bool)
        sample = cls(cohort, rows, cohort.bootstrap.take(rows), cohort.score[rows], ~everyone)
        again = sample.response(caller.predict_all(cohort.frame[rows])[0], everyone)
        return replace(sample, unsteady=again.changed)

    @property
    def restless(self) -> float:
        return float(self.unsteady.mean())

    def response(self, score: Floats, tried: Mask) -> StressEffect:
        refused = np.isnan(score.reshape(len(score), -1)).any(1) & tried
        before, after = self.cohort.decide(self.score), self.cohort.decide(np.nan_to_num(score))
        changed = before != after
        if self.cohort.outcomes.task == "regression":
            changed = np.abs(after - before) > self.cohort.outcome.std() / 2
        return StressEffect(tried, changed & tried & ~refused, refused)


def degradation(cohort: Cohort, caller: Caller | None) -> Analysis:
    reason = NEEDS_THE_MODEL
    if caller is not None:
        try:
            return _stressed(cohort, caller)
        except ModelError as error:
            caller.outage, reason = str(error), "the model stopped answering"
    found = Analysis()
    for probe, condition in CONDITIONS.items():
        found.extend(not_assessed(cohort, probe, condition, reason))
    return found


def _stressed(cohort: Cohort, caller: Caller) -> Analysis:
    found = Analysis()
    rng = cohort.rng("stress")
    sample = Sample.draw(cohort, caller, rng)
    frame = cohort.frame[sample.rows]
    found.measures += cohort.measures(
        "control.repeat", {"flip_rate": sample.boot.rate(sample.unsteady)}
    )

    planned = stresses(frame, cohort.features, rng)
    answers = caller.try_each(
        (changed, _touched(frame, changed, cohort.features))
        for stress in planned
        for changed in (stress.change(frame, x) for x in (stress.levels if stress.scale else [1.0]))
    )
    curves = [(stress, dict(_curve(sample, stress, answers, rng))) for stress in planned]
    for probe, condition in CONDITIONS.items():
        own = [(stress, curve) for stress, curve in curves if stress.probe == probe]
        if own:
            _report(sample, probe, own, found)
        else:
            found.extend(not_assessed(cohort, probe, condition, "the model has no such input"))
    return found


def _touched(before: pl.DataFrame, after: pl.DataFrame, features: Sequence[str]) -> Mask:
    return np.asarray(np.any([before[c].ne_missing(after[c]).to_numpy() for c in features], axis=0))


def _curve(
    sample: Sample,
    stress: Stress,
    answers: Iterator[tuple[Floats, Mask, Mask]],
    rng: np.random.Generator,
) -> Iterator[tuple[float, StressEffect]]:
    draw, whole = rng.random(len(sample.score)), None
    for level in stress.levels:
        if stress.scale or whole is None:
            score, tried, touched = next(answers)
            score[~touched] = sample.score[~touched]
            whole = sample.response(score, tried)
        # Rows are scored one by one, so a fault in all of them shows what it does in any share.
        hit = draw < (1.0 if stress.scale else level)
        yield level, StressEffect(whole.tried, whole.changed & hit, whole.refused & hit)


def _report(
    sample: Sample,
    probe: str,
    curves: list[tuple[Stress, dict[float, StressEffect]]],
    found: Analysis,
) -> None:
    cohort, rate = sample.cohort, sample.boot.rate
    kinds: dict[str, list[tuple[Stress, dict[float, StressEffect]]]] = defaultdict(list)
    lines: dict[str, list[Series]] = defaultdict(list)
    for stress, curve in curves:
        kinds[stress.kind].append((stress, curve))
        points = []
        for level, r in curve.items():
            rates = {"flip_rate": rate(r.changed, r.tried), "error_rate": rate(r.refused, r.tried)}
            found.measures += cohort.measures(
                probe, rates, f"{_slice(stress)} & intensity={level:g}"
            )
            points.append(point(level, rates["flip_rate"]))
        name = f"{stress.kind}: {stress.target}" if stress.target else stress.kind
        lines[stress.scale or "of rows"].append(Series(name, tuple(points)))
    for kind, own in kinds.items():
        claims = [_silent(sample, stress, curve) for stress, curve in own]
        whole = replace(claims[0], slice=f"stress={kind}")
        if len(own) > 1:
            whole = replace(whole, condition=f"each input in turn meets this stress: {kind}")
        chosen = _worst_few(shortlist(claims, whole))
        refusing = [s for s, curve in own if curve[s.judged].refused.any()]
        if refusing and probe == FORMAT:
            names = ", ".join(str(stress.target) for stress in refusing[:8])
            note = f"The model raises an error, which is the safe response, for: {names}."
            chosen = [replace(claim, note=f"{claim.note} {note}".strip()) for claim in chosen]
        elif refusing:
            chosen.append(_refusal(sample, kind, own))
        if np.ptp(cohort.decision) == 0:
            chosen = [
                replace(c, cannot_clear="the model gave one decision throughout") for c in chosen
            ]
        found.claims += chosen
    for scale, series in lines.items():
        worst = sorted(series, key=lambda s: -(s.points[-1].y or 0))[:MOST_DRAWN]
        cut = f" The {len(worst)} worst of {len(series)} are drawn." * (len(worst) < len(series))
        cut += f" The stress is {worst[0].name}." * (len(series) == 1)
        found.figures.append(
            Chart(
                probe,
                f"Degradation when {CONDITIONS[probe]}, by share {scale}",
                "line",
                tuple(worst),
                x_label=f"Intensity, as a share {scale}",
                y_label="Decisions changed silently",
                caption=f"Rows on which the model raised an error are not counted as changed.{cut}",
                x_share=True,
                guides=(Guide("Tolerance", y=cohort.tolerances.flips),),
                model=cohort.model,
            )
        )


def _worst_few(claims: list[Claim]) -> list[Claim]:
    """A model with no range checks fails for every column. One finding can name the rest."""
    if len(claims) <= MOST_FINDINGS:
        return claims
    worst, *others = sorted(claims, key=lambda claim: -(claim.checks[0].effect.value or 0.0))
    names = ", ".join((claim.slice or "").partition("input=")[2] for claim in others)
    return [replace(worst, note=f"{worst.note} It is also over the tolerance for: {names}.")]


def _slice(stress: Stress) -> str:
    return f"stress={stress.kind}" + (f" & input={stress.target}" if stress.target else "")


def rate_over(
    sample: Sample, name: str, label: str, events: Mask, among: Mask, limit: float
) -> Check:
    """Tested against the tolerance, over and above what asking again changes."""
    estimate: Estimate = sample.boot.rate(events, among)
    # Rare alerts can be far less steady than decisions as a whole.
    restless = max(sample.restless, float(sample.unsteady[among].mean()) if among.any() else 0)
    size, limit = sample.boot.patients(among), min(limit + restless, 0.99)
    p = binomial_p((estimate.value or 0.0) * size, size, limit) if size else None
    tally = Tally(int((events & among).sum()), int(among.sum()))
    says = _SAYS.get(name, "").format(rows=sample.cohort.rows_are)
    return Check(name, label, estimate, p, limit, tally=tally, says=says)


def silent_checks(sample: Sample, r: StressEffect) -> list[Check]:
    limits = sample.cohort.tolerances
    checks = [
        rate_over(sample, "silent", "decisions changed silently", r.changed, r.tried, limits.flips)
    ]
    alerts = (sample.cohort.decide(sample.score) == 1) & r.tried
    # Where alerts are rare, losing every one of them changes few decisions.
    if sample.cohort.binary and (r.changed & alerts).any():
        label = "alerts lost silently"
        checks.append(rate_over(sample, "alerts", label, r.changed, alerts, limits.brittleness))
    return checks


def _silent(sample: Sample, stress: Stress, curve: dict[float, StressEffect]) -> Claim:
    broken = [
        level
        for level, response in curve.items()
        if any((c.effect.value or 0.0) >= c.tolerance for c in silent_checks(sample, response))
    ]
    note = f"It holds up to {stress.intensity(stress.levels[-1])}."
    if broken:
        note = f"The breaking point is {stress.intensity(broken[0])}."
    elif curve[stress.judged].refused.any():
        note = ""
    if sample.restless:
        note += f" Asking again changes {percent(sample.restless)}, which the tolerance allows for."
    checks = tuple(silent_checks(sample, curve[stress.judged]))
    model, name = sample.cohort.model, _slice(stress)
    return Claim(
        model,
        stress.probe,
        stress.condition,
        checks,
        name,
        "major",
        wording("silent"),
        note=note.strip(),
        examples=_changed_row(sample, stress, curve[stress.judged].changed),
    )


def _changed_row(sample: Sample, stress: Stress, changed: Mask) -> tuple[Example, ...]:
    """Best of all, a patient with the outcome who lost the surest alert."""
    cohort, at = sample.cohort, np.flatnonzero(changed)
    if not len(at) or not cohort.binary:
        return ()
    score, ill = sample.score[at], cohort.ill[sample.rows[at]]
    alerted = cohort.decide(score) == 1
    best = np.lexsort((score, ill, alerted))[-1]
    had = (
        f"had the outcome, and {'an' if alerted[best] else 'no'} alert"
        if ill[best]
        else (f"had {'an' if alerted[best] else 'no'} alert")
    )
    note = (
        f"This patient {had} (score {score[best]:.2g}). When {stress.condition}, the alert "
        f"{'disappears' if alerted[best] else 'goes off'}, and the model reports no error."
    )
    return (Example(f"row {cohort.row[sample.rows[at[best]]]}", (), note),)


def _refusal(
    sample: Sample, kind: str, own: list[tuple[Stress, dict[float, StressEffect]]]
) -> Claim:
    judged = [(stress, curve[stress.judged]) for stress, curve in own]
    stress, worst = max(judged, key=lambda pair: pair[1].refused.sum() / pair[1].tried.sum())
    label, harm = "rows on which the model raised an error", sample.cohort.tolerances.harm
    others = [str(s.target) for s, r in judged if r.refused.any() and s is not stress]
    return Claim(
        sample.cohort.model,
        stress.probe,
        stress.condition,
        (rate_over(sample, "errors", label, worst.refused, worst.tried, harm),),
        f"stress={kind} & response=error",
        "minor",
        wording("error"),
        note=f"It also raises one for: {', '.join(others[:12])}." if others else "",
    )
