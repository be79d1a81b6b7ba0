"""What is kept between calls: parsed replies with their ETags, and answers that hold for a while."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from towline.forge.limits import Clock

T = TypeVar("T")

CACHE_SIZE = 40_000_000
ENTRY_OVERHEAD = 600


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """One parsed reply."""

    value: T
    etag: str | None
    next: str | None
    at: float
    """When the forge last vouched for it, by its own clock."""
    size: int = field(default=0, compare=False)


def size_of(value: object) -> int:
    """Roughly the bytes that keeping a value takes."""
    return ENTRY_OVERHEAD + len(repr(value))


class Pages:
    """The most recently used pages, up to a total size."""

    def __init__(self, capacity: int = CACHE_SIZE) -> None:
        self.capacity = capacity
        self.size = 0
        self._pages: OrderedDict[Hashable, Page[Any]] = OrderedDict()

    def get(self, key: Hashable) -> Page[Any] | None:
        return self._pages.get(key)

    def put(self, key: Hashable, page: Page[Any]) -> None:
        if old := self._pages.pop(key, None):
            self.size -= old.size
        self._pages[key] = page
        self.size += page.size
        while self.size > self.capacity:
            self.size -= self._pages.popitem(last=False)[1].size


class Recent(Generic[T]):
    """Answers that hold for so many seconds."""

    def __init__(self, seconds: float, clock: Clock) -> None:
        self._seconds = seconds
        self._clock = clock
        self._answers: OrderedDict[Hashable, tuple[float, T]] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        self._expire()
        return self._answers[key][1] if key in self._answers else None

    def put(self, key: Hashable, answer: T) -> None:
        self._answers.pop(key, None)
        self._answers[key] = (self._clock.now() + self._seconds, answer)

    async def recall(self, key: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        if (answer := self.get(key)) is None:
            self.put(key, answer := await ask())
        return answer

    def values(self) -> list[T]:
        self._expire()
        return [answer for _, answer in self._answers.values()]

    def clear(self) -> None:
        self._answers.clear()

    def _expire(self) -> None:
        while self._answers and next(iter(self._answers.values()))[0] <= self._clock.now():
            self._answers.popitem(last=False)
