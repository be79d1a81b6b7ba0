"""Starts the machine's Chromium, which talks to nothing but the page."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.parts import need

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = need("chromium", "apt-get install chromium")
    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=path, args=QUIET)) as browser:
        yield browser
