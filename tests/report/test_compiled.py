"""The cache of compiled templates saves time and can never cost a report."""

import tempfile

import pytest

import medstress
from medstress.report.html import environment, render_html


@pytest.fixture
def render(biased_audit, tmp_path, monkeypatch):
    """Renders as a new process would, with `tmp_path / "temp"` as the temporary folder."""
    results = medstress.load(biased_audit)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))

    def anew():
        environment.cache_clear()
        return render_html(results)

    yield anew
    environment.cache_clear()


def test_the_page_is_the_same_with_no_cache_a_kept_one_or_a_damaged_one(render, tmp_path):
    without = render()
    (tmp_path / "temp").mkdir()
    assert render() == without
    kept = list((tmp_path / "temp").glob("*/medstress-*"))
    assert kept
    assert not any(b"Zqxmarker" in path.read_bytes() for path in kept)
    assert render() == without
    for path in kept:
        path.write_bytes(path.read_bytes()[:30])
    assert render() == without
