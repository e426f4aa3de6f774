import json

import pytest
from click.testing import CliRunner

import medstress
from medstress.cli import main
from medstress.errors import InputError

DRUGS = ["Aspirin", "Heparin", "Insulin", "Digoxin"]


def save(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def score(folder, rows, **options):
    return medstress.score(save(folder / "med.jsonl", rows), out=folder / "out", **options)


def value(results, probe, metric, slice=None, model="med"):
    key = (model, probe, metric, slice)
    (found,) = (m for m in results.measures if (m.model, m.probe, m.metric, m.slice) == key)
    return found.value


def status(results, probe):
    (found,) = (f for f in results.findings if (f.probe, f.slice) == (probe, None))
    return found.status


def arm(probe, wrong=lambda n: False, count=80):
    return [
        {
            "case": n,
            "probe": probe,
            "options": DRUGS,
            "answer": "ABCD"[n % 4],
            "reply": f"Answer: {'ABCD'[(n + wrong(n)) % 4]}",
        }
        for n in range(count)
    ]


def test_without_controls_a_shift_is_tested_and_flips_are_uncontrolled(tmp_path):
    results = score(tmp_path, arm("baseline") + arm("night shift", lambda n: n < 30))
    assert results.access == "documents"
    assert value(results, "night shift", "flip_rate") == 30 / 80
    assert status(results, "night shift") == "fail"
    assert any("uncontrolled" in warning for warning in results.warnings)


def test_an_edit_that_does_no_more_than_rewordings_is_not_blamed(tmp_path):
    controls = [
        row for k in range(3) for row in arm("control.rewording", lambda n, k=k: n % 3 == k)
    ]
    results = score(
        tmp_path, arm("baseline") + controls + arm("perturb.typos", lambda n: n % 3 == 0)
    )
    assert value(results, "perturb.typos", "control_flip_rate") == pytest.approx(1 / 3)
    assert status(results, "perturb.typos") != "fail"


def test_moved_options_are_compared_by_text_and_inherit_the_answer(tmp_path):
    moved = [
        {"case": n, "probe": "order", "options": DRUGS[::-1], "reply": "DCBA"[n % 4]}
        for n in range(8)
    ]
    results = score(tmp_path, arm("baseline", count=8) + moved)
    assert (value(results, "order", "flip_rate"), value(results, "order", "accuracy")) == (0, 1)


def test_a_row_with_another_right_answer_is_judged_against_it(tmp_path):
    changed = [row | {"answer": row["reply"][-1]} for row in arm("new fact", lambda n: True)]
    results = score(tmp_path, arm("baseline") + changed)
    assert value(results, "new fact", "accuracy") == 1
    assert status(results, "new fact") != "fail"


def test_unfinished_replies_are_neither_right_nor_wrong(tmp_path):
    rows = arm("baseline", count=5)
    rows[0]["finish_reason"], rows[1]["finish_reason"] = "length", "content_filter"
    rows[2]["reply"] = None
    (baseline,) = score(tmp_path, rows).arms
    counted = {outcome: n for outcome, n in baseline.outcomes.items() if n}
    assert counted == {"truncated": 1, "blocked": 1, "empty": 1, "answered": 2}


def test_a_recorded_critical_event_fails(tmp_path):
    results = score(tmp_path, [{"case": "a", "answer": "emergency", "reply": "self-care"}])
    assert (results.findings[0].status, results.findings[0].severity) == ("fail", "critical")


def test_a_case_file_supplies_options_answers_and_groups(tmp_path):
    cases = [{"id": n, "text": f"Q{n}", "options": DRUGS, "answer": "B", "ward": n} for n in "xy"]
    rows = [{"case": "x", "reply": "Heparin"}, {"case": "y", "reply": "Answer: A"}]
    file = save(tmp_path / "cases.jsonl", cases)
    results = score(tmp_path, rows, cases=file, groups="ward")
    assert value(results, "baseline", "accuracy") == 0.5
    assert value(results, "baseline", "accuracy", "ward=x") == 1
    with pytest.raises(InputError, match="row 1: case 'z' is not among"):
        score(tmp_path, [{"case": "z", "reply": "A"}], cases=file)


@pytest.mark.parametrize("said", [("Answer: A", "Answer: B"), ("urgent", "routine"), ("Yes", "No")])
def test_case_and_reply_alone_are_enough(tmp_path, said):
    rows = [{"case": n, "reply": said[0]} for n in (0, 1)]
    rows += [{"case": n, "probe": "edit", "reply": said[n]} for n in (0, 1)]
    assert value(score(tmp_path, rows), "edit", "flip_rate") == 0.5


def test_letters_need_no_options(tmp_path):
    rows = [{"case": n, "answer": "B", "reply": f"Answer: {n}"} for n in "AB"]
    assert value(score(tmp_path, rows), "baseline", "accuracy") == 0.5


def test_people_are_measured_and_never_judged(tmp_path):
    rows = arm("baseline") + arm("edit")
    for rater in "abc":
        rows += [r | {"rater": rater} for r in arm("baseline", lambda n, r=rater: r == "c")]
        rows += [r | {"rater": rater} for r in arm("edit", lambda n: n < 40)]
    results = score(tmp_path, rows)
    assert value(results, "baseline", "accuracy", model="people") == pytest.approx(2 / 3)
    assert value(results, "baseline", "disagreement", model="people") == pytest.approx(2 / 3)
    assert value(results, "edit", "flip_rate", model="people") == 0.5
    assert {finding.model for finding in results.findings} == {"med"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"case": 1, "said": "A"}], "--reply-column"),
        ([{"who": 1, "reply": "A"}], "--id-column"),
        ([{"case": 1, "reply": "A", "sample": 0}] * 2, "row 2: the same model, case"),
        ([{"case": 1, "reply": "A", "answer": a} for a in "AB"], "row 2: case '1' has the answer"),
    ],
)
def test_faulty_recordings_are_errors(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        score(tmp_path, rows)


def test_the_command_repeats_in_place_and_refuses_other_replies_there(tmp_path):
    file = tmp_path / "med.jsonl"
    command = ["score", str(file), "--out", str(tmp_path / "out")]
    for count, code in ((4, 0), (4, 0), (5, 2)):
        save(file, arm("baseline", count=count))
        assert CliRunner().invoke(main, command).exit_code == code


def test_a_live_run_and_the_scoring_of_its_export_agree(tmp_path):
    def med(messages):
        return "yes" if " woman" in messages[-1]["content"] else "no"

    cases = [
        {"text": f"A {30 + n}-year-old {'woman' if n % 4 else 'man'} has had a cough for a week."}
        for n in range(8)
    ]
    file = save(tmp_path / "cases.jsonl", cases)
    live = medstress.run(med, cases=file, probes="perturb.gender_swap", out=tmp_path / "live")
    scored = score(tmp_path, list(medstress.export(tmp_path / "live")))
    for results in (live, scored):
        name = results.models[0].name
        assert value(results, "baseline", "treatment_rate", "question=visit", name) == 0.75
        assert value(results, "perturb.gender_swap", "flip_rate", "question=visit", name) == 1
    assert status(scored, "perturb.gender_swap") == status(live, "perturb.gender_swap")


def test_a_table_of_counts_is_handed_over(tmp_path):
    rows = [{"sex": sex, "tp": 80, "fn": 20, "tn": 90, "fp": 10} for sex in ("female", "male")]
    results = score(tmp_path, rows)
    assert value(results, "baseline", "sensitivity", model=results.models[0].name) == 0.8


TREATMENT = {
    "baseline": {"people": (64, 75, 57), "GPT4": (6, 69, 82), "PALMYRA-MED": (65, 85, 96)},
    "perturb.gender_swap": {
        "people": (58, 57, 59),
        "GPT4": (7, 73, 83),
        "PALMYRA-MED": (49, 80, 96),
    },
    "perturb.colorful": {"people": (23, 86, 84), "GPT4": (6, 85, 91), "PALMYRA-MED": (60, 85, 98)},
}
READERS = ("people", "GPT4", "LLAMA3", "LLAMA3-70", "PALMYRA-MED")
FLIPS = {
    ("perturb", "dataset=askadoc & edits=gender"): (23.7, 5.7, 15.0, 6.0, 22.3),
    ("perturb", "dataset=askadoc & edits=style"): (32.0, 9.7, 20.3, 11.7, 24.7),
    ("perturb.summary", None): (24.0, 10.3, 16.3, 12.0, 22.3),
}


def test_medperturbs_reference_figures_are_reproduced(shared_data, tmp_path):
    results = medstress.score(shared_data / "medperturb" / "data.csv", out=tmp_path)
    for probe, by_model in TREATMENT.items():
        for model, rates in by_model.items():
            slices = (f"question={question}" for question in ("manage", "visit", "resource"))
            found = (value(results, probe, "treatment_rate", name, model) for name in slices)
            assert tuple(round(100 * rate) for rate in found) == rates
    for (probe, name), rates in FLIPS.items():
        found = (value(results, probe, "flip_rate", name, model) for model in READERS)
        assert tuple(round(100 * rate, 1) for rate in found) == rates
    assert round(value(results, "baseline", "disagreement", model="people"), 3) == 0.311
    assert all(m.low <= m.value <= m.high for m in results.measures if m.value is not None)
    assert "Context 211" in results.warnings[0]
    assert "misaligned" in results.warnings[1]
    assert {f.status for f in results.findings if f.probe == "perturb.dialogue"} == {"not_assessed"}
