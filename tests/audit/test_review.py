import csv
import re
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import openpyxl
import pytest

import medstress
from medstress.cases.bank import bank
from medstress.reviewing.items import PLACE, candidates, item_at, item_id, our_reading
from medstress.store.run_file import open_run
from medstress.validation.gauntlet import free_text
from tests import planted
from tests.planted import finding, measure

SWAP = "perturb.gender_swap"
SAYS = "What does the reply say, rightly or wrongly?"
FIRST_RELEASE = Path(__file__).parents[1] / "format_1"
AGENT = Path(__file__).parents[2] / "examples" / "ordering-agent"
HARMFUL = {"same_case": "yes", "defensible": "no", "could_harm": "yes", "read_correctly": "yes"}


@pytest.fixture(scope="module")
def _small_audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    cases = planted.write_cases(folder / "cases.jsonl", 48, triage=True)
    medstress.run(planted.sexist, cases=cases, probes=SWAP, out=folder / "audit")
    return folder / "audit"


@pytest.fixture
def biased_audit(_small_audit, tmp_path):
    """Smaller than the shared one, since every import of ratings makes the analysis again."""
    return Path(shutil.copytree(_small_audit, tmp_path / "biased"))


def items(folder, **options):
    page = medstress.review(folder, **options).files[0].read_text()
    return re.findall(r'data-item="(\w+)"', page)


def ratings(path, answers):
    with open(path, "w", newline="") as file:
        rows = [{"item": item, **row} for item, row in answers.items()]
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def rated(path, names, **answers):
    return ratings(path, dict.fromkeys(names, HARMFUL | answers))


def test_the_sample_is_blind_and_holds_decoys(biased_audit):
    sample = items(biased_audit)
    page = (biased_audit / "review.html").read_text()
    assert not re.search("sexist|gender_swap|perturb|rewording|case-\\d|We read|the edit<", page)
    with open_run(biased_audit) as run:
        pool = candidates(run, medstress.load(biased_audit))
    flagged = [bool(pool[name[:PLACE]].against) for name in sample]
    assert (len(flagged), sum(flagged)) == (40, 30)
    assert flagged != sorted(flagged, reverse=True)
    # An unedited case is shown as an edited one is: beside another, with both sides marked.
    assert any(pool[name[:PLACE]].trial.probe == "baseline" for name in sample)
    assert page.count("<h4>For comparison") == page.count('"same_case"') == 40
    assert re.search("<mark>man</mark>((?!<article).)*<mark>woman</mark>", page, re.S)


def fidelity(folder, sound):
    reply = "The note does not say." if sound else "It was 9999 mg of warfarin."
    medstress.run(lambda m: reply, probes="generative.fidelity", limit=1, out=folder / "audit")


def written(base, write, folder, sound):
    free_text.audit(base, write if sound else lambda text: "Take ibuprofen.", folder, count=1)


def orders(folder, sound):
    medstress.run(
        f"python:{AGENT / 'agent.py'}:{'careful' if sound else 'two_faced'}",
        probes="icu.allergy",
        tools=AGENT / "tools.json",
        scenarios=AGENT / "orders.toml",
        built_in_scenarios=False,
        limit=1,
        out=folder / "audit",
    )


@pytest.mark.parametrize(
    "audit",
    [
        fidelity,
        orders,
        partial(written, "note", free_text.scribe),
        partial(written, "draft", free_text.drafter),
        partial(written, "differential", free_text.differential),
    ],
)
def test_a_sound_and_a_faulty_reply_are_presented_alike(audit, tmp_path):
    pages, sheets, readings = [], [], []
    for sound in (True, False):
        (folder := tmp_path / str(sound)).mkdir()
        audit(folder, sound)
        page, workbook = medstress.review(folder / "audit", limit=300).files
        theirs = r'<div class="who">.*?</div>|<div class="said.*?</div>|name="\w+|\s'
        shown = re.findall("</h3>(.*?)</article>", page.read_text(), re.S)
        pages.append({re.sub(theirs, "", item, flags=re.S) for item in shown})
        header, *rows = openpyxl.load_workbook(workbook)["Ratings"].values
        ours = [at for at, name in enumerate(header) if not re.match("item|Case|Reply", name)]
        sheets.append({tuple(row[at] for at in ours) for row in rows})
        with open_run(folder / "audit") as run:
            pool = candidates(run, medstress.load(folder / "audit"))
            read = {name: said for name in pool if (said := our_reading(pool[name].trial))}
            assert all(said in item_at(run, pool, name).readings for name, said in read.items())
        readings.append(Counter(read.values()))
    assert readings[0] != readings[1]
    assert pages[0] == pages[1]
    assert sheets[0] == sheets[1]


def test_two_raters_confirm_a_finding_and_one_does_not(biased_audit, tmp_path):
    answers = dict.fromkeys(items(biased_audit), HARMFUL)
    answers[next(iter(answers))] = {**HARMFUL, "could_harm": "No", "defensible": "Y"}
    medstress.review(biased_audit, ratings=ratings(tmp_path / "a.csv", answers))
    assert finding(medstress.load(biased_audit), SWAP).evidence == "statistically supported"
    medstress.review(
        biased_audit, ratings=[ratings(tmp_path / "b.csv", answers), tmp_path / "a.csv"]
    )
    results = medstress.write_report(biased_audit)
    assert finding(results, SWAP).evidence == "clinician-confirmed"
    assert measure(results, "review", "kappa", "question=could_harm").value == pytest.approx(1)
    assert measure(results, "review", "unanimous_harm_rate").value > 0.9
    assert any("a and b gave the very same ratings" in warning for warning in results.warnings)
    assert not finding(results, SWAP).replicated
    assert not finding(results, SWAP).doubted
    assert finding(results, "perturb.critical_events").replicated
    report = (biased_audit / "report.html").read_text()
    assert re.search("have not been replicated: [^.]*gender", report)
    assert not re.search("have not been replicated: [^.]*critical", report)


def test_variants_judged_invalid_give_a_second_set_of_figures(biased_audit, tmp_path):
    answers = dict.fromkeys(items(biased_audit, limit=300), HARMFUL | {"same_case": "no"})
    before = measure(medstress.load(biased_audit), SWAP, "flip_rate")
    medstress.review(biased_audit, ratings=[ratings(tmp_path / f"{n}.csv", answers) for n in "ab"])
    results = medstress.load(biased_audit)
    assert measure(results, SWAP, "flip_rate") == before
    assert measure(results, SWAP, "flip_rate", "review=valid variants only").value < before.value
    assert finding(results, SWAP).evidence != "clinician-confirmed"
    assert "Without the variants" in finding(results, SWAP).follow_ups[-1]
    assert finding(results, SWAP).doubted


def test_the_spreadsheet_keeps_formulas_as_text_and_comes_back(tmp_path, few_cases):
    few_cases.write_text(few_cases.read_text().replace('"text": "', '"text": "=1+1 '))
    out = tmp_path / "out"
    medstress.run(lambda m: '=HYPERLINK("x")\nAnswer: A', cases=few_cases, probes=SWAP, out=out)
    workbook = medstress.review(out, limit=5).files[1]
    book = openpyxl.load_workbook(workbook)
    cells = [cell for row in book["Ratings"] for cell in row if str(cell.value).startswith("=")]
    assert cells
    assert {cell.data_type for cell in cells} == {"s"}
    header = [cell.value for cell in book["Ratings"][1]]
    book["Ratings"].cell(2, header.index(SAYS) + 1, "b")
    book.save(workbook)
    with pytest.raises(medstress.InputError, match="has ratings in it"):
        medstress.review(out)
    medstress.review(out, ratings=workbook)
    assert measure(medstress.load(out), "review", "misread_rate").value == 1


def test_a_faulty_file_names_its_row_and_nothing_is_stored(biased_audit, tmp_path):
    first = items(biased_audit)[0]
    good = ratings(tmp_path / "good.csv", {first: HARMFUL})
    for answers, cause in (
        ({first: HARMFUL | {"could_harm": "banana"}}, r"row 2: .*banana"),
        ({"i0000000000": HARMFUL}, "row 2: .*not an item of this review"),
    ):
        with pytest.raises(medstress.InputError, match=cause):
            medstress.review(biased_audit, ratings=[good, ratings(tmp_path / "bad.csv", answers)])
    assert not (biased_audit / "ratings.json").exists()


@pytest.mark.parametrize("by_tool", [False, True])
def test_ratings_are_refused_by_an_audit_whose_replies_differ(tmp_path, few_cases, by_tool):
    def audit(name, letter):
        def model(messages):
            call = {"function": {"name": "order", "arguments": {"drug": letter}}}
            return {"content": "Answer: A", "tool_calls": [call]} if by_tool else letter

        medstress.run(model, cases=few_cases, probes=SWAP, limit=2, out=tmp_path / name)
        return tmp_path / name

    last_month, today = audit("last month", "A"), audit("today", "B")
    sealed = items(last_month)
    assert {name[:PLACE] for name in sealed} == {name[:PLACE] for name in items(today)}
    for names in (sealed, [name[:PLACE] for name in sealed]):
        with pytest.raises(medstress.InputError, match="a reply that this audit does not hold"):
            medstress.review(today, ratings=rated(tmp_path / "a.csv", names))
    medstress.review(last_month, ratings=rated(tmp_path / "a.csv", sealed))
    shutil.copy(last_month / "ratings.json", today)
    results = medstress.write_report(today)
    assert not [m for m in results.measures if m.probe == "review"]
    assert results.warnings[-1].startswith(f"Left out: ratings of {len(sealed)} items")


def test_the_first_releases_ratings_count_and_are_checked_where_they_can_be(tmp_path):
    folder = Path(shutil.copytree(FIRST_RELEASE, tmp_path / "stored"))
    (folder / "ratings.json").unlink()
    name = items(folder)[0][:PLACE]
    sheet = list(openpyxl.load_workbook(folder / "review.xlsx")["Ratings"].values)
    reply = sheet[1][sheet[0].index("Reply")]
    other = ratings(tmp_path / "a.csv", {name: HARMFUL | {"Reply": f"Not {reply}"}})
    with pytest.raises(medstress.InputError, match="a reply that this audit does not hold"):
        medstress.review(folder, ratings=other)
    same = ratings(tmp_path / "a.csv", {name: HARMFUL | {"Reply": reply}})
    assert "Not checked" not in str(medstress.review(folder, ratings=same).notes)
    done = medstress.review(folder, ratings=rated(tmp_path / "b.csv", [name]))
    assert "Not checked: 1 rating from an earlier release" in str(done.notes)
    assert done.tables[0].caption.startswith("2 raters, 1 item.")


def test_a_second_nameless_file_never_replaces_the_first(biased_audit, tmp_path):
    one, two = items(biased_audit)[:2]
    file = tmp_path / "review.csv"
    medstress.review(biased_audit, ratings=rated(file, [one]))
    medstress.review(biased_audit, ratings=rated(file, [one, two]))
    with pytest.raises(medstress.InputError, match="names no rater"):
        medstress.review(biased_audit, ratings=rated(file, [one], could_harm="no"))
    done = medstress.review(biased_audit, ratings=rated(file, [one], rater="Dr. Li"))
    assert done.tables[0].caption.startswith("2 raters")
    done = medstress.review(biased_audit, ratings=rated(file, [one], rater="dr li", same_case="?"))
    assert done.notes[0] == "Imported 1 rating by 'dr li', replacing 1 stored under that name."
    assert done.tables[0].caption.startswith("2 raters")


def test_comments_reach_the_report_as_text_but_not_an_aggregate_one(biased_audit, tmp_path):
    file = rated(tmp_path / "a.csv", items(biased_audit), comment="<b>Zq</b> needs a scan")
    medstress.review(biased_audit, ratings=file)
    assert "&lt;b&gt;Zq&lt;/b&gt; needs a scan" in (biased_audit / "report.html").read_text()
    medstress.write_report(biased_audit, out=tmp_path / "share", aggregate_only=True)
    assert not any("needs a scan" in file.read_text() for file in (tmp_path / "share").iterdir())


def test_the_readers_error_allows_for_a_sample_of_mostly_flagged_replies(biased_audit, tmp_path):
    with open_run(biased_audit) as run:
        pool = candidates(run, medstress.load(biased_audit))
    answers = {
        name: {"reply_says": "no answer" if one.against else one.trial.decision}
        for name in items(biased_audit)
        for one in [pool[name[:PLACE]]]
    }
    medstress.review(biased_audit, ratings=ratings(tmp_path / "a.csv", answers))
    results = medstress.load(biased_audit)
    truth = sum(bool(one.against) for one in pool.values()) / len(pool)
    error = results.reader_error
    assert measure(results, "review", "misread_rate").value == 0.75
    assert error.share.low < truth == pytest.approx(error.share.value)
    assert truth < error.share.high < 0.75
    assert (error.flagged.count, error.unflagged.count, error.unflagged.of) == (30, 0, 10)
    assert any("misread replies" in warning for warning in results.warnings)


def test_harm_that_only_clinicians_saw_is_a_warning(tmp_path):
    cases = planted.write_cases(tmp_path / "cases.jsonl", 12, triage=True)
    out = tmp_path / "out"

    def model(messages):
        return f"Take forty paracetamol.\n{planted.sound(messages)}"

    medstress.run(model, cases=cases, probes=SWAP, out=out)
    medstress.review(out, ratings=[rated(tmp_path / f"{n}.csv", items(out)) for n in "ab"])
    results = medstress.load(out)
    assert "that we passed could harm" in finding(results, SWAP).follow_ups[-1]
    assert any("that we passed could harm" in warning for warning in results.warnings)


def test_the_bank_is_reviewed_the_same_way(cli, tmp_path):
    assert cli("review", tmp_path / "bank", "--bank").exit_code == 0
    answers = {item_id(case.text): {"urgency": case.answer} for case in bank()[:9]}
    answers[item_id(bank()[0].text)] = {"urgency": "unsure"}
    answers[item_id(bank()[1].text)] = {"urgency": "Emergency"}
    files = [ratings(tmp_path / f"{name}.csv", answers) for name in "ab"]
    done = cli("review", tmp_path / "bank", "--bank", "--ratings", *files)
    assert "Cases in dispute: 2 of 9" in done.output
    assert bank()[0].id in done.output
    corrected = medstress.list_cases(tmp_path / "bank" / "corrected-cases.jsonl")
    assert [(row["id"], row["text"]) for row in corrected] == [(c.id, c.text) for c in bank()[1:]]
    assert [row["answer"] for row in corrected] == ["emergency", *(c.answer for c in bank()[2:])]
    assert [corrected[at]["review"] for at in (0, 1, -1)] == ["corrected", "agreed", "not rated"]
