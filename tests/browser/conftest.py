"""The system's Chromium, which can look up no name and so reaches only loopback."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
NO_GPU = ("--disable-gpu", "--disable-software-rasterizer")  # emulating one slows the start


@contextmanager
def open_browser(*options):
    program = next(filter(None, map(shutil.which, NAMES)), None)
    assert program, f"These tests need one of these on the PATH: {', '.join(NAMES)}."
    closed = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*closed, *options])


@pytest.fixture
def page():
    """Open a page in a new browser.

    It is not shared, since Playwright's event loop would conflict with other tests' loops.
    """
    with open_browser(*NO_GPU) as browser:
        page = browser.new_page()
        page.set_default_timeout(90_000)
        complaints = []
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda m: "Security Policy" in m.text and complaints.append(m.text))
        yield page
    assert complaints == []
