"""The last word before anything is written to a forge."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar

before_write: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("before_write", default=None)
"""Awaited before each write and push of the task that sets it. It raises to stop the write."""


async def may_write() -> None:
    if guard := before_write.get():
        await guard()
