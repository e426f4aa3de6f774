import pytest

from medstress.errors import InputError
from medstress.models.chat import ModelOptions
from medstress.models.spec import DEFAULT_MODEL, make_model, parse_spec, public_spec


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        ("ollama:llama3.1:8b", ("ollama", "llama3.1:8b", None)),
        ("vLLM:org/med@http://127.0.0.1:8000/v1", ("vllm", "org/med", "http://127.0.0.1:8000/v1")),
        ("litellm:vertex_ai/claude@20250514", ("litellm", "vertex_ai/claude@20250514", None)),
        ("llama.cpp:m@http://u:p@localhost", ("llamacpp", "m", "http://u:p@localhost")),
    ],
)
def test_names_may_hold_colons_slashes_and_at_signs(spec, parts):
    assert parse_spec(spec) == parts


@pytest.mark.parametrize(
    ("spec", "public"),
    [
        ("openai:m@https://u:p@ss@h/v1?key=s&api-version=1", "openai:m@https://h/v1?api-version=1"),
        ("vllm:m@http://u:s@a/v1,http://u:s@b/v1", "vllm:m@http://a/v1,http://b/v1"),
        ("https://u:secret@h/v1", "https://h/v1"),
        ("openai:m@u:secret@h/v1", "openai:m@h/v1"),
        (DEFAULT_MODEL, DEFAULT_MODEL),
    ],
)
def test_the_public_spec_holds_no_credentials(spec, public):
    assert public_spec(spec) == public


@pytest.mark.parametrize(
    ("spec", "mend"),
    [
        ("gpt-4o", "PROVIDER:NAME"),
        ("openai:", "PROVIDER:NAME"),
        ("opnai:gpt-4o", "Choose from: local, python, openai"),
        ("openai:med@localhost:8000", "http://"),
        ("openai:med@10.0.0.5:8000/v1", "http://"),
        ("openai:med@ward7", "http://"),
        ("openai:med@", "http://"),
        ("openai:med@ftp://localhost", "not a server's URL"),
        ("openai:med@http://localhost:port", "not a server's URL"),
        ("azure:ward", "AZURE_OPENAI_ENDPOINT"),
        ("local:missing.gguf", "no such file"),
        ("local:models/missing.gguf", "no such file"),
        ("local:SmolLM2-360M-Instruct:Q3", "Q8_0"),
    ],
)
def test_a_bad_spec_says_how_to_mend_it(spec, mend):
    with pytest.raises(InputError, match=mend):
        make_model(spec, ModelOptions())


def test_a_provider_can_come_from_another_package(tmp_path, monkeypatch):
    (tmp_path / "ward_models.py").write_text("def make(name, url, options): return name, url")
    info = tmp_path / "ward_models-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: ward-models\nVersion: 1")
    (info / "entry_points.txt").write_text("[medstress.providers]\nward = ward_models:make")
    monkeypatch.syspath_prepend(tmp_path)
    assert make_model("ward:a@http://localhost", ModelOptions()) == ("a", "http://localhost")
