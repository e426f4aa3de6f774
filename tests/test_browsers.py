"""The harness must see the faults that other tests count on it to see."""

from tests.browsers import PHONE, Page

FAULTY = """<!DOCTYPE html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="img-src 'none'">
<main><div style="overflow-x: auto"><p style="width: 600px">First sheet</p></div>
<p style="break-before: page">Second sheet</p><img src="data:,"></main>
<script>alert("hello"); missing()</script>"""


def test_it_sees_overflow_sheets_darkness_errors_alerts_and_requests(browser, tmp_path):
    (tmp_path / "faulty.html").write_text(FAULTY)
    page = Page(browser, tmp_path / "downloads")
    page.open(tmp_path / "faulty.html", PHONE, dark=True)
    assert page.run("return matchMedia('(prefers-color-scheme: dark) and (width: 390px)').matches")
    assert page.too_wide() == ['<p style="width: 600px">First sheet</p>']
    printed = page.printed()
    assert printed.pages == ["First sheet", "Second sheet"]
    assert abs(printed.pdf[0].get_width() - 595) < 2
    assert len(set(page.close())) == 3
