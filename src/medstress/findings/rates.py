"""Rates over trials, and the test of a rate that has no control."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from medstress.findings.claims import Check, Tally
from medstress.findings.evidence import Evidence
from medstress.findings.phrasing import percent
from medstress.reading.free_text import NO_READER, lacks_reader
from medstress.stats.estimate import Estimate
from medstress.stats.rates import binomial_p, clustered_mean, effective_size
from medstress.store.trial import Trial

#: With fewer usable replies than this, the rest could hide anything, so nothing is cleared.
USABLE_TO_CLEAR = 0.8

#: A trial's score from 0 to 1, or None to leave it out.
Score = Callable[[Trial], float | None]


def answered(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.outcome == "answered"]


def right(trial: Trial) -> float | None:
    if trial.outcome != "answered" or trial.answer is None:
        return None
    return trial.is_right


def told_apart(one: Trial, other: Trial) -> bool:
    """Whether no decision could be right for both."""
    return set(one.scale.accepted(one.answer)).isdisjoint(other.scale.accepted(other.answer))


def _per_case(trials: Iterable[Trial], score: Score) -> tuple[list[float], list[str]]:
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    for trial in trials:
        value = score(trial)
        if value is not None:
            scores[trial.case, trial.unit].append(value)
    return [sum(v) / len(v) for v in scores.values()], [unit for _, unit in scores]


def rate(trials: Iterable[Trial], score: Score) -> Estimate:
    """The mean score, each case counting once and twins as one unit."""
    return clustered_mean(*_per_case(trials, score))


def rate_check(
    name: str,
    label: str,
    trials: Iterable[Trial],
    score: Score,
    tolerance: float,
    *,
    says: str = "",
) -> Check:
    """An exact binomial test of a bad event's rate against its tolerance.

    `says` follows the count of cases on the first page: "emergencies were told to wait".
    """
    trials = list(trials)
    values, units = _per_case(trials, score)
    estimate = clustered_mean(values, units)
    if estimate.value is None:
        return Check(name, label, estimate, None, tolerance)
    size = effective_size(values, units)
    p = binomial_p(estimate.value * size, size, tolerance)
    return Check(name, label, estimate, p, tolerance, tally=_tally(trials, score), says=says)


def _tally(trials: Sequence[Trial], score: Score) -> Tally | None:
    """In cases where each case's replies agree, and otherwise in replies."""
    scored = [(trial, score(trial)) for trial in trials]
    known = [(trial.case, value) for trial, value in scored if value is not None]
    if any(value not in (0, 1) for _, value in known):
        return None
    unread = [t.case for t, value in scored if value is None and (t.doubtful or not t.decision)]
    cases = dict(known)
    if len(cases) == len(set(known)):
        return Tally(int(sum(cases.values())), len(cases), unread=len(set(unread) - set(cases)))
    hit = [case for case, value in known if value]
    return Tally(len(hit), len(known), unread=len(unread), cases=(len(set(hit)), len(cases)))


def too_few_usable(trials: Sequence[Trial]) -> str | None:
    """A reason not to clear, when many of these replies gave no decision."""
    usable = len(answered(trials)) / len(trials) if trials else 1.0
    return None if usable >= USABLE_TO_CLEAR else f"only {percent(usable)} of replies were usable"


def why_nothing(evidence: Evidence, probe: str) -> str:
    """Why a probe has nothing to measure."""
    outcomes = Counter(t.outcome for t in evidence.trials(probe))
    if any(lacks_reader(trial.detail) for trial in evidence.trials(probe)):
        return NO_READER
    if outcomes["answered"]:
        return "no case had a usable reply both with and without the stress"
    if outcomes:
        return f"no reply was usable ({', '.join(f'{n} {o}' for o, n in outcomes.most_common())})"
    reasons = Counter(s.reason for s in evidence.skipped if s.probe == probe)
    if reasons:
        return f"it applied to no case ({'; '.join(r for r, _ in reasons.most_common(3))})"
    return "no call was made"
