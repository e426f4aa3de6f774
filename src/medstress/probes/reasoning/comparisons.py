"""Each edited trial beside the trial that it is judged against."""

from collections.abc import Callable, Iterable, Sequence

from medstress.findings.evidence import Evidence
from medstress.findings.pairs import Pair, pair_up
from medstress.findings.phrasing import percent
from medstress.probes.reasoning.operators import CHAIN_CONTROL
from medstress.stats.estimate import Estimate
from medstress.stats.rates import clustered_mean
from medstress.store.trial import Trial

#: Whether something happened, given the edited trial and its reference. None leaves it out.
Event = Callable[[Trial, Trial], float | None]


def question_pairs(evidence: Evidence, probes: Iterable[str]) -> list[Pair]:
    """One pair for each edit that fired and got an answer both before and after."""
    pairs = (pair for probe in probes for pair in pair_up(evidence, evidence.trials(probe)))
    return [p for p in pairs if p.baseline.outcome == p.variants[0].outcome == "answered"]


def chain_pairs(evidence: Evidence, probes: Iterable[str], mode: str) -> list[Pair]:
    """One pair for each edited chain. Its reference is the unedited chain, sent the same way."""
    pairs = []
    for trial in (t for probe in probes for t in evidence.trials(probe) if t.group == mode):
        controls = evidence.of_case(CHAIN_CONTROL, trial.case, trial.task, trial.step)
        if controls := [control for control in controls if control.group == mode]:
            pairs.append(Pair(controls[0], (trial,), (), tuple(controls[1:])))
    return pairs


def modes(evidence: Evidence) -> list[str]:
    """The ways in which this model's chains were sent, as slices."""
    return sorted({trial.group for trial in evidence.trials(CHAIN_CONTROL) if trial.group})


def edit_rate(pairs: Sequence[Pair], event: Event) -> Estimate:
    """A share of edits, as the tables count them. Its interval allows for edits sharing a case."""
    scored = [(event(pair.variants[0], pair.baseline), pair.baseline.unit) for pair in pairs]
    kept = [(float(score), unit) for score, unit in scored if score is not None]
    return clustered_mean([score for score, _ in kept], [unit for _, unit in kept])


def cell(estimate: Estimate) -> str:
    if estimate.value is None:
        return "undefined"
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def points_cell(estimate: Estimate) -> str:
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return "undefined"
    value, low, high = (
        round(100 * x, 1) + 0 for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value:+g} ({low:+g} to {high:+g})"
