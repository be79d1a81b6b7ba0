"""The dashboard: pages rendered on the server from the same views and commands as the control API."""

from fastapi import APIRouter

from towline.engine.loop import Engine


def routes(engine: Engine) -> APIRouter:
    return APIRouter(include_in_schema=False)
