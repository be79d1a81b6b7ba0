"""The dashboard's addresses. They only read: a page's buttons call the control API."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.responses import FileResponse

from towline.core.stances import Status
from towline.core.steps import Phase
from towline.engine.loop import Engine
from towline.errors import BadSetup, Problem
from towline.operations import detail, diffs, report, runtime, views
from towline.operations.keys import Unknown, known_repo
from towline.server.api import TICKET, Filter, Key
from towline.server.dashboard import patch
from towline.server.dashboard.board import board
from towline.server.dashboard.rendering import HEADERS, page
from towline.store.repositories import registered

PER_PAGE = 50
STATIC = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
STANDINGS: dict[str, dict[str, Any]] = {
    "needs_you": {"live": True, "needs_person": True},
    "under_way": {"live": True},
    "ended": {"live": False},
    **{status: {"status": status} for status in get_args(Status) if status != "idle"},
}


class _PageRoute(APIRoute):
    """Answers an error with a page, where the API would answer with JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                first = error.errors()[0]
                return page("problem", 400, message=f"The address has a bad `{first['loc'][-1]}`. {first['msg']}.")
            except Problem as problem:
                status = 404 if isinstance(problem, Unknown) else 400 if isinstance(problem, BadSetup) else 503
                return page("problem", status, message=str(problem))

        return handle_or_explain


def routes(engine: Engine) -> APIRouter:
    router = APIRouter(include_in_schema=False, route_class=_PageRoute)
    read, home = engine.database.read, engine.home

    async def repository_names() -> list[str]:
        return [row.name for row in await read(registered)]

    @router.get("/")
    async def board_page() -> Response:
        return page("board", **await read(board, home))

    @router.get("/tickets")
    async def tickets_page(
        search: Filter = None,
        repo: Filter = None,
        phase: Filter = None,
        state: Filter = None,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Response:
        standing = STANDINGS.get(state or "", {"status": state})
        found = await read(
            views.tickets, limit=PER_PAGE, offset=offset, search=search, repo=repo, phase=phase, **standing
        )
        chosen = {"search": search, "repo": repo, "phase": phase, "state": state}
        choices = {"state": list(STANDINGS), "phase": get_args(Phase), "repo": await repository_names()}
        return page("tickets", found=found, chosen=chosen, choices=choices, per_page=PER_PAGE)

    @router.get(TICKET)
    async def ticket_page(key: Key) -> Response:
        return page("ticket", ticket=await read(detail.one_ticket, key))

    @router.get(f"{TICKET}/diff")
    async def diff_part(key: Key) -> Response:
        diff = await diffs.diff(engine.database, home, key)
        return page("diff", note=diff["note"], files=patch.files(diff["patch"]))

    @router.get("/repositories")
    async def repositories_page() -> Response:
        return page("repositories", runtime=await read(runtime.runtime, home))

    @router.get("/report")
    async def report_page(days: Annotated[int, Query(ge=1, le=report.MAX_DAYS)] = 30, repo: Filter = None) -> Response:
        repo = await read(known_repo, repo)
        made = await read(report.report, days, repo)
        return page("report", report=made, repo=repo, repos=await repository_names())

    @router.get("/static/{name}")
    async def static_file(name: str) -> Response:
        if name not in STATIC:
            raise Unknown("There is no such file.")
        return FileResponse(STATIC[name], headers=HEADERS)

    return router
