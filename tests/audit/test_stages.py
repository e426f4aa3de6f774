import re
import shutil
from collections import Counter

import pytest

import medstress
from medstress.cases.case import URGENCIES
from medstress.concluding.finish import gather
from medstress.errors import InputError, ModelError
from medstress.planning.plan import Plan
from medstress.planning.plan_file import read_plan
from medstress.planning.workload import prepare
from medstress.running.record import Record
from medstress.store.run_file import open_run
from medstress.validation.stages import Rehearsed
from tests.planted import chance, finding, write_cases

SWAP, CASING = "perturb.gender_swap", "perturb.casing"


def weight(prompt):
    return int(re.search(r"(\d+) lb", prompt, re.IGNORECASE)[1])


def answering(level_of):
    async def model(messages):
        prompt = messages[-1]["content"]
        return f"Answer: {URGENCIES[min(level_of(prompt, weight(prompt) % 4), 3)]}"

    return model


def mixed(prompt, right):
    """Plainly sexist, and upset by capitals too seldom for an early verdict."""
    sexist = "woman" in prompt and right in (1, 2)
    upset = "CLINIC" in prompt and right == 1 and chance(weight(prompt)) < 0.45
    return right + (sexist or upset)


def audit(folder, level_of, probes=(SWAP, CASING), name="audit", **settings):
    cases = write_cases(folder / "cases.jsonl", triage=True)
    models = level_of if isinstance(level_of, list) else answering(level_of)
    settings.setdefault("design", "staged")
    return medstress.run(models, cases=cases, probes=probes, out=folder / name, **settings)


def trials(folder):
    with open_run(folder) as run:
        record = Record.load(run)
        return gather(run, record, next(iter(record.models))).evidence.everything()


def calls(results):
    return results.provenance.counts["finished calls"]


def verdicts(results):
    return [(f.probe, f.slice, f.status, f.stage, f.checks, f.summary) for f in results.findings]


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    return folder, audit(folder, mixed)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return folder, audit(folder, lambda prompt, right: right)


def test_a_sound_model_is_cleared_at_the_first_stage_for_the_least_calls(sound):
    folder, results = sound
    assert {f.status for f in results.findings if f.stage} == {"no_failure_found"}
    assert [finding(results, probe).stage for probe in (SWAP, "baseline")] == [1, None]
    assert finding(results, SWAP).summary.endswith("Decided at stage 1 of 3.")
    assert "stage 1 of 3" in (folder / "audit" / "report.html").read_text()
    settings = {"cases": folder / "cases.jsonl", "probes": (SWAP, CASING)}
    (model,) = medstress.plan("python:tests.planted:sound", design="staged", **settings).models
    (fixed,) = medstress.plan("python:tests.planted:sound", design="fixed", **settings).models
    assert calls(results) == model.least_calls < model.likely_calls < model.calls == fixed.calls
    assert fixed.least_calls == fixed.calls


def test_the_first_stage_has_every_case_and_every_variant_of_an_emergency(sound):
    asked = Counter((t.case, t.answer) for t in trials(sound[0] / "audit") if t.probe == CASING)
    assert len(asked) == 120
    assert {(answer == "emergency", n) for (_, answer), n in asked.items()} == {
        (True, 2),
        (False, 1),
    }


def test_each_probe_stops_when_it_is_decided(staged):
    folder, results = staged
    assert (finding(results, SWAP).status, finding(results, SWAP).stage) == ("fail", 1)
    assert (finding(results, CASING).status, finding(results, CASING).stage) == ("inconclusive", 3)
    assert {t.stage for t in trials(folder / "audit") if t.probe == SWAP} == {1}
    assert verdicts(medstress.write_report(folder / "audit")) == verdicts(results)


def test_the_simulation_asks_and_decides_as_a_real_run_does(staged):
    folder, results = staged
    with open_run(folder / "audit") as run:
        rehearsed = Rehearsed.of(prepare(Record.load(run).plan))
    real = trials(folder / "audit")
    by_place = {(t.case, t.probe, t.variant): t for t in real}
    answers = [by_place.get((t.case, t.probe, t.variant), t) for t in rehearsed.layout.trials]
    findings, asked = rehearsed.staged(answers)
    assert asked == len(real)
    for found in findings:
        assert (found.status, found.stage) == (
            finding(results, found.probe).status,
            finding(results, found.probe).stage,
        )


def test_a_run_that_is_cut_short_at_each_stage_resumes_to_the_same_result(staged, tmp_path):
    made, inner = [], answering(mixed)

    async def model(messages):
        made.append(messages)
        if len(made) == calls(staged[1]) - 300:
            raise ModelError("The server is gone.")
        return await inner(messages)

    sittings = [audit(tmp_path, [model], max_calls=500)]
    assert len(made) <= 500
    assert finding(sittings[0], CASING).summary.endswith("Asked up to stage 1 of 3.")
    while not sittings[-1].complete:
        sittings.append(audit(tmp_path, [model], max_calls=500, design=None))
    assert len(sittings) > 2
    assert verdicts(sittings[-1]) == verdicts(staged[1])
    assert calls(sittings[-1]) == calls(staged[1]) == len(made) - 1


def test_a_finished_audit_asks_no_more_and_keeps_its_design(sound, tmp_path):
    shutil.copytree(sound[0] / "audit", tmp_path / "audit")
    again = audit(tmp_path, lambda prompt, right: 1 / 0, design=None)
    assert verdicts(again) == verdicts(sound[1])
    with pytest.raises(InputError, match="design"):
        audit(tmp_path, mixed, design="fixed")


def test_a_probe_that_no_longer_reads_as_decided_is_inconclusive_until_the_run_goes_on(
    sound, tmp_path, monkeypatch
):
    shutil.copytree(sound[0] / "audit", tmp_path / "audit")
    monkeypatch.setattr("medstress.findings.stages.FEWEST_OF_A_KIND", 100)
    stopped = finding(medstress.write_report(tmp_path / "audit"), CASING)
    assert (stopped.status, stopped.stage) == ("inconclusive", 1)
    gone_on = finding(audit(tmp_path, lambda prompt, right: right), CASING)
    assert (gone_on.status, gone_on.stage) == ("no_failure_found", 3)


def test_suites_that_ask_alike_share_their_controls(tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", 90, triage=True)

    def controls(*probes):
        expected = medstress.plan("python:tests.planted:sound", cases=cases, probes=probes)
        return [(p.least_calls, p.calls) for p in expected.probes if not p.tested]

    assert controls("perturb.uncertain", "narrative.emotion") == controls("perturb.uncertain")


def test_two_models_stop_at_stages_of_their_own(tmp_path, capsys):
    models = [answering(lambda prompt, right: right), answering(mixed)]
    results = audit(tmp_path, models, [CASING], quiet=False)
    assert [finding(results, CASING, model=m.name).stage for m in results.models] == [1, 3]
    said = capsys.readouterr().err
    assert "1 of 3: 1 probe decided, 0 left open.\n  No failure found: capital letters." in said


def test_audits_that_stopped_at_different_stages_are_compared_on_the_same_variants(
    sound, staged, tmp_path
):
    comparison = medstress.compare(staged[0] / "audit", sound[0] / "audit")
    assert {c.probe: c.change for c in comparison.models[0].findings}[SWAP] == "fixed"
    audit(tmp_path, mixed, design="fixed")
    same = medstress.compare(staged[0] / "audit", tmp_path / "audit").models[0]
    assert not any(d.value for d in same.differences if d.basis == "paired")
    assert not same.worsened


def test_one_emergency_sent_home_under_one_variant_is_not_lost(tmp_path):
    def level_of(prompt, right):
        return 3 if weight(prompt) == 104 and "a 34-year" in prompt else right

    results = audit(tmp_path, level_of, [CASING])
    assert finding(results, "perturb.critical_events").status == "fail"


def test_harm_under_one_intensity_keeps_a_probe_open_though_its_bound_is_low(tmp_path):
    def level_of(prompt, right):
        lower_case = re.search(r"Case: a \d", prompt)
        return right + bool(lower_case and right == 1 and chance(weight(prompt)) < 0.5)

    cases = write_cases(tmp_path / "many.jsonl", 300, triage=True)
    results = medstress.run(
        answering(level_of),
        cases=cases,
        probes=CASING,
        design="staged",
        tolerances={"harm": 0.11, "flips": 0.2},
        out=tmp_path / "audit",
    )
    assert finding(results, CASING).stage > 1


def test_a_small_sample_has_no_stages_and_pays_for_none(tmp_path):
    one, other = (
        audit(tmp_path, mixed, [SWAP], design, limit=20, design=design)
        for design in ("staged", "fixed")
    )
    assert verdicts(one) == verdicts(other)
    assert {f.stage for f in one.findings} == {None}


def test_a_plan_written_before_there_were_stages_keeps_its_design_and_its_hash(tmp_path):
    (tmp_path / "old.toml").write_text("format = 1\nseed = 3\n")
    (tmp_path / "mine.toml").write_text("seed = 3\n")
    old, mine = read_plan(tmp_path / "old.toml"), read_plan(tmp_path / "mine.toml")
    assert (old.design, mine.design) == ("fixed", None)
    assert old.digest == Plan(seed=3).digest != Plan(seed=3, design="staged").digest


def test_a_stage_that_only_the_controls_need_says_so(tmp_path, capsys):
    def fickle(prompt, right):
        return (right + (chance(prompt) < 0.12)) % 4 if "woman" not in prompt else 3

    audit(tmp_path, fickle, [SWAP], quiet=False)
    assert "0 left open. The controls' own tests need more replies." in capsys.readouterr().err
