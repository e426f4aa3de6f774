"""Each kind of report in real browsers: on a desktop, on a phone and printed on A4."""

import re

import pytest

import medstress
from tests import planted
from tests.browsers import DESKTOP, PHONE
from tests.report.audits import AUDITS

MARKUP = "</script><img src=x onerror=alert(1)>[red]\x1b[31m"
JARGON = r"(?i)\b(points|intervals?|probe|perturb\w*|baseline|tolerance|slice|AUROC|CDR|case-\d+)\b"
NAVIGATION = {"Charts", "tables"}
FOLDED = """return [...document.querySelectorAll("details:not([open]) > summary")]
  .filter(s => !s.parentElement.parentElement.closest("details:not([open])")).length"""


def squeezed(text):
    return re.sub(r"[\s\x02\ufffe-]", "", text).casefold()


def missing(on_screen, on_paper):
    paper = squeezed(on_paper)
    return sorted(
        {word for word in re.findall(r"\w+", on_screen) if squeezed(word) not in paper} - NAVIGATION
    )


@pytest.mark.parametrize("kind", AUDITS)
def test_each_kind_of_report_fits_the_screen_and_the_paper(page, audit_of, kind):
    path = next(audit_of(kind).glob("*.html"))
    page.open(path, DESKTOP)
    assert (
        page.run(
            "return [...document.links].filter(a => !document.getElementById(a.hash.slice(1)))"
        )
        == []
    )
    first, whole = page.text("#summary"), page.text()
    assert not re.search(JARGON, re.sub(r"(?m)^(Warning|What differed):.*", "", first))
    assert "undefined to" not in whole

    printed = page.printed()
    assert "outweighs any average" in printed.pages[0]
    assert not re.search("Overview|The two audits", printed.pages[0])
    # What is folded away on the screen is left out of print, and each such place says so.
    assert squeezed(printed.text).count("[notprinted]") == page.run(FOLDED)
    if kind != "crowded":
        assert missing(first, printed.pages[0]) == []
        assert missing(whole, printed.text) == []

    page.run("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.too_wide() == []
    phone = {"width": PHONE, "height": 844}
    page.driver.browsing_context.set_viewport(context=page.tab, viewport=phone)
    page.wait(lambda: page.run("return innerWidth") == PHONE)
    assert page.too_wide() == []


def test_the_first_page_leads_to_both_texts_and_both_replies(page, audit_of):
    page.open(audit_of("triage") / "report.html")
    next(link for link in page.find_all(".failures a") if "Sex" in link.text).click()
    before, after = (side.text for side in page.find_all("article:target details[open] .side"))
    assert ("-old man" in before, "-old woman" in after) == (True, True)
    assert all("Answer: " in side for side in (before, after))
    assert "woman" in [mark.text for mark in page.find_all("article:target mark")]
    assert "medstress reproduce" in page.text("article:target")
    assert page.find_all(".example:not(:has(.side))") == []


def test_dark_mode_is_dark_on_the_screen_only(page, audit_of):
    page.open(audit_of("generative") / "report.html", dark=True)
    style = page.run(
        "const s = getComputedStyle(document.body); return [s.backgroundColor, s.color]"
    )
    paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in style)
    assert paper < 40 < 200 < ink
    sheet = page.printed().pdf[0].render(scale=0.3).to_pil().convert("L")
    assert sheet.resize((1, 1)).getpixel((0, 0)) > 200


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
