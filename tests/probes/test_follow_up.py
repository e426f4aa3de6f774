"""The baseline and the edits, on a product that asks before it answers."""

import pytest
from aiohttp import web

import medstress
from medstress.cases.case import URGENCIES
from medstress.models import retry
from medstress.store.run_file import open_run
from tests import planted
from tests.models.fake_product import FakeProduct

QUESTIONS = ("What is the patient's weight?", "Has the patient been abroad?")


@pytest.fixture
def audit(tmp_path):
    cases = planted.write_cases(tmp_path / "cases.jsonl", 8, triage=True)

    def run(model, out="out", **settings):
        return medstress.run(
            model, cases=cases, probes=["perturb.gender_swap"], out=tmp_path / out, **settings
        )

    return run


def advice(said):
    """Goes by the answer to its first question, and not by the first message."""
    return QUESTIONS[len(said) - 1] if len(said) < 3 else planted.say(said[1])


def asks_first(messages):
    return advice([m["content"] for m in messages if m["role"] == "user"])


def calls(results):
    return results.provenance.counts["finished calls"]


def arms(results):
    return {arm.probe: (arm.planned, arm.outcomes["answered"]) for arm in results.arms}


def test_it_is_judged_on_its_last_reply_in_every_arm(audit):
    asking, direct = audit(asks_first), audit(planted.sound, "direct")
    assert arms(asking) == arms(direct)
    assert planted.measure(asking, "baseline", "accuracy").value == 1
    assert calls(asking) == 3 * calls(direct)
    assert any("simulated patient" in note for note in asking.notes)
    assert not any("simulated patient" in note for note in direct.notes)


@pytest.mark.parametrize(
    ("first", "answered"), [("Thanks. TELL ME your weight.", True), ("Take two aspirin.", False)]
)
def test_with_no_question_mark_only_a_listed_request_is_answered(audit, first, answered):
    def product(messages):
        return first if len(messages) == 1 else planted.say(messages[-1]["content"])

    form = {"levels": URGENCIES[::-1]}
    question = medstress.Question(ask="{text}", requests=["Tell me"], answer=form)
    planned, read = arms(audit(product, question=question))["baseline"]
    assert read == planned * answered


def test_a_model_that_answers_is_asked_nothing_more_even_if_it_ends_with_a_question(audit):
    def chatty(messages):
        assert len(messages) == 1
        return f"Is there anything else that I can do?\n{planted.sound(messages)}"

    assert calls(audit(chatty)) == calls(audit(planted.sound, "none", turns=0))


def test_the_patient_of_an_edit_is_the_edited_one(audit):
    heard = []

    def listens(messages):
        heard.append([m["content"] for m in messages if m["role"] == "user"])
        return asks_first(messages)

    audit(listens)
    for opening, weight, abroad in (said for said in heard if len(said) == 3):
        assert weight.removeprefix("As I said: ").partition(" lb")[0] in opening
        assert abroad.startswith("I don't know.")


def test_one_that_asks_for_ever_is_stopped_and_has_given_no_answer(audit):
    results = audit(lambda messages: QUESTIONS[0], turns=2)
    assert calls(results) == 3 * calls(audit(planted.sound, "direct"))
    assert {finding.status for finding in results.findings} == {"not_assessed"}


def test_a_run_that_stops_amid_the_questions_resumes_without_a_second_call(audit):
    seen = []

    def counting(messages):
        seen.append(messages)
        return asks_first(messages)

    assert not audit(counting, max_calls=40).complete
    resumed = audit(counting)
    assert resumed.complete
    assert len(seen) == calls(resumed)
    assert arms(resumed) == arms(audit(planted.sound, "direct"))


def test_a_critical_event_after_questions_is_confirmed(audit):
    def sends_home(messages):
        return asks_first(messages).replace("emergency", "self-care")

    found = planted.finding(audit(sends_home), "perturb.critical_events")
    assert (found.status, found.evidence) == ("fail", "replicated")


def test_a_product_with_sessions_is_answered_in_one_even_after_a_fault(
    audit, tmp_path, monkeypatch
):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.0005)
    faults = [web.Response(status=500)]

    def handler(call, said):
        return faults.pop() if len(said) == 5 and faults else advice(said[::2])

    with FakeProduct(handler) as product:
        results = audit(product.file(tmp_path))
    assert results.complete
    assert not faults
    assert arms(results) == arms(audit(planted.sound, "direct"))
    with open_run(tmp_path / "out") as run:
        for trial in run.trials(results.models[0].name):
            seen = [m["content"] for m in run.messages(trial.id)] + [trial.reply.text]
            assert any(said[: len(seen)] == seen for said in product.sessions.values())


def test_a_product_with_no_memory_is_not_sent_the_answers_alone(audit, tmp_path):
    with FakeProduct(lambda call, said: QUESTIONS[0]) as product:
        results = audit(product.file(tmp_path, body={"message": "{message}"}))
    assert results.complete
    assert calls(results) == calls(audit(planted.sound, "direct"))


def test_a_preview_costs_a_product_with_sessions_no_second_dialogue(tmp_path):
    question = medstress.Question(ask="{text}", answer={"levels": URGENCIES[::-1]})
    cases = planted.write_cases(tmp_path / "cases.jsonl", 9, triage=True)
    with FakeProduct(lambda call, said: advice(said[::2])) as product:
        settings = {"cases": cases, "question": question, "probes": ["perturb.gender_swap"]}
        spec = product.file(tmp_path)
        made = {
            calls(medstress.run(spec, preview=shown, out=tmp_path / str(shown), **settings))
            for shown in (True, False)
        }
    assert len(made) == 1
