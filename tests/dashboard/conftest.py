import pytest

from tests.dashboard.chromium import chromium
from tests.dashboard.stage import Stage


# Playwright leaves an event loop running in this thread, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Follows a sign-in link. No page may break its security policy, throw, raise a dialog or ask another site."""
    contexts, faults = [], []

    def visit(link, **options):
        contexts.append(context := browser.new_context(**options))
        page, site = context.new_page(), link.partition("/sign-in")[0]
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(f"{site}/") or faults.append(request.url))
        page.goto(link)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path, 70, live=16) as made:
        yield made
