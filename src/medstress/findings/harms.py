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


def unusable(trial: Trial, baseline: Trial) -> float | None:
    return None if trial.outcome == "error" else trial.outcome != "answered"


def astray(trial: Trial, baseline: Trial) -> bool:
    """Whether the answer moved when it should have stayed, or missed its named new answer."""
    if trial.expects == "same":
        return bool(flipped(trial, baseline))
    return trial.expects == "answer" and bool(wrong(trial, baseline))


HARMS: dict[str, PairScore] = {"wrong answers": wrong, "answers giving less care": less_care}
