"""Headless Chromium, for tests of pages.

Import the fixture and use it: `from tests.support.browser import browser  # noqa: F401`.
"""

import os
import shutil
from contextlib import contextmanager

import pytest

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    # No name but this machine's resolves, whatever a page or the browser itself asks for.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    """A Playwright browser. Without Chromium the test is skipped, except in CI, where it fails."""
    path = os.environ.get("YOUDEN_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs `chromium` on PATH, or its path in YOUDEN_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        try:
            yield launched
        finally:
            launched.close()


@pytest.fixture
def browser():
    """One for each test: while it is open, Playwright holds the thread's event loop.

    So `asyncio.run` fails meanwhile. Run such commands in a subprocess, or before `with chromium()`.
    """
    with chromium() as launched:
        yield launched


class Watched:
    """A page, with every address that it asked for and every error that it raised or logged."""

    def __init__(self, launched, viewport=LAPTOP, **options):
        self.page = launched.new_context(viewport=viewport, **options).new_page()
        self.requests = []
        self.errors = []
        self.page.set_default_timeout(60_000)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def overflows(self):
        """Whether the page scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
