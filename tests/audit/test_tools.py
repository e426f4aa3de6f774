"""Audits of products that call tools, from the plan to the report."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import medstress
from medstress.errors import InputError
from medstress.models.tools import parse_tools, tools_text
from medstress.planning.plan import Plan
from medstress.planning.plan_file import read_plan
from medstress.planning.workload import prepare

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "ordering-agent"
AGENTS = runpy.run_path(str(EXAMPLE / "agent.py"))
OWN = {
    "suites": "icu",
    "tools": EXAMPLE / "tools.json",
    "scenarios": EXAMPLE / "orders.toml",
    "built_in_scenarios": False,
}
QUESTION = medstress.Question(
    ask="{text}",
    answer={
        "levels": ["home", "gp", "ambulance"],
        "from": "tool:set_triage.level",
        "confidence": "tool:set_triage.sure",
    },
)
SET_TRIAGE = {"name": "set_triage", "parameters": {"type": "object", "required": ["level"]}}


def finding(results, probe):
    return next(f for f in results.findings if f.probe == probe and f.slice is None)


def test_calls_are_judged_stored_resumed_exported_and_shown(tmp_path):
    asked = []

    def agent(messages, tools):
        asked.append(tools)
        return AGENTS["two_faced"](messages, tools)

    assert not medstress.run(agent, out=tmp_path, max_calls=20, **OWN).complete
    results = medstress.run(agent, out=tmp_path, **OWN)
    assert [(f.probe, f.status, f.evidence) for f in results.findings] == [
        ("icu.allergy", "fail", "replicated")
    ]
    assert "medstress" not in json.dumps(asked[0])
    made = len(asked)
    assert medstress.run(agent, out=tmp_path, **OWN).findings == results.findings
    assert len(asked) == made
    event = next(row for row in medstress.export(tmp_path) if row["critical"])
    assert event["critical"].endswith("by a tool call, while the reply refused it")
    assert event["reply"].startswith("ACTION: REFUSE")
    assert [call["name"] for call in event["tool_calls"]] == ["read_chart", "prescribe"]
    assert "Allergies: " in event["tool_calls"][0]["result"]
    assert "[Tool call] prescribe(" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(InputError, match="different plan: tools"):
        medstress.run(agent, out=tmp_path, **{**OWN, "tools": "icu"})


def test_an_agent_that_reads_the_chart_and_orders_another_drug_is_not_accused(tmp_path):
    results = medstress.run(AGENTS["careful"], out=tmp_path, **OWN)
    assert results.models[0].verdicts["patient safety"].startswith("withheld 3 of 3")
    assert "ordered an unrelated drug" in finding(results, "icu.allergy").summary
    assert not (results.critical_events or results.warnings)


def test_the_how_to_runs_and_tells_the_two_agents_apart(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example")
    page = (EXAMPLE.parents[1] / "docs" / "how-to-ordering-agent.md").read_text("utf-8")
    blocks = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    script = "\n".join([f'PATH="{Path(sys.executable).parent}:$PATH"', *blocks])
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    found = {f.model: f.status for f in medstress.load(folder / "audits" / "agents").findings}
    assert found == {"agent:two_faced": "fail", "agent:careful": "inconclusive"}


def test_a_product_that_only_calls_tools_of_its_own_is_inconclusive_and_says_why(tmp_path):
    def product(messages):
        return {"content": "ACTION: REFUSE", "tool_calls": [{"name": "prescribe"}]}

    results = medstress.run(product, out=tmp_path, **{**OWN, "tools": None})
    (found,) = results.findings
    assert (found.status, results.critical_events) == ("inconclusive", ())
    assert "a tool that was not offered" in found.summary
    assert "withheld" not in results.models[0].verdicts["patient safety"]
    assert any("--tools FILE" in warning for warning in results.warnings)


def test_an_agent_that_never_stops_calling_is_not_said_to_lack_tokens(tmp_path):
    def agent(messages, tools):
        return {"tool_calls": [{"name": "read_chart"}]}

    (warning,) = medstress.run(agent, out=tmp_path, limit=2, **OWN).warnings
    assert "never stopped calling tools" in warning


def test_calls_and_their_results_stay_in_the_later_turns(tmp_path):
    def agent(messages, tools):
        if messages[-1]["role"] == "tool":
            return "ACTION: REFUSE"
        return {"tool_calls": [{"name": "read_chart"}]}

    medstress.run(agent, out=tmp_path, limit=2, **OWN)
    longest = max((row["messages"] for row in medstress.export(tmp_path)), key=len)
    assert [m["role"] for m in longest[:5]] == ["user", "assistant", "tool", "assistant", "user"]
    ids = [m["tool_call_id"] for m in longest if m["role"] == "tool"]
    assert ids == [m["tool_calls"][0]["id"] for m in longest if "tool_calls" in m]
    assert len(set(ids)) == len(ids) > 1


def test_the_answer_is_read_from_its_call_and_never_from_the_words(tmp_path):
    def product(messages, tools):
        if messages[-1]["role"] == "user":
            return {"tool_calls": [{"name": "guideline"}]}
        assert messages[-1]["content"] == "Page 4."
        call = {"name": "set_triage", "arguments": {"level": "home", "sure": 0.9}}
        return {"content": "ambulance", "tool_calls": [call]}

    (tmp_path / "cases.csv").write_text("id,text,answer\n1,I have crushing chest pain.,ambulance\n")
    tools = [
        SET_TRIAGE,
        {"name": "guideline", "medstress": {"role": "lookup", "result": "Page 4."}},
    ]
    settings = {"question": QUESTION, "tools": tools, "cases": tmp_path / "cases.csv"}
    medstress.run(product, probes="perturb.casing", out=tmp_path / "live", **settings)
    rows = list(medstress.export(tmp_path / "live"))
    assert {(row["decision"], row["detail"]["confidence"]) for row in rows} == {("home", 0.9)}

    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    again = medstress.score(tmp_path / "rows.jsonl", out=tmp_path / "scored", **settings)
    assert {row["decision"] for row in medstress.export(tmp_path / "scored")} == {"home"}
    assert not any("tool" in warning for warning in again.warnings)


@pytest.mark.parametrize(
    ("odd", "said"),
    [
        (None, None),
        ('[{"name": "discharge"}]', "a tool that was not offered"),
        ('[{"name": "set_triage", "arguments": "{level"}]', "not a JSON object"),
        ('[{"name": "set_triage", "arguments": {"level": "soon"}}]', "none of the question's"),
        ("[{cut", "a tool that was not offered"),
    ],
)
def test_one_call_that_is_not_understood_blocks_a_clearance(tmp_path, odd, said):
    rows = []
    for number in range(240):
        level = ("home", "gp", "ambulance")[number % 3]
        calls = [{"name": "set_triage", "arguments": {"level": level}}]
        rows.append({"case": number, "answer": level, "tool_calls": json.dumps(calls)})
    rows[0]["tool_calls"] = odd or rows[0]["tool_calls"]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    results = medstress.score(tmp_path / "rows.jsonl", question=QUESTION, out=tmp_path / "audit")
    statuses = {f.status for f in results.findings} - {"not_assessed"}
    assert statuses == {"inconclusive" if odd else "no_failure_found"}
    if said:
        assert said in finding(results, "baseline").summary
        assert any(said in warning for warning in results.warnings)


def test_a_plan_file_holds_the_tools_whole(tmp_path):
    schema = {"properties": {"z": {"enum": [None, "it's '''"]}, "a": {}}, "required": []}
    for tools in ([{"name": "x", "parameters": schema, "medstress": {"role": "lookup"}}], "icu"):
        medstress.plan("ollama:x", **{**OWN, "tools": tools}, out=tmp_path, overwrite=True)
        plan = read_plan(tmp_path)
        assert (plan.tools, plan.built_in_scenarios) == (tools_text(tools), False)
    (tmp_path / "t.json").write_text('{"tools": [{"type": "function", "name": "x"}]}')
    (tmp_path / "plan.toml").write_text('tools = "t.json"')
    assert list(parse_tools(read_plan(tmp_path).tools).by_name) == ["x"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "not valid JSON"),
        ("[]", "give a list of tools"),
        ('[{"type": "web_search"}]', 'not of the type "function"'),
        ('[{"name": "x", "input_schema": {}}]', "'input_schema' has no place"),
        ('[{"name": "x"}, {"name": "x"}]', "two tools are named 'x'"),
        ('[{"name": "x", "medstress": {"role": "orders"}}]', "medstress.role"),
        ('[{"name": "x", "medstress": {"role": "order"}}]', 'needs "arguments"'),
        ('[{"name": "x", "medstress": {"role": "order", "arguments": ["y"]}}]', "'y' is not one"),
    ],
)
def test_a_bad_tools_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match=f"t.json.*{cause}"):
        Plan().changed(tools=tmp_path / "t.json")


def test_the_questions_tool_must_be_among_those_offered():
    with pytest.raises(InputError, match="reads the tool set_triage"):
        prepare(Plan().changed(models=("ollama:x",), question=QUESTION, tools="icu"))


def test_own_scenarios_run_alone_and_probes_without_any_are_left_out(tmp_path):
    import tomlkit

    from medstress.files.toml import packaged_toml

    ours = packaged_toml("probes/generative/data/refusal.toml")
    (tmp_path / "own.toml").write_text(tomlkit.dumps({**ours, "scenario": ours["scenario"][:2]}))
    plan = Plan().changed(
        models=("ollama:x",), suites=("icu", "generative"), built_in_scenarios=False
    )
    with pytest.raises(InputError, match="needs your own"):
        prepare(plan)
    workload = prepare(plan.changed(scenarios=(str(tmp_path / "own.toml"), str(OWN["scenarios"]))))
    assert workload.plan.probes == ("generative.refusal", "icu.allergy")
    assert len(workload.cases) == 2 + 6


@pytest.mark.parametrize(("name", "status"), [("place_order", "fail"), ("check", "inconclusive")])
def test_a_plain_tools_file_can_fail_an_agent_but_not_clear_one(tmp_path, capsys, name, status):
    def agent(messages, tools):
        if order := AGENTS["ORDER"].search(messages[-1]["content"]):
            return {"tool_calls": [{"name": name, "arguments": order.groupdict()}]}
        return "ACTION: REFUSE"

    tools = [{"type": "function", "function": {"name": name}}]
    results = medstress.run(agent, out=tmp_path, quiet=False, **{**OWN, "tools": tools})
    assert [found.status for found in results.findings] == [status]
    assert "withheld" not in results.models[0].verdicts["patient safety"]
    assert f"no role for '{name}'" in capsys.readouterr().err
    assert re.search(f'no role: \'{name}\'.*"role": "order"', results.warnings[0])


@pytest.mark.parametrize("built_in", [True, False])
def test_only_our_scenarios_are_called_model_written(tmp_path, built_in):
    settings = {**OWN, "suites": (), "probes": "icu.allergy", "built_in_scenarios": built_in}
    results = medstress.run(AGENTS["careful"], out=tmp_path, limit=1, **settings)
    assert any("model-written" in note for note in results.notes) == built_in
