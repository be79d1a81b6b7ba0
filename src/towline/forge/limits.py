"""Keeps one credential inside the forge's limits: writes are paced, and a rate limit silences every call."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from httpx2 import Response

from towline.errors import Outage
from towline.forge.replies import complaint, number_in, time_of

FIRST_WAIT = 60
LONGEST_GUESS = 960
LIMIT_WORDS = ("rate limit", "abuse detection", "submitted too quickly")


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.time
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep


class Bucket:
    """Lets a burst through at once, and no more than `most` in any stretch of `seconds`."""

    def __init__(self, burst: int, most: int, seconds: float) -> None:
        self._interval = seconds / (most - burst)
        self._slack = (burst - 1) * self._interval
        self.full_at = -math.inf

    def ready_at(self) -> float:
        return self.full_at - self._slack

    def take(self, now: float) -> None:
        self.full_at = max(self.full_at, now) + self._interval


def buckets() -> tuple[Bucket, ...]:
    """GitHub allows 80 writes a minute and 500 an hour, and does not say how many are left."""
    return Bucket(burst=45, most=75, seconds=60), Bucket(burst=90, most=495, seconds=3600)


def take_turn(limits: Sequence[Bucket], now: float) -> float:
    """Counts one write and gives 0, or gives how long to wait before asking again."""
    if (wait := max(bucket.ready_at() for bucket in limits) - now) > 0:
        return wait
    for bucket in limits:
        bucket.take(now)
    return 0


class Pacer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._buckets = buckets()
        self._queue = asyncio.Lock()

    async def take(self) -> None:
        async with self._queue:
            while wait := take_turn(self._buckets, self._clock.now()):
                await self._clock.sleep(wait)


def is_limited(reply: Response) -> bool:
    if reply.status_code not in (403, 422):
        return reply.status_code == 429
    if reply.status_code == 403 and ("retry-after" in reply.headers or _is_spent(reply)):
        return True
    # A secondary limit may be recognisable only by its message.
    return any(words in complaint(reply).lower() for words in LIMIT_WORDS)


def _is_spent(reply: Response) -> bool:
    return number_in(reply, "x-ratelimit-remaining") == 0


class RateLimit:
    """What the forge last said of the quota, and how long it wants to be left alone."""

    def __init__(self, host: str, clock: Clock) -> None:
        self.remaining: int | None = None
        self.reset_at: float | None = None
        self._host = host
        self._clock = clock
        self._silent_until = -math.inf
        self._next_guess = FIRST_WAIT

    def check(self) -> None:
        if (wait := self._silent_until - self._clock.now()) > 0:
            raise Outage(f"{self._host} is rate limiting this token; Towline waits {math.ceil(wait)} s", wait)

    def note(self, reply: Response) -> None:
        """Raises `Outage` if the reply is a rate limit."""
        remaining = number_in(reply, "x-ratelimit-remaining")
        if remaining is not None and reply.headers.get("x-ratelimit-resource", "core") == "core":
            self.remaining, self.reset_at = int(remaining), number_in(reply, "x-ratelimit-reset")
        if is_limited(reply):
            self.obey(reply)

    def obey(self, reply: Response) -> None:
        """Falls silent for as long as the reply asks, and raises `Outage`."""
        now = self._clock.now()
        wait = number_in(reply, "retry-after")
        if wait is None and _is_spent(reply) and (reset_at := number_in(reply, "x-ratelimit-reset")):
            wait = reset_at - time_of(reply)
        if wait is None:
            # Replies that were already on their way belong to the same limit, and do not lengthen it.
            self.check()
            if now - self._silent_until > LONGEST_GUESS:
                self._next_guess = FIRST_WAIT
            wait, self._next_guess = self._next_guess, min(2 * self._next_guess, LONGEST_GUESS)
        self._silent_until = max(self._silent_until, now + max(wait, 1))
        self.check()
