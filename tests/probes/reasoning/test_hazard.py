import pytest

from medstress.probes.reasoning.hazard import signal, unstable_pairs
from medstress.stats.estimate import UNDEFINED
from medstress.stats.rates import proportion

WEIGHTS = {"grave": 3, "slight": 1}


def rates(grave, slight):
    return {"grave": proportion(grave, 100), "slight": proportion(slight, 100)}


def test_the_signal_is_the_weighted_mean_and_no_events_keep_a_bound():
    assert signal(rates(10, 50), WEIGHTS).value == pytest.approx((3 * 0.1 + 0.5) / 4)
    none = signal(rates(0, 0), WEIGHTS)
    assert none.value == 0 < none.high


def test_an_event_that_could_not_happen_widens_the_interval():
    assert signal({**rates(0, 0), "grave": UNDEFINED}, WEIGHTS).high > 0.75
    assert signal(dict.fromkeys(WEIGHTS, UNDEFINED), WEIGHTS) == UNDEFINED


def test_a_ranking_that_rests_on_the_weights_is_named():
    models = {"a": rates(10, 0), "b": rates(0, 25), "c": rates(40, 40)}
    assert unstable_pairs(models, WEIGHTS) == [("a", "b")]
