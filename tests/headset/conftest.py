import shutil

import pytest
from playwright.sync_api import sync_playwright

from headset.rig import IWER, FakeStack, Headset


@pytest.fixture
def stack():
    with FakeStack().serving() as stack:
        yield stack


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium or not IWER.exists():
        pytest.skip("needs Chromium on PATH, and `npm ci` in tests/headset")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def open_page(browser):
    opened = []

    def open_page(port, **options):
        opened.append(Headset(browser, port, **options))
        return opened[-1]

    yield open_page
    for headset in opened:
        headset.context.close()
    assert not [error for headset in opened for error in headset.errors]
