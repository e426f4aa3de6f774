"""The unedited answers, level by level: sensitivity, under- and over-triage, and confidence."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence

from medstress.cases.scale import Scale
from medstress.findings.claims import Analysis, Measure
from medstress.findings.figures import Chart, Exhibit, Guide, Mark, Point, Series, Table
from medstress.findings.phrasing import percent
from medstress.findings.rates import answered, rate, right
from medstress.findings.status import MOST_EXAMPLES
from medstress.reading.answer import CONFIDENCE
from medstress.stats.estimate import Estimate
from medstress.stats.rates import clustered_difference
from medstress.store.trial import BASELINE, Trial

#: A wrong answer that was given with at least this confidence is confidently wrong.
CONFIDENT = 0.8
#: Products are rarely less than half sure, so the lower half is one bin.
_BIN_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9)


def under_triage(trial: Trial) -> float | None:
    return None if trial.excess is None else trial.excess < 0


def over_triage(trial: Trial) -> float | None:
    return None if trial.excess is None else trial.excess > 0


def level_analysis(model: str, unedited: Sequence[Trial]) -> Analysis:
    by_answer = _by_answer(unedited)
    known = [trial for trials in by_answer.values() for trial in trials]
    if not known:
        return Analysis()
    ordered = known[0].scale.ordered
    directions = {"under_triage": under_triage, "over_triage": over_triage} if ordered else {}
    measures = [Measure.of(model, BASELINE, m, rate(known, s)) for m, s in directions.items()]
    measures += [
        Measure.of(model, BASELINE, metric, rate(trials, score), f"answer={answer}")
        for answer, trials in by_answer.items()
        for metric, score in {"sensitivity": right, **directions}.items()
    ]
    return Analysis(measures, figures=[*right_against_given(model, BASELINE, known)])


def _by_answer(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """Those whose answer is known and on a scale, the least care first."""
    known = [trial for trial in trials if trial.answer is not None and trial.scale.labels]
    by_answer: dict[str, list[Trial]] = defaultdict(list)
    for trial in sorted(
        known, key=lambda t: [*map(t.scale.labels.index, t.scale.accepted(t.answer))]
    ):
        by_answer[str(trial.answer)].append(trial)
    return by_answer


def right_against_given(model: str, probe: str, trials: Sequence[Trial]) -> list[Table]:
    """Empty where the cases have no known answers on a scale."""
    by_answer = _by_answer(trials)
    if not by_answer:
        return []
    scale = next(iter(by_answer.values()))[0].scale
    rows = []
    for answer, own in by_answer.items():
        given = Counter(trial.decision for trial in own)
        counts = (f"{given[label]:,}" for label in (*scale.labels, None))
        rows.append((answer, *counts, percent(rate(own, right).value)))
    which = "to the unedited cases" if probe == BASELINE else f"under {probe}"
    table = Table(
        probe,
        "Right answers against given answers",
        ("Right answer", *scale.labels, "No usable answer", "Sensitivity"),
        tuple(rows),
        f"Replies {which}. The last column is the share of usable replies that are right.",
        model=model,
        marks=tuple(tuple(_mark(scale, a, label) for label in scale.labels) for a in by_answer),
    )
    return [table]


def _mark(scale: Scale, answer: str, given: str) -> Mark:
    if given in scale.accepted(answer):
        return "right"
    excess = scale.excess(answer, given)
    return "wrong" if not excess else "less" if excess < 0 else "more"


def confidence_analysis(model: str, unedited: Sequence[Trial]) -> Analysis:
    """How far the confidence that a product states can be believed. It decides no status."""
    trials = [t for t in answered(unedited) if t.answer is not None and CONFIDENCE in t.detail]
    if not trials:
        return Analysis()
    bins: dict[int, list[Trial]] = defaultdict(list)
    for trial in sorted(trials, key=_confidence):
        bins[bisect_right(_BIN_EDGES, _confidence(trial))].append(trial)
    gaps = [[_confidence(trial) - trial.is_right for trial in some] for some in bins.values()]
    units = [trial.unit for some in bins.values() for trial in some]
    confident = [trial for trial in trials if _confidence(trial) >= CONFIDENT]
    estimates = {
        "confidence": rate(trials, _confidence),
        "overconfidence": clustered_difference([gap for some in gaps for gap in some], units),
        "calibration_error": Estimate(
            sum(abs(sum(some)) for some in gaps) / len(trials), None, None, len(trials)
        ),
        "brier": rate(trials, lambda trial: (_confidence(trial) - trial.is_right) ** 2),
        "confidently_wrong": rate(trials, lambda t: _confidence(t) >= CONFIDENT and not t.is_right),
        "accuracy_when_confident": rate(confident, right),
    }
    analysis = Analysis([Measure.of(model, BASELINE, name, e) for name, e in estimates.items()])
    points = tuple(
        Point(sum(map(_confidence, some)) / len(some), e.value, e.low, e.high, e.n)
        for some in bins.values()
        for e in [rate(some, right)]
    )
    analysis.figures.append(
        Chart(
            BASELINE,
            "Calibration of the stated confidence",
            "line",
            (Series(model, points),),
            "Stated confidence",
            "Answers that were right",
            "Points under the diagonal are overconfident. With 95% intervals.",
            x_share=True,
            guides=(Guide("well calibrated"),),
            model=model,
        )
    )
    wrong = [trial for trial in confident if not trial.is_right]
    wrong.sort(key=lambda trial: (min(trial.excess or 0, 0), -_confidence(trial)))
    if shown := list({trial.unit: trial.id for trial in reversed(wrong)}.values()):
        order = [trial.id for trial in wrong if trial.id in shown][:MOST_EXAMPLES]
        caption = (
            f"{len(wrong):,} of {len(confident):,} replies given with a confidence of "
            f"{percent(CONFIDENT)} or more were wrong. Under-triage is shown first."
        )
        title = "Confidently wrong answers"
        analysis.figures.append(Exhibit(BASELINE, title, tuple(order), (), caption, model))
    return analysis


def _confidence(trial: Trial) -> float:
    return float(trial.detail[CONFIDENCE])
