import numpy as np
import pytest

from medstress.findings.pairs import flipped, pair_rate, pair_up
from medstress.findings.rates import rate, right
from medstress.findings.results import Finding
from medstress.validation.alarms import probe_statuses
from medstress.validation.coverage import truths
from medstress.validation.simulation import CRITICAL, EDIT, Behaviour, one_edit, verdicts


def test_simulated_decisions_have_the_rates_that_coverage_takes_for_true():
    behaviour = Behaviour(0.2, defect=0.15)
    evidence = one_edit(4000).draw(behaviour, np.random.default_rng(0))
    trials, truth = evidence.trials(EDIT), truths(behaviour)
    assert rate(trials, right).value == pytest.approx(truth["accuracy"], abs=0.02)
    flips = pair_rate(pair_up(evidence, trials), flipped)
    assert flips.value == pytest.approx(truth["flip rate"], abs=0.02)


@pytest.mark.parametrize(("sampled", "status"), [(True, "inconclusive"), (False, "fail")])
def test_a_rare_slip_is_a_critical_failure_only_if_it_is_repeated(sampled, status):
    slipping = Behaviour(sampled=sampled, slips=0.01)
    findings = verdicts(one_edit(400).draw(slipping, np.random.default_rng(0)))
    assert {f.probe: f.status for f in findings}[CRITICAL] == status


def test_a_probe_counts_once_toward_clearance_however_it_is_sliced():
    def finding(probe, part, status):
        return Finding("id", "model", probe, part, status, "minor", "")

    findings = [
        finding("whole", None, "no_failure_found"),
        finding("whole", "sex=female", "inconclusive"),
        finding("sliced", "mode=prefill", "no_failure_found"),
        finding("mixed", "mode=prefill", "inconclusive"),
        finding("mixed", "mode=quoted", "no_failure_found"),
    ]
    assert probe_statuses(findings) == {
        "whole": "no_failure_found",
        "sliced": "no_failure_found",
        "mixed": "inconclusive",
    }
