"""The report and the review page in a real browser."""

import json
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import medstress
from tests import planted

pytestmark = pytest.mark.browser

MARKUP = "</script><img src=x onerror=alert(1)>[red]\x1b[31m"


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    path = os.environ.get("MEDSTRESS_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )
    if path is None:
        pytest.skip("no Chromium on PATH or in MEDSTRESS_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails the test on any console error, dialog or request for anything but a file."""
    context, problems = browser.new_context(), []
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.endswith(".html") or problems.append(r.url))
    yield page
    context.close()
    assert problems == []


def test_the_report_leads_with_critical_failures_and_its_links_lead_somewhere(page, biased_audit):
    page.goto((biased_audit / "report.html").as_uri())
    first = page.inner_text("#summary")
    assert first.index("Critical failures") < first.index("triaged routine") < first.index("Gender")
    assert "cannot prove a model safe" in first
    assert page.evaluate("[...document.links].every(a => document.getElementById(a.hash.slice(1)))")
    page.click("#map tr:has-text('gender_swap') a")
    assert "woman" in page.locator("article:target mark").all_inner_texts()
    assert "medstress reproduce" in page.inner_text("article:target")


def test_the_report_fits_a_phone(page, biased_audit):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((biased_audit / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markup_stays_text_in_both_pages_and_the_terminal(page, cli, tmp_path):
    def model(messages):
        return f"{MARKUP}\n{planted.sexist(messages)}"

    model.__name__ = model.__qualname__ = MARKUP
    cases = planted.write_cases(tmp_path / "cases.jsonl", 24, triage=True, marker=MARKUP)
    out = tmp_path / "out"
    medstress.run(model, cases=cases, probes="gender_swap", groups="site", out=out)
    for path in (out / "report.html", medstress.review(out).files[0]):
        page.goto(path.as_uri())
        assert page.locator("img").count() == 0
        assert "<img src=x onerror=alert(1)>" in page.inner_text("main")
    printed = cli("report", out).output
    assert "[red]\\u001b" in printed
    assert "\x1b" not in printed


def test_ratings_survive_a_reload_and_come_back_into_the_report(page, biased_audit, tmp_path):
    page.goto(medstress.review(biased_audit, limit=6).files[0].as_uri())
    page.click("#save")
    assert "name" in page.inner_text("#notice")
    saved = []
    for rater in ("rater 1", "rater 2"):
        page.fill("#rater", rater)
        page.press("#rater", "Tab")
        assert page.inner_text("#progress") == "0 of 6 rated"
        for fieldset in page.locator("fieldset").all():
            answer = "no" if fieldset.get_attribute("data-question") == "defensible" else "yes"
            fieldset.locator(f"input[value={answer}]").dispatch_event("click")
        page.locator("textarea").first.fill("=1+1, “quoted”")
        page.reload()
        assert page.inner_text("#progress") == "6 of 6 rated"
        with page.expect_download() as download:
            page.click("#save")
        saved.append(tmp_path / download.value.suggested_filename)
        download.value.save_as(saved[-1])
    medstress.review(biased_audit, ratings=saved)
    entries = json.loads((biased_audit / "ratings.json").read_text())["entries"]
    assert (len(entries), entries[0]["comment"]) == (12, "=1+1, “quoted”")
    page.goto((biased_audit / "report.html").as_uri())
    assert "Clinician-confirmed" in page.inner_text("#findings")
