import pytest

from medstress.errors import InputError
from medstress.findings.accept import Accept
from medstress.planning.plan import Plan, checked_plan, differences
from medstress.planning.plan_file import plan_text, read_plan


@pytest.mark.parametrize(
    ("accept", "said"),
    [
        ({"accuracy": 80}, "accept.accuracy: .*write 90% as 0.9"),
        ({"sensitivity": {"emergency": 1.0}}, "accept.sensitivity: .*100%"),
        ({"sensitivity": "high"}, "'high' is not a number"),
        ({"auroc": float("nan")}, "accept.auroc"),
        ({"recall": 0.9}, "accept.recall: there is no such setting"),
    ],
)
def test_a_floor_that_cannot_be_used_is_refused_by_name(accept, said):
    with pytest.raises(InputError, match=said):
        checked_plan({"accept": accept})


def test_sensitivity_is_one_number_or_a_table_of_known_answers():
    levels = ["routine", "emergency"]
    assert Accept().sensitivities(levels, levels[1:]) == {}
    assert Accept(sensitivity=0.9).sensitivities(levels, levels[1:]) == {"emergency": 0.9}
    assert Accept(sensitivity={"Routine": 0.5}).sensitivities(levels, []) == {"routine": 0.5}
    with pytest.raises(InputError, match=r"'red'.*routine, emergency"):
        Accept(sensitivity={"red": 0.5}).sensitivities(levels, [])


def test_floors_survive_the_plan_file_and_are_fixed_on_resume(tmp_path):
    plan = checked_plan({"accept": {"accuracy": 0.8, "sensitivity": {"Call 999": 0.95}}})
    path = tmp_path / "plan.toml"
    path.write_text(plan_text(plan, path, ["A plan"]))
    assert read_plan(path).accept == plan.accept
    assert differences(Plan(), plan)[0].startswith("accept")
    assert plan.digest != Plan().digest


def test_keys_added_inside_a_setting_leave_the_hash_of_an_older_plan_alone():
    question = {"ask": "{text}", "answer": {"levels": ["a", "b"]}}
    assert Plan(accept={"accuracy": 0.8}).digest.startswith("cdaadd74b589")
    assert Plan(question=question).digest.startswith("1c4f0b713387")
    with_faults = Plan(accept={"accuracy": 0.8, "max_faults": {"invented": 0.05}})
    assert not with_faults.digest.startswith("cdaadd74b589")
