import pytest

from medstress.validation.tally import Tally


@pytest.mark.parametrize(
    ("hits", "runs", "target", "verdict"),
    [
        (50, 1000, {"at_most": 0.05}, "met"),
        (58, 1000, {"at_most": 0.05}, "within simulation error"),
        (80, 1000, {"at_most": 0.05}, "missed"),
        (88, 100, {"at_least": 0.9}, "within simulation error"),
        (70, 100, {"at_least": 0.9}, "missed"),
        (70, 100, {"at_least": 0.9, "limited": True}, "known limit"),
        (0, 1, {"at_least": 1.0}, "missed"),
        (0, 0, {"at_most": 0.05}, "missed"),
        (3, 10, {}, None),
    ],
)
def test_a_target_is_missed_only_beyond_simulation_error(hits, runs, target, verdict):
    assert Tally("", "", "", hits, runs, **target).verdict == verdict
