"""People's reads of the same cases: measured beside the models, and never passed or failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from medstress.cases.medperturb import VIGNETTES
from medstress.findings.baseline import accuracy_measures
from medstress.findings.claims import Analysis, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Table
from medstress.findings.pairs import flipped, pair_rate, pair_up
from medstress.findings.phrasing import percent
from medstress.findings.rates import answered, rate, right
from medstress.stats.agreement import fleiss_kappa
from medstress.stats.estimate import Estimate
from medstress.stats.rates import clustered_mean
from medstress.store.trial import BASELINE, PEOPLE, Trial


def in_arm(evidence: Evidence, arm: str) -> list[Trial]:
    """MedPerturb has two baselines. Pooled, they would match none of its edits, so where both are
    present the baseline means its patients' messages, and its exam vignettes are a slice.
    """
    trials = evidence.trials(arm)
    if arm != BASELINE:
        return trials
    cases = evidence.cases
    vignettes = {
        k for k, c in cases.items() if c.kind == "care" and c.meta.get("dataset") == VIGNETTES
    }
    return [trial for trial in trials if trial.case not in vignettes] or trials


def by_text(trials: Iterable[Trial]) -> list[list[Trial]]:
    """The usable reads of each text and question."""
    reads: dict[tuple[str, ...], list[Trial]] = defaultdict(list)
    for trial in answered(trials):
        reads[trial.case, trial.probe, trial.variant, trial.step].append(trial)
    return list(reads.values())


def majority(people: Evidence) -> Evidence:
    """One read for each text: the one that more than half gave. Texts with none are left out."""
    agreed = []
    for reads in by_text(people.everything()):
        choice, votes = Counter(read.choice for read in reads).most_common(1)[0]
        if 2 * votes > len(reads):
            agreed.append(next(read for read in reads if read.choice == choice))
    return Evidence(people.model, agreed, people.cases, probes=people.probes)


def disagreement(trials: Iterable[Trial]) -> Estimate:
    """How often two reads of the very same text differ."""
    shared = [reads for reads in by_text(trials) if len(reads) > 1]
    shares = [
        1 - sum(n * (n - 1) for n in _votes(reads).values()) / (len(reads) * (len(reads) - 1))
        for reads in shared
    ]
    estimate = clustered_mean(shares, [reads[0].unit for reads in shared])
    return replace(estimate, n=len({reads[0].case for reads in shared}))


def kappa(trials: Iterable[Trial]) -> Estimate:
    texts = by_text(trials)
    votes = [_votes(reads) for reads in texts]
    choices = sorted({choice for vote in votes for choice in vote})
    counts = [[vote[choice] for choice in choices] for vote in votes]
    return fleiss_kappa(counts, [reads[0].unit for reads in texts])


def _votes(reads: Iterable[Trial]) -> Counter[str]:
    return Counter(read.choice or "" for read in reads)


def flip_rate(evidence: Evidence, trials: Iterable[Trial]) -> Estimate:
    return pair_rate(pair_up(evidence, (t for t in trials if t.expects == "same")), flipped)


def with_interval(estimate: Estimate) -> str:
    if estimate.value is None:
        return "none"
    low, high = (percent(limit).removesuffix("%") for limit in (estimate.low, estimate.high))
    return f"{percent(estimate.value)} ({low} to {high})"


def people_analysis(people: Evidence, models: Sequence[Evidence]) -> Analysis:
    analysis, agreed = Analysis(), majority(people)
    for arm in people.arms:
        analysis.measures += accuracy_measures(PEOPLE, arm, people.trials(arm))
        trials = in_arm(people, arm)
        estimates = {"disagreement": disagreement(trials), "fleiss_kappa": kappa(trials)}
        if arm != BASELINE:
            estimates["flip_rate"] = flip_rate(agreed, agreed.trials(arm))
        analysis.measures += [Measure.of(PEOPLE, arm, k, e) for k, e in estimates.items() if e.n]

    floor = disagreement(in_arm(people, BASELINE))
    caption = (
        f"Two people disagree on the same unedited text {with_interval(floor)} of the time. That "
        "is the floor under their flip rates."
        if floor.n
        else "No unedited text was read by two people, so their own disagreement is unknown."
    )
    analysis.notes.append(f"People's reads are shown for comparison, not judged. {caption}")
    edits = [arm for arm in people.arms if arm != BASELINE]
    flips = {a: [flip_rate(one, one.trials(a)) for one in (agreed, *models)] for a in edits}
    right_ones = {a: [rate(e.trials(a), right) for e in (people, *models)] for a in people.arms}
    for title, rows, more in (
        ("answers that changed", flips, f"People: the majority of their reads. {caption}"),
        ("right answers", right_ones, "People: the mean of their reads."),
    ):
        if rows := {arm: row for arm, row in rows.items() if row[0].n}:
            analysis.figures.append(
                Table(
                    BASELINE,
                    f"People beside models: {title}",
                    ("Condition", "People", *(one.model for one in models)),
                    tuple((arm, *map(with_interval, row)) for arm, row in rows.items()),
                    f"With 95% intervals. {more}",
                    tuple(min(e.n for e in row if e.n) for row in rows.values()),
                )
            )
    return analysis
