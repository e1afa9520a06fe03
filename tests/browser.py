"""A real, headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

# Chromium itself must not call out, and no name but loopback's resolves. To a page, one that
# ends in .test is plain http like any other site, without loopback's privileges.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP *.test 127.0.0.1, "
    "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


# Playwright keeps an event loop running in this thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.fail("browser tests need chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def browser_page(chromium):
    """A Playwright page with no cookies or history."""
    context = chromium.new_context()
    yield context.new_page()
    context.close()
