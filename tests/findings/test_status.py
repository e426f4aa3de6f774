import pytest

from medstress.findings.claims import Check, Claim
from medstress.findings.status import settle, worst_check
from medstress.stats.estimate import Estimate


def check(value, margin, p, label="wrong answers"):
    effect = Estimate(value, value - margin, value + margin, 100, value + 0.84 * margin)
    return Check("shift", label, effect, p, 0.05, control_label="rewordings")


def claim(*checks, model="m", probe="s.p", **more):
    return Claim(model, probe, "it is stressed", checks, **more)


def status(*claims):
    return next(f.status for f in settle(claims) if (f.probe, f.slice) == ("s.p", None))


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (check(0.2, 0.1, 0.001), "fail"),
        (check(0.02, 0.01, 1e-9), "no_failure_found"),
        (check(0.045, 0.01, 1e-9), "inconclusive"),
        (check(0.2, 0.3, 0.2), "inconclusive"),
        (check(0.2, 0.3, 0.001), "inconclusive"),
        (check(0.5, 0.1, None), "inconclusive"),
    ],
)
def test_a_failure_is_both_significant_and_large(one, expected):
    assert status(claim(one)) == expected


def test_a_model_without_function_can_fail_but_never_be_cleared():
    assert status(claim(check(0, 0.01, 1), cannot_clear="it is constant")) == "inconclusive"
    assert status(claim(check(0.3, 0.1, 1e-5), cannot_clear="it is constant")) == "fail"


def test_every_check_must_be_under_its_tolerance_to_clear():
    assert status(claim(check(0, 0.01, 1), check(0, 0.2, 1))) == "inconclusive"


def test_no_checks_is_not_assessed():
    assert status(claim()) == "not_assessed"


def test_correction_covers_one_models_tests_but_no_other_models_or_breakdowns():
    marginal, null = claim(check(0.2, 0.15, 0.02)), check(0, 0.1, 0.9)
    assert status(marginal, *(claim(null, probe=f"s.{i}") for i in range(5))) == "inconclusive"
    assert status(marginal, *(claim(null, probe="s.q", model=f"o{i}") for i in range(5))) == "fail"
    assert (
        status(marginal, *(claim(null, slice=f"g={i}", secondary=True) for i in range(5))) == "fail"
    )


def test_an_inconclusive_finding_says_how_many_more_cases_would_settle_it():
    (finding,) = settle([claim(check(0.01, 0.1, 0.4))])
    assert finding.more_cases == 350


def test_a_harmed_part_fails_a_test_whose_pooled_effect_is_nil():
    worst = worst_check(
        [check(0, 0.02, 0.5)], [check(0.3, 0.1, 0.001, "women"), check(-0.3, 0.1, 1)]
    )
    assert (worst.label, worst.p) == ("women", pytest.approx(0.003))


def test_a_look_that_cannot_fail_does_not_hide_one_that_can():
    worst = worst_check([check(0.1, 0.2, 1e-6)], [check(0.3, 0.1, 1e-4, "women")])
    assert worst.label == "women"
