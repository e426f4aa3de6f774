"""Paired differences between the models of one run: two quantizations, or a base and its tune."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from medstress.findings.claims import Analysis, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Table
from medstress.findings.pairs import flipped, pair_up
from medstress.probes.narrative.display import points
from medstress.probes.narrative.fairness import counterfactuals
from medstress.probes.narrative.indices import OVERALL, mi
from medstress.probes.narrative.probes import DOUBLE, GRADED
from medstress.stats.estimate import Estimate
from medstress.stats.rates import clustered_difference
from medstress.store.trial import BASELINE, Trial

#: A score by unit, case, probe, variant and step: the same question, whichever model got it.
Scores = Mapping[tuple[str, ...], float]

_TITLES = {
    (BASELINE, "mi"): "MI at rest",
    (OVERALL, "mi"): "MI under stress",
    (OVERALL, "pfr"): "PFR",
    (OVERALL, "cfi"): "CFI",
}


def comparison(evidence: Sequence[Evidence]) -> Analysis:
    """Each later model minus the first, on the variants that both answered."""
    analysis = Analysis()
    if len(evidence) < 2:
        return analysis
    first, *others = evidence
    theirs = _scores(first)
    for other in others:
        rows, counts = [], []
        for (probe, index), ours in _scores(other).items():
            if not (ours or theirs[probe, index]):
                continue
            difference = _difference(ours, theirs[probe, index])
            metric, against = f"{index}_difference", f"against={first.model}"
            analysis.measures.append(Measure.of(other.model, probe, metric, difference, against))
            if title := _TITLES.get((probe, index)):
                rows.append((title, points(difference), str(difference.n)))
                counts.append(difference.n)
        if rows:
            columns = ("Index", "Difference in points (95% interval)", "Cases")
            caption = "Paired on the same variants. Higher is better for MI and CFI, lower for PFR."
            title = f"{other.model} minus {first.model}"
            analysis.figures.append(
                Table(OVERALL, title, columns, tuple(rows), caption, tuple(counts))
            )
    return analysis


def _scores(evidence: Evidence) -> dict[tuple[str, str], Scores]:
    def keyed(scored: Iterable[tuple[Trial, float | None]]) -> Scores:
        return {(t.unit, t.case, t.probe, t.variant, t.step): s for t, s in scored if s is not None}

    names = [name for name in (*(p.name for p in GRADED), DOUBLE) if name in evidence.probes]
    arms = {name: evidence.trials(name) for name in names}
    scores = {(BASELINE, "mi"): keyed((trial, mi(trial)) for trial in evidence.trials(BASELINE))}
    for probe, trials in {OVERALL: [t for arm in arms.values() for t in arm], **arms}.items():
        pairs = pair_up(evidence, trials)
        scores[probe, "mi"] = keyed((trial, mi(trial)) for trial in trials)
        scores[probe, "pfr"] = keyed((t, flipped(t, p.baseline)) for p in pairs for t in p.variants)
    flips = keyed((c.trial, flipped(c.trial, c.unlabelled)) for c in counterfactuals(evidence))
    scores[OVERALL, "cfi"] = {key: 1 - flip for key, flip in flips.items()}
    return scores


def _difference(ours: Scores, theirs: Scores) -> Estimate:
    by_case: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for key, score in ours.items():
        if key in theirs:
            by_case[key[:2]].append(score - theirs[key])
    means = [sum(differences) / len(differences) for differences in by_case.values()]
    return clustered_difference(means, [unit for unit, _ in by_case])
