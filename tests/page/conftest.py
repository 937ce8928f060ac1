import shutil

import pytest

from tests.sample import TABLES
from tools.harness import Served


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("page"), TABLES) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield driver.chromium.launch(executable_path=chromium, args=[offline])


@pytest.fixture
def tab(browser):
    """A script's error or a breach of the page's policy fails the test."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    yield page
    page.close()
    assert not faults
