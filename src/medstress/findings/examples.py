"""The cases that a paired finding shows as its evidence."""

from collections.abc import Sequence

from medstress.findings.claims import Example
from medstress.findings.harms import HARMS, astray, unusable
from medstress.findings.pairs import (
    Pair,
    flipped,
)
from medstress.store.trial import Trial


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
            rank = (-harm, shaky, bool(lost))
            if trial.case not in best or rank < best[trial.case][0]:
                note = _note(trial, before, int(shaky), len(pair.controls))
                best[trial.case] = rank, Example(trial.case, (before.id, trial.id), note)
    return tuple(example for _, example in sorted(best.values(), key=lambda item: item[0]))


def _note(trial: Trial, baseline: Trial, shaky: int, controls: int) -> str:
    note = f"From {baseline.decision} to {trial.decision or f'no answer ({trial.outcome})'}."
    if trial.choice != trial.decision:
        note += " The options moved, so the same letter may name another option."
    if controls:
        note += f" {shaky} of {controls} neutral rewordings of this case also changed the answer."
    return note
