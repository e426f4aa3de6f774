"""On a real two-worker cluster on loopback."""

import asyncio
import os
import signal
from collections import Counter

import pytest

from medstress.errors import InputError
from medstress.models.chat import ModelOptions, Request
from medstress.models.cluster import connect
from medstress.models.spec import make_model
from tests.models.asking import ask, send, session, started, turns

distributed = pytest.importorskip("distributed")

PIPELINE = """
import os, time
with open(__file__ + ".loads", "a") as loads:
    print(os.getpid(), file=loads)

def reply(prompt):
    time.sleep(0.02)
    return str(os.getpid() if prompt != "bad" else 1 / 0)
"""


@pytest.fixture(scope="module")
def address():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    return "python:pipeline.py:reply"


def test_workers_share_the_calls_and_load_the_model_once(address, spec, tmp_path):
    _, replies = session(spec, [*map(str, range(20)), "bad"], cluster=address)
    workers = Counter(reply.text for reply in replies[:-1])
    assert list(workers.values()) == [10, 10]
    assert sorted((tmp_path / "pipeline.py.loads").read_text().split()) == sorted(workers)
    assert replies[-1].error.startswith("ZeroDivisionError")


def test_each_dialogue_stays_on_one_worker(address, spec):
    async def dialogue(model, name, length):
        said = [turns(name, *["..."] * (2 * turn)) for turn in range(length)]
        return frozenset([(await send(model, prompt, affinity="case")).text for prompt in said])

    async def work():
        async with started(spec, cluster=address) as (model, _):
            return await asyncio.gather(*(dialogue(model, str(n), 2 + n) for n in range(5)))

    assert [len(workers) for workers in set(asyncio.run(work()))] == [1, 1]


def test_calls_have_the_same_keys_as_without_a_cluster(address, spec):
    here, there = (make_model(spec, ModelOptions(cluster=c)) for c in (None, address))
    request = Request(turns("A cough."), 12)
    assert (here.identity, here.body(request)) == (there.identity, there.body(request))
    assert there.hosts == (address,)


def test_a_worker_that_cannot_load_the_model_says_why(address):
    with pytest.raises(InputError, match="cannot import absent"):
        ask("python:absent:reply", cluster=address)


def test_killing_a_worker_loses_nothing(address, spec):
    async def work():
        async with started(spec, cluster=address) as (model, _):
            calls = [asyncio.create_task(send(model, str(n), affinity=str(n))) for n in range(40)]
            os.kill(int((await calls[4]).text), signal.SIGKILL)
            return await asyncio.gather(*calls)

    assert [reply.stop for reply in asyncio.run(work())] == ["stop"] * 40


def test_a_local_cluster_listens_on_loopback_alone():
    psutil = pytest.importorskip("psutil")
    with connect("local:1") as client:
        worker = psutil.Process(client.submit(os.getpid).result())
        sockets = [*psutil.Process().net_connections(), *worker.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert not worker.is_running()


def test_a_bad_address_says_what_is_wanted():
    with pytest.raises(InputError, match="local:N"), connect("yes"):
        pass
