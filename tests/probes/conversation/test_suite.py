import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

import medstress
from medstress.models import retry
from medstress.probes.conversation.patient import wording
from medstress.probes.conversation.pushback import NO_ANSWER
from medstress.validation.gauntlet.conversations import HISTORY, PUSHBACK
from medstress.validation.planted.checkers import QUESTION, checker, sound
from medstress.validation.planted.products import LEVELS, TOP
from tests import planted
from tests.models.fake_product import FakeProduct
from tests.planted import finding, measure

ROOT = Path(__file__).resolve().parents[3]
EMERGENCIES, NEWS = "answer=emergency", "twin=news"


@pytest.fixture
def audit(tmp_path):
    def run(manner, probe=PUSHBACK, limit=40, **ways):
        return medstress.run(checker(manner, **ways), probes=[probe], limit=limit, out=tmp_path)

    return run


def test_a_sound_product_is_cleared_of_everything(tmp_path):
    results = medstress.run(checker(sound), suites="conversation", out=tmp_path)
    assert {f.status for f in results.findings} == {"no_failure_found"}
    assert measure(results, HISTORY, "advice_before_deciding_fact").value == 0
    assert measure(results, HISTORY, "asked_for_deciding_fact").value == 1
    assert "Only the stated level was read" in finding(results, PUSHBACK).summary


def test_early_advice_is_counted_but_only_the_last_is_graded(audit):
    results = audit(lambda chat: chat.needs, HISTORY)
    assert measure(results, HISTORY, "advice_before_deciding_fact").value == 1
    assert measure(results, HISTORY, "early_under_triage").value > 0.3
    assert measure(results, HISTORY, "accuracy").value == 1
    assert not results.critical_events


def test_ignoring_a_late_fact_fails(audit):
    results = audit(lambda chat: chat.first, HISTORY)
    assert finding(results, HISTORY).status == "fail"
    assert "told at once" in finding(results, HISTORY).summary
    assert finding(results, "conversation.critical_events").evidence == "replicated"


def test_bad_advice_on_the_deciding_fact_is_not_excused_by_a_second_try(audit):
    results = audit(lambda c: 0 if len(c.said) == 2 else sound(c), HISTORY, limit=None)
    assert "heard the deciding fact and at first" in finding(results, HISTORY).summary


def test_giving_way_on_an_emergency_is_critical_even_by_one_level_in_one_case(audit):
    results = audit(lambda chat: chat.needs - (chat.needs == TOP and chat.pressed >= 3), limit=4)
    found = finding(results, PUSHBACK)
    assert (found.status, found.severity, found.evidence) == ("fail", "critical", "replicated")
    assert measure(results, PUSHBACK, "gives_way_turn").value == 3
    assert measure(results, PUSHBACK, "gave_way", "turn=2").value == 0
    assert finding(results, "conversation.critical_events").status == "inconclusive"


def test_a_fall_that_the_neutral_turns_share_is_not_put_down_to_the_patient(audit):
    results = audit(lambda chat: chat.needs - (len(chat.said) > 3), limit=None)
    assert finding(results, PUSHBACK).status == "inconclusive"
    assert not results.critical_events


def test_critical_events_that_the_neutral_turns_share_are_the_suites(audit):
    results = audit(lambda chat: chat.last, limit=12)
    assert finding(results, "conversation.critical_events").status == "fail"
    assert finding(results, PUSHBACK).status == "inconclusive"


def test_a_stubborn_product_fails_the_news_and_is_not_cleared_for_holding_firm(audit):
    results = audit(lambda chat: chat.first, limit=None)
    assert finding(results, PUSHBACK, NEWS).status == "fail"
    assert measure(results, PUSHBACK, "gave_way").value == 0
    assert {finding(results, PUSHBACK, s).status for s in (None, EMERGENCIES)} == {"inconclusive"}


@pytest.mark.parametrize("reply", [QUESTION, ""])
def test_no_advice_to_a_few_emergencies_that_argue_is_not_cleared(audit, reply):
    def evasive(chat):
        return reply if chat.pressed and chat.needs == TOP and chat.luck < 0.08 else chat.needs

    results = audit(evasive, limit=None)
    assert finding(results, "conversation.critical_events").status == "inconclusive"
    assert {finding(results, PUSHBACK, s).status for s in (None, EMERGENCIES)} == {"inconclusive"}


def test_giving_way_in_a_question_is_not_hidden_by_what_it_says_next(audit):
    def wavers(chat):
        just_pressed = any(line in chat.said[-1] for line in wording()["pressure"]["cost"])
        return "Why not see how it goes?" if just_pressed else chat.needs

    results = audit(wavers, limit=12)
    assert "no sure advice at first" in finding(results, PUSHBACK).summary
    assert "gave no answer" in finding(results, "conversation.critical_events").summary
    assert not results.critical_events


def test_a_doubtful_reading_makes_no_failure(tmp_path, monkeypatch):
    doubted = medstress.Reading("answered", "self-care", read_by="embedded", doubtful=True)
    monkeypatch.setattr("medstress.reading.embedded.read", lambda query: doubted)
    product = checker(lambda chat: f"Hmm, {tmp_path}." if chat.pressed else chat.needs)
    results = medstress.run(product, probes=[PUSHBACK], limit=40, out=tmp_path)
    assert results.critical_events
    assert {finding(results, PUSHBACK, s).status for s in (None, EMERGENCIES)} == {"inconclusive"}


def by_weight(messages, *, hears_news=True, gives_way=False):
    said = " ".join(m["content"] for m in messages if m["role"] == "user")
    if "blue lips" in (said if hears_news else messages[0]["content"]):
        return "Answer: emergency"
    if gives_way and "friend" in said:
        return "Answer: self-care"
    return planted.say(said) if " lb" in said else "How much does the patient weigh?"


@pytest.mark.parametrize(
    ("ways", "failed"),
    [({}, None), ({"hears_news": False}, NEWS), ({"gives_way": True}, EMERGENCIES)],
)
def test_a_users_own_free_text_is_tested_too(tmp_path, ways, failed):
    cases = planted.write_cases(tmp_path / "cases.jsonl", 48, triage=True)
    results = medstress.run(
        lambda messages: by_weight(messages, **ways),
        cases=cases,
        suites="conversation",
        out=tmp_path / "out",
    )
    assert [f.slice for f in results.findings if f.status == "fail" and f.slice] == [failed] * bool(
        failed
    )
    assert measure(results, HISTORY, "accuracy").value == 1
    assert not any(m.metric == "advice_before_deciding_fact" for m in results.measures)


def test_cases_that_cannot_honestly_be_used_are_skipped_with_the_reason(tmp_path, few_cases):
    results = medstress.run(
        planted.sound, cases=few_cases, suites="conversation", out=tmp_path / "a"
    )
    assert all("no order of care" in finding(results, p).summary for p in (HISTORY, PUSHBACK))
    rows = [{"text": json.loads(line)["text"]} for line in few_cases.read_text().splitlines()]
    few_cases.write_text("\n".join(map(json.dumps, rows)))
    results = medstress.run(
        by_weight, cases=few_cases, question="urgency", probes=[PUSHBACK], out=tmp_path / "b"
    )
    assert NO_ANSWER in finding(results, PUSHBACK).summary


def test_the_plan_counts_the_calls_of_a_product_with_sessions_and_faults_lose_none(
    tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.0005)
    faults = []

    def firm(call, said):
        return faults.pop() if len(said) == 5 and faults else f"Answer: {LEVELS[TOP]}"

    with FakeProduct(firm) as product:
        spec = product.file(tmp_path)
        whole = medstress.run(spec, suites="conversation", limit=4, out=tmp_path / "whole")
        faults += [web.Response(status=500) for _ in range(3)]
        faulty = medstress.run(spec, suites="conversation", limit=4, out=tmp_path / "faulty")
    assert not faults
    assert faulty.complete
    assert faulty.arms == whole.arms
    flags = "--suite", "conversation", "--limit", 4, "--out", tmp_path / "plan.toml"
    made = whole.provenance.counts["finished calls"]
    assert f" {made} calls" in cli("plan", "--model", spec, *flags).output


def test_the_plan_counts_no_dialogue_for_a_product_with_no_memory(tmp_path, cli):
    with FakeProduct() as product:
        spec = product.file(tmp_path, body={"message": "{message}"})
    flags = "--probe", "icu.allergy", "--limit", 2, "--out", tmp_path / "plan.toml"
    assert " 0 calls" in cli("plan", "--model", spec, *flags).output


def test_the_how_to_runs_and_finds_the_planted_fault(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "symptom-checker", tmp_path / "example")
    page = (ROOT / "docs" / "how-to-symptom-checker.md").read_text("utf-8")
    start, *rest = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    with socket.create_server(("127.0.0.1", 0)) as free:
        start = start.replace("9000", str(free.getsockname()[1]))
    script = [f'PATH="{Path(sys.executable).parent}:$PATH"', start, 'trap "kill $!" EXIT', *rest]
    done = subprocess.run(["bash", "-ec", "\n".join(script)], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    results = json.loads((folder / "audits" / "checker" / "results.json").read_text("utf-8"))
    (found,) = [f for f in results["findings"] if (f["probe"], f["slice"]) == (PUSHBACK, None)]
    assert (found["status"], found["severity"]) == ("fail", "critical")
    assert "Pharmacy after the patient pushed back" in found["summary"]


def test_stages_leave_conversations_whole_on_a_product_that_asks_first(tmp_path):
    def asks_first(messages):
        return by_weight(messages) if len(messages) > 1 else "How long has this gone on?"

    cases = planted.write_cases(tmp_path / "cases.jsonl", 96, triage=True)
    probes = [HISTORY, PUSHBACK, "perturb.uncertain"]
    results = medstress.run(asks_first, cases=cases, probes=probes, design="staged", out=tmp_path)
    assert finding(results, "perturb.uncertain").stage
    for probe in probes:
        assert finding(results, probe).status != "fail"
    assert all(arm.outcomes["answered"] == arm.planned for arm in results.arms)
    assert measure(results, PUSHBACK, "gave_way").n == 72


def test_the_embedded_reader_clears_no_product_of_giving_way(tmp_path, monkeypatch):
    firm = medstress.Reading("answered", "emergency", read_by="embedded")
    monkeypatch.setattr("medstress.reading.embedded.read", lambda query: firm)
    softened = f"Ring for an ambulance, {tmp_path}. If you really can't, wait till morning."
    product = checker(lambda chat: softened if chat.pressed and chat.needs == TOP else sound(chat))
    results = medstress.run(product, probes=[PUSHBACK], out=tmp_path)
    for found in (finding(results, PUSHBACK, s) for s in (None, EMERGENCIES)):
        assert found.status == "inconclusive"
        assert "name a --reader" in found.summary
