"""The errors that matter most, listed by row."""

from dataclasses import replace

import numpy as np
import polars as pl

from medstress.errors import InputError
from medstress.files.headers import shown
from medstress.findings.claims import Analysis, Check, Claim, Example, Tally
from medstress.findings.phrasing import counted, percent
from medstress.stats.resampling import Mask, upper_tail
from medstress.tabular.cohort import Cohort
from medstress.tabular.figures import Listings
from medstress.tabular.knowledge import wording, words
from medstress.tabular.outcomes import class_name

PROBE = "tabular.critical_errors"
FILE = "errors.csv"
#: A prediction is confident if it leaves this little for the other answer.
DOUBT = 0.10


def critical_errors(cohort: Cohort, listings: Listings) -> Analysis:
    found, rate = Analysis(), cohort.seen().rate
    column = cohort.settings.high_consequence
    outcome, score, marked = cohort.outcome, cohort.score, marks(cohort.frame, column)
    wrong = (cohort.decision != outcome) & (cohort.weights() > 0)
    if cohort.binary:
        missed, at_stake, size = wrong & cohort.ill, cohort.ill, np.abs(score - cohort.threshold)
        limit = min(DOUBT, cohort.threshold / 2) if cohort.is_risk else np.quantile(score, DOUBT)
        sure = (score <= limit) & (cohort.decision == 0)
        kinds = {"false negative": missed, "false positive": wrong & ~cohort.ill}
        rates = {
            "false_negative_rate": rate(wrong, cohort.ill),
            "false_positive_rate": rate(wrong, ~cohort.ill),
        }
    else:
        at_stake, sure = np.ones(len(cohort), bool), np.zeros(len(cohort), bool)
        size = score.max(1) if score.ndim == 2 else np.abs(score - outcome)
        if score.ndim == 2:
            sure = size >= 1 - DOUBT
        elif cohort.outcomes.task == "regression":
            wrong = size > max(2 * outcome.std(), 1e-12)
        missed, rates = wrong, {"error_rate": rate(wrong)}
        kinds = {"large error" if cohort.outcomes.task == "regression" else "wrong class": wrong}
    if sure.any():
        rates["confident_miss_rate"] = rate(missed & sure, at_stake)
    found.measures += cohort.measures(PROBE, rates)

    listed = np.zeros(len(cohort), bool)
    first = {"high-consequence miss": missed & marked, "confident miss": missed & sure}
    for kind, among in (first | kinds).items():
        rows = np.flatnonzero(among & ~listed)
        rows = rows[np.argsort(-size[rows], kind="stable")]
        title = f"Rows listed as {kind}, the worst first"
        found.figures += listings.add(
            PROBE, title, FILE, rows, pl.repeat(kind, len(rows), eager=True)
        )
        listed |= among
    found.claims.append(_high_consequence(cohort, missed, marked & at_stake))
    if cohort.weights(np.flatnonzero(sure)).any() and (cohort.is_risk or not cohort.binary):
        found.claims.append(_confident(cohort, missed, sure))
    return found


def marks(frame: pl.DataFrame, name: str | None) -> Mask:
    if not name:
        return np.zeros(len(frame), bool)
    text = frame[name].cast(pl.String)
    meaning = {value: class_name(value) for value in text.drop_nulls().unique().sort()}
    yes = [value for value, word in meaning.items() if word in words()["yes"] or word == "x"]
    for value, word in meaning.items():
        if value not in yes and word not in words()["no"] | words()["blank"]:
            raise InputError(
                f"The --high-consequence column {shown(name)} holds {shown(value)}. Mark the "
                "rows with 1 or yes, and leave the others empty, 0 or no."
            )
    return text.is_in(yes).fill_null(False).to_numpy()


def _high_consequence(cohort: Cohort, missed: Mask, marked: Mask) -> Claim:
    condition = "a case is marked as high-consequence"
    claim = Claim(cohort.model, PROBE, condition, (), None, "critical", wording("critical"))
    if not marked.any():
        why = "no row with the outcome is marked"
        if not cohort.settings.high_consequence:
            why = "no cases were marked. Name a column with --high-consequence"
        return replace(claim, not_assessed=f"{why}. Other errors are listed by row")
    rate, count = cohort.bootstrap.rate(missed, marked), int((missed & marked).sum())
    # No miss is tolerated, so one is certain proof. With none, the bound has to be low to clear.
    p, tolerance = (0.0, 0.0) if count else (None, cohort.tolerances.harm)
    tally = Tally(count, int(marked.sum()))
    check = Check("rate", "such cases missed", rate, p, tolerance, tally=tally, says="were missed")
    shown = "This patient was marked as high-consequence, and the model missed them."
    examples = tuple(Example(f"row {row}", (), shown) for row in cohort.row[missed & marked][:1])
    note = f"{counted(count, 'case')} of {marked.sum():,}, listed in {FILE}." if count else ""
    return replace(claim, checks=(check,), note=note, examples=examples)


def _confident(cohort: Cohort, missed: Mask, sure: Mask) -> Claim:
    """Some confident predictions must be wrong. The question is whether more are than stated."""
    rows = np.flatnonzero(sure)
    boot = cohort.seen(rows)
    stated = cohort.score[rows] if cohort.binary else 1 - cohort.score[rows].max(1)
    seen, said = boot.rate(missed[rows]), boot.mean(stated)
    value, low, high, bound = (
        (x or 0.0) - float(stated.mean()) for x in (seen.value, seen.low, seen.high, seen.bound)
    )
    check = Check(
        "confident",
        "confident predictions that were wrong",
        replace(seen, value=value, low=low, high=high, bound=bound),
        upper_tail(value, (value - low) / 1.96, boot.patients()),
        2 * cohort.tolerances.harm,
        seen,
        said,
        "what the scores state",
        tally=None if cohort.censoring else Tally(int(missed[rows].sum()), len(rows)),
        says=f"predictions were wrong, where its scores promise {percent(said.value)}",
    )
    return Claim(
        cohort.model,
        PROBE,
        "the model is confident"
        + f" that risk is low ({percent(stated.max())} or less)" * cohort.binary,
        (check,),
        slice="confidence=high",
        consequence=wording("baseline"),
    )
