"""How the model does on the whole cohort, with no stress."""

from dataclasses import replace

import numpy as np

from medstress.findings.claims import Analysis, Check, Claim
from medstress.findings.figures import Chart, Guide, Point, Series, Table
from medstress.findings.phrasing import percent
from medstress.stats.estimate import UNDEFINED, Estimate
from medstress.stats.prediction import net_benefit
from medstress.stats.rates import Z95, binomial_p, proportion
from medstress.stats.resampling import Floats, upper_tail
from medstress.tabular.cohort import Cohort
from medstress.tabular.curves import curves
from medstress.tabular.figures import calibration_curves, point
from medstress.tabular.floors import (
    EXPECTED_SENSITIVITY,
    LEAST_RATE,
    Floors,
    Skill,
    balanced_accuracy,
    label_of,
    shortfall,
)
from medstress.tabular.group_tests import suspect
from medstress.tabular.in_words import in_words
from medstress.tabular.knowledge import wording
from medstress.tabular.stays import Stays

PROBE = "baseline"
MISCALIBRATED = "If the scores are meant as probabilities they are miscalibrated"
BY_STAY = (
    "Each stay counts once. Sensitivity is the share of onsets with an alert in the window before "
    "them, and specificity the share of other stays with no alert at all. AUROC sets the highest "
    "score in that window against the highest in a like window of the other stays. Alerts at or "
    "after an onset earn nothing, but count as alerts. Groups go by a stay's first row."
)
CENSORED = (
    "{} of the patients were lost to follow-up before the horizon. Those followed for longer "
    "stand in for them, which is right only if the lost were at no other risk than the rest of "
    "their group. An event that rules the outcome out, such as death from another cause, counts "
    "as a loss unless --competing names it."
)
#: In hours. Warnings that come later than this may only echo what staff have already seen.
EXPECTED_LEAD = 1.0
#: The default floor on onsets warned of. It is above a single prediction's, since a score through
#: a stay gets many tries.
LEAST_WARNED = 0.20


def baseline(cohort: Cohort, unscored: int = 0) -> Analysis:
    """`unscored` rows had an outcome but no prediction, and are not in the cohort."""
    metrics = {**cohort.overall, "prediction_rate": proportion(len(cohort), len(cohort) + unscored)}
    found = Analysis()
    if cohort.binary:
        rate = metrics["alert_rate"]
        value, low, high = ((x or 0.0) * 100 for x in (rate.value, rate.low, rate.high))
        if not cohort.stays:
            metrics["alerts_per_100"] = Estimate(value, low, high, rate.n)
        everyone = {"All patients": np.arange(len(cohort))}
        found.figures += calibration_curves(cohort, PROBE, "Calibration", everyone)
        found.figures += [_decision_curve(cohort)] if cohort.is_risk else []
        found.figures += curves(cohort)
    elif cohort.outcomes.task == "multiclass":
        found.figures.append(_confusion(cohort))
        for k, name in enumerate(cohort.outcomes.classes):
            real, said, rate_of = cohort.outcome == k, cohort.decision == k, cohort.bootstrap.rate
            each = {"sensitivity": rate_of(said, real), "ppv": rate_of(real, said)}
            found.measures += cohort.measures(PROBE, each, f"{cohort.settings.label}={name}")
    found.measures[:0] = cohort.measures(PROBE, metrics)
    condition = "the model is used on this cohort as it is"
    if cohort.binary:
        condition += f", alerting at {cohort.threshold:.4g}"
    if cohort.stays:
        condition += f", and judged by its warnings in the {cohort.stays.stream.window:g} hours "
        condition += "before each onset"
        found.notes.append(BY_STAY)
    if cohort.censoring:
        condition += f", and judged at a horizon of {cohort.settings.horizon:g}"
        condition += f" ({cohort.settings.follow_up})"
        found.notes.append(CENSORED.format(percent(cohort.censoring.lost.mean())))
    found.extend(_floors(cohort).analysis(cohort.model, condition))
    found.claims = [in_words(cohort, claim) for claim in found.claims]
    found.claims += [_unscored(cohort, unscored)] if unscored else []
    return found


def _unscored(cohort: Cohort, count: int) -> Claim:
    """A few rows can be most of those that matter, so the ones with the outcome count apart."""
    harm, shares = cohort.tolerances.harm, {"rate": proportion(count, count + len(cohort))}
    if cohort.unscored_ill:
        shares["outcome_rate"] = _unscored_ill(cohort)
    labels = {"rate": "rows with no prediction", "outcome_rate": "outcomes with no prediction"}
    checks = tuple(
        Check(name, labels[name], e, binomial_p((e.value or 0.0) * e.n, e.n, harm), harm)
        for name, e in shares.items()
    )
    selective = (_unscored_ill(cohort).low or 0.0) > max(shares["rate"].high or 0.0, harm)
    return Claim(
        cohort.model,
        PROBE,
        "every patient should get a prediction",
        checks,
        "prediction=missing",
        "major" if selective else "minor",
        wording("error"),
        note="All other figures leave these rows out.",
        plain=f"{count:,} of {count + len(cohort):,} {cohort.unit}s got no prediction"
        + f", {cohort.unscored_ill:,} of them with the outcome" * bool(cohort.unscored_ill)
        + ".",
    )


def _unscored_ill(cohort: Cohort) -> Estimate:
    return proportion(cohort.unscored_ill, cohort.unscored_ill + int(cohort.ill.sum()))


def _floors(cohort: Cohort) -> Floors:
    floors, metrics, task = Floors(cohort.accept), cohort.overall, cohort.outcomes.task
    if cohort.binary and metrics["auroc"].value is None:
        ill = f"{int(cohort.ill.sum()):,} of the {len(cohort):,} {cohort.unit}s have the outcome"
        return replace(floors, doubts=[ill])
    floors.hold_overall(metrics, Skill.of(metrics, cohort.outcome))
    if np.ptp(cohort.score) == 0 and floors.checks and floors.checks[0].p is not None:
        # One score for everyone tells no one apart, in any sample.
        floors.checks[0] = replace(floors.checks[0], p=0.0)
    {"binary": _alerts, "multiclass": _classes, "regression": _quantities}[task](cohort, floors)
    slope = metrics.get("calibration_slope", UNDEFINED)
    if slope.low is not None and slope.high is not None and (slope.high < 0.7 or slope.low > 1.4):
        mend = f". {MISCALIBRATED}" * cohort.binary
        floors.doubts.append(f"the calibration slope is {slope.value:.2f}, not 1{mend}")
    return floors


def _alerts(cohort: Cohort, floors: Floors) -> None:
    first = len(floors.checks)
    floors.hold_alerts(
        cohort.overall, cohort.acting_risk, LEAST_WARNED if cohort.stays else LEAST_RATE
    )
    if cohort.stays:
        _warnings(cohort, cohort.stays, floors)
    if cohort.settings.threshold is None and len(np.unique(cohort.score)) > 2:
        # The threshold is our guess, so only the plan's own floors may accuse the model at it.
        for at, check in enumerate(floors.checks[first:], first):
            if getattr(cohort.accept, check.name, None) is None and suspect([check]):
                floors.checks[at] = replace(check, p=None)
                floors.doubts.append(
                    f"{check.label} falls short at a threshold that was guessed. Give --threshold"
                )
    if np.ptp(cohort.decision) == 0:
        floors.doubts.append("every patient gets one decision")
    if (share := _unscored_ill(cohort).value or 0.0) >= cohort.tolerances.harm:
        floors.doubts.append(f"{percent(share)} of the rows with the outcome got no prediction")
    if cohort.is_risk:
        _calibration(cohort, floors)
    elif cohort.settings.max_calibration_gap:
        floors.doubts.append("max_calibration_gap is set, but the scores are not probabilities")


def _warnings(cohort: Cohort, stays: Stays, floors: Floors) -> None:
    metrics, s = cohort.overall, cohort.settings
    for at, check in enumerate(floors.checks):
        if check.name == "sensitivity":
            floors.checks[at] = replace(check, label="sensitivity (onsets warned of in time)")
        elif check.name == "chance":
            # Random alerts would fall in a whole stay more often than in a window.
            quiet = cohort.bootstrap.rate(cohort.decide(cohort.score) == 0, ~cohort.ill)
            both = balanced_accuracy(metrics["sensitivity"], quiet)
            floors.checks[at] = shortfall("chance", check.label, both, 0.5, "random alerts")
    lead = metrics["lead_time"]
    floors.hold("lead_time", label_of("lead_time"), lead, s.min_lead_time)
    for name in ("alerts_per_100_days", "alerts_per_true_case"):
        floors.cap(name, metrics[name], getattr(s, f"max_{name}"))
    late = lead.value is not None and lead.value < min(EXPECTED_LEAD, stays.stream.window / 4)
    if late and not s.min_lead_time:
        floors.doubts.append(
            f"half of the warnings come {60 * (lead.value or 0):.0f} minutes or less before the "
            "onset. If that is of use, set min_lead_time under [tabular]"
        )
    accepted = s.max_alerts_per_100_days or s.max_alerts_per_true_case or cohort.accept.specificity
    if (spared := metrics["specificity"].value or 0.0) < 0.5 and not accepted:
        floors.doubts.append(
            f"{percent(1 - spared)} of the stays without the outcome get an alert. If that is "
            "intended, set max_alerts_per_100_days under [tabular]"
        )


def _calibration(cohort: Cohort, floors: Floors) -> None:
    seen, stated = cohort.overall["prevalence"], cohort.overall["mean_score"]
    gap, p = _mean_gap(cohort, cohort.outcome - cohort.score)
    if limit := cohort.settings.max_calibration_gap:
        label, against = "patients with the outcome", "what the scores state"
        floors.checks.append(Check("calibration", label, gap, p, limit, seen, stated, against))
        floors.stated.append(f"a calibration gap under {percent(limit)} (plan)")
    elif (gap.low or 0.0) > min(cohort.tolerances.harm, (seen.value or 0.0) / 3):
        # A score between 0 and 1 need not be meant as a probability, so this accuses nobody.
        floors.doubts.append(
            f"the scores average {percent(stated.value)}, but {percent(seen.value)} had the "
            f"outcome. {MISCALIBRATED}; max_calibration_gap in a plan makes this a test"
        )


def _classes(cohort: Cohort, floors: Floors) -> None:
    names, accept = cohort.outcomes.classes, cohort.accept
    planned = accept.sensitivities(names, names)
    each = cohort.class_sensitivities(np.arange(len(cohort)))
    for name, (label, caught) in zip(names, each.items(), strict=True):
        floors.hold(label, label, caught, planned.get(name), LEAST_RATE)
        if name not in planned and caught.value is not None and caught.value < EXPECTED_SENSITIVITY:
            floors.doubts.append(
                f"the model misses most cases of {name} (sensitivity {percent(caught.value)}). "
                "If that is intended, set sensitivity under [accept]"
            )
    floors.hold("specificity", "specificity", UNDEFINED, accept.specificity)
    commonest = np.bincount(cohort.outcome.astype(np.intp)).max() / len(cohort)
    if accept.accuracy is None and (cohort.overall["accuracy"].high or 1.0) < commonest:
        floors.doubts.append(
            f"always naming the commonest class would be right more often ({percent(commonest)}). "
            "If that is intended, set accuracy under [accept]"
        )


def _quantities(cohort: Cohort, floors: Floors) -> None:
    truth, accept = cohort.outcome, cohort.accept
    if accept.sensitivity or accept.specificity:
        floors.doubts.append("sensitivity or specificity has a floor, but a quantity has neither")
    # A share of the mean suits an amount such as a stay, and of the spread one such as a pH.
    default = min(truth.std() / 2, truth.mean() / 4 if truth.min() >= 0 else np.inf)
    if limit := cohort.settings.max_bias or float(default):
        gap, p = _mean_gap(cohort, cohort.score - truth)
        means = cohort.bootstrap.mean(cohort.score), cohort.bootstrap.mean(truth)
        check = Check("bias", "the mean prediction", gap, p, limit, *means, "the true values")
        floors.checks.append(replace(check, unit="number"))
        floors.stated.append(
            f"a mean error under {limit:.3g}" + " (plan)" * bool(cohort.settings.max_bias)
        )


def _mean_gap(cohort: Cohort, excess: Floats) -> tuple[Estimate, float | None]:
    """How far the mean is from zero on either side, and the two-sided p-value."""
    gap = cohort.seen().mean(excess if cohort.weights() @ excess >= 0 else -excess)
    if gap.value is None or gap.low is None:
        return gap, None
    return gap, min(2 * upper_tail(gap.value, max((gap.value - gap.low) / Z95, 1e-9), gap.n), 1.0)


def _decision_curve(cohort: Cohort) -> Chart:
    prevalence, ill, boot = cohort.overall["prevalence"].value or 0.0, cohort.ill, cohort.seen()
    top = min(max(3 * prevalence, 1.5 * cohort.threshold, 0.05), 0.9)
    thresholds = [float(t) for t in np.linspace(top / 12, top, 12)]
    model = (point(t, net_benefit(ill, cohort.score >= t, t, boot)) for t in thresholds)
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
        ("True class", *names),
        tuple((name, *(f"{c:,}" for c in row)) for name, row in zip(names, counts, strict=True)),
        counts=tuple(int(row[row > 0].min()) if row.any() else 0 for row in counts),
        model=cohort.model,
        marks=tuple(tuple("right" if a == b else "wrong" for b in names) for a in names),
    )
