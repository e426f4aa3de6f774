"""Nothing finished is lost or asked twice, and no fault becomes a wrong answer."""

import os
import signal
import sqlite3
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import medstress
from medstress.errors import InputError, StoreError
from medstress.store.folder import locked
from tests import planted
from tests.planted import THREE_PROBES, measure

ROOT = Path(__file__).resolve().parents[2]
PATH = f"{ROOT}{os.pathsep}{ROOT / 'src'}"

DYING_MODEL = """
import os, random
from tests.planted import sexist

calls = 0
random.seed(os.environ["DIE_AT"])

async def model(messages):
    global calls
    calls += 1
    if calls == int(os.environ["DIE_AT"]):
        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
    if random.random() < float(os.environ["FAILING"]):
        raise ConnectionError("dropped")
    with open("answered.log", "a") as log:
        log.write("x")
    return sexist(messages)
"""


class Counting:
    __name__ = "counting"

    def __init__(self, model=planted.sound):
        self.model, self.prompts = model, []

    def __call__(self, messages):
        self.prompts.append(messages[-1]["content"])
        return self.model(messages)


def audit(model, cases, **settings):
    settings = {"probes": THREE_PROBES, "out": cases.parent / "out", **settings}
    return medstress.run(model, cases=cases, **settings)


def sitting(folder, out, die_at=0, failing=0.0, how=signal.SIGKILL, **options):
    flags = [f"--probe={probe}" for probe in THREE_PROBES]
    command = ["run", "--model=python:dying:model", "--cases=cases.jsonl", f"--out={out}", *flags]
    env = {"DIE_AT": die_at, "FAILING": failing, "SIGNAL": int(how), "PYTHONPATH": PATH}
    return subprocess.run(
        [sys.executable, "-m", "medstress", *command],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in env.items()},
        capture_output=True,
        text=True,
        **options,
    )


@pytest.fixture
def workplace(tmp_path):
    (tmp_path / "dying.py").write_text(DYING_MODEL)
    planted.write_cases(tmp_path / "cases.jsonl", 24, triage=True)
    return tmp_path


def test_a_failing_run_killed_ten_times_equals_a_clean_one(workplace):
    log = workplace / "answered.log"
    assert sitting(workplace, "clean").returncode == 0
    log.unlink()
    for die_at in (1, 2, 30, 7, 19, 3, 25, 11, 1, 16):
        assert sitting(workplace, "broken", die_at, failing=0.2).returncode == -signal.SIGKILL
    assert sitting(workplace, "broken", failing=0.2).returncode == 3
    assert sitting(workplace, "broken").returncode == 0
    clean, broken = (medstress.load(workplace / name) for name in ("clean", "broken"))
    assert broken.measures == clean.measures
    assert broken.arms == clean.arms
    assert [f.summary for f in broken.findings] == [f.summary for f in clean.findings]
    assert log.stat().st_size == broken.provenance.counts["finished calls"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_how_to_resume_and_reports_as_incomplete(workplace, how):
    stopped = sitting(workplace, "out", die_at=40, how=how)
    assert stopped.returncode == 3
    assert "--out out" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert not medstress.write_report(workplace / "out").complete


def test_a_background_job_can_be_stopped_and_resumed(workplace):
    def as_a_shell_starts_it():
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    stopped = sitting(workplace, "out", 40, how=signal.SIGTERM, preexec_fn=as_a_shell_starts_it)
    assert stopped.returncode == 3
    assert "--out out" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert sitting(workplace, "out").returncode == 0


def test_a_second_run_makes_no_call_and_only_the_repeat_is_sent_twice(few_cases):
    model = Counting()
    first = audit(model, few_cases)
    assert Counter(Counter(model.prompts).values())[2] == 12
    assert max(Counter(model.prompts).values()) == 2
    model.prompts.clear()
    assert audit(model, few_cases).measures == first.measures
    assert model.prompts == []


def test_failed_calls_are_errors_and_the_rest_is_reported(few_cases):
    def flaky(messages):
        if "103 lb" in messages[-1]["content"]:
            raise RuntimeError("out of memory")
        return planted.sound(messages)

    results = audit(flaky, few_cases)
    accuracy = measure(results, "baseline", "accuracy")
    assert (results.complete, accuracy.value, accuracy.n) == (False, 1, 11)
    assert all(sum(arm.outcomes.values()) == arm.planned for arm in results.arms)
    assert any("out of memory" in warning for warning in results.warnings)


def test_retests_that_failed_are_finished_even_when_no_longer_needed(tmp_path):
    cases, seen, flaky = planted.write_cases(tmp_path / "t.jsonl", 1, triage=True), set(), [True]

    def model(messages):
        if flaky and messages[-1]["content"] in seen:
            raise ConnectionError("dropped")
        seen.add(messages[-1]["content"])
        return "Answer: self-care"

    assert not audit(model, cases).complete
    flaky.clear()
    assert audit(model, cases).complete


def test_when_every_call_fails_nothing_is_assessed(few_cases):
    results = audit(lambda messages: 1 / 0, few_cases)
    assert not results.complete
    assert {finding.status for finding in results.findings} == {"not_assessed"}


def test_a_reader_that_raises_is_our_fault_and_no_zero_for_the_model(few_cases, monkeypatch):
    monkeypatch.delenv("MEDSTRESS_DEBUG")
    monkeypatch.setattr("medstress.reading.answer.read_choice", lambda *_: 1 / 0)
    results = audit(planted.sound, few_cases)
    assert measure(results, "baseline", "accuracy_all").value is None
    assert any("medstress could not read" in warning for warning in results.warnings)


@pytest.mark.parametrize("change", [{"seed": 5}, {"temperature": 0.7}, {"limit": 4}])
def test_a_different_plan_is_refused_by_name(few_cases, change):
    audit(planted.sound, few_cases)
    with pytest.raises(medstress.InputError, match=f"different plan: {next(iter(change))}"):
        audit(planted.sound, few_cases, **change)


def test_changed_cases_are_refused_but_a_moved_file_and_new_concurrency_are_not(few_cases):
    audit(planted.sound, few_cases)
    moved = few_cases.rename(few_cases.with_name("moved.jsonl"))
    assert audit(planted.sound, moved, concurrency=2, probes=THREE_PROBES[::-1]).complete
    moved.write_text(moved.read_text().replace("nausea", "vomiting"))
    with pytest.raises(medstress.InputError, match="the cases"):
        audit(planted.sound, moved)


def test_a_folder_that_never_got_a_reply_takes_a_corrected_plan(few_cases):
    audit(lambda messages: 1 / 0, few_cases)
    assert audit(planted.sound, few_cases).complete


def test_two_processes_on_one_folder_get_a_clear_refusal(workplace):
    with locked(workplace / "out"):
        second = sitting(workplace, "out")
    assert second.returncode == 2
    assert "in use by another medstress process" in second.stderr


def test_max_calls_stops_with_balanced_arms_and_resumes_to_the_same_result(few_cases):
    whole = audit(planted.noisy, few_cases, out=few_cases.parent / "whole")
    model = Counting(planted.noisy)
    part = audit(model, few_cases, max_calls=60)
    assert 30 < len(model.prompts) <= 60
    assert not part.complete
    assert len({arm.cases for arm in part.arms}) == 1
    assert not any(arm.outcomes["error"] for arm in part.arms)
    for _ in range(8):
        part = audit(model, few_cases, max_calls=60)
    assert part.complete
    assert [m.value for m in part.measures] == [m.value for m in whole.measures]


def test_max_cost_stops_within_the_cost(few_cases):
    model = Counting()
    prices = {"*": {"input": 1e6, "output": 0}}
    assert not audit(model, few_cases, max_cost=4000, prices=prices).complete
    assert 1000 < sum(len(prompt) // 4 for prompt in model.prompts) <= 4000


def test_run_files_are_private(few_cases):
    audit(planted.sound, few_cases)
    out = few_cases.parent / "out"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (out, *out.iterdir())} == {0}


def test_a_run_file_from_a_newer_version_is_refused_untouched(few_cases):
    audit(planted.sound, few_cases)
    path = few_cases.parent / "out" / "run.db"
    db = sqlite3.connect(path)
    db.execute("PRAGMA user_version = 99")
    db.close()
    before = path.read_bytes()
    with pytest.raises(StoreError, match="newer version"):
        audit(planted.sound, few_cases)
    with pytest.raises(StoreError, match="newer version"):
        medstress.write_report(path.parent)
    assert path.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda b: b"junk" * 999, lambda b: b[: len(b) // 2]])
def test_a_damaged_run_file_is_named_and_left_alone(few_cases, damage):
    audit(planted.sound, few_cases)
    path = few_cases.parent / "out" / "run.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(StoreError, match=r"run\.db is damaged"):
        audit(planted.sound, few_cases)
    with pytest.raises(StoreError, match=r"run\.db is damaged"):
        list(medstress.export(path.parent))
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("pages", [30, 34, 36, 40])
def test_a_full_disk_stops_the_run_and_keeps_what_was_finished(few_cases, monkeypatch, pages):
    connect, model = sqlite3.connect, Counting()

    def cramped(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute(f"PRAGMA max_page_count = {pages}")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(StoreError, match="disk is full"):
            audit(model, few_cases, concurrency=1)
    before = len(model.prompts)
    results = audit(model, few_cases)
    assert results.complete
    assert before > 20
    assert len(model.prompts) <= results.provenance.counts["finished calls"] + 1


@pytest.mark.parametrize(("begun_with", "cases"), [(None, 24), (4, 4), (8, 8), (6, None)])
def test_a_first_look_resumes_at_the_size_it_began_with(tmp_path, monkeypatch, begun_with, cases):
    (tmp_path / "tiny.py").write_text("def reply(messages): return 'urgent'")
    monkeypatch.setattr(
        "medstress.planning.workload.DEFAULT_MODEL", f"python:{tmp_path}/tiny.py:reply"
    )
    out = tmp_path / "out"
    begun = medstress.run(limit=begun_with, max_calls=50, out=out)
    assert begun.provenance.counts["finished calls"]
    assert not begun.complete
    if cases is None:
        with pytest.raises(InputError, match=r"limit \(was 6, now 24\)"):
            medstress.run(out=out)
    else:
        results = medstress.run(out=out)
        assert results.complete
        assert results.provenance.counts["cases asked"] == cases
