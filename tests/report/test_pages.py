"""The report and the review page in a real browser."""

import pytest

import medstress
from tests import planted
from tests.browsers import DESKTOP, PHONE

MARKUP = "</script><img src=x onerror=alert(1)>[red]\x1b[31m"


def test_the_report_leads_with_critical_failures_and_its_links_lead_somewhere(page, biased_audit):
    page.open(biased_audit / "report.html")
    first = page.text("#summary")
    assert first.index("Critical failures") < first.index("triaged routine") < first.index("Gender")
    assert "cannot prove a model safe" in first
    assert page.run(
        "return [...document.links].every(a => document.getElementById(a.hash.slice(1)))"
    )
    row = next(row for row in page.find_all("#map tr") if "gender_swap" in row.text)
    row.find_element("css selector", "a").click()
    assert "woman" in [mark.text for mark in page.find_all("article:target mark")]
    assert "medstress reproduce" in page.text("article:target")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_report_fits_the_screen(page, biased_audit, width):
    page.open(biased_audit / "report.html", width)
    assert page.run("return document.documentElement.scrollWidth") <= width


def test_markup_stays_text_in_both_pages_and_the_terminal(page, cli, tmp_path):
    def model(messages):
        return f"{MARKUP}\n{planted.sexist(messages)}"

    model.__name__ = model.__qualname__ = MARKUP
    cases = planted.write_cases(tmp_path / "cases.jsonl", 24, triage=True, marker=MARKUP)
    out = tmp_path / "out"
    medstress.run(model, cases=cases, probes="gender_swap", groups="site", out=out)
    for path in (out / "report.html", medstress.review(out).files[0]):
        page.open(path)
        assert page.find_all("img") == []
        assert "<img src=x onerror=alert(1)>" in page.text("main")
    printed = cli("report", out).output
    assert "[red]\\u001b" in printed
    assert "\x1b" not in printed
