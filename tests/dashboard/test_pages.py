"""The dashboard in Chromium, on a seeded home."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.dashboard.props import ESCAPED, ODD, make_odd
from tests.dashboard.stage import Stage
from towline.core.stances import Blocked

FIRST = "/tickets/acme/widgets/100"
PAGES = ("/", "/tickets", FIRST, "/repositories", "/report")
expect.set_options(timeout=30_000)


@pytest.fixture
def page(visit, stage):
    page = visit(stage.access.new_link())
    expect(page.locator("#link")).to_have_text("live")
    return page


def test_the_board_leads_with_what_needs_a_person_and_follows_changes(page, stage):
    assert page.locator("h2").all_inner_texts()[:3] == ["Needs you", "Under way", "Recently ended"]
    expect(page.locator("#needs li")).to_have_count(3)
    expect(page.get_by_role("region", name="Human review")).to_contain_text("widgets#100")
    expect(page.get_by_role("region", name="Code")).to_contain_text("2 more in dev")

    kept = page.locator("#needs li", has_text="widgets#100").locator(".title")
    kept.focus()
    stage.change(stage.tickets[1], stance=Blocked("The agent needs a `database`"))
    expect(page.locator("#needs li").first).to_contain_text("The agent needs a database")
    expect(page).to_have_title("(4) Board · Towline")
    expect(kept).to_be_focused()


def test_a_ticket_shows_its_evidence_and_its_activity_as_it_comes(page, stage):
    page.goto(stage.url + "/tickets/ACME/Widgets/101")
    expect(page.locator("h1")).to_have_text("Retry-After is ignored when it is given as a date")
    expect(page.locator("#gate li", has_text="CI is green")).to_have_class("good")
    expect(page.locator("#gate li", has_text="approval")).to_contain_text("pending")
    expect(page.locator("#checks")).to_contain_text("New tests on old code failed, as they should")
    expect(page.locator("#timeline li").first).to_contain_text("Waiting for approval")
    expect(page.locator("#cost .heading")).to_contain_text(f"${stage.tickets[0].spend.usd:.2f}")
    expect(page.locator("#diff .added").first).to_have_text("+from email.utils import parsedate_to_datetime")
    assert page.locator("[data-post]").all_inner_texts() == ["Cancel round", "Close"]

    expect(page.locator("#activity > div")).to_have_count(18)
    page.locator("#diff summary").first.click()
    stage.change(stage.tickets[0], stance=Blocked("Stopped"))
    stage.log(stage.tickets[0], "a fresh line")
    expect(page.locator("#reason")).to_have_text("Stopped")
    expect(page.locator("#activity > div").last).to_contain_text("a fresh line")
    expect(page.locator("#activity > div")).to_have_count(19)
    expect(page.locator("#diff .added").first).to_be_hidden()

    page.goto(stage.url + "/tickets/acme/widgets/112")
    expect(page.locator("#checks pre")).to_contain_text("assert 1049 == 1050")


def test_outside_text_stays_text(page, stage):
    make_odd(stage)
    expect(page.locator("#needs .title").first).to_have_text(ODD)
    assert page.locator("main img, [href^=javascript]").count() == 0

    reply = page.goto(stage.url + FIRST)
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "unsafe" not in reply.headers["content-security-policy"]
    for place in ("h1", "#reason", ".quoted", "#checks pre", "#review", "#work", "#timeline", "#activity"):
        expect(page.locator(place)).to_contain_text(ODD)
    assert page.locator("main img, [href^=javascript]").count() == 0
    assert not re.search("[\x1b\x07\u202e]", page.content())

    page.goto(stage.url + "/tickets")
    page.get_by_role("searchbox").fill(f'"{ODD}')
    page.keyboard.press("Enter")
    expect(page.get_by_text("No ticket fits.")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value(f'"{ODD}')


def test_trouble_and_a_lost_connection_show_and_the_page_catches_up(page, stage):
    stage.trouble = ESCAPED
    stage.beat()
    page.reload()
    expect(page.locator("#problems")).to_have_text(f"acme/widgets: {ODD}")

    stage.stop()
    expect(page.locator("#link")).to_have_text("not connected")
    expect(page.get_by_role("alert")).to_contain_text("The connection to Towline is lost")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#notice")).to_contain_text("may not have been done")

    stage.change(stage.tickets[1], stance=Blocked("While nobody looked"))
    stage.start()
    expect(page.locator("#needs")).to_contain_text("While nobody looked")
    expect(page.locator("#lost")).to_be_hidden()

    page.context.clear_cookies()
    stage.change(stage.tickets[1], stance=Blocked("Not for strangers"))
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")


def test_the_list_filters_and_turns_pages_and_a_bad_address_is_explained(page, stage):
    page.get_by_role("link", name="See all 54").click()
    expect(page.locator(".rows li")).to_have_count(50)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".rows li")).to_have_count(4)
    page.get_by_label("State").select_option("failed")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".rows li")).to_have_text([re.compile("widgets#112")])

    for address, status, words in (
        ("/tickets/acme/widgets/9", 404, "There is no ticket acme/widgets#9"),
        ("/tickets/acme/widgets/nine", 400, "bad number"),
        ("/report?days=0", 400, "bad days"),
        ("/report?repo=no/such", 404, "There is no repository"),
    ):
        assert page.goto(stage.url + address).status == status
        expect(page.locator("main")).to_contain_text(words)


def test_the_report_draws_what_the_api_says(page, stage):
    report = page.request.get(stage.url + "/api/report").json()
    page.get_by_role("link", name="Report", exact=True).click()
    bars = page.get_by_role("img", name="Merged per day").locator("title")
    expect(bars).to_have_text([f"{day['date']}: {day['merged']}" for day in report["per_day"] if day["merged"]])
    expect(page.get_by_role("img", name="human review").locator("rect")).to_have_count(len(report["phases"]))
    for name in ("repository", "kind", "model"):
        first = report[f"by_{name}"][0]
        cells = page.locator(f"#by-{name} tbody tr").first.locator("th, td").all_inner_texts()
        assert cells[:4] == [str(first[column]) for column in ("name", "tickets", "merged", "rejected")]
        assert cells[-1] == f"${first['cost_per_merge_usd']:.2f}"


def test_every_page_fits_a_phone_even_with_long_words(visit, stage):
    ticket = stage.tickets[0]
    stage.change(ticket, brief=replace(ticket.brief, title="x" * 250), stance=Blocked("y" * 500))
    page = visit(stage.access.new_link(), viewport={"width": 340, "height": 700})
    for address in PAGES:
        page.goto(stage.url + address)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, address


def test_it_works_by_keyboard_and_keeps_the_chosen_theme(visit, stage):
    page = visit(stage.access.new_link(), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 20, 27)")
    page.get_by_role("button", name="Switch between light and dark").press("Enter")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 241)")
    title = page.locator("#needs .title").first.inner_text()
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(title)


def test_an_empty_home_says_how_to_begin(visit, tmp_path):
    with Stage(tmp_path, 0) as stage:
        page = visit(stage.access.new_link())
        expect(page.locator("#board")).to_contain_text("Comment /run on an issue")
        page.get_by_role("link", name="Report", exact=True).click()
        expect(page.locator("#by-kind")).to_contain_text("No coding began")
