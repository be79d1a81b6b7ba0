import re
from contextlib import aclosing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.operations.stock import HOSTILE, MERGED, REPO, published
from tests.server.serving import served
from towline.client import Client
from towline.core import stances
from towline.core.steps import Verify
from towline.errors import BadSetup, Refusal
from towline.operations import detail, following

pytestmark = pytest.mark.anyio
DOCS = Path(__file__).parents[2] / "docs"


async def test_the_client_gets_what_the_views_give(stock):
    stock.repository()
    stock.beat(REPO)
    ticket = stock.ticket(12, title=HOSTILE, publication=published(13))
    stock.log(ticket, "one\ntwo\n")
    async with served(stock) as it:
        assert await it.client.ticket("ACME/widgets#13") == stock.read(detail.one_ticket, "12")
        assert (await it.client.tickets(live=True, limit=1))["tickets"][0]["title"] == HOSTILE
        assert (await it.client.activity(ticket.key, 4))["lines"] == ["two"]
        assert "does not hold the commit" in (await it.client.diff(ticket.key))["note"]
        assert (await it.client.switch("pause"))[0]["paused"]
        assert (await it.client.get("/api/repositories"))["repositories"][0]["state"] == "paused"
        assert (await it.client.runtime())["hosts"][0]["slots"] == 4
        assert (await it.client.get("/api/report", days=7))["total"]["open"] == 1


async def test_a_bad_request_gets_its_cause(stock):
    stock.repository()
    stock.ticket(1)
    async with served(stock) as it:
        for line, body, status, cause in (
            ("GET /api/tickets?limit=1001", None, 400, "limit"),
            ("GET /api/tickets?search=%00", None, 400, "search"),
            ("GET /api/tickets/acme/widgets/2", None, 404, "no ticket"),
            (f"GET /api/tickets/acme/widgets/{10**30}", None, 400, "names no ticket"),
            ("GET /api/events?key=2", None, 404, "no ticket"),
            ("GET /api/report?repo=a/b", None, 404, "no repository"),
            ("POST /api/tickets/acme/widgets/1/merge", None, 400, "cancelround"),
            ("POST /api/tickets/acme/widgets/1/close", None, 409, "does not serve"),
            ("POST /api/scan", {"since": "yesterday"}, 400, "since"),
            ("POST /api/jobs/pause", {"job": "nap"}, 409, "no job"),
        ):
            reply = await it.http.request(*line.split(), json=body, headers=it.bearer)
            assert reply.status_code == status and cause in reply.json()["error"], (line, reply.text)
        with pytest.raises(BadSetup, match="limit"):
            await it.client.tickets(limit=0)
        with pytest.raises(Refusal, match="no ticket"):
            await it.client.ticket("acme/widgets#2")


async def test_the_stream_tells_of_changes_and_new_lines(stock, monkeypatch):
    monkeypatch.setattr(following, "STORE_SECONDS", 0.05)
    ticket = stock.ticket(1, stances.Working(1, True), step=Verify())
    stock.log(ticket, "from before\n")
    async with served(stock) as it:

        async def next_of(events):
            while (news := await anext(events))[0] == "pulse":
                pass
            return news

        async with aclosing(it.client.events()) as every, aclosing(it.client.events(ticket.key)) as one:
            assert [(await anext(events))[0] for events in (every, one)] == ["hello", "hello"]
            # As another host would: no listener here hears of it.
            stock.ticket(2, title="two\n\nevent: forged")
            name, row = await next_of(every)
            assert (name, row["title"]) == ("ticket", "two\n\nevent: forged")
            stock.log(ticket, "a new line\n")
            for events in (every, one):
                assert (await next_of(events))[1]["lines"] == ["a new line"]


async def test_the_stream_ends_with_the_daemon(stock):
    async with Client(stock.home) as client:
        async with served(stock) as it:
            await anext(events := client.events())
        assert {name async for name, _ in events} <= {"pulse"} and not it.engine.listeners


async def test_metrics_are_in_prometheus_format_and_documented(stock):
    stock.repository()
    stock.beat(REPO, quota={"remaining": 4321, "reset_at": 0, "requests": 1, "charged": 1})
    stock.ticket(1, MERGED, "done")
    stock.ticket(2, stances.Failed("x"))
    stock.run(1, "dev", 0.25)
    async with served(stock) as it:
        text = (await it.http.get("/metrics", headers=it.bearer)).text
    samples = {
        (sample.name.removeprefix("towline_"), sample.labels.get("ending")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["tickets", "merged"] == samples["tickets_needing_person", None] == samples["healthy", None] == 1
    assert (samples["spend_usd_total", None], samples["forge_quota_remaining", None]) == (0.25, 4321)
    assert ("day_budget_usd", None) not in samples
    page = (DOCS / "operations.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\w+)", text) if f"`{name}`" not in page] == []


async def test_the_description_and_the_page_cover_every_route(stock):
    async with served(stock) as it:
        description = await it.client.get("/api/openapi.json")
    page = (DOCS / "api.md").read_text()
    for path, methods in description["paths"].items():
        assert path.replace("{owner}/{name}/{number}", "KEY").partition("{")[0] in page
        assert all(each["description"] and ("security" in each or path == "/healthz") for each in methods.values())
    assert "reason" in description["components"]["schemas"]["TicketRow"]["required"]
