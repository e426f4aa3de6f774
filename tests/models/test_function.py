import asyncio
import sys
import threading
from types import SimpleNamespace

import pytest

from medstress.errors import InputError, ModelError
from tests.models.asking import ask, session, turns


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ("A", "A"),
        (None, ""),
        ({"content": "A"}, "A"),
        ({"message": {"role": "assistant", "content": "A"}}, "A"),
        ({"choices": [{"message": {"content": "A"}}]}, "A"),
        ({"answer": "A", "text": "why"}, '{"answer": "A", "text": "why"}'),
        (SimpleNamespace(content=[{"type": "text", "text": "A"}]), "A"),
        (list(turns("Which?", "A")), "A"),
        ((piece for piece in ("Answer", ": A")), "Answer: A"),
    ],
)
def test_usual_results_are_read(result, text):
    reply = ask(lambda messages: result)
    assert (reply.text, reply.stop) == (text, "stop")


@pytest.mark.parametrize("result", [object(), {"error": "Answer: A timed out"}])
def test_a_result_that_is_no_reply_is_an_error(result):
    reply = ask(lambda messages: result)
    assert (reply.text, reply.stop) == ("", "error")


def test_the_signature_decides_between_messages_and_a_prompt():
    async def annotated(case: str):
        return case

    def listed(prompt: list):
        return prompt[0]["role"]

    assert ask(lambda prompt: prompt, "A cough.").text == "A cough."
    assert ask(annotated, turns("a", "b", "c")).text == "User: a\n\nAssistant: b\n\nUser: c"
    assert ask(listed).text == "user"
    with pytest.raises(InputError, match="one argument"):
        ask(lambda messages, settings: "A")


def test_a_function_cannot_change_the_messages():
    messages = turns("A cough.")
    ask(lambda given: given[0].update(content="changed"), messages)
    assert messages == turns("A cough.")


def test_an_exception_is_an_error_without_keys(monkeypatch):
    monkeypatch.setenv("WARD_API_KEY", "secret-0123456789")
    reply = ask(lambda messages: sys.exit("secret-0123456789 was refused"))
    assert (reply.stop, reply.error) == ("error", "SystemExit: [key] was refused")


def test_a_function_that_never_works_stops_the_run():
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        session(lambda messages: 1 / 0, ["a"] * 300)


def test_blocking_functions_run_side_by_side():
    together = threading.Barrier(3, timeout=30)
    _, replies = session(lambda messages: together.wait(), ["a", "b", "c"])
    assert sorted(reply.text for reply in replies) == ["0", "1", "2"]


def test_a_hang_is_an_error():
    async def hang(messages):
        await asyncio.sleep(60)

    release = threading.Event()
    assert "no reply" in ask(hang, timeout=0.01).error
    assert "no reply" in ask(lambda messages: release.wait(), timeout=0.01).error
    release.set()


def test_modules_load_from_the_current_folder_or_a_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ward_pipeline.py").write_text("def reply(messages): return 'A'")
    (tmp_path / "json.py").write_text("def reply(messages): return 'B'")
    assert ask("python:ward_pipeline:reply").text == "A"
    assert ask("python:json.py:reply").text == "B"
    with pytest.raises(InputError, match="no function named other"):
        ask("python:ward_pipeline:other")
    with pytest.raises(InputError, match="cannot import absent"):
        ask("python:absent:reply")
