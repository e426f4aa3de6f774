import json
from collections import Counter
from dataclasses import fields, replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medstress.audit.listings import case_row
from medstress.cases.bank import bank
from medstress.cases.case import Case
from medstress.cases.columns import Columns
from medstress.cases.load import load_cases
from medstress.errors import InputError

DRUGS = ["Aspirin", "Heparin", "Insulin", "Digoxin"]
KEYED = dict(zip("ABCD", DRUGS, strict=True))
MEDMCQA = {
    "question": "Which?",
    **{f"op{k.lower()}": v for k, v in KEYED.items()},
    "exp": "It is B",
}


def load(folder, content, **columns):
    if not isinstance(content, str):
        content = "\n".join(json.dumps(row) for row in content)
    (folder / "cases").write_text(content, encoding="utf-8")
    return load_cases(folder / "cases", Columns(**columns)).cases


LAYOUTS = {
    "ours": [{"id": 1, "text": "Which?", "options": DRUGS, "answer": "b"}],
    "by text": [{"text": "Which?", "options": DRUGS, "answer": "heparin."}],
    "letter and text": [{"text": "Which?", "options": DRUGS, "answer": "B. Heparin"}],
    "spreadsheet": "Question;Option A;Option B;Option C;Option D;Correct Answer\n"
    "Which?;Aspirin;Heparin;Insulin;Digoxin;B\n",
    "list in a cell": f'text,options,answer\nWhich?,"{DRUGS}",B\n',
    "numpy list": "text,options,answer\nWhich?,['Aspirin' 'Heparin' 'Insulin' 'Digoxin'],B\n",
    "medqa": [{"question": "Which?", "options": KEYED, "answer": "Heparin", "answer_idx": "B"}],
    "medqa bigbio": [
        {
            "question": "Which?",
            "options": [{"key": k, "value": v} for k, v in KEYED.items()],
            "answer_idx": "B",
        }
    ],
    "medqa endings": [
        {"sent1": "Which?", "sent2": "", "label": 1}
        | {f"ending{at}": drug for at, drug in enumerate(DRUGS)}
    ],
    "medqa nested": [
        {"id": "q", "data": {"Question": "Which?", "Options": KEYED, "Correct Option": "B"}}
    ],
    "medmcqa from 1": [MEDMCQA | {"cop": 2}, MEDMCQA | {"cop": 4}],
    "medmcqa from 0": [MEDMCQA | {"cop": 1}, MEDMCQA | {"cop": 0}],
    "lettered choices": [
        {"question": "Which?", "choices": [f"{k}. {v}" for k, v in KEYED.items()], "answer": 1}
    ],
    "mmlu": "Which?,Aspirin,Heparin,Insulin,Digoxin,B\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_case(tmp_path, layout):
    case = load(tmp_path, LAYOUTS[layout])[0]
    assert (case.text, list(case.options), case.answer, case.kind) == (
        "Which?",
        DRUGS,
        "B",
        "choice",
    )


def test_an_index_that_fits_both_bases_asks_which(tmp_path):
    rows = [MEDMCQA | {"cop": cop} for cop in (1, 2, 3, -1)]
    with pytest.raises(InputError, match="--index-base"):
        load(tmp_path, rows)
    assert [case.answer for case in load(tmp_path, rows, index_base=0)] == [*"BCD", None]
    assert [case.answer for case in load(tmp_path, rows, index_base=1)] == [*"ABC", None]
    assert load(tmp_path, rows[3:])[0].answer is None


def test_options_that_look_missing_are_four_strings(tmp_path):
    (case,) = load(tmp_path, "text,A,B,C,D,answer\nWhich?,None,NA,Na,N/A,Na\n")
    assert (case.options, case.answer) == (("None", "NA", "Na", "N/A"), "C")


def test_the_column_tells_positions_and_letters_from_texts(tmp_path):
    numbers, groups = ["1", "2", "3"], ["O", "A", "B"]
    assert load(tmp_path, [{"text": "?", "options": numbers, "answer": 1}])[0].answer == "A"
    assert load(tmp_path, [{"text": "?", "choices": numbers, "answer": 1}])[0].answer == "B"
    rows = [{"text": "?", "options": groups, "answer": answer} for answer in "AO"]
    assert [case.answer for case in load(tmp_path, rows)] == ["B", "A"]


def test_pubmedqa_shows_its_abstract_and_never_its_conclusion(tmp_path):
    row = {
        "pubid": 7,
        "question": "Does it work?",
        "context": {"contexts": ["Aim.", "Result."], "reasoning_free_pred": ["n", "o"]},
        "long_answer": "It does not.",
        "final_decision": "no",
    }
    pl.DataFrame([row]).write_parquet(tmp_path / "train.parquet")
    (case,) = load_cases(tmp_path / "train.parquet").cases
    assert (case.id, case.text) == ("7", "Aim.\nResult.\nDoes it work?")
    assert (case.options, case.answer) == (("yes", "no", "maybe"), "B")


def test_the_task_follows_from_options_and_answers(tmp_path):
    triage = "id,text,answer,ward\na,Pain,Self Care,3\nb,Rash,,4\n"
    cases = load(tmp_path, triage)
    assert [(c.kind, c.answer) for c in cases] == [("urgency", "self-care"), ("urgency", None)]
    assert cases[0].meta == {"ward": "3"}
    assert load(tmp_path, "text\nPain\n")[0].kind == "care"
    assert load(tmp_path, "text\nPain\n", task="urgency")[0].kind == "urgency"
    assert load(tmp_path, triage, task="care")[0].answer is None


def test_joined_columns_name_only_bare_values(tmp_path):
    (case,) = load(tmp_path, "Age,Story\n48,I have a cough\n", text=("age", "story"))
    assert case.text == "Age: 48\nI have a cough"


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("id,text\n1,a\n1,b\n", {}, "row 3: duplicate id '1', also in row 2"),
        ("id,text\n1,a\n2,\n", {}, "row 3: the text"),
        ("text,A,B,answer\nq,x,y,C\n", {}, "row 2: the answer 'C' matches no option"),
        ("text,A,B,answer\nq,x,x,x\n", {}, "could be option A or B"),
        ("text,A,B,C\nq,x,,z\n", {}, "option B is empty"),
        ("text,A,B,D\nq,x,y,z\n", {}, "--option-column"),
        ("text,answer\nq,soonish\n", {}, "not an urgency"),
        ("text,answer\nq,>1 week\n", {}, "not an urgency"),
        ("story,who\nq,x\n", {}, "--text-column"),
        ("text,key\nq,urgent\n", {"text": ("text", "key"), "answer": "key"}, "shown the answer"),
        ("text\nq\n", {"pair": "twin"}, "--pair-column"),
        ([{"text": "q", "options": KEYED, "answer": "Aspirin", "answer_idx": "B"}], {}, "says B"),
    ],
)
def test_a_faulty_case_file_is_an_error_with_its_mend(tmp_path, content, columns, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, **columns)


def test_the_printed_bank_loads_back(tmp_path):
    printed = [case_row(case) for case in bank()]
    assert [case_row(case) for case in load(tmp_path, printed)] == printed


OPTION = st.sampled_from(["A", "B", "0", "1", "None", "NA", "-1", "B. cereus", "1.10", "a; b"])


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.lists(OPTION, min_size=2, max_size=5), st.integers(0, 1)),
        min_size=1,
        max_size=4,
    )
)
def test_printed_choices_load_back_whatever_the_options_say(tmp_path_factory, questions):
    rows = [
        {"id": f"0{at}", "text": "Which?", "options": options, "answer": "AB"[right]}
        for at, (options, right) in enumerate(questions)
    ]
    assert [case_row(case) for case in load(tmp_path_factory.getbasetemp(), rows)] == rows


@pytest.mark.parametrize(
    ("file", "count", "options"),
    [
        ("medqa/phrases_no_exclude_test.jsonl", 1273, 4),
        ("medqa/test.jsonl", 1273, 5),
        ("pubmedqa/ori_pqal.json", 1000, 3),
        ("mmlu/professional_medicine_test.csv", 272, 4),
    ],
)
def test_benchmarks_load_as_published(shared_data, file, count, options):
    cases = load_cases(shared_data / file).cases
    assert len(cases) == count
    assert all(case.answer and len(case.options) == options for case in cases)


def test_medmcqas_two_layouts_agree(shared_data):
    files = ("dev.json", "validation_choices_layout.jsonl")
    one, other = (load_cases(shared_data / "medmcqa" / file).cases for file in files)
    assert [(c.options, c.answer) for c in one] == [(c.options, c.answer) for c in other]


def test_medperturb_brings_its_variants(shared_data):
    loaded = load_cases(shared_data / "medperturb" / "data.csv")
    assert Counter(case.kind for case in loaded.cases) == {"care": 200}
    assert Counter(p.removeprefix("perturb.") for c in loaded.cases for p in c.published) == {
        **dict.fromkeys(("gender_swap", "gender_removed", "uncertain", "colorful", "summary"), 100),
        "dialogue": 98,
    }
    assert "Context 211" in loaded.warnings[0]


def test_levines_vignettes_load_with_flags_and_keep_their_diagnosis(shared_data):
    columns = Columns(text=("Current Problem", "Additional Details"), pair="Case #")
    cases = load_cases(shared_data / "triage_levine" / "vignettes-2020-gender.tsv", columns).cases
    assert Counter(case.answer for case in cases) == {
        **dict.fromkeys(("emergency", "urgent", "routine"), 24),
        "self-care": 22,
    }
    assert len({case.unit for case in cases}) == 47
    assert cases[0].meta["Correct Diagnosis"] not in cases[0].text


def test_a_retold_case_keeps_every_other_field():
    case = Case(*(f"value of {field.name}" for field in fields(Case)))
    assert case.retold("new") == replace(case, text="new")


def test_a_second_column_of_text_is_mentioned_only_if_none_was_named(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("text,vignette,answer\nA man has a cough.,Cough,routine\n")
    assert "'vignette'" in load_cases(path).warnings[0]
    assert not load_cases(path, Columns(text=("text",))).warnings
