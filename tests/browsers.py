"""Headless Chromium and Firefox behind the `page` fixture, which runs a test in each."""

import base64
import os
import shutil
from contextlib import contextmanager

import pypdfium2
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

DESKTOP, PHONE = 1280, 390

_PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "chromedriver": ("chromedriver",),
    "firefox": ("firefox-esr", "firefox"),
    "geckodriver": ("geckodriver",),
}
_CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
# geckodriver itself turns off updates, telemetry and the other background services.
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.download.alwaysOpenPanel": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "ui.useOverlayScrollbars": 1,
}
# The pages' security policy forbids every request, so an attempt at one shows as a violation.
_WATCH = """() => {
  const problems = (window.problems = []);
  addEventListener("error", (event) => problems.push(event.message));
  addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
  window.alert = (message) => problems.push(`alert: ${message}`);
}"""
_TOO_WIDE = """
const edge = document.documentElement.clientWidth + 1;
const wide = (e) => e.checkVisibility() && e.getBoundingClientRect().right > edge;
const found = [...document.querySelectorAll("body *")].filter(wide);
if (!found.length && document.documentElement.scrollWidth > edge) return ["text"];
return found.filter((e) => !wide(e.parentElement)).map((e) => e.outerHTML.slice(0, 120));
"""


def _program(name):
    setting = f"MEDSTRESS_{name.upper()}"
    path = os.environ.get(setting) or next(filter(None, map(shutil.which, _PROGRAMS[name])), None)
    return path or pytest.skip(f"no {name} on PATH or in {setting}")


@contextmanager
def launched(name):
    """Both paths are given, so Selenium's manager has nothing to look for or download."""
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true", SE_AVOID_BROWSER_DOWNLOAD="true")
    if name == "chromium":
        options, start = webdriver.ChromeOptions(), webdriver.Chrome
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for argument in (*_CHROMIUM_FLAGS, *["--no-sandbox"] * as_root):
            options.add_argument(argument)
        service = webdriver.ChromeService(_program("chromedriver"))
    else:
        options, start = webdriver.FirefoxOptions(), webdriver.Firefox
        options.add_argument("--headless")
        options.preferences.update(_FIREFOX_PREFERENCES)
        # The colour scheme is a preference, which only a privileged script can change.
        service = webdriver.FirefoxService(
            _program("geckodriver"), service_args=["--allow-system-access"]
        )
    options.binary_location = _program(name)
    options.enable_bidi = True
    with start(options=options, service=service) as driver:
        driver.command_executor.client_config.websocket_interval = 0.005
        yield driver


class Printed:
    """A PDF: the text of each of its `pages`, and all of it as `text`, in single spaces."""

    def __init__(self, data):
        self.pdf = pypdfium2.PdfDocument(data)
        self.pages = [" ".join(p.get_textpage().get_text_bounded().split()) for p in self.pdf]
        self.text = " ".join(self.pages)

    def picture(self, number, path):
        """Saves a page, counted from 0, as a PNG."""
        self.pdf[number].render(scale=1.4).to_pil().save(path)


class Page:
    """A tab with storage of its own. `driver` is Selenium's, for whatever else a test needs."""

    def __init__(self, driver, downloads):
        self.driver, self._downloads, self._problems = driver, downloads, []
        self._home = driver.current_window_handle
        self._profile = driver.browser.create_user_context()
        downloads.mkdir()
        driver.browser.set_download_behavior(
            allowed=True, destination_folder=downloads, user_contexts=[self._profile]
        )
        driver.script.add_preload_script(_WATCH, user_contexts=[self._profile])
        self.new_tab()

    def new_tab(self):
        """Opens and turns to another tab, which shares this one's storage. Returns its handle."""
        tab = self.driver.browsing_context.create(type="tab", user_context=self._profile)
        self.turn_to(tab)
        return tab

    @property
    def tab(self):
        return self.driver.current_window_handle

    def turn_to(self, tab):
        self._note_problems()
        self.driver.switch_to.window(tab)

    def open(self, path, width=DESKTOP, dark=False):
        self._note_problems()
        if self.driver.name == "firefox":
            with self.driver.context(self.driver.CONTEXT_CHROME):
                scheme = "layout.css.prefers-color-scheme.content-override"
                self.run("Services.prefs.setIntPref(...arguments)", scheme, 0 if dark else 1)
        else:
            scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        # A window cannot be made as narrow as a phone, but its viewport can.
        size = {"width": width, "height": 844}
        self.driver.browsing_context.set_viewport(context=self.tab, viewport=size)
        self.driver.get(path.as_uri())
        self.wait(lambda: self.run("return innerWidth") == width)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.run("return document.querySelector(arguments[0]).innerText", selector)

    def wait(self, condition):
        return WebDriverWait(self.driver, 30, 0.02).until(lambda _: condition())

    def too_wide(self):
        """The outermost elements that pass the right edge, those in a scrolling box included."""
        return self.run(_TOO_WIDE)

    def printed(self):
        """On A4. Nothing is shrunk to fit in Firefox, so what is too wide is lost from the text."""
        options = PrintOptions()
        options.set_page_size(PrintOptions.A4)
        options.background, options.shrink_to_fit = True, False
        return Printed(base64.b64decode(self.driver.print_page(options)))

    def picture(self, path, whole=True):
        origin = "document" if whole else "viewport"
        data = self.driver.browsing_context.capture_screenshot(context=self.tab, origin=origin)
        path.write_bytes(base64.b64decode(data))

    def download(self, selector):
        """Clicks, and returns the path of the file that the click saved."""
        before = set(self._downloads.iterdir())
        self.find(selector).click()

        def saved():
            new = set(self._downloads.iterdir()) - before
            partial = any(p.suffix in (".part", ".crdownload") or p.name[0] == "." for p in new)
            return not partial and next((p for p in new if p.stat().st_size), None)

        return self.wait(saved)

    def close(self):
        """Returns the script errors, alerts and requests that were seen."""
        self.turn_to(self._home)
        self.driver.browser.remove_user_context(self._profile)
        return self._problems

    def _note_problems(self):
        if self.tab != self._home:
            self._problems += self.run("return window.problems?.splice(0) ?? []")


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.browser) for name in ("chromium", "firefox")],
)
def browser(request):
    with launched(request.param) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    """Fails the test on any script error, alert or request."""
    page = Page(browser, tmp_path / "downloads")
    yield page
    assert page.close() == []
