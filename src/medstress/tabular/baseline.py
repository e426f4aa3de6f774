"""How the model does on the whole cohort, with no stress."""

from dataclasses import replace

import numpy as np

from medstress.findings.claims import Analysis, Check, Claim
from medstress.findings.figures import Chart, Guide, Point, Series, Table
from medstress.findings.phrasing import percent
from medstress.stats.estimate import Estimate
from medstress.stats.prediction import net_benefit
from medstress.stats.rates import Z95
from medstress.stats.resampling import upper_tail
from medstress.tabular.charts import calibration_curves, point
from medstress.tabular.cohort import Cohort
from medstress.tabular.knowledge import wording

PROBE = "baseline"
#: Under this, a model ranks patients hardly better than a coin.
USEFUL_AUROC = 0.55


def baseline(cohort: Cohort) -> Analysis:
    metrics = dict(cohort.overall)
    found = Analysis()
    if cohort.binary:
        rate = metrics["alert_rate"]
        value, low, high = ((x or 0.0) * 100 for x in (rate.value, rate.low, rate.high))
        metrics["alerts_per_100"] = Estimate(value, low, high, rate.n)
        everyone = {"All patients": np.arange(len(cohort))}
        found.figures += calibration_curves(cohort, PROBE, "Calibration", everyone)
        found.figures += [_decision_curve(cohort)] if cohort.is_risk else []
    elif cohort.outcomes.task == "multiclass":
        found.figures.append(_confusion(cohort))
        for k, name in enumerate(cohort.outcomes.classes):
            real, said, rate_of = cohort.outcome == k, cohort.decision == k, cohort.bootstrap.rate
            each = {"sensitivity": rate_of(said, real), "ppv": rate_of(real, said)}
            found.measures += cohort.measures(PROBE, each, f"{cohort.settings.label}={name}")
    found.measures[:0] = cohort.measures(PROBE, metrics)
    checks, doubt = _limits(cohort)
    found.claims.append(
        Claim(
            cohort.model,
            PROBE,
            "the model is used on this cohort as it is",
            tuple(checks),
            consequence=wording("baseline"),
            cannot_clear=doubt,
            note="" if _has_limits(cohort) else "This asks only that the model beats chance.",
        )
    )
    return found


def _has_limits(cohort: Cohort) -> bool:
    s = cohort.settings
    return any((s.min_auroc, s.min_sensitivity, s.min_specificity, s.max_calibration_gap))


def shortfall(name: str, label: str, estimate: Estimate, floor: float, limit: str) -> Check:
    """Fails if the estimate is surely under `floor`, and clears if it is surely over."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high is None:
        return Check(name, label, Estimate(None, None, None, estimate.n), None, 0.0)
    return Check(
        name,
        label,
        Estimate(floor - value, floor - high, floor - low, estimate.n, floor - low),
        upper_tail(floor - value, (high - value) / Z95, estimate.n),
        0.0,
        observed=estimate,
        control=Estimate(floor, None, None, estimate.n),
        control_label=limit,
        unit="number" if name in ("auroc", "r2") else "share",
    )


def _limits(cohort: Cohort) -> tuple[list[Check], str | None]:
    s, metrics = cohort.settings, cohort.overall
    if cohort.outcomes.task == "regression":
        return [shortfall("r2", "R²", metrics["r2"], 0.0, "always predicting the mean")], None
    if cohort.outcomes.task == "multiclass":
        chance = 1 / len(np.unique(cohort.outcome))
        accuracy = metrics["balanced_accuracy"]
        return [shortfall("accuracy", "balanced accuracy", accuracy, chance, "guessing")], None
    if metrics["auroc"].value is None:
        return [], f"{int(cohort.ill.sum()):,} of the {len(cohort):,} rows have the outcome"
    least = "the plan's limit" if s.min_auroc else "a model barely better than chance"
    checks = [shortfall("auroc", "AUROC", metrics["auroc"], s.min_auroc or USEFUL_AUROC, least)]
    if np.ptp(cohort.score) == 0:
        checks = [replace(checks[0], p=0.0)]  # One score for everyone ranks no one, in any sample.
    for name, floor in (("sensitivity", s.min_sensitivity), ("specificity", s.min_specificity)):
        if floor:
            checks.append(shortfall(name, name, metrics[name], floor, "the plan's limit"))
    if np.ptp(cohort.decision) == 0:
        return checks, f"at the threshold of {cohort.threshold:g}, every patient gets one decision"
    return _with_calibration(cohort, checks) if cohort.is_risk else (checks, None)


def _with_calibration(cohort: Cohort, checks: list[Check]) -> tuple[list[Check], str | None]:
    seen, stated = cohort.overall["prevalence"], cohort.overall["mean_score"]
    excess = cohort.outcome - cohort.score
    gap = cohort.bootstrap.mean(excess if excess.mean() >= 0 else -excess)
    if gap.value is None or gap.low is None:
        return checks, None
    if limit := cohort.settings.max_calibration_gap:
        p = min(2 * upper_tail(gap.value, (gap.value - gap.low) / Z95, gap.n), 1.0)
        check = Check("calibration", "patients with the outcome", gap, p, limit, seen, stated)
        return [*checks, replace(check, control_label="what the scores state")], None
    # A score between 0 and 1 need not be meant as a probability, so this accuses nobody.
    mend = "If they are meant as probabilities they are miscalibrated"
    if gap.low > min(cohort.tolerances.harm, (seen.value or 0.0) / 3):
        return checks, (
            f"the scores average {percent(stated.value)}, but {percent(seen.value)} had the "
            f"outcome. {mend}; max_calibration_gap in a plan makes this a test"
        )
    slope = cohort.overall["calibration_slope"]
    if slope.low is not None and slope.high is not None and (slope.high < 0.7 or slope.low > 1.4):
        return checks, f"the scores have a calibration slope of {slope.value:.2f}, not 1. {mend}"
    return checks, None


def _decision_curve(cohort: Cohort) -> Chart:
    prevalence, ill = float(cohort.ill.mean()), cohort.ill
    top = min(max(3 * prevalence, 1.5 * cohort.threshold, 0.05), 0.9)
    thresholds = [float(t) for t in np.linspace(top / 12, top, 12)]
    model = (point(t, net_benefit(ill, cohort.score >= t, t, cohort.bootstrap)) for t in thresholds)
    everyone = (Point(t, prevalence - (1 - prevalence) * t / (1 - t)) for t in thresholds)
    return Chart(
        PROBE,
        "Net benefit",
        "line",
        (
            Series("Follow the model", tuple(model)),
            Series("Treat everyone", tuple(p for p in everyone if (p.y or 0) > -prevalence / 4)),
        ),
        x_label="Risk at which one would act",
        y_label="Net benefit",
        caption="The model helps where its line is above treating everyone and treating no one.",
        x_share=True,
        y_share=False,
        guides=(Guide("Treat no one", y=0.0), Guide("Threshold", x=cohort.threshold)),
        model=cohort.model,
    )


def _confusion(cohort: Cohort) -> Table:
    names = cohort.outcomes.classes
    cells = (cohort.outcome * len(names) + cohort.decision).astype(np.intp)
    counts = np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
    return Table(
        PROBE,
        "True class against predicted class",
        ("True class", *(f"Predicted {name}" for name in names)),
        tuple((name, *(f"{c:,}" for c in row)) for name, row in zip(names, counts, strict=True)),
        counts=tuple(int(row[row > 0].min()) if row.any() else 0 for row in counts),
        model=cohort.model,
    )
