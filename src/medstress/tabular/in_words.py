"""A predictive model's weaknesses as a committee would say them: in patients, with one shown."""

from dataclasses import replace

import numpy as np

from medstress.findings.claims import Check, Claim, Example
from medstress.findings.phrasing import capital, group_in_words, percent, plainly, whole_percent
from medstress.stats.resampling import Ints, Mask
from medstress.tabular.cohort import Cohort
from medstress.tabular.group_tests import suspect

#: Tests that fail for too many alerts. The others fail for too few, or for both.
_FALSE_ALERTS = ("over", "specificity", "specificity_plain", "ppv")
#: Tests that the counts of patients say in full.
_COUNTED = ("misses", "sensitivity", "sensitivity_plain", "specificity", "specificity_plain")


def in_words(cohort: Cohort, claim: Claim, rows: Ints | None = None) -> Claim:
    """The claim about these `rows`, or about everyone, with its plain sentence and an example."""
    inside = np.zeros(len(cohort), bool)
    inside[slice(None) if rows is None else rows] = True
    weak = [check for check in claim.checks if suspect([check])]
    check = min(weak, key=lambda c: (c.p, c.name not in _COUNTED), default=None)
    said = [_weakness(check)] if check and check.name not in _COUNTED else []
    examples: tuple[Example, ...] = ()
    if cohort.binary:
        ill = not (check and check.name in _FALSE_ALERTS)
        sides = (ill, not ill) if rows is None else (ill,)
        said.append("it " + ", and ".join(_errors(cohort, inside, side) for side in sides))
        if rows is None and not (cohort.censoring or cohort.stays):
            alerted = cohort.decision == 1
            if false := int((alerted & ~cohort.ill).sum()):
                said.append(f"of its alerts, {whole_percent(false / alerted.sum())} were false")
        examples = _worst_row(cohort, inside, ill) if check else ()
    if not said:
        return claim
    who = claim.among or (group_in_words(claim.slice) if claim.slice else "")
    plain = " ".join(f"{capital(clause)}." for clause in said)
    return replace(claim, plain=plain, among=who, examples=examples)


def _weakness(check: Check) -> str:
    own, other = ((e and e.value) or 0.0 for e in (check.observed, check.control))
    if check.label == "AUROC":
        floor = check.name == "near_chance" or check.tolerance == 0
        against = "the pass mark is" if floor else "other patients would suggest"
        return (
            f"it picks the patient with the outcome from a pair only {own * 100:.0f} times in 100 "
            f"(guessing gives 50; {against} {other * 100:.0f})"
        )
    if check.name in ("under", "over", "calibration") and check.unit == "share":
        return (
            f"it {'understates' if own > other else 'overstates'} the risk: {percent(own)} had "
            f"the outcome, where its scores would suggest {percent(other)}"
        )
    if check.name.startswith("net_benefit"):
        return f"following its alerts does less good than {check.control_label}"
    return plainly("", [check]).removesuffix(".")


def _errors(cohort: Cohort, inside: Mask, ill: bool) -> str:
    among = (cohort.ill == ill) & (cohort.weights() > 0)
    wrong = cohort.decision != cohort.outcome
    count, of = int(wrong[among & inside].sum()), int((among & inside).sum())
    noun = "stays" if cohort.stays else cohort.rows_are
    did = "gave no alert in time for" if cohort.stays else "missed"
    text = f"{did if ill else 'falsely alerted on'} {count:,} of {of:,} {noun} "
    text += "known to be " * bool(cohort.censoring and not ill)
    text += "with the outcome" if ill else "without the outcome"
    others = wrong[among & ~inside]
    # Where patients were lost to follow-up, a plain share of the rest would mislead.
    if of and not cohort.censoring:
        against = f", against {others.mean():.0%} of the others" if len(others) else ""
        text += f" ({whole_percent(count / of)}{against})"
    return text


def _worst_row(cohort: Cohort, inside: Mask, ill: bool) -> tuple[Example, ...]:
    wrong = inside & (cohort.ill == ill) & (cohort.decision != cohort.outcome)
    rows = np.flatnonzero(wrong & (cohort.weights() > 0))
    if not len(rows):
        return ()
    at = rows[np.abs(cohort.score[rows] - cohort.threshold).argmax()]
    score, limit = (
        percent(float(x)) if cohort.is_risk else f"{x:.3g}"
        for x in (cohort.score[at], cohort.threshold)
    )
    if ill:
        note = f"This patient had the outcome. The model's score was {score}, and an alert needs "
        note += f"{limit}, so none was raised{' in time' * bool(cohort.stays)}."
    else:
        note = "This patient did not have the outcome, but the model raised an alert."
        note += f" Its score was {score}, and an alert needs {limit}." * (not cohort.stays)
    return (Example(f"row {cohort.row[at]}", (), note),)
