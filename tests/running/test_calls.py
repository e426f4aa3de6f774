"""What keeps the wire full must not cost durability, or the places that a user allowed."""

import asyncio
import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import medstress
from medstress.edits.variant import Variant
from medstress.models.function import FunctionModel
from medstress.planning.panel import assemble
from medstress.planning.plan import Plan
from medstress.planning.workload import prepare
from medstress.probes.asking import examine
from medstress.probes.protocol import Task
from medstress.reading.outcome import Reading
from medstress.running.progress import Progress
from medstress.running.runner import run_workload
from medstress.store.run_file import open_run
from tests.models.fake_server import FakeServer


def write_cases(folder, count):
    path = folder / "cases.jsonl"
    with path.open("w") as file:
        for n in range(count):
            text = f"A 40-year-old man has had a cough for {n + 2} days. He has no fever. Why?"
            row = {"id": str(n), "text": text, "options": ["Asthma", "Reflux", "A cold"]}
            print(json.dumps(row | {"answer": "C"}), file=file)
    return path


def count(folder, query):
    with closing(sqlite3.connect(folder / "out" / "run.db")) as db:
        return db.execute(query).fetchone()[0]


def audit(folder, server, cases, **settings):
    cases = write_cases(folder, cases)
    return medstress.run(server.spec(), cases=cases, out=folder / "out", **settings)


@pytest.mark.parametrize("concurrency", [1, 16])
def test_a_call_leaves_only_once_the_reply_whose_place_it_takes_is_committed(tmp_path, concurrency):
    unsaved = []

    def handler(call):
        unsaved.append(len(unsaved) + 1 - count(tmp_path, "SELECT count(*) FROM calls"))
        return "Answer: C"

    with FakeServer(handler) as server:
        assert audit(tmp_path, server, 6, suites="perturb", concurrency=concurrency).complete
    assert len(unsaved) > 100
    assert max(unsaved) <= concurrency


@pytest.mark.parametrize("probe", ["perturb.casing", "perturb.uncertain"])
def test_cases_open_until_every_place_is_used(tmp_path, probe):
    full = asyncio.Event()

    async def handler(call):
        if server.in_flight == 24:
            full.set()
        await asyncio.wait_for(full.wait(), 20)
        return "Answer: C"

    with FakeServer(handler) as server:
        assert audit(tmp_path, server, 20, probes=probe, concurrency=24).complete
    assert server.most_in_flight == 24


def test_few_cases_are_open_when_each_has_many_calls(tmp_path):
    opened = []

    def handler(call):
        if len(server.calls) == 60:
            opened.append(count(tmp_path, "SELECT count(DISTINCT case_id) FROM trials"))
        return "Answer: C"

    with FakeServer(handler) as server:
        audit(tmp_path, server, 24, suites="perturb", concurrency=24)
    assert opened[0] < 12


def test_a_probe_gets_only_a_reply_that_is_committed_and_its_task_names_the_choices(
    tmp_path, monkeypatch
):
    asked, committed, body = [], [], FunctionModel.body

    def watched(model, request):
        asked.append(request.choices)
        return body(model, request)

    async def run(case, ask):
        messages = [{"role": "user", "content": case.text}]
        await ask("", messages, task=task, variant=Variant("plain", case))
        committed.append(count(tmp_path, "SELECT count(*) FROM calls"))

    monkeypatch.setattr(FunctionModel, "body", watched)
    task = Task("any", lambda *_: Reading("answered"), 8, choices=lambda case, _: case.options)
    plan = Plan(models=("python:tests.planted:sound",), cases=str(write_cases(tmp_path, 3)))
    monkeypatch.setattr(
        "medstress.running.runner.examine",
        lambda settings, model, case, probes, *_: examine(
            settings, model, case, [replace(probes[0], run=run)]
        ),
    )
    workload = prepare(plan.changed(probes=("perturb.casing",), concurrency=1))
    (tmp_path / "out").mkdir()
    with open_run(tmp_path / "out", write=True) as run_file:
        asyncio.run(run_workload(workload, assemble(workload.plan), run_file, Progress(3)))
    assert committed == [1, 2, 3]
    assert asked == [("Asthma", "Reflux", "A cold")] * 3
