"""Changes over time in performance, prevalence, scores, inputs and missingness.

Every lasting change and passing episode is scanned, the strongest is tested, and the test pays
for the scan. Size decides: a million rows make any shift significant.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from medstress.findings.claims import Analysis, Claim
from medstress.findings.figures import Chart, Point, Series
from medstress.stats.case_mix import concordance
from medstress.stats.resampling import Floats
from medstress.tabular.cohort import Cohort
from medstress.tabular.columns import levels, split
from medstress.tabular.figures import ALERTS, TITLES, point
from medstress.tabular.group_tests import (
    GroupResult,
    GroupTests,
    corrected,
    followed,
    rate_tolerance,
    suspect,
)
from medstress.tabular.knowledge import named, wording
from medstress.tabular.periods import STEPS, Periods
from medstress.tabular.plain_gaps import judge_plainly
from medstress.tabular.shift import medians, share_gap, shortlist, traits
from medstress.tabular.subgroups import not_assessed

PROBE = "tabular.drift"
CONDITION = "time passes"
MOST_DRAWN = 4
LATE = (
    "The latest rows have fewer outcomes. If some are still to come, say how long they take with "
    "--outcome-delay, or give each patient's --follow-up."
)


def drift(cohort: Cohort, tests: GroupTests, so_far: Cohort) -> Analysis:
    """`so_far` also holds the rows whose outcomes are awaited. Scores and inputs need none."""
    name = cohort.settings.time
    if not name:
        why = "no time column was named. Add --time, with a date or a day number for each row"
        return not_assessed(cohort, PROBE, CONDITION, why)
    found, dated = Analysis(), so_far.frame[name].is_not_null().to_numpy()
    if dated.any() and not dated.all():
        found.notes.append(f"{(~dated).sum():,} rows have no {name}, and are left out of drift.")
        so_far = so_far.among(dated)
    if not dated.any() or not len((periods := Periods(so_far.frame[name])).starts):
        why = f"{name} does not split the rows into an earlier and a later part of 30 or more"
        return not_assessed(cohort, PROBE, CONDITION, why)
    found.extend(_outcomes(cohort, tests, name))
    cohort = so_far
    signal, values = ("score", cohort.score) if cohort.binary else ("prediction", cohort.decision)
    claim, _ = _moved(cohort, periods, pl.Series(signal, values))
    found.claims.append(replace(claim, slice=f"signal={signal}"))
    inputs = [c for c in cohort.inputs if not _is_a_clock(cohort.frame[c], periods)]
    moved = [_moved(cohort, periods, cohort.frame[column]) for column in inputs]
    whole = Claim(cohort.model, PROBE, "the inputs are followed over time", slice="signal=inputs")
    chosen = shortlist([claim for claim, _ in moved], replace(whole, severity="minor"))
    found.claims += chosen
    drawn = [series for claim, series in moved if claim.slice in {c.slice for c in chosen}]
    if drawn:
        title = "Inputs that drift" if len(drawn) > 1 else f"Rows with {drawn[0].name}, over time"
        found.figures.append(_chart(cohort, title, drawn[:MOST_DRAWN], "Rows"))
    return found


def _outcomes(cohort: Cohort, tests: GroupTests, name: str) -> Analysis:
    """Performance and prevalence, in the periods whose outcomes are in."""
    found, tested = Analysis(), cohort.frame[name].is_not_null().to_numpy().copy()
    if cohort.censoring and tested.any():
        dated, periods = np.flatnonzero(tested), Periods(cohort.frame[name].drop_nulls())
        for rows in split(periods.cut(min(STEPS, max(len(dated) // 100, 2)))[0]).values():
            tested[dated[rows]] = followed(cohort, dated[rows])
        if left := len(dated) - int(tested.sum()):
            found.notes.append(
                f"{left:,} rows are from periods in which too few patients have reached the "
                "horizon. Their scores and inputs are followed over time, but not their outcomes."
            )
    if not tested.any() or not len((periods := Periods(cohort.frame[name].filter(tested))).starts):
        why = "too few periods have had time for their outcomes to be known"
        found.extend(not_assessed(cohort, PROBE, CONDITION, why))
        return found
    whole = tests
    if not tested.all():
        cohort = cohort.among(tested)
        tests = GroupTests(cohort)
    weights = np.zeros(len(cohort))
    for rows in split(periods.step).values():
        weights[rows] = cohort.weights(rows)
    found.claims.append(_performance(cohort, tests, periods, weights))
    if (PROBE, None) in tests.blamed:
        whole.blamed[PROBE, None] = np.flatnonzero(tested)[tests.blamed[PROBE, None]]
    if cohort.binary:
        found.claims.append(_prevalence(cohort, periods, weights))
    else:
        claim, _ = _moved(cohort, periods, pl.Series("outcome", cohort.outcome))
        found.claims.append(replace(claim, slice="signal=outcome"))
    _over_time(cohort, periods, found)
    return found


def _prevalence(cohort: Cohort, periods: Periods, weights: Floats) -> Claim:
    rate = float(np.average(cohort.outcome, weights=cohort.weights()))
    excess = (cohort.outcome - rate) * weights
    sums = np.bincount(periods.step, excess)[None].astype(float)
    _, stretch = periods.strongest(sums, np.array([excess.var()]))
    inside, each = periods.inside(stretch), np.ones(len(cohort))
    for side in (inside, ~inside):
        each[side] = cohort.weights(np.flatnonzero(side))
    when = periods.when(stretch, excess)
    claim = Claim(
        cohort.model,
        PROBE,
        f"prevalence {when} is compared with the other times",
        slice="signal=prevalence",
        severity="minor",
        consequence=wording("drift"),
    )
    if not all(followed(cohort, np.flatnonzero(side)) for side in (inside, ~inside)):
        return replace(claim, cannot_clear="too few patients were followed to the horizon")
    label, tolerance = "patients with the outcome", rate_tolerance(rate, cohort.tolerances.harm)
    check = share_gap(label, cohort.ill, inside, cohort.patient, tolerance, each)
    checks = corrected([replace(check, control_label="the other times")], len(periods.starts))
    late = suspect(checks) and when.endswith(" on") and excess[inside].sum() < 0
    return replace(claim, checks=checks, note=LATE if late else "")


def _is_a_clock(column: pl.Series, periods: Periods) -> bool:
    """A month or a running number moves with time by definition."""
    if named(column.name, "calendar"):
        table = pl.DataFrame({"at": periods.moment, "value": column}).drop_nulls()
        return table.n_unique() == table["at"].n_unique()
    if not column.dtype.is_numeric() or column.null_count() or column.head(5000).n_unique() < 30:
        return False
    return bool(abs(np.corrcoef(column.to_numpy(), periods.moment)[0, 1]) > 0.995)


def _performance(cohort: Cohort, tests: GroupTests, periods: Periods, weights: Floats) -> Claim:
    strata = tests.strata
    residual = (strata.outcome - strata.pooled[strata.band]) * weights
    signals = [residual]
    if cohort.stays:
        # What is tested of stays is their warnings, not how common the outcome is.
        signals = [
            (cohort.decision - cohort.decision[cohort.ill == k].mean()) * (cohort.ill == k)
            for k in np.unique(cohort.ill)
        ]
    if cohort.binary:
        pull = concordance(strata.totals[0], strata.totals[0] * strata.pooled)[1]
        signals.append(residual * pull[strata.band] * len(cohort))
    elif tests.signed:
        signals.append(tests.signed.outcome)
    sums = np.stack([np.bincount(periods.step, signal) for signal in signals]).astype(float)
    which, stretch = periods.strongest(sums, np.array([signal.var() for signal in signals]))
    inside, when = periods.inside(stretch), periods.when(stretch, signals[which])
    looks = len(periods.starts) * len(signals)
    verdict = tests.judge(np.flatnonzero(inside), either=True)
    checks = corrected(verdict.checks, looks)
    condition, who = f"the rows {when} are compared with the others", f"seen {when}"
    if not suspect(checks) and suspect(
        earlier := corrected(tests.judge(np.flatnonzero(~inside), either=True).checks, looks)
    ):
        checks, condition = earlier, f"the other rows are compared with those {when}"
        inside, who = ~inside, f"other than those {who}"
    if suspect(checks):
        tests.blamed[PROBE, None] = np.flatnonzero(inside)
    elif not verdict.cannot_clear and (weakest := _plainly_weak(cohort, periods)):
        name, verdict = weakest
        checks += verdict.checks
        condition, who = f"the rows {name} are compared with the others", f"seen {name}"
    return Claim(
        cohort.model,
        PROBE,
        f"performance is followed over time, and {condition}",
        checks,
        consequence=wording("drift"),
        cannot_clear=verdict.cannot_clear,
        shift=verdict.gaps,
        among=who,
    )


def _plainly_weak(cohort: Cohort, periods: Periods) -> tuple[str, GroupResult] | None:
    """A model that loses an input can stay true to its scores while they grow useless."""
    step, first = periods.cut(4)
    parts = {
        f"from {periods.label(first[k])} to {periods.label(first[k + 1] - 1)}": rows
        for k, rows in split(step).items()
    }
    metrics = {name: cohort.metrics(rows) for name, rows in parts.items()}
    results = judge_plainly(cohort, parts, metrics, banded=True)
    weak = [(name, result) for name, result in results.items() if result.cannot_clear]
    return max(weak, key=lambda one: suspect(one[1].checks), default=None)


def _moved(cohort: Cohort, periods: Periods, column: pl.Series) -> tuple[Claim, Series]:
    cut = levels(column, bins=10, most=30, fewest=30)
    names, members = traits(cut)
    steps, size = len(periods.first) - 1, len(cut.names)
    counts = np.bincount(cut.codes.astype(np.intp) * steps + periods.step, minlength=size * steps)
    sums = members @ counts.reshape(size, steps).astype(float)
    shares = sums.sum(1) / len(cohort)
    # Ranked on one scale, so that the largest move is found and not the rarest value's.
    which, stretch = periods.strongest(sums, np.full(len(names), max(shares * (1 - shares))))
    has, label = members[which][cut.codes], f"rows with {column.name}={names[which]}"
    tolerance = cohort.settings.input_shift
    inside = periods.inside(stretch)
    check = share_gap(label, has, inside, cohort.patient, tolerance)
    looks = len(periods.starts) * max(int(np.count_nonzero(shares)) - 1, 1)
    checks = corrected([replace(check, control_label="the other times")], looks)
    note = medians(column, inside) if suspect(checks) else ""
    claim = Claim(
        cohort.model,
        PROBE,
        f"{column.name} {periods.when(stretch, has)} is compared with the other times",
        checks,
        slice=f"input={column.name}",
        severity="major" if "change of unit" in note else "minor",
        consequence=wording("drift"),
        note=note,
        plain=note and f"The values of {column.name} changed {periods.when(stretch, has)}. {note}",
    )
    step, first = (
        periods.cut(12) if suspect(checks) else (np.zeros(0, np.intp), np.zeros(0, np.intp))
    )
    points = (
        Point(periods.label(first[k]), float(has[rows].mean()), n=len(rows))
        for k, rows in split(step).items()
    )
    return claim, Series(f"{column.name}={names[which]}", tuple(points))


def _over_time(cohort: Cohort, periods: Periods, found: Analysis) -> None:
    step, first = periods.cut(min(12, max(len(cohort) // 100, 2)))
    metrics = {}
    for k, rows in split(step).items():
        start, end = (periods.label(m) for m in (first[k], first[k + 1] - 1))
        metrics[start] = cohort.metrics(rows)
        span = start if start == end else f"{start} to {end}"
        name = f"{periods.name}={span.replace(f'{periods.name} ', '')}"
        found.measures += cohort.measures(PROBE, metrics[start], name)

    def line(name: str, metric: str) -> Series:
        return Series(name, tuple(point(start, m[metric]) for start, m in metrics.items()))

    metric = cohort.headline[0]
    chart = _chart(
        cohort, f"{TITLES[metric]} over time", [line(cohort.model, metric)], TITLES[metric]
    )
    found.figures.append(replace(chart, y_share=metric == "accuracy"))
    if cohort.stays:
        for metric, title in (("sensitivity", "Onsets warned of"), (ALERTS, "Alerts per 100 days")):
            chart = _chart(cohort, f"{title}, over time", [line(cohort.model, metric)], title)
            found.figures.append(replace(chart, y_share=metric != ALERTS))
    elif cohort.binary:
        lines = [line("Had the outcome", "prevalence"), line("Got an alert", "alert_rate")]
        lines += [line("Mean predicted risk", "mean_score")] if cohort.is_risk else []
        found.figures.append(
            _chart(cohort, "Prevalence and calibration over time", lines, "Patients")
        )


def _chart(cohort: Cohort, title: str, series: list[Series], y_label: str) -> Chart:
    return Chart(
        PROBE, title, "line", tuple(series), "Start of period", y_label, model=cohort.model
    )
