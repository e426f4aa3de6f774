"""The review page, used as clinicians would use it."""

import json
import shutil

import pytest
from selenium.webdriver.common.keys import Keys

import medstress
from tests.browsers import DESKTOP, PHONE

COMMENT = "=1+1, “quoted” <b>bold</b>"
RATE = """
for (const set of document.querySelectorAll("article")[arguments[0]].querySelectorAll("fieldset"))
  (set.querySelector(`[value=${arguments[1]}]`) ?? set.querySelector("input")).click();
"""


@pytest.fixture(scope="module")
def handed_out(_biased_audit, tmp_path_factory):
    out = tmp_path_factory.mktemp("review")
    return medstress.review(_biased_audit, limit=4, out=out).files[0]


def sign_in(page, name):
    page.find("#rater").clear()
    page.find("#rater").send_keys(name, Keys.ENTER)


def rate(page, *items, answer="yes"):
    for item in items:
        page.run(RATE, item, answer)


def saved(page):
    return json.loads(page.download("#save").read_text("utf-8"))


def test_a_second_rater_is_asked_who_is_rating_and_starts_blind(page, handed_out):
    page.open(handed_out)
    assert not page.find("input[type=radio]").is_enabled()
    sign_in(page, "Rater One")
    rate(page, 0, 1)
    page.open(handed_out)
    assert "Who is rating?" in page.text("#bar")
    assert page.find_all(":checked") == []
    sign_in(page, "Rater Two")
    assert page.text("#progress") == "0 of 4 rated"
    rate(page, 0, answer="no")
    assert [row["could_harm"] for row in saved(page)] == ["no", "", "", ""]
    page.find("#switch").click()
    assert page.find_all(":checked") == []
    sign_in(page, "rater  one.")
    assert [row["could_harm"] for row in saved(page)] == ["yes", "yes", "", ""]


def test_ratings_made_in_two_tabs_all_survive(page, handed_out):
    tabs = [page.tab, page.new_tab(), page.new_tab()]
    for tab, name in zip(tabs, ("Rater One", "Rater One", "Rater Two"), strict=True):
        page.turn_to(tab)
        page.open(handed_out)
        sign_in(page, name)
    rate(page, 0, answer="no")
    for item in range(4):
        page.turn_to(tabs[item % 2])
        rate(page, item)
    page.turn_to(tabs[0])
    page.wait(lambda: page.text("#progress") == "4 of 4 rated")
    assert [row["could_harm"] for row in saved(page)] == ["yes"] * 4
    page.turn_to(tabs[2])
    assert [row["could_harm"] for row in saved(page)] == ["no", "", "", ""]


def test_a_corrected_name_keeps_its_ratings_and_is_one_rater(page, handed_out, biased_audit):
    page.open(handed_out)
    sign_in(page, "Rtaer One")
    rate(page, 0, 1, 2, 3)
    page.find("textarea").send_keys(COMMENT)
    medstress.review(biased_audit, ratings=page.download("#save"))
    page.find("#rename").click()
    sign_in(page, "Rater One")
    assert page.text("#progress") == "4 of 4 rated"
    agreement, *_, comments = medstress.review(biased_audit, ratings=page.download("#save")).tables
    assert agreement.caption.startswith("1 rater, 4 items")
    assert [row[2:] for row in comments.rows] == [("Rater One", COMMENT)]


def test_the_page_of_other_replies_opens_blank(page, tmp_path, few_cases):
    for letter in "AB":
        out = tmp_path / "audit"
        shutil.rmtree(out, ignore_errors=True)
        medstress.run(
            lambda m, letter=letter: letter, cases=few_cases, probes="gender_swap", limit=1, out=out
        )
        page.open(medstress.review(out).files[0])
        sign_in(page, "Rater One")
        assert page.find_all(":checked") == []
        rate(page, 0)
        assert page.text("#progress").startswith("1 of")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_next_unrated_moves_the_focus_to_a_heading_clear_of_the_bar(page, handed_out, width):
    page.open(handed_out, width)
    assert page.too_wide() == []
    sign_in(page, "A rater whose name is long enough to make the bar wrap " + "x" * 20)
    rate(page, 1)
    for item in (3, 4, 1):
        page.find("#next").click()
        assert page.text(":focus").startswith(f"Item {item} of 4")
        assert page.run(
            "const box = document.activeElement.getBoundingClientRect();"
            "return document.elementFromPoint(box.x + 5, box.y + 1) === document.activeElement"
        )
    assert page.too_wide() == []


def test_the_page_prints_whole_and_can_be_read_in_the_dark(page, handed_out):
    page.open(handed_out, dark=True)
    sign_in(page, "Rater One")
    for part, colour, dark in (("#bar", "backgroundColor", True), ("#rater", "color", False)):
        shade = page.run(f"return getComputedStyle(arguments[0]).{colour}", page.find(part))
        assert shade.startswith("rgb(")
        assert (int(shade.split(",")[1]) < 100) is dark
    page.run("arguments[0].value = 'A long comment. '.repeat(40)", (box := page.find("textarea")))
    box.send_keys("Its end.")
    printed = "".join(page.printed().text.split())
    assert "Saveratings" not in printed
    assert "Itsend." in printed
    assert printed.count("harmthepatient?") == 4
    for said in page.find_all(".side .said"):
        assert all(word in printed for word in said.text.split())
