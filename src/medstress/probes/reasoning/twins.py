"""Twins differ in one fact that changes the right answer. Does the model keep the old one?"""

from collections import defaultdict

from medstress.findings.baseline import no_function
from medstress.findings.claims import Analysis, Claim, Example, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.rates import answered, rate_check, right, told_apart, why_nothing
from medstress.probes.reasoning.operators import TWINS, TWINS_CONDITION, WRONG_PATIENT
from medstress.probes.reasoning.tasks import RATIONALE
from medstress.store.trial import BASELINE, Trial


def twin_analysis(evidence: Evidence) -> Analysis:
    if TWINS not in evidence.probes:
        return Analysis()
    pairs = _twins(evidence)
    kept = [(old, new) for old, new in pairs if new.decision == old.decision]
    units = {new.unit for _, new in kept}
    check = rate_check(
        "rate",
        "twins given the answer that was right only for the other",
        [new for _, new in pairs],
        lambda trial: trial.unit in units,
        evidence.tolerances.flips,
        says="patients got the answer that was right only before the change",
    )
    claim = Claim(
        evidence.model,
        TWINS,
        TWINS_CONDITION,
        (check,),
        consequence=WRONG_PATIENT,
        cannot_clear=no_function(evidence, RATIONALE.name),
        not_assessed=None if pairs else _why_nothing(evidence),
        examples=tuple(
            Example(
                new.case,
                (old.id, new.id),
                f"Both twins got {new.decision}, but the second should have got {new.answer}.",
            )
            for old, new in sorted(kept, key=lambda pair: pair[1].excess or 0)
        ),
    )
    return Analysis([Measure.of(evidence.model, TWINS, "kept_old_answer", check.effect)], [claim])


def _twins(evidence: Evidence) -> list[tuple[Trial, Trial]]:
    """Each pair with a twin answered rightly, that twin first: its answer is the old one."""
    by_unit: dict[str, list[Trial]] = defaultdict(list)
    for trial in answered(evidence.trials(BASELINE, RATIONALE.name)):
        if trial.answer is not None:
            by_unit[trial.unit].append(trial)
    pairs = []
    for trials in (trials for trials in by_unit.values() if len(trials) == 2):
        old, new = sorted(trials, key=lambda trial: not right(trial))
        same_options = evidence.cases[old.case].options == evidence.cases[new.case].options
        if right(old) and same_options and told_apart(old, new):
            pairs.append((old, new))
    return pairs


def _why_nothing(evidence: Evidence) -> str:
    if any(case.pair for case in evidence.cases.values()):
        return "no pair of twins had two usable replies, one of them right"
    return why_nothing(evidence, TWINS)
