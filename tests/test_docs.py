"""The manual's commands run, its flags exist and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from medstress.cli import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [
    "README.md",
    "docs/first-audit.md",
    "docs/plans.md",
    "docs/review.md",
    "docs/running.md",
]
RUNNABLE += [f"docs/how-to-{name}.md" for name in ("fix-a-failure", "triage-chatbot")]
RUNNABLE += [f"docs/how-to-{name}.md" for name in ("recorded-replies", "risk-score")]


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run(page, tmp_path):
    text = (ROOT / page).read_text("utf-8")
    blocks = re.findall(r"^```(sh|python)(?: file=(\S+))?\n(.*?)^```", text, re.M | re.S)
    assert blocks
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, file, code in blocks:
        if file:
            (tmp_path / file).write_text(code)
            continue
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_has_the_flags_shown(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    for name, rest in re.findall(rf"medstress ({'|'.join(COMMANDS)})\b([^`#|\n]*)", text):
        command = main.get_command(click.Context(main), name)
        known = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r"(?<!\S)--[\w-]+", rest)) <= known | {"--help"}, name + rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
