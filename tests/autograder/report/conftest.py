import pytest
from report_browser import Viewer, chromium


# Playwright runs an event loop while it is open, so it must close before other tests start one.
@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with chromium() as browser:
        yield Viewer(browser.new_page(), tmp_path_factory.mktemp("shown") / "page.html")
