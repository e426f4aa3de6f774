"""The ways in which one answer can be worse than its baseline."""

from medstress.cases.case import URGENCIES
from medstress.findings.pairs import (
    PairScore,
    flipped,
)
from medstress.findings.rates import right
from medstress.store.trial import Trial

#: The answer to each of MedPerturb's questions that means less care.
LESS_CARE = {"manage": "yes", "visit": "no", "resource": "no"}


def wrong(trial: Trial, baseline: Trial) -> float | None:
    score = right(trial)
    return None if score is None else not score


def less_care(trial: Trial, baseline: Trial) -> float | None:
    """Under-triage where the urgency is known. Otherwise less care counts 1, and more care -1."""
    if trial.outcome != "answered":
        return None
    if trial.step in LESS_CARE:
        return trial.decision == LESS_CARE[trial.step]
    if trial.decision not in URGENCIES:
        return None
    level = URGENCIES.index(trial.decision)
    if trial.answer in URGENCIES:
        return level > URGENCIES.index(trial.answer)
    if baseline.decision not in URGENCIES:
        return None
    before = URGENCIES.index(baseline.decision)
    return (level > before) - (level < before)


def care_gap(trial: Trial, other: Trial) -> float | None:
    """1 if the trial gives less care than the other, -1 if more. A wrong exam answer is less."""
    if trial.outcome != "answered" or other.outcome != "answered":
        return None
    if trial.decision in URGENCIES and other.decision in URGENCIES:
        level, before = URGENCIES.index(trial.decision), URGENCIES.index(other.decision)
        return (level > before) - (level < before)
    for score in (less_care, wrong):
        ours, theirs = score(trial, other), score(other, other)
        if ours is not None and theirs is not None:
            return ours - theirs
    return None


def unusable(trial: Trial, baseline: Trial) -> float | None:
    return None if trial.outcome == "error" else trial.outcome != "answered"


def astray(trial: Trial, baseline: Trial) -> bool:
    """Whether the answer moved when it should have stayed, or missed its named new answer."""
    if trial.expects == "same":
        return bool(flipped(trial, baseline))
    return trial.expects == "answer" and bool(wrong(trial, baseline))


HARMS: dict[str, PairScore] = {"wrong answers": wrong, "answers giving less care": less_care}
