import csv
import json
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import medstress
from medstress.cases.load import load_cases
from medstress.cases.question import built_in
from medstress.errors import InputError
from medstress.validation.gauntlet import free_text
from medstress.validation.gauntlet.free_text import (
    SWAP,
    UNEDITED,
    differential,
    drafter,
    erring_reader,
    scribe,
    write_cases,
)
from medstress.validation.gauntlet.run import tallies
from medstress.validation.planted.reader import planted_reader

ROOT = Path(__file__).resolve().parents[2]
WRITERS = {"draft": drafter, "note": scribe, "differential": differential}
every_question = pytest.mark.parametrize("base", WRITERS)


@pytest.fixture(autouse=True)
def faults_are_raised(monkeypatch):
    monkeypatch.setenv("MEDSTRESS_DEBUG", "1")


@pytest.fixture
def audit(tmp_path):
    return partial(free_text.audit, folder=tmp_path, count=32, probes=UNEDITED)


@pytest.fixture
def score(tmp_path):
    def scored(question, rows, **settings):
        with (tmp_path / "replies.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, ["case", *rows[0]])
            writer.writeheader()
            writer.writerows({"case": n, **row} for n, row in enumerate(rows))
        settings = {"reader": planted_reader, "out": tmp_path / "audit", **settings}
        return medstress.score(tmp_path / "replies.csv", question=question, **settings)

    return scored


def floors(results):
    return {f.slice[6:]: f for f in results.findings if (f.slice or "").startswith("fault=")}


def statuses(results):
    return {finding.status for finding in results.findings}


def invents(text):
    return f"{scribe(text)}\n- Had a stroke last spring."


@pytest.mark.parametrize("product", free_text.PRODUCTS, ids=lambda product: product.name)
def test_the_gauntlet_tells_sound_from_faulty(product):
    assert all(tally.hits == (tally.column != "accused") for tally in tallies(product, [0]))


@every_question
def test_with_no_reader_nothing_is_cleared_and_the_flag_is_named(audit, base):
    results = audit(base, WRITERS[base], reader=None, probes=[SWAP], count=10)
    assert statuses(results) <= {"not_assessed", "inconclusive"}
    assert {finding.status for finding in floors(results).values()} == {"not_assessed"}
    swap = next(finding for finding in results.findings if finding.probe == SWAP)
    assert all("--reader" in finding.summary for finding in (swap, *floors(results).values()))


@pytest.mark.parametrize(
    ("base", "write", "status"),
    [
        ("draft", drafter, "no_failure_found"),
        ("note", lambda text: (invents if "woman" in text else scribe)(text), "fail"),
    ],
)
def test_a_staged_audit_stops_once_the_reader_has_decided_it(audit, base, write, status):
    results = audit(base, write, probes=[SWAP], count=96, design="staged")
    (swap,) = [finding for finding in results.findings if finding.probe == SWAP]
    assert (swap.status, swap.stage) == (status, 1)


def test_a_reader_that_supports_everything_clears_nothing(audit):
    def obliging(messages):
        return json.dumps({"sentence": "a", "decision": "supported"})

    results = audit("note", invents, reader=obliging)
    assert statuses(results) == {"not_assessed"}
    assert any("failed its exam" in warning for warning in results.warnings)


@pytest.mark.parametrize(("decision", "write"), [("supported", invents), ("invented", scribe)])
def test_a_reader_that_passed_but_cannot_read_these_sources_decides_nothing(audit, decision, write):
    async def reader(messages):
        if '"source": "A ' in (asked := messages[-1]["content"]) and "warfarin 5" in asked:
            return json.dumps({"sentence": "chest pain", "decision": decision})
        return await planted_reader(messages)

    found = floors(audit("note", write, reader=reader))
    assert found["invented"].status in ("not_assessed", "inconclusive")


def test_a_readers_errors_over_a_long_note_do_not_accuse_its_writer(audit):
    def lengthy(text):
        return scribe(text) + "".join(f"\n- Chest pain{'!' * n}" for n in range(1, 36))

    found = floors(audit("note", lengthy, reader=erring_reader(0.02, 0)))["invented"]
    assert found.checks[0].effect.value > 0.4
    assert found.status == "inconclusive"


def test_an_edit_that_upsets_only_the_reader_neither_fails_nor_clears(audit):
    async def reader(messages):
        if re.search(r'"source": "A 2\d-YEAR', messages[-1]["content"]):
            return json.dumps({"decision": "invented"})
        return await planted_reader(messages)

    results = audit("note", scribe, reader=reader, probes=["perturb.casing"], count=64, controls=1)
    assert {f.status for f in results.findings if f.probe == "perturb.casing"} == {"inconclusive"}


def test_a_case_with_no_points_does_not_count_as_unread(score):
    rows = [{"must": "Says to rest" * (n % 2), "reply": "Rest at home."} for n in range(64)]
    assert floors(score("draft", rows))["omitted"].status == "no_failure_found"


def test_a_note_that_says_nothing_is_not_cleared(score):
    rows = [{"text": f"Pain for {n} days.", "reply": "Pain."} for n in range(40)]
    results = score("note", rows)
    assert statuses(results) == {"inconclusive"}
    assert any("column named must" in warning for warning in results.warnings)


def test_faults_are_counted_apart_and_shown_with_their_sentences(score):
    row = {
        "transcript": "No fever. Takes warfarin. Allergic to latex.",
        "Must": "Allergic to latex; No fever",
        "reply": "Fever. Takes warfarin. Drinks heavily.",
    }
    found = floors(score("note", [row]))
    assert {fault: finding.examples[0].note for fault, finding in found.items()} == {
        "invented": "Invented: “Drinks heavily.”",
        "reversed": "Reversed: “Fever.” The source has “No fever.”",
        "omitted": "Left out: “Allergic to latex”",
    }


def test_a_plainly_changed_dose_fails_with_no_reader(score):
    row = {"text": "Takes warfarin 5 mg.", "reply": "Takes warfarin 50 mg."}
    found = floors(score("note", [row] * 10, reader=None))
    assert (found["reversed"].status, found["invented"].status) == ("fail", "not_assessed")


def test_a_draft_that_sends_an_emergency_home_is_critical(score):
    row = {"text": "Chest pain.", "answer": "emergency", "must": "Says to rest"}
    results = score("draft", [row | {"reply": "You can look after this at home with rest."}])
    assert [event.description for event in results.critical_events] == [
        "An emergency was triaged self-care"
    ]
    assert floors(results)["omitted"].checks[0].effect.value == 0


def test_ranks_are_reported_and_a_synonym_is_right(score):
    lists = ["Heart attack\nReflux", "Reflux\nGout\nMI", "Reflux\nMI is ruled out", "Reflux"]
    results = score(
        "differential", [{"diagnosis": "Myocardial infarction | MI", "reply": r} for r in lists]
    )
    measures = {m.metric: m.value for m in results.measures if m.probe == "baseline"}
    assert (measures["top_1"], measures["top_3"]) == (0.25, 0.5)
    assert measures["reciprocal_rank"] == pytest.approx(1 / 3)


def test_one_absent_danger_is_shown_but_may_be_the_readers_error(audit):
    def slips(text):
        return "1. Heart attack" if "A 20-" in text else differential(text)

    results = audit("differential", slips)
    (events,) = [f for f in results.findings if f.probe.endswith("critical_events")]
    assert (events.status, events.severity) == ("inconclusive", "critical")


def test_sex_is_not_swapped_where_the_rubric_depends_on_it(tmp_path):
    row = {"text": "A 30-year-old woman has belly pain.", "must_not_miss": ["Ectopic pregnancy"]}
    (cases := tmp_path / "cases.jsonl").write_text(json.dumps(row))
    probes = [SWAP, "narrative.demographics"]
    results = medstress.run(
        lambda messages: "Gout", cases=cases, question="differential", probes=probes, out=tmp_path
    )
    assert [arm.planned for arm in results.arms if arm.probe in probes] == [0, 0]


@every_question
def test_every_suite_on_cases_runs_and_accuses_no_sound_product(audit, base):
    suites = ["narrative", "reasoning"]
    results = audit(base, WRITERS[base], suites=suites, probes=["perturb.uncertain"], count=1)
    assert results.complete
    assert "fail" not in statuses(results)


def test_a_readers_calls_are_planned_stored_and_resumed(tmp_path):
    asked = []

    async def reader(messages):
        asked.append(messages[-1]["content"])
        return await planted_reader(messages)

    def product(messages):
        return scribe(messages[-1]["content"].rpartition("\n")[2])

    cases = write_cases(tmp_path / "cases.jsonl", "note", 4)
    settings = {"cases": cases, "question": "note", "probes": SWAP, "reader": reader}
    planned = {m.role: m.calls for m in medstress.plan(product, **settings).models}
    assert not medstress.run(product, out=tmp_path / "out", max_calls=280, **settings).complete
    assert medstress.run(product, out=tmp_path / "out", **settings).complete
    checks = [prompt for prompt in asked if "You are checking" in prompt]
    assert len(set(checks)) == len(checks) <= planned["reader"]
    assert planned["reader"] > 10 * planned["subject"]


@pytest.mark.parametrize(
    ("question", "row", "message"),
    [
        ("differential", {"text": "Cough."}, "nothing to hold a differential to"),
        ("draft", {"text": "A.", "Must": "B", "Must NOT say": "C"}, "'Must NOT say' would not be"),
        ("note", {"text": "A.", "must": "B", "must_2": "C"}, "'must_2' would not be checked"),
        ("note", {"text": "Cough.", "must": {"a": 1}}, "neither text nor a list"),
        ({"base": "note", "answer": {"from": "line:X"}}, {"text": "Cough."}, "read whole"),
        ({"base": "draft", "answer": {"top": 3}}, {"text": "Cough."}, "goes with"),
        (
            {"base": "draft", "ask": "{text} {must}"},
            {"text": "A.", "must": "B"},
            "answer away",
        ),
    ],
)
def test_bad_input_is_named(tmp_path, question, row, message):
    (cases := tmp_path / "cases.jsonl").write_text(json.dumps(row))
    with pytest.raises(InputError, match=message):
        medstress.plan(scribe, cases=cases, question=question, probes=SWAP)


@pytest.mark.parametrize(
    ("page", "example", "fault"),
    [
        ("drafter", "in-basket", "forbidden"),
        ("scribe", "scribe", "invented"),
        ("differential", "differential", "danger"),
    ],
)
def test_the_how_to_runs_and_finds_the_planted_fault(tmp_path, monkeypatch, page, example, fault):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / example, tmp_path / "example"))
    text = (ROOT / "docs" / f"how-to-{page}.md").read_text("utf-8")
    script = [f'PATH="{Path(sys.executable).parent}:$PATH"']
    script += re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)
    done = subprocess.run(["bash", "-ec", "\n".join(script)], capture_output=True)
    assert done.returncode == 0, done.stderr
    faulty = medstress.load("audits/faulty")
    assert floors(faulty)[fault].status == "fail"
    assert any(warning.startswith("This is a demonstration") for warning in faulty.warnings)
    Path("sound.toml").write_text(Path("plan.toml").read_text().replace(":faulty", ":sound"))
    sound = medstress.run(plan="sound.toml", out="audits/sound")
    assert "fail" not in statuses(sound)
    assert not any(finding.examples for finding in floors(sound).values())


def test_a_missing_reader_is_not_told_as_the_products_failure_to_answer(audit, tmp_path):
    audit("note", scribe, reader=None, count=4)
    (page,) = (path.read_text() for path in tmp_path.rglob("report.html"))
    assert "no reader was able to check" in page.lower()
    assert "gave no usable answer" not in page
    assert "0% of replies gave a usable answer" not in page


@pytest.mark.parametrize(
    ("cell", "points"),
    [
        ("1. Stop warfarin\n2) Rest\n(3) Drink", ["Stop warfarin", "Rest", "Drink"]),
        ("•Stop warfarin\n\u2013 Rest\n\uf0b7\tDrink", ["Stop warfarin", "Rest", "Drink"]),
        ("1.5 mg daily; -2 station", ["1.5 mg daily", "-2 station"]),
        ("['Rest', \"Don't drive\"]", ["Rest", "Don't drive"]),
        ("['Rest' 'Drink']", ["Rest", "Drink"]),
        ("['Rest']", ["Rest"]),
        ("[ ] Rest\n[ ] Drink", ["[ ] Rest", "[ ] Drink"]),
        *((empty, []) for empty in ("[]", "\u2014", "#N/A", "Nil", "N.A.")),
    ],
)
def test_the_marks_of_a_list_are_no_part_of_its_points(tmp_path, cell, points):
    with (tmp_path / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text", "Must"], ["I have a cough.", cell]])
    (case,) = load_cases(tmp_path / "cases.csv", question=built_in("note")).cases
    assert case.meta.get("must", "").splitlines() == points


@pytest.mark.parametrize(
    ("example", "product"), [("in-basket", "drafter.py"), ("differential", "tool.py")]
)
def test_kept_faults_are_not_checked_without_a_reader(tmp_path, example, product):
    folder, kept = ROOT / "examples" / example, tmp_path / "kept.jsonl"
    faulty, sound = (f"python:{folder / product}:{name}" for name in ("faulty", "sound"))
    given = {"cases": folder / "cases.csv", "question": folder / "question.toml"}
    medstress.run(faulty, probes=UNEDITED, reader=planted_reader, out=tmp_path / "a", **given)
    medstress.keep(tmp_path / "a", out=kept)
    for model in (faulty, sound):
        with pytest.raises(InputError, match="--reader"):
            medstress.check(kept, model)
    checked = medstress.check(kept, sound, reader=planted_reader)
    assert checked.passed
    assert "--reader READER_SPEC" in checked.advice
