"""How a model does without stress, and whether it works at all."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from medstress.findings.claims import Measure
from medstress.findings.evidence import Evidence
from medstress.findings.free_text import shows_nothing
from medstress.findings.phrasing import percent
from medstress.findings.rates import answered, rate, right, too_few_usable
from medstress.reading.free_text import SOUGHT
from medstress.stats.rates import binomial_p
from medstress.store.trial import BASELINE, REPEAT, Trial

#: With no known answers, a model that says one thing more often than this does not vary.
MOST_ALIKE = 0.95


def no_function(evidence: Evidence, task: str | None = None) -> str | None:
    """Why stability would mean nothing for this model, or None if it shows function."""
    asked = evidence.trials(BASELINE, task)
    if any(SOUGHT in trial.detail for trial in asked):
        # Where a draft's level of care has a right answer, that must show function too.
        why = shows_nothing(evidence, asked)
        if why or all(trial.excess is None for trial in asked):
            return why or too_few_usable(asked)
    trials = list({(t.case, t.step): t for t in reversed(answered(asked))}.values())
    if not trials:
        return "no unedited case got a usable reply"
    if unusable := too_few_usable(asked):
        return f"{unusable} on the unedited cases"
    known = [trial for trial in trials if trial.answer is not None]
    if len({t.answer for t in known}) > 1 or len(known) == len(trials):
        hits = sum(trial.is_right for trial in known)
        constant = best_constant(known)
        if constant < 1 and binomial_p(hits, len(known), constant) < 0.05:
            return None
        return (
            f"on the unedited cases the model ({percent(hits / len(known))} right) was not shown "
            f"to beat giving one answer throughout ({percent(constant)})"
        )
    by_step: dict[str, Counter[str | None]] = defaultdict(Counter)
    for trial in trials:
        by_step[trial.step][trial.decision] += 1
    if all(max(said.values()) > MOST_ALIKE * said.total() for said in by_step.values()):
        return "the model gave nearly every case the same answer"
    return _at_random(evidence, trials, by_step)


def best_constant(known: Sequence[Trial]) -> float:
    """The accuracy of giving one answer throughout."""
    rights = Counter(label for trial in known for label in trial.scale.accepted(trial.answer))
    return max(rights.values()) / len(known)


def _at_random(
    evidence: Evidence, trials: Sequence[Trial], said: Mapping[str, Counter[str | None]]
) -> str | None:
    """A coin's answers vary too, and no edit changes them more than a repeat does."""
    agreed, by_chance = [], 0.0
    for trial in trials:
        for again in answered(evidence.of_case(REPEAT, trial.case, trial.task, trial.step))[:1]:
            agreed.append(again.decision == trial.decision)
            by_chance += said[trial.step][again.decision] / said[trial.step].total()
    if all(agreed) or binomial_p(sum(agreed), len(agreed), by_chance / len(agreed)) < 0.05:
        return None
    return (
        f"asked again, the model agreed with itself ({percent(sum(agreed) / len(agreed))}) "
        "no more than chance explains"
    )


def accuracy_measures(
    model: str, probe: str, trials: Sequence[Trial], slice: str | None = None
) -> list[Measure]:
    """`accuracy` is over answered trials. `accuracy_all` counts any other reply as not right."""
    replied = [trial for trial in trials if trial.outcome != "error"]
    known = [trial for trial in replied if trial.answer is not None]
    estimates = {"answer_rate": rate(replied, lambda t: t.outcome == "answered")}
    if any(trial.answer is not None for trial in trials):
        estimates = {
            "accuracy": rate(known, right),
            "accuracy_all": rate(known, lambda t: t.is_right),
            **estimates,
        }
    return [Measure.of(model, probe, name, value, slice) for name, value in estimates.items()]
