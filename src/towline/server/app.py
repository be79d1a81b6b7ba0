"""Puts the routes together and serves them on the daemon's own event loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI

from towline.engine.loop import Engine
from towline.errors import BadSetup
from towline.server import webhook
from towline.text.secrets import remember


def listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise BadSetup(f"Cannot listen on {address}:{port} ({error}). Choose another with --port.") from None


def build(engine: Engine) -> FastAPI:
    app = FastAPI(title="Towline", docs_url=None, redoc_url=None, openapi_url=None)
    if secret := os.environ.get("TOWLINE_WEBHOOK_SECRET"):
        remember(secret)
    app.include_router(webhook.routes(engine, secret))

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The daemon handles them."""
        yield


@asynccontextmanager
async def serving(engine: Engine, listener: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        build(engine), log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=1
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
