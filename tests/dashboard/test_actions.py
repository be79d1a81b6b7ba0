"""The dashboard's buttons, on the real daemon."""

from playwright.sync_api import expect

from tests.dashboard.props import stalled
from tests.stories.world import World

expect.set_options(timeout=30_000)


def test_an_operator_retries_cancels_closes_resumes_and_pauses(visit, tmp_path):
    with World(tmp_path) as world:
        number = stalled(world.start())
        page = visit(next(word for word in world.cli("web", "--no-open").split() if "/sign-in" in word))
        page.locator("#needs .title").click()
        main, state, dialog = page.locator("main"), page.locator("#now .pill"), page.get_by_role("dialog")

        def press(name, within=main):
            within.get_by_role("button", name=name, exact=True).click()

        press("Retry in a new session")
        expect(page.locator("#reason")).to_contain_text("Waiting for approval")
        expect(page.locator("#diff .added")).to_have_text("+a new note")
        expect(page.locator("#activity")).to_contain_text("sh check.sh passed")

        press("Close")
        page.keyboard.press("Escape")
        press("Cancel round")
        press("Cancel round", dialog)
        expect(state).to_have_text("watching")

        press("Close")
        world.cli("close", str(number))
        press("Close", dialog)
        expect(page.locator("#notice")).to_contain_text(f"Cannot close acme/widgets#{number}: it is closed")
        expect(state).to_have_text("closed")
        press("Resume tracking")
        expect(state).to_have_text("watching")

        page.get_by_role("link", name="Repositories").click()
        press("Pause", scan := page.locator(".jobs li", has_text="scan"))
        expect(page.locator(".heading .pill")).to_have_text("paused")
        press("Resume", scan)
        expect(page.locator(".heading .pill")).to_have_text("running")
