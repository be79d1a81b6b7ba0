"""Puts the routes together and serves them on the daemon's own event loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from typing_extensions import TypedDict

from towline import client
from towline.engine.loop import Engine
from towline.engine.patience import explain
from towline.errors import BadSetup, Outage, Problem, Refusal
from towline.operations.keys import Unknown
from towline.server import access, api, dashboard, metrics, webhook
from towline.text.secrets import remember

STATUS_OF = ((Unknown, 404), (BadSetup, 400), (Refusal, 409), (Outage, 503), (Problem, 502), (Exception, 500))


class Error(TypedDict):
    """The cause and the remedy, for a person to read."""

    error: str


def listen(address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise BadSetup(f"Cannot listen on {address}:{port} ({cause}). Change --port or --bind.") from None
    # Connections inherit this. Without it, each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)
    return JSONResponse({"error": explain(error)}, next(code for kind, code in STATUS_OF if isinstance(error, kind)))


def build(engine: Engine, doorman: access.Access, is_closing: Callable[[], bool] = lambda: False) -> FastAPI:
    app = FastAPI(
        title="Towline",
        summary="The control API of a running daemon.",
        version=version("towline"),
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/openapi.json",
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(access.Guard, access=doorman)
    for kind in (Problem, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    if secret := os.environ.get("TOWLINE_WEBHOOK_SECRET"):
        remember(secret)
    app.include_router(webhook.routes(engine, secret))

    # The guard checks the token. This only puts it in the description.
    bearer = Depends(HTTPBearer(auto_error=False, description="The content of the file `token` in the home."))
    described = APIRouter(dependencies=[bearer], responses={"default": {"model": Error, "description": "An error"}})
    for router in (
        api.view_routes(engine, is_closing),
        api.action_routes(engine),
        access.routes(doorman),
        metrics.routes(engine),
    ):
        described.include_router(router)
    app.include_router(described)
    app.include_router(dashboard.routes(engine))

    @app.get("/healthz", tags=["views"])
    async def healthz() -> dict[str, str]:
        """Says that the process answers. It needs no token."""
        return {"status": "ok"}

    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The daemon handles them."""
        yield


@asynccontextmanager
async def serving(engine: Engine, listener: socket.socket, names: Collection[str] = ()) -> AsyncIterator[access.Access]:
    """Other commands can find the daemon meanwhile. The result's `new_link()` opens the dashboard."""
    remember(token := client.token_of(engine.home))
    doorman = access.Access(token, url := url_of(listener), names)
    app = build(engine, doorman, lambda: server.should_exit)
    options = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    server: _Server = _Server(options)
    task = asyncio.create_task(server.serve([listener]))
    try:
        with client.announced(engine.home, url):
            yield doorman
    finally:
        server.should_exit = True
        await task
