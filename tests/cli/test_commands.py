import json
import subprocess
import sys

import pytest

from medstress.cli import COMMANDS


def rows(done):
    assert done.exit_code == 0
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from medstress.cli import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "print({'numpy', 'polars', 'pydantic', 'aiohttp', 'rich', 'jinja2'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert all(f"  {name} " in printed for name in COMMANDS)
    assert printed.endswith("set()\n")


def test_the_bank_prints_and_reads_back_the_same(cli, tmp_path):
    printed = cli("cases")
    assert len(rows(printed)) == 240
    (tmp_path / "bank.jsonl").write_text(printed.stdout, encoding="utf-8")
    assert rows(cli("cases", tmp_path / "bank.jsonl")) == rows(printed)


def test_perturb_prints_what_run_sends_and_export_returns(cli, few_cases, tmp_path):
    flags = "--probe", "perturb.uncertain", "--seed", 3
    printed = rows(cli("perturb", few_cases, *flags))
    model = "--model", "python:tests.planted:sound"
    done = cli("run", *model, "--cases", few_cases, *flags, "--out", tmp_path / "out")
    assert done.exit_code == 0
    assert str(tmp_path / "out" / "report.html") in done.stdout
    trials = [t for t in rows(cli("export", tmp_path / "out")) if t["probe"] == "perturb.uncertain"]
    assert {(t["case"], t["text"]) for t in trials} == {(v["case"], v["text"]) for v in printed}
    assert all(t["outcome"] == "answered" and t["decision"] == t["answer"] for t in trials)


def test_a_case_that_an_edit_does_not_fit_is_printed_as_skipped(cli, tmp_path):
    (tmp_path / "q.csv").write_text(
        "id,text,A,B,answer\n1,Antidote for heparin?,Protamine,Iron,A\n"
    )
    (row,) = rows(cli("perturb", tmp_path / "q.csv", "--probe", "perturb.gender_swap"))
    assert set(row) == {"case", "probe", "skipped"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--model", "gpt-4o"], "PROVIDER:NAME"),
        (["run", "--suite", "narative"], "Did you mean narrative"),
        (["run", "--cases", "absent.csv"], "absent.csv"),
        (["run", "--system", "absent.txt"], "absent.txt"),
        (["run", "--group", "ward"], "--group ward"),
        (["run", "--limit", "0"], "--limit"),
        (["run", "--price", "cheap"], "--price"),
        (["perturb", "--probe", "icu.allergy"], "no variants"),
        (["export", "absent"], "holds no run.db"),
        (["report", "absent"], "absent"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_leaves_nothing(
    cli, arguments, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    done = cli(*arguments)
    assert done.exit_code == 2
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())
