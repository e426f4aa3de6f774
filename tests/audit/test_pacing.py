"""What keeps the wire full must not cost durability, or the places that a user allowed."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

import medstress
from medstress.store.run_file import RunFile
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
    assert opened[0] < 20


def test_a_commit_holds_at_least_one_new_reply_and_a_burst_shares_one(tmp_path, monkeypatch):
    stored, commit = [], RunFile.commit

    def counting(run):
        commit(run)
        stored.append(run.count_calls())

    monkeypatch.setattr(RunFile, "commit", counting)
    with FakeServer(lambda call: "Answer: C") as server:
        audit(tmp_path, server, 12, suites="perturb", concurrency=32)
    during = [calls for calls in stored if 0 < calls < stored[-1]]
    assert len(set(during)) == len(during) < stored[-1] - 1
