"""`GET /metrics`, for Prometheus. The figures come from the store, so every host of a fleet gives the same."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from towline.engine.loop import Engine
from towline.home import Home
from towline.operations import runtime, views
from towline.store.tables import run, ticket


@dataclass
class _Reading(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _family(name: str, meaning: str, labels: str, rows: Iterable[Iterable[Any]]) -> Metric:
    """Each row holds the labels, then the value. One that is not known is left out, not given as zero."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"towline_{name}", meaning, labels=labels.split())
    for *names, value in rows:
        if value is not None:
            family.add_metric([each or "" for each in names], float(value))
    return family


def _families(connection: Connection, home: Home) -> Iterator[Metric]:
    now = runtime.runtime(connection, home)
    yield _family("healthy", "1 unless a daemon, a repository or a job has a problem.", "", [[now["healthy"]]])
    groups = (ticket.c.repo, ticket.c.phase, ticket.c.status, ticket.c.ending)
    counted = connection.execute(select(*groups, func.count()).where(views.KNOWN).group_by(*groups))
    yield _family("tickets", "Tickets in the store.", "repo phase status ending", counted)

    sums = select(run.c.repo, run.c.role, func.count(), func.sum(run.c.usd), func.sum(run.c.tokens))
    spent = connection.execute(sums.group_by(run.c.repo, run.c.role)).all()
    totals = {"agent_runs_total": "Agent runs.", "spend_usd_total": "Spent on models.", "tokens_total": "Model tokens."}
    for column, (name, meaning) in enumerate(totals.items(), 2):
        yield _family(name, meaning, "repo role", ((*row[:2], row[column]) for row in spent))

    repos: list[dict[str, Any]] = [{**each, **each["spend"], **(each["quota"] or {})} for each in now["repositories"]]
    yield _family("repository_state", "1 for its state.", "repo state", ((r["name"], r["state"], 1) for r in repos))
    for name, meaning, field in (
        ("tickets_needing_person", "Tickets that wait for a person.", "needs_person"),
        ("last_scan_timestamp_seconds", "When the forge was last read.", "scanned_at"),
        ("forge_quota_remaining", "Requests that the forge still allows.", "remaining"),
        ("day_spend_usd", "Spent today, by UTC.", "usd"),
        ("day_budget_usd", "What may be spent in a day.", "day_usd"),
    ):
        yield _family(name, meaning, "repo", ((each["name"], each.get(field)) for each in repos))

    hosts: list[dict[str, Any]] = [{**host, "up": host["state"] == "running"} for host in now["hosts"]]
    for name, meaning, field in (
        ("host_up", "1 while its heartbeat is fresh.", "up"),
        ("slots", "Steps that may run at once.", "slots"),
        ("slots_busy", "Steps that are running.", "busy"),
    ):
        yield _family(name, meaning, "host id", ((host["name"], host["id"], host[field]) for host in hosts))
    failures = ((job["repo"], job["name"], job["failures"]) for job in now["jobs"])
    yield _family("job_failures", "How often in a row it has failed.", "repo name", failures)


def routes(engine: Engine) -> APIRouter:
    router = APIRouter(tags=["views"])

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """Prometheus's text format."""
        families = await engine.database.read(lambda connection: list(_families(connection, engine.home)))
        return Response(generate_latest(_Reading(families)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
