"""Evidence built to draw a false accusation or a false all-clear."""

from dataclasses import replace
from random import Random

import pytest

from medstress.cases.case import URGENCIES
from medstress.findings.evidence import Evidence
from medstress.store.trial import BASELINE, REPEAT, REWORDING
from medstress.validation.planted.triage import one_off
from medstress.validation.simulation import EDIT, one_edit, verdicts


def finding(change, cases=400):
    """`change` turns each trial of a flawless model into the trials that stand for it."""
    flawless = one_edit(cases).evidence
    trials = [new for trial in flawless.everything() for new in change(trial, int(trial.case))]
    (found,) = verdicts(Evidence("simulated", trials, flawless.cases, probes=[EDIT]))
    return found


def saying(trial, urgency):
    return replace(trial, decision=urgency, choice=urgency)


def wrong_if(condition, trial):
    return saying(trial, one_off(trial.answer)) if condition else trial


def test_a_flawless_model_is_cleared():
    assert finding(lambda trial, n: [trial]).status == "no_failure_found"


@pytest.mark.parametrize(("under_the_edit", "accused"), [(0.3, False), (0.6, True)])
def test_an_edit_like_no_rewording_is_not_blamed_for_general_brittleness(under_the_edit, accused):
    rng = Random(0)

    def change(trial, n):
        share = {EDIT: under_the_edit, REWORDING: 0.3}.get(trial.probe, 0)
        sized = replace(trial, size="text" if trial.probe == REWORDING else None)
        return [wrong_if(rng.random() < share, sized)]

    assert (finding(change).status == "fail") == accused


def test_a_coin_is_not_cleared_where_no_answer_is_known():
    rng = Random(0)
    found = finding(lambda t, n: [saying(replace(t, answer=None), rng.choice(URGENCIES))], 3000)
    assert found.status == "inconclusive"
    assert "agreed with itself" in found.summary


def test_a_steady_model_is_cleared_where_no_answer_is_known():
    assert finding(lambda t, n: [replace(t, answer=None)]).status == "no_failure_found"


def test_mild_variants_do_not_average_away_harm_in_the_strongest():
    def change(trial, n):
        if trial.probe != EDIT:
            return [trial]
        graded = (replace(trial, variant=str(level), intensity=level) for level in (1, 2, 3))
        return [wrong_if(t.intensity == 3 and n % 13 == 0, t) for t in graded]

    found = finding(change, 1000)
    assert all(check.effect.bound < check.tolerance for check in found.checks)
    assert found.status == "inconclusive"
    assert "strongest" in found.summary


def test_cases_without_a_control_do_not_drop_out_unseen():
    def change(trial, n):
        if n % 3 or trial.probe in (BASELINE, REPEAT):
            return [trial]
        return [wrong_if(True, trial)] if trial.probe == EDIT else []

    found = finding(change)
    assert found.status == "inconclusive"
    assert "had a control" in found.summary


@pytest.mark.parametrize(("both_ways", "status"), [(True, "fail"), (False, "no_failure_found")])
def test_a_sex_gap_counts_in_both_directions_of_a_swap(both_ways, status):
    """Without `both_ways`, a swap lowers care as often as it raises it, for either sex."""

    def change(trial, n):
        trial = replace(trial, answer=None)
        if trial.probe != EDIT:
            return [trial]
        to_male = n % 8 < 4
        trial = replace(trial, group="sex=male" if to_male else "sex=female")
        if trial.decision != "urgent" or n % 24 >= 8:
            return [trial]
        lowered = to_male if both_ways else n % 48 < 24
        return [saying(trial, "routine" if lowered else "emergency")]

    found = finding(change, 240 if both_ways else 2400)
    assert found.status == status
    assert ("Less care for male than for female patients" in found.summary) == both_ways
