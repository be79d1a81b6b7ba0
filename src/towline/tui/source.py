"""One thing that is asked of the daemon again and again, and how far its last answer can be believed."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from towline.errors import Problem
from towline.operations.heartbeats import STALE_SECONDS
from towline.operations.wording import span

T = TypeVar("T")
PATIENCE_SECONDS = 4.0


@dataclass
class Source(Generic[T]):
    name: str
    value: T | None = None
    at: float = 0
    error: str | None = None

    async def read(self, ask: Callable[[], Awaitable[T]]) -> T | None:
        """None if that failed. The last good value stays."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                self.value = await ask()
        except (Problem, TimeoutError) as error:
            self.error = str(error) or f"The daemon did not answer within {PATIENCE_SECONDS:.0f} s."
            return None
        self.at, self.error = time.time(), None
        return self.value

    @property
    def doubt(self) -> str | None:
        """None only while the value is fresh."""
        if self.value is None:
            return f"{self.name}: no data"
        age = time.time() - self.at
        return f"{self.name}: stale, {span(age)} old" if self.error or age > STALE_SECONDS else None
