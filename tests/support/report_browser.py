"""Open pages in a real Chromium, and record all that they try to load."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if found is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found)


@dataclass
class Viewer:
    page: object
    path: object
    requests: list = field(default_factory=list)
    complaints: list = field(default_factory=list)  # errors, and whatever the policy blocked

    def __post_init__(self):
        self.page.route("**/*", self._serve)
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))

    def _serve(self, route):
        if route.request.url == self.path.as_uri():
            route.continue_()
        else:
            self.requests.append(route.request.url)
            route.abort()

    def show(self, html, width=1100):
        self.requests, self.complaints = [], []
        self.path.write_text(html, encoding="utf-8")
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(self.path.as_uri())
        return self.page

    @property
    def text(self):
        return self.page.inner_text("body")

    @property
    def is_quiet(self):
        """Nothing ran, nothing was loaded, and nothing had to be blocked."""
        return (self.requests, self.complaints) == ([], []) and self.page.title() != "ran"

    @property
    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
