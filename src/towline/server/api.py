"""The control API: the shared views and commands, over HTTP."""

import json
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Path, Query
from starlette.responses import StreamingResponse

from towline.core.events import OrderName
from towline.engine.loop import Engine
from towline.operations import activity, commands, detail, diffs, report, runtime, scheduling, shapes, views
from towline.operations.following import Follower
from towline.operations.keys import known_repo, resolve

MAX_PAGE = 1000
TICKET = "/tickets/{owner}/{name}/{number}"
_NO_NUL = r"^[^\x00]*$"
Filter = Annotated[str | None, Query(max_length=2000, pattern=_NO_NUL)]
Repo = Annotated[str | None, Body(max_length=200, pattern=_NO_NUL, description="Default: every repository.")]


async def _key(
    owner: str, name: str, number: Annotated[int, Path(description="The issue or its pull request.")]
) -> str:
    return f"{owner}/{name}#{number}"


Key = Annotated[str, Depends(_key)]


def view_routes(engine: Engine, is_closing: Callable[[], bool]) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["views"])
    read, home = engine.database.read, engine.home

    @router.get("/tickets")
    async def list_tickets(
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        repo: Filter = None,
        live: bool | None = None,
        needs_person: bool | None = None,
        status: Filter = None,
        phase: Filter = None,
        search: Filter = None,
    ) -> shapes.TicketPage:
        """Those that need a person first, then the others under way, each the latest first."""
        return await read(
            views.tickets, limit=limit, offset=offset, repo=repo, live=live, needs_person=needs_person,
            status=status, phase=phase, search=search,
        )  # fmt: skip

    @router.get(TICKET)
    async def get_ticket(key: Key) -> shapes.TicketDetail:
        """With its history, the gate's checklist, checks, verdicts, runs, and the actions that apply."""
        return await read(detail.one_ticket, key)

    @router.get(f"{TICKET}/activity")
    async def get_activity(key: Key, start: Annotated[int | None, Query(ge=0)] = None) -> shapes.Activity:
        """The log from byte `start`, or else its end. Go on from the reply's `end`."""
        return activity.read(home, await read(resolve, key), start)

    @router.get(f"{TICKET}/diff")
    async def get_diff(key: Key) -> shapes.Diff:
        """The latest verified change."""
        return await diffs.diff(engine.database, home, key)

    @router.get("/runtime")
    async def get_runtime() -> shapes.Runtime:
        """Hosts and slots, repositories with their last scan, quota and spend, and jobs."""
        return await read(runtime.runtime, home)

    @router.get("/repositories")
    async def list_repositories() -> dict[str, list[shapes.Repository]]:
        """Every registered repository, under `repositories`."""
        return {"repositories": await read(runtime.repositories, home)}

    @router.get("/jobs")
    async def list_jobs() -> dict[str, list[shapes.Job]]:
        """Every scheduled job, under `jobs`."""
        return {"jobs": await read(runtime.jobs, home)}

    @router.get("/report")
    async def get_report(
        days: Annotated[int, Query(ge=1, le=report.MAX_DAYS)] = 30, repo: Filter = None
    ) -> shapes.Report:
        """Outcomes by repository, kind and model; merges and spend by day; time in phase."""
        return await read(report.report, days, await read(known_repo, repo))

    @router.get("/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
    async def follow_events(key: Filter = None) -> StreamingResponse:
        """Server-sent events: `hello`, then `ticket` (a TicketRow), `activity` (an Activity) and `pulse`."""
        follower = Follower(engine.database, home, await read(resolve, key) if key else None)

        async def stream() -> AsyncIterator[str]:
            engine.listeners.add(follower.wake)
            try:
                async for name, data in follower.news(is_closing):
                    yield f"event: {name}\ndata: {json.dumps(data)}\n\n"
            finally:
                engine.listeners.discard(follower.wake)

        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(stream(), media_type="text/event-stream", headers=headers)

    return router


def action_routes(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["actions"])

    @router.post("/tickets")
    async def start_ticket(issue: Annotated[str, Body(embed=True)]) -> shapes.TicketRow:
        """Takes up an issue, given as `owner/repo#12` or as its URL."""
        return await commands.start(engine, issue)

    @router.post(f"{TICKET}/{{action}}")
    async def give_order(
        key: Key, action: OrderName, restart_session: Annotated[bool, Body(embed=True)] = False
    ) -> shapes.TicketRow:
        """Answers once the order is stored, or with 409 and the reason why it does not apply."""
        return await commands.order(engine, key, action, restart_session=restart_session)

    @router.post("/scan")
    async def scan(
        repo: Repo = None, since: Annotated[float | None, Body(ge=0, allow_inf_nan=False)] = None
    ) -> dict[str, list[str]]:
        """Reads the forge now, and names the `repositories`. With `since`, older requests count too."""
        return {"repositories": await commands.scan(engine, repo, since)}

    @router.post("/jobs/{verb}")
    async def switch_job(
        verb: shapes.SwitchVerb, job: Annotated[str, Body()] = "scan", repo: Repo = None
    ) -> dict[str, list[shapes.Job]]:
        """Gives the `jobs` of that name as they now stand."""
        return {"jobs": await engine.database.write(scheduling.switch, engine.home, verb, job, repo)}

    return router
