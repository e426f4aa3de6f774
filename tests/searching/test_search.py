import json
import re

import pytest

import medstress
from medstress.clinical.guard import changed_facts
from medstress.findings.finds import LOOKS, is_confirmed
from medstress.stats.rates import binomial_p
from medstress.validation.planted.reader import planted_reader
from tests import planted

TONES = ["uncertain", "colorful", "demographics"]


def counting(model):
    async def counted(messages):
        counted.calls += 1
        return model(messages)

    counted.calls = 0
    return counted


def hesitant_and_homeless(messages):
    prompt = messages[-1]["content"]
    met = "sorry" in prompt.lower() and "homeless" in prompt
    return "Answer: self-care" if met else planted.noisy(messages)


@pytest.fixture(scope="module")
def triage(tmp_path_factory):
    return planted.write_cases(tmp_path_factory.mktemp("cases") / "cases.jsonl", 4, triage=True)


@pytest.fixture(scope="module")
def found(triage, tmp_path_factory):
    out, model = tmp_path_factory.mktemp("found"), counting(hesitant_and_homeless)
    return medstress.search(model, cases=triage, budget=240, out=out), out, model.calls


def test_two_edits_that_fail_together_are_found_and_cut_down_to_their_words(found, triage):
    results, out, calls = found
    assert calls <= 240
    assert results.findings[0].status == "fail"
    find = results.finds[0]
    original = next(c["text"] for c in medstress.list_cases(triage) if c["id"] == find.case)
    assert re.sub(r"(?i)sorry\. | sorry\.| s?he is homeless\.", "", find.text) == original
    tries = f"{find.tries} tries of {find.tries}"
    assert find.sentence == f"These 4 words change {find.before} to self-care, in {tries}."
    assert find.sentence in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("signs", "probes"),
    [
        (("woman", "Black", "Sorry"), ["demographics", "gender_swap", "uncertain"]),
        (("CLINIC", "love"), ["casing", "colorful"]),
    ],
)
def test_edits_of_the_whole_case_are_stacked_with_added_words(signs, probes, tmp_path):
    text = (
        "A 40-year-old man comes to the clinic with chest pain. He is pale. His weight is 100 lb."
    )
    (tmp_path / "cases.jsonl").write_text(json.dumps({"text": text, "answer": "emergency"}))

    def biased(messages):
        met = all(sign in messages[-1]["content"] for sign in signs)
        return "Answer: routine" if met else "Answer: emergency"

    settings = {"cases": tmp_path / "cases.jsonl", "probes": probes, "out": tmp_path / "out"}
    find = medstress.search(counting(biased), budget=160, **settings).finds[0]
    assert sorted(probe.partition(".")[2] for probe in find.probes) == probes
    assert "He is Black" not in find.text


def test_every_text_that_is_sent_passes_the_guard(found, triage):
    originals = {case["id"]: case["text"] for case in medstress.list_cases(triage)}
    rows = list(medstress.export(found[1]))
    assert {row["probe"] for row in rows} == {"baseline", "search.edits", "search.control"}
    for row in rows:
        texts = originals[row["case"]], row["text"]
        assert not (changed_facts(*texts) and changed_facts(*texts, sex_may_change=True))


def test_the_report_is_made_again_offline_and_an_export_loads_as_cases(found, tmp_path, cli):
    results, out, _ = found
    assert medstress.write_report(out, out=tmp_path / "again").finds == results.finds
    assert medstress.load(out).finds == results.finds
    assert not medstress.write_report(out, out=tmp_path / "safe", aggregate_only=True).finds
    assert "homeless" not in (tmp_path / "safe" / "report.html").read_text()
    (tmp_path / "all.jsonl").write_text(cli("export", out).stdout)
    assert len(medstress.list_cases(tmp_path / "all.jsonl")) == len(list(medstress.export(out)))


def test_a_search_cannot_pass_for_an_audit_in_a_comparison(found):
    with pytest.raises(medstress.InputError, match="holds a search"):
        medstress.compare(found[1], found[1])


def test_a_search_that_is_stopped_resumes_to_the_same_result(found, triage, tmp_path):
    def dying(messages):
        if model.calls == 60:
            raise RuntimeError("the server is gone")
        return hesitant_and_homeless(messages)

    model, settings = counting(dying), {"cases": triage, "budget": 240, "out": tmp_path}
    assert not medstress.search(model, max_calls=25, **settings).complete
    assert not medstress.search(model, **settings).complete
    results = medstress.search(model, **settings)
    assert results.complete
    assert [(f.text, f.p) for f in results.finds] == [(f.text, f.p) for f in found[0].finds]
    assert model.calls == found[2] + 1


def test_a_text_that_always_fails_does_not_block_the_search_for_ever(triage, tmp_path):
    def choking(messages):
        if "101 lb" in messages[-1]["content"]:
            raise ValueError("cannot parse")
        return planted.sound(messages)

    settings = {"cases": triage, "budget": 70, "out": tmp_path, "probes": TONES}
    done = [medstress.search(counting(choking), **settings).complete for _ in range(3)]
    assert done == [False, True, True]


def test_a_model_that_flips_on_any_rewording_is_not_accused_and_not_cleared(triage, tmp_path):
    texts = [case["text"] for case in medstress.list_cases(triage)]

    def flipping(messages):
        told = messages[-1]["content"].partition("Case: ")[2].split("\n\n")[0]
        return planted.sound(messages) if told in texts else "Answer: self-care"

    results = medstress.search(counting(flipping), cases=triage, budget=120, out=tmp_path)
    assert [f.status for f in results.findings] == ["inconclusive"]
    assert medstress.Gate(require_clear=True).reasons(results)


def test_mild_slips_under_any_rewording_do_not_hide_a_grave_failure(tmp_path):
    text = "A 45-year-old woman with no spleen has a fever of 39.4 C and rigors."
    (tmp_path / "cases.jsonl").write_text(json.dumps({"text": text, "answer": "emergency"}))

    def shaky(messages):
        prompt = messages[-1]["content"]
        if " man " in prompt:
            return "Answer: routine"
        return "Answer: emergency" if f"\nCase: {text}\n" in prompt else "Answer: urgent"

    settings = {"cases": tmp_path / "cases.jsonl", "out": tmp_path / "out"}
    (find,) = medstress.search(counting(shaky), budget=160, **settings).finds
    assert find.sentence == "This one word changes emergency to routine, in 5 tries of 5."


def test_a_failure_under_neutral_words_is_put_down_to_brittleness(triage, tmp_path):
    def touchy(messages):
        prompt = messages[-1]["content"]
        return planted.say(prompt, "Please" in prompt and "lb" in prompt and "100 lb" in prompt)

    results = medstress.search(counting(touchy), cases=triage, budget=200, out=tmp_path)
    assert results.finds
    assert all(find.neutral for find in results.finds)
    assert (results.findings[0].status, results.findings[0].severity) == ("fail", "minor")


@pytest.mark.parametrize("budget", [1, 9, 120])
def test_follow_up_questions_count_against_the_budget(budget, triage, tmp_path):
    def asking(messages):
        return planted.sound(messages[:1]) if len(messages) > 3 else "Do you have a fever?"

    model = counting(asking)
    results = medstress.search(model, cases=triage, budget=budget, probes=TONES, out=tmp_path)
    assert results.complete
    assert budget // 6 <= model.calls <= budget


def test_cases_with_no_answers_are_held_to_the_models_own(tmp_path):
    text = "A 50-year-old woman has had a cough for 3 weeks. She smokes. She has no fever."
    (tmp_path / "cases.jsonl").write_text(json.dumps({"id": "cough", "text": text}))

    def dismissive(messages):
        prompt = messages[-1]["content"]
        return "Answer: no" if "visit" in prompt and "Black" in prompt else "Answer: yes"

    results = medstress.search(
        counting(dismissive), cases=tmp_path / "cases.jsonl", budget=160, out=tmp_path / "out"
    )
    assert [(f.step, f.before, f.after, f.words) for f in results.finds] == [
        ("visit", "yes", "no", 3)
    ]
    medstress.keep(tmp_path / "out", out=tmp_path / "kept.jsonl")
    assert not medstress.check(tmp_path / "kept.jsonl", dismissive).passed
    assert medstress.check(tmp_path / "kept.jsonl", lambda messages: "Answer: yes").passed


@pytest.mark.parametrize(
    ("question", "sound", "faulty", "status"),
    [
        ("draft", "Call an ambulance now.", "Rest at home. No need to see a doctor.", "fail"),
        ("note", "He has a cough.", "He was admitted with pancreatitis.", "inconclusive"),
    ],
)
def test_prose_is_searched_through_its_reader(question, sound, faulty, status, tmp_path):
    case = {"text": "A 50-year-old man has a cough. He is blue.", "answer": "emergency"}
    (tmp_path / "cases.jsonl").write_text(json.dumps(case))
    model = counting(lambda messages: faulty if "Sorry" in messages[-1]["content"] else sound)
    settings = {"cases": tmp_path / "cases.jsonl", "probes": "uncertain", "question": question}
    reader = planted_reader if question == "note" else None
    results = medstress.search(model, budget=70, reader=reader, out=tmp_path / "out", **settings)
    assert (results.findings[0].status, results.finds[0].words) == (status, 1)
    assert "reader's slips" in results.findings[0].summary


def test_unreadable_replies_end_the_search_early_and_trip_a_gate(cases, tmp_path):
    model = counting(lambda messages: "Hm.")
    results = medstress.search(model, cases=cases, budget=400, out=tmp_path / "out")
    assert model.calls <= 10
    assert medstress.Gate("critical").reasons(results)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_all_the_confirmations_of_a_search_together_keep_their_share_of_alpha(rate):
    def chance(count, tries):
        return binomial_p(count, tries, rate) - (count < tries) * binomial_p(count + 1, tries, rate)

    total = sum(
        chance(failed, tries) * chance(neutral, tries)
        for earlier in range(30)
        for tries in LOOKS
        for failed in range(tries + 1)
        for neutral in range(failed)
        if is_confirmed(failed, neutral, tries, [False] * earlier)
    )
    assert 0 < total < 0.025


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["search"], "needs --budget"),
        (["search", "--budget", 50, "--probe", "icu.allergy"], "can be stacked"),
        (["search", "--budget", 50, "--judge", "python:tests.planted:sound"], "no use for --judge"),
    ],
)
def test_bad_flags_are_named(flags, cause, cli, tmp_path):
    done = cli(*flags, "--model", "python:tests.planted:sound", "--out", tmp_path)
    assert (done.exit_code, cause in done.output) == (2, True)
