import time

import pytest

from tests.operations.stock import COMMIT, MERGED, REPO, Stock, published
from tests.postgres import Postgres
from towline.core import ci, stances
from towline.core.facts import Check
from towline.core.proof import CheckRun
from towline.core.records import CiRecord, GateView, Spend, Verdict
from towline.core.steps import Publish, Verify
from towline.operations import activity, detail, views
from towline.operations.glance import glance
from towline.operations.reading import peek
from towline.operations.report import report


def numbers(page):
    return [row["number"] for row in page["tickets"]]


@pytest.fixture
def mixed(stock):
    stock.ticket(1, MERGED, "done", at=400, title="100% done")
    stock.ticket(2, at=300, repo="acme/gears")
    stock.ticket(3, stances.Blocked("No change"), at=100)
    stock.ticket(4, at=350)
    stock.ticket(5, stances.Idle())
    return stock


def test_those_that_need_a_person_come_first_in_every_listing(mixed):
    page = mixed.read(views.tickets)
    assert numbers(page) == [3, 4, 2, 1]
    assert (
        peek(mixed.home, glance, mixed.home, 0).tickets == mixed.read(glance, mixed.home, 0).tickets == page["tickets"]
    )
    by_status = {"blocked": 1, "waiting": 2, "finished": 1}
    assert mixed.read(views.counts) == {"total": 4, "live": 3, "needs_person": 1, "by_status": by_status}


@pytest.mark.parametrize(
    ("asked", "found", "total"),
    [
        ({"limit": 2}, [3, 4], 4),
        ({"limit": 3, "offset": 2}, [2, 1], 4),
        ({"offset": 9}, [], 4),
        ({"live": False}, [1], 1),
        ({"repo": " Acme/Gears"}, [2], 1),
        ({"status": "waiting", "phase": "dev"}, [4, 2], 2),
        ({"search": "no CHANGE"}, [3], 1),
        ({"search": "%"}, [1], 1),
    ],
)
def test_pages_and_filters(mixed, asked, found, total):
    page = mixed.read(views.tickets, **asked)
    assert (numbers(page), page["total"]) == (found, total)


@pytest.mark.parametrize(
    ("stance", "step", "offered"),
    [
        (stances.Failed("x"), Verify(), "retry restartworkflow cancelround close"),
        (stances.Blocked("x", over_budget=True), Verify(), "cancelround close"),
        (stances.Working(1, True), Publish(published(2).proof), ""),
        (stances.Watching(), Verify(), "close"),
        (stances.Closed(), Verify(), "resumetracking"),
    ],
)
def test_only_the_orders_that_would_be_accepted_are_offered(stock, stance, step, offered):
    actions = detail.actions(stock.ticket(1, stance, step=step))
    assert [action["name"] for action in actions if action["applies"]] == offered.split()
    assert all(action["why_not"] for action in actions if not action["applies"])


@pytest.mark.parametrize(
    ("check", "objections", "approver", "states"),
    [
        ("passed", (), None, "met met"),
        ("failed", (), None, "unmet met"),
        ("pending", ("it is large",), None, "pending unmet pending"),
        ("passed", ("it is large",), "maint", "met waived met"),
    ],
)
def test_the_checklist_follows_the_gate(stock, check, objections, approver, states):
    judged = ci.judge((Check("1", "ci", check),), {"ci"}, CiRecord(), 0, 0)
    gate, verdicts = (
        GateView(objections, judged.reason, approver, 0, judged.state),
        (Verdict(COMMIT, True, "Fine", ()),),
    )
    ticket = stock.ticket(1, publication=published(2), gate=gate, verdicts=verdicts)
    assert [item["state"] for item in detail.checklist(ticket)] == ["met", "met", *states.split()]


def test_a_failed_check_shows_in_place_of_the_published_ones(stock):
    failed = (CheckRun("pytest", "failed", 1, "E boom"),)
    stock.ticket(1, stances.Failed("x"), failed_checks=failed, publication=published(2))
    assert [check["output"] for check in stock.read(detail.one_ticket, "1")["checks"]] == ["E boom"]


def test_the_log_is_read_in_whole_lines_and_through_a_rollover(stock):
    ticket = stock.ticket(1)
    assert activity.read(stock.home, ticket.key)["lines"] == []
    stock.log(ticket, "first é\nsecond\nthi")
    found = activity.read(stock.home, ticket.key, 0)
    assert found["lines"] == ["first é", "second"]
    assert activity.read(stock.home, ticket.key, limit=12)["lines"] == ["second"]
    stock.log(ticket, "rd\n")
    assert activity.read(stock.home, ticket.key, found["end"])["lines"] == ["third"]
    stock.home.log(ticket.key).write_text("anew\n")
    assert activity.read(stock.home, ticket.key, found["end"])["lines"] == ["anew"]


def test_the_report_adds_up(stock):
    noon = (time.time() // 86400 - 1) * 86400 + 43200
    for number, seconds, turn in ((1, 100, 0), (2, 300, 3)):
        stock.ticket(number, at=noon)
        stock.ticket(number, phase="review", at=noon + 40)
        stock.ticket(number, MERGED, "done", at=noon + seconds, kind="bug", turn=turn, spend=Spend(1.0))
        stock.run(number, "dev", 0.75, "a/writer", noon)
        stock.run(number, "review", 0.25, "a/reader", noon + 1)
    stock.ticket(3, stances.Finished("rejected", "Closed"), "done", kind="bug", spend=Spend(4.0))
    stock.ticket(4, repo="acme/gears")
    stock.ticket(5, phase="triage", round=0)
    stock.ticket(6, MERGED, "done", at=noon - 40 * 86400)

    found = stock.read(report, 3)
    assert found["by_kind"][0] == {
        "name": "bug", "tickets": 3, "merged": 2, "rejected": 1, "other": 0, "open": 0, "mean_turns": 1.5,
        "median_seconds_to_merge": 200, "cost_usd": 6.0, "cost_per_merge_usd": 3.0,
    }  # fmt: skip
    assert [(each["name"], each["merged"]) for each in found["by_model"]] == [("a/writer", 2), ("unknown", 0)]
    assert [(each["name"], each["open"]) for each in found["by_repository"]] == [("acme/widgets", 0), ("acme/gears", 1)]
    assert [(day["merged"], day["usd"], day["runs"]) for day in found["per_day"]] == [(0, 0, 0), (2, 2, 4), (0, 0, 0)]
    assert {each["phase"]: each["mean_seconds"] for each in found["phases"]} == {"dev": 40, "review": 160}
    assert stock.read(report, 3, "acme/gears")["total"]["cost_per_merge_usd"] is None


def test_the_views_in_plain_sql_work_on_postgresql_too(tmp_path, monkeypatch):
    with Postgres() as server:
        monkeypatch.setenv("TOWLINE_DATABASE_URL", server.new_database())
        stock = Stock(tmp_path)
        stock.repository()
        stock.ticket(1, MERGED, "done", publication=published(2))
        stock.run(1, "dev", 0.75, "a/writer", time.time())
        assert peek(stock.home, glance, stock.home, 0, REPO, 1).total == 1
        assert peek(stock.home, glance, stock.home, 0).paused == []
        for given in ("2", f"{REPO}#1"):
            assert [run["model"] for run in peek(stock.home, detail.one_ticket, given)["runs"]] == ["a/writer"]
        assert [each["name"] for each in stock.read(report)["by_model"]] == ["a/writer"]
        stock.database.engine.dispose()
