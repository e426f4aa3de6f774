"""The real huggingface_hub client against a stand-in for the hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from medstress.cases.load import load_cases
from medstress.errors import InputError


def rows(*questions):
    lines = (json.dumps({"question": q, "options": ["x", "y"], "answer": "B"}) for q in questions)
    return "\n".join(lines).encode()


FILES = {
    "README.md": b"About",
    "phrases_no_exclude_train.jsonl": rows("Train?"),
    "phrases_no_exclude_test.jsonl": rows("Test?"),
    "data/dev-00000-of-00002.jsonl": rows("One?"),
    "data/dev-00001-of-00002.jsonl": rows("Two?"),
}


@pytest.fixture
def requests(tmp_path, monkeypatch):
    seen = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.path)
            path = self.path.partition("?")[0]
            listing = [
                {"type": "file", "path": p, "size": len(b), "oid": p} for p, b in FILES.items()
            ]
            body = FILES.get(path.partition("/resolve/main/")[2], json.dumps(listing).encode())
            known = "/tree/" in path or "/resolve/" in path
            self.send_response(200 if known and "absent" not in path else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", template.replace(constants.ENDPOINT, address)
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield seen
        server.shutdown()


def texts(source, **options):
    return [case.text for case in load_cases(source, **options).cases]


def test_a_short_name_fetches_only_its_split_and_then_works_offline(requests):
    assert texts("medqa") == ["Test?"]
    assert not any("train" in path for path in requests)
    requests.clear()
    assert texts("medqa", offline=True) == ["Test?"]
    assert requests == []


def test_an_address_names_a_repository_a_file_or_the_shards_of_a_split(requests):
    assert texts("hf://datasets/some/set") == ["Test?"]
    assert texts("hf://datasets/some/set/phrases_no_exclude_train.jsonl") == ["Train?"]
    assert texts("hf://datasets/some/set/data") == ["One?", "Two?"]


def test_what_cannot_be_fetched_is_an_input_error(requests):
    with pytest.raises(InputError, match="--offline"):
        load_cases("pubmedqa", offline=True)
    assert requests == []
    with pytest.raises(InputError, match="cannot be fetched"):
        load_cases("hf://datasets/absent/set")
    with pytest.raises(InputError, match="no such table"):
        load_cases("hf://datasets/some/set/other")
