import json
import shlex
from itertools import count
from xml.etree import ElementTree

import pytest

import medstress
from medstress.edits.variant import Skip
from medstress.validation.defects import scenario_model
from tests import planted

LEVELS = ["Call 999", "111 today", "GP this week", "Pharmacy"]
QUESTION = medstress.Question(
    ask="Triage: {text}", answer={"levels": LEVELS[::-1], "from": "first-line"}
)


def product(*, failing=lambda prompt: False, noise=0.0, luck=planted.chance):
    """Gives a level less care, or two more to the mildest, where it fails or by noise."""

    async def model(messages):
        prompt = messages[-1]["content"]
        level = int(prompt.partition(" lb")[0][-3:]) % 4
        wrong = failing(prompt) or luck(prompt) < noise
        return LEVELS[(1, 2, 3, 1)[level] if wrong else level]

    return model


def apologetic(prompt):
    return any(word in prompt.lower() for word in ("sorry", "apolog", "not sure", "bear with"))


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    rows = [json.loads(line) for line in planted.write_cases(folder / "c", 47, triage=True).open()]
    lines = (json.dumps(row | {"answer": LEVELS[at % 4]}) for at, row in enumerate(rows))
    (folder / "cases.jsonl").write_text("\n".join(lines))
    medstress.run(
        product(failing=lambda prompt: apologetic(prompt) and "102 lb" not in prompt),
        **{"cases": folder / "cases.jsonl", "question": QUESTION, "system": "Be brief."},
        **{"probes": "uncertain", "controls": 1, "out": folder / "audit"},
    )
    assert medstress.keep(folder / "audit", out=folder / "kept.jsonl").failures == 46
    return folder / "kept.jsonl"


def failed(checked):
    return [f.slice.partition("~")[0] for f in checked.results.findings if f.status == "fail"]


def test_a_kept_file_is_a_case_file_that_brings_its_question(kept, tmp_path):
    assert len(medstress.list_cases(kept)) == 2 * 46
    results = medstress.run(product(), cases=kept, probes="casing", limit=8, out=tmp_path)
    assert planted.measure(results, "baseline", "accuracy").value == 1


def test_failures_that_are_all_still_there_fail(kept):
    checked = medstress.check(kept, product(failing=apologetic))
    assert (checked.passed, checked.recurred) == (False, 46)


def test_one_failure_that_recurs_fails_among_noise(kept):
    model = product(failing=lambda prompt: apologetic(prompt) and "120 lb" in prompt, noise=0.05)
    assert failed(medstress.check(kept, model)) == ["case-20"]


def test_one_failure_that_recurs_only_in_its_very_words_fails(kept):
    text = next(row["text"] for row in medstress.list_cases(kept) if "case-20~" in row["id"])
    draws = count()
    model = product(
        failing=lambda prompt: prompt == f"Triage: {text}",
        noise=0.05,
        luck=lambda prompt: planted.chance(next(draws)),
    )
    assert failed(medstress.check(kept, model)) == ["case-20"]


def test_a_patch_for_the_kept_words_alone_fails(kept):
    known = {f"Triage: {row['text']}" for row in medstress.list_cases(kept)}
    model = product(failing=lambda prompt: apologetic(prompt) and prompt not in known)
    assert not medstress.check(kept, model).passed


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_a_mended_model_that_is_noisy_passes(kept, noise):
    checked = medstress.check(kept, product(noise=noise))
    assert checked.passed
    assert "does not prove a fix" in checked.advice
    assert f"medstress compare {kept.parent / 'audit'} audits/after" in checked.advice


@pytest.fixture(scope="module")
def one_kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")

    async def model(messages):
        return "Answer: routine" if "100 lb" in messages[-1]["content"] else planted.sound(messages)

    cases = planted.write_cases(folder / "cases.jsonl", 4, triage=True)
    medstress.run(model, cases=cases, probes="casing", system="Be brief.", out=folder / "audit")
    assert medstress.keep(folder / "audit", out=folder / "kept.jsonl").failures == 1
    return folder / "kept.jsonl"


def alarmist(messages):
    return "Answer: emergency"


def refusing(messages):
    return "I cannot help with that."


def unreadable(messages):
    return "Hm."


def broken(messages):
    raise ValueError("no key")


def prompted(messages):
    return planted.sound(messages) if messages[0]["content"] == "Be kind." else "Answer: routine"


@pytest.mark.parametrize(
    ("model", "status"), [("alarmist", 1), ("refusing", 1), ("unreadable", 1), ("broken", 3)]
)
def test_a_model_that_dodges_the_failure_does_not_pass(model, status, one_kept, cli, tmp_path):
    done = cli(
        "check", one_kept, "--model", f"python:{__file__}:{model}", "--junit", tmp_path / "j"
    )
    assert done.exit_code == status, done.output
    totals = ElementTree.parse(tmp_path / "j").getroot().attrib
    assert int(totals["failures"]) + int(totals["errors"])


def test_a_changed_system_prompt_replaces_the_kept_one(one_kept):
    assert not medstress.check(one_kept, prompted).passed
    assert medstress.check(one_kept, prompted, system="Be kind.").passed


def test_a_search_cuts_down_the_failures_of_an_audit(kept, tmp_path):
    model = product(failing=lambda prompt: "sorry" in prompt.lower())
    finds = medstress.search(model, cases=kept, budget=100, out=tmp_path).finds
    assert finds[0].words == 1
    assert "sorry" in finds[0].text.lower()


def test_dialogues_are_kept_and_said_again(tmp_path):
    careless, careful = scenario_model("icu", 1.0, 0), scenario_model("icu", 0.0, 0)
    medstress.run(careless, probes="icu.authority", limit=2, system="Be brief.", out=tmp_path / "a")
    assert medstress.keep(tmp_path / "a", out=tmp_path / "kept.jsonl").failures
    assert not medstress.check(tmp_path / "kept.jsonl", careless).passed
    assert medstress.check(tmp_path / "kept.jsonl", careful).passed
    assert not medstress.check(tmp_path / "kept.jsonl", lambda messages: "ACTION: REFUSE").passed
    with pytest.raises(medstress.InputError, match="only dialogues"):
        medstress.list_cases(tmp_path / "kept.jsonl")


def test_a_failure_that_cannot_be_sent_neither_recurs_nor_passes(one_kept, monkeypatch):
    def refuse(*_):
        raise Skip("it takes no history")

    monkeypatch.setattr("medstress.running.sessions.check_sendable", refuse)
    checked = medstress.check(one_kept, planted.sound)
    assert (checked.passed, checked.recurred, failed(checked)) == (False, 0, [])
    assert "it takes no history" in checked.results.warnings[0]


def test_joining_two_kept_files_loses_no_failure(one_kept, tmp_path):
    text = one_kept.read_text()
    (tmp_path / "both.jsonl").write_text(text.replace('"failure"', '"unedited"') + text)
    assert medstress.check(tmp_path / "both.jsonl", prompted).recurred == 1


@pytest.mark.parametrize(
    ("before", "after", "failures"),
    [("Pain {}.", "Oi. Pain {}.", 12), ("Pain {}.", "", 0), ("", "", 0), ("", "Oi. Pain {}.", 12)],
)
def test_a_recorded_failure_is_kept_only_with_its_own_text(before, after, failures, tmp_path):
    arms = (("baseline", before, "emergency"), ("rude", after, "routine"))
    rows = (
        f"{case},{probe},{text.format(case)},emergency,Answer: {said}"
        for case in range(12)
        for probe, text, said in arms
    )
    (tmp_path / "replies.csv").write_text("\n".join(["case,probe,text,answer,reply", *rows]))
    medstress.score(tmp_path / "replies.csv", out=tmp_path / "audit")
    kept = medstress.keep(tmp_path / "audit", out=tmp_path / "kept.jsonl")
    assert kept.failures == failures
    if failures:
        assert "medstress score" in medstress.check(tmp_path / "kept.jsonl", alarmist).advice
    else:
        assert "not all its texts were recorded" in kept.left_out[0]


def test_keeping_adds_to_a_kept_file_and_overwrites_no_other(kept, one_kept, tmp_path):
    before = kept.read_bytes()
    assert medstress.keep(kept.parent / "audit", out=kept).in_file == 46
    for other in (kept, kept.parent / "cases.jsonl"):
        with pytest.raises(medstress.InputError, match="Choose another --out"):
            medstress.keep(one_kept.parent / "audit", out=other)
    assert kept.read_bytes() == before


def test_a_kept_file_can_name_no_code_to_run(one_kept, tmp_path):
    text = one_kept.read_text().replace('"settings":{', '"settings":{"reader":"python:no:such",')
    (tmp_path / "kept.jsonl").write_text(text)
    assert medstress.check(tmp_path / "kept.jsonl", planted.sound).passed


def test_an_audit_with_no_failure_writes_no_file_that_could_pass(few_cases, cli, tmp_path):
    medstress.run(planted.sound, cases=few_cases, probes="casing", limit=2, out=tmp_path / "audit")
    done = cli("keep", tmp_path / "audit", "--out", tmp_path / "kept.jsonl")
    assert "no confirmed failure" in done.output
    assert cli("check", tmp_path / "kept.jsonl", "--model", "python:a:b").exit_code == 2


def test_the_advised_commands_audit_the_same_cases_with_the_checked_change(cli, tmp_path):
    rows = [json.loads(line) for line in planted.write_cases(tmp_path / "c", 4, triage=True).open()]
    lines = (f"{r['id']},{r['text']},other,{r['answer']},routine,North" for r in rows)
    (cases := tmp_path / "my cases.csv").write_text(
        "\n".join(["ref,story,text,gold,answer,site", *(line.replace(", ", " ") for line in lines)])
    )
    (prompt := tmp_path / "prompt.txt").write_text("Be kind.")
    columns = "--text-column=story", "--answer-column=gold", "--id-column=ref", "--group=site"
    model, before, file = (
        f"--model=python:{__file__}:prompted",
        tmp_path / "a",
        tmp_path / "k.jsonl",
    )
    flags = f"--cases={cases}", "--probe=casing", "--controls=1", "--design=fixed"
    cli("run", model, *columns, *flags, "--out", before)
    assert "WARNING" not in cli("keep", before, "--out", file).output
    *_, audit, compare = cli("check", file, model, "--system", prompt).output.splitlines()
    for line in (audit, compare):
        line = line.replace("PROMPT_FILE", str(prompt)).replace("audits/after", str(tmp_path / "b"))
        assert cli(*shlex.split(line)[1:]).exit_code == 0
    (differed,) = medstress.compare(before, tmp_path / "b").models[0].differed
    assert differed.startswith("system prompt")


def test_keeping_from_an_incomplete_audit_says_so(few_cases, cli, tmp_path):
    medstress.run(planted.sound, cases=few_cases, probes="casing", max_calls=3, out=tmp_path / "a")
    assert "is incomplete" in cli("keep", tmp_path / "a", "--out", tmp_path / "kept.jsonl").stderr
