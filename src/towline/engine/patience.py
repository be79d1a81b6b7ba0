"""Trying again, for work that no ticket's attempts count."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

import structlog

from towline.core.backoff import doubling
from towline.errors import Outage, Problem
from towline.text.secrets import scrub

T = TypeVar("T")
LONGEST_WAIT = 60.0
log = structlog.get_logger()


def back_off(failures: int, error: BaseException) -> float:
    told = error.retry_after if isinstance(error, Outage) else None
    return doubling(failures, LONGEST_WAIT) if told is None else told


def explain(error: BaseException) -> str:
    """For people. Anything but a `Problem` is a fault of Towline's, whose traceback goes to the log."""
    if isinstance(error, Problem):
        return scrub(str(error))
    log.error("unexpected error", exc_info=error)
    return scrub(f"Towline hit an unexpected error ({type(error).__name__}: {error})")


async def through_outages(call: Callable[[], Awaitable[T]]) -> T:
    for failures in count():
        try:
            return await call()
        except Outage as outage:
            log.warning("waiting to try again", cause=explain(outage))
            await asyncio.sleep(back_off(failures, outage))
    raise AssertionError
