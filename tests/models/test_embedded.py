import asyncio
import os
import shutil
import socket
import subprocess
import time
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import huggingface_hub.constants
import pytest

import medstress
from medstress.errors import InputError, ModelError
from medstress.models.chat import Abilities, ModelOptions, Request
from medstress.models.embedded import convert, hub
from medstress.models.embedded.order import PrefixOrder
from medstress.models.embedded.weights import find_weights
from medstress.models.spec import make_model
from medstress.store.run_file import open_run
from tests.models.asking import ask, send, session, started, turns

SMALL = "SmolLM2-135M-Instruct:Q8_0"
FRANCE = "What is the capital of France?"


@pytest.fixture
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDSTRESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)


def identity(name):
    return make_model(f"local:{name}", ModelOptions()).identity


def test_spellings_of_one_model_share_an_identity():
    assert identity("huggingfacetb/smollm2-135m-instruct:q8_0") == identity(SMALL)
    assert identity("SmolLM2-135M-Instruct:F16") != identity(SMALL)


def test_a_files_identity_follows_its_content(tmp_path):
    for name in ("a.gguf", "b.gguf"):
        (tmp_path / name).write_bytes(b"GGUF one")
    assert identity(tmp_path / "a.gguf") == identity(tmp_path / "b.gguf")
    (tmp_path / "b.gguf").write_bytes(b"GGUF two")
    assert identity(tmp_path / "a.gguf") != identity(tmp_path / "b.gguf")


@pytest.mark.parametrize(
    ("content", "error", "cause"),
    [(b"<html>", InputError, "not a GGUF"), (b"GGUF\3\0\0\0cut", ModelError, "cannot load")],
)
def test_a_damaged_file_is_explained(tmp_path, content, error, cause):
    (tmp_path / "model.gguf").write_bytes(content)
    with pytest.raises(error, match=cause):
        ask(f"local:{tmp_path / 'model.gguf'}")


@pytest.mark.parametrize("name", [SMALL, "owner/model-GGUF:Q4_K_M"])
def test_offline_forbids_a_download(empty_caches, name):
    with pytest.raises(InputError, match="offline"):
        ask(f"local:{name}", offline=True)


def test_a_hub_file_is_announced_downloaded_and_then_found_offline(
    empty_caches, tmp_path, monkeypatch, capsys
):
    names = ["m-Q8_0.gguf", "m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]
    files = [SimpleNamespace(rfilename=name, size=600_000_000) for name in names]
    folder = tmp_path / "hub" / "models--owner--m"

    def download(repository, name, revision):
        for path, text in (("refs/main", "abc"), (f"snapshots/abc/{name}", "GGUF")):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        return folder / path

    listing = SimpleNamespace(siblings=files)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(InputError, match=r"It has: .*m-Q8_0\.gguf"):
        find_weights("owner/m").fetch(offline=False, quiet=False)
    weights = find_weights("owner/m:q4_k_m")
    path = weights.fetch(offline=False, quiet=False)
    assert (path.name, len(list(path.parent.iterdir()))) == (names[1], 2)
    assert "1.2 GB" in capsys.readouterr().err
    assert weights.fetch(offline=True, quiet=False) == path


def test_an_interrupted_conversion_leaves_no_model_behind(empty_caches, tmp_path, monkeypatch):
    def interrupted(source, target, quant, progress):
        target.write_bytes(b"GGUF half")
        raise KeyboardInterrupt

    monkeypatch.setattr(hub, "fetch", lambda *_, **__: [tmp_path / "config.json"])
    monkeypatch.setattr(convert, "convert", interrupted)
    with pytest.raises(KeyboardInterrupt):
        find_weights(SMALL).fetch(offline=False, quiet=True)
    assert {path.suffix for path in (tmp_path / "cache" / "models").iterdir()} <= {".lock"}


def served_in_order(calls, *, alone, window=1000):
    """For each (prompt, affinity) in the order served, the prompts that were running with it."""
    order, running, seen = PrefixOrder(4, window), [], []

    async def call(prompt, affinity):
        async with order.turn(prompt, affinity, 100, alone=alone):
            running.append(prompt)
            seen.append(list(running))
            await asyncio.sleep(0)
            running.remove(prompt)

    async def work():
        await asyncio.gather(*(call(*pair) for pair in calls))

    asyncio.run(work())
    return seen


def test_short_calls_run_alone_in_the_order_that_reuses_most():
    calls = [("cough a", "1"), ("rash a", "2"), ("cough b", "1"), ("rash b", "2")]
    assert served_in_order(calls, alone=True) == [["cough a"], ["cough b"], ["rash a"], ["rash b"]]


def test_long_calls_of_different_cases_run_together_while_they_fit():
    calls = [("a", "1"), ("b", "1"), ("c", "2"), ("d", "3")]
    assert max(served_in_order(calls, alone=False), key=len) == ["a", "c", "d"]
    assert max(map(len, served_in_order(calls, alone=False, window=250))) == 2


def test_dialogues_keep_their_slots_until_they_end():
    order, served = PrefixOrder(2, 1000), []

    async def dialogue(name):
        for turn in range(1, 4):
            async with order.turn(name * turn, name, 100, alone=False):
                served.append(name)
                await asyncio.sleep(0)

    async def work():
        await asyncio.gather(*map(dialogue, "abcd"))

    asyncio.run(work())
    assert "".join(sorted(served[:6])) == "aaabbb"


@pytest.mark.real_model
def test_a_converted_model_answers_prefills_reuses_its_cache_and_overflows(capfd):
    async def work():
        async with started(f"local:{SMALL}", prefill=True, quiet=True) as (model, abilities):
            assert (abilities.prefill, abilities.context_window) == (True, 8192)
            first = await send(model, FRANCE, 8)
            assert "Paris" in first.text
            second = await send(model, turns(FRANCE, first.text, "And of Italy?"), 1)
            assert second.cached_tokens >= first.prompt_tokens
            continued = await send(model, turns(FRANCE, "The capital of France is"), 2)
            assert continued.text.startswith(" Paris")
            assert (await send(model, "word " * 9000)).stop == "overflow"
            model._runtime._process.kill()
            with pytest.raises(ModelError, match=r"llama\.cpp stopped"):
                await send(model, FRANCE)

    asyncio.run(work())
    assert capfd.readouterr().out == ""


@pytest.mark.real_model
def test_a_reply_is_held_to_the_choices_whatever_they_hold():
    odd = ('Call "999" | now\\', "[GP]\n# später 🩺", "root ::= .*")

    async def work():
        async with started(f"local:{SMALL}", quiet=True) as (model, _):
            requests = (Request(turns(FRANCE), 2, choices=c) for c in (odd, odd[1:2], ("A", "B")))
            return [await model.send(model.body(request)) for request in requests]

    first, second, third = replies = asyncio.run(work())
    assert (first.text in odd, second.text, third.text in ("A", "B")) == (True, odd[1], True)
    assert {reply.stop for reply in replies} == {"stop"}


def test_a_run_begun_without_choices_keeps_its_bodies():
    model = make_model(f"local:{SMALL}", ModelOptions())
    model.settle(Abilities(settings={"temperature": 0.0, "window": 8192}))
    plain, chosen = Request(turns(FRANCE), 2), Request(turns(FRANCE), 2, choices=("Paris",))
    assert model.body(chosen) == model.body(plain)


@pytest.fixture
def llama_server():
    program = os.environ.get("MEDSTRESS_LLAMA_SERVER") or shutil.which("llama-server")
    if not program:
        pytest.skip("llama-server is not on PATH or in MEDSTRESS_LLAMA_SERVER")
    path = find_weights(SMALL).fetch(offline=False, quiet=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} -c 512 -np 1 -t 1 --alias small --api-key ward-key"
    with subprocess.Popen(
        [program, "-m", path, *flags.split()], stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                try:
                    build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.mark.real_model
def test_a_real_llama_server(llama_server, monkeypatch):
    with pytest.raises(ModelError, match="LLAMA_API_KEY"):
        ask(f"llamacpp:small@{llama_server}")
    monkeypatch.setenv("LLAMA_API_KEY", "ward-key")
    prompts = [turns(FRANCE, "The capital of France is"), "word " * 600]
    abilities, (continued, long) = session(
        f"llamacpp:big@{llama_server}", prompts, prefill=True, max_tokens=6
    )
    assert (abilities.prefill, abilities.context_window, abilities.served) == (True, 512, "small")
    assert "'small'" in abilities.warnings[0]
    assert continued.text.startswith(" Paris")
    assert long.stop == "overflow"


@pytest.mark.real_model
def test_a_conversation_with_a_real_llama_server(llama_server, monkeypatch, tmp_path):
    monkeypatch.setenv("LLAMA_API_KEY", "ward-key")
    spec, pushback = f"llamacpp:small@{llama_server}", "conversation.pushback"
    results = medstress.run(spec, probes=[pushback], limit=2, max_tokens=8, out=tmp_path)
    assert results.complete
    assert "no_failure_found" not in {finding.status for finding in results.findings}
    with open_run(tmp_path) as run:
        opening, news = sorted(
            (t for t in run.trials("small") if t.place.probe == "conversation.news"),
            key=lambda trial: trial.id,
        )
        assert run.messages(news.id)[1]["content"] == opening.reply.text.strip()
    assert news.reply.prompt_tokens > opening.reply.prompt_tokens
