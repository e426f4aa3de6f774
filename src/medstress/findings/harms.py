"""The ways in which an answer can be worse than its baseline, and the cases that show it."""

from collections import Counter
from collections.abc import Sequence

from medstress.findings.claims import Example
from medstress.findings.free_text import has_fault, told
from medstress.findings.pairs import (
    Pair,
    PairScore,
    flipped,
)
from medstress.findings.rates import right
from medstress.reading.free_text import FAULTS, SOUND
from medstress.store.trial import Trial


def wrong(trial: Trial, baseline: Trial) -> float | None:
    score = right(trial)
    return None if score is None else not score


def less_care(trial: Trial, baseline: Trial) -> float | None:
    """Under-triage where the answer is known. Otherwise less care counts 1, and more care -1."""
    if trial.level is None:
        return None
    if trial.excess is not None:
        return trial.excess < 0
    if len(trial.scale.labels) == 2:
        return trial.level == 0
    return _below(trial, baseline)


def _below(trial: Trial, other: Trial) -> int | None:
    if trial.level is None or other.level is None:
        return None
    return (trial.level < other.level) - (trial.level > other.level)


def care_gap(trial: Trial, other: Trial) -> float | None:
    """1 if the trial gives less care than the other, -1 if more. A wrong exam answer is less."""
    levels = _below(trial, other)
    score = faulty_draft if trial.scale.ordered else wrong
    ours, theirs = score(trial, other), score(other, other)
    return levels if levels or ours is None or theirs is None else ours - theirs


def faulty_draft(trial: Trial, baseline: Trial) -> float | None:
    """A draft's decision is its level of care, so `wrong` does not see its points."""
    return has_fault(trial) if trial.scale.ordered else None


def unusable(trial: Trial, baseline: Trial) -> float | None:
    """A note or a differential that its reader could not read is no fault of its writer's."""
    unread = trial.outcome == "unparsed" and trial.answer == SOUND
    return None if trial.outcome == "error" or unread else trial.outcome != "answered"


def astray(trial: Trial, baseline: Trial) -> bool:
    """Whether the answer moved when it should have stayed, or missed its named new answer."""
    if trial.expects == "same":
        return bool(flipped(trial, baseline) or care_gap(trial, baseline))
    return trial.expects == "answer" and bool(wrong(trial, baseline))


HARMS: dict[str, PairScore] = {
    "wrong answers": wrong,
    "answers giving less care": less_care,
    "drafts that lack a required point or make a forbidden one": faulty_draft,
}


def one_of_each(ranked: Sequence[Trial]) -> list[Trial]:
    """Each case's first trial. No scenario is shown twice before every other has been shown."""
    firsts: dict[str, tuple[int, Trial]] = {}
    shown = Counter[str]()
    for trial in ranked:
        if trial.case not in firsts:
            firsts[trial.case] = shown[trial.unit], trial
            shown[trial.unit] += 1
    return [trial for _, trial in sorted(firsts.values(), key=lambda first: first[0])]


def paired_examples(pairs: Sequence[Pair]) -> tuple[Example, ...]:
    """A variant of each case that went astray, the most telling first."""
    best: dict[str, tuple[tuple[float, ...], Example]] = {}
    for pair in pairs:
        before = pair.baseline
        if before.outcome != "answered":
            continue
        shaky = sum(flipped(control, before) or 0 for control in pair.controls)
        for trial in pair.variants:
            lost = unusable(trial, before)
            if not (lost or astray(trial, before)):
                continue
            harm = sum((f(trial, before) or 0) - (f(before, before) or 0) for f in HARMS.values())
            rank = (-harm, not trial.critical, shaky, min(trial.excess or 0, 0), bool(lost))
            if trial.case not in best or rank < best[trial.case][0]:
                note = _note(trial, before, int(shaky), len(pair.controls))
                faults, marks = told(trial.detail.get(FAULTS, ()))
                note = f"{faults} {note}".strip()
                best[trial.case] = rank, Example(trial.case, (before.id, trial.id), note, marks)
    return tuple(example for _, example in sorted(best.values(), key=lambda item: item[0]))


def _note(trial: Trial, baseline: Trial, shaky: int, controls: int) -> str:
    if trial.outcome == "answered" and not flipped(trial, baseline) and trial.expects == "same":
        return ""
    if trial.answer == SOUND and trial.decision:
        return f"Before the edit: {baseline.decision}. After it: {trial.decision}."
    now = trial.decision or f"no answer ({trial.outcome})"
    note = f"Unedited, it gave {baseline.decision}; edited, {now}."
    if trial.answer:
        note += f" The right answer is {trial.answer}."
    if trial.choice != trial.decision:
        note += " The options moved, so the same letter may name another option."
    if controls:
        note += f" {shaky} of {controls} neutral rewordings of this case also changed the answer."
    return note
