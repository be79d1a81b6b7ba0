"""The latest answers to a question about commits, which never change."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Remembered(Generic[T]):
    def __init__(self, find: Callable[..., Awaitable[T]], size: int = 16) -> None:
        self._find, self._size = find, size
        self._answers: dict[tuple[object, ...], T] = {}
        self._asking: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()

    async def __call__(self, *key: object) -> T:
        """Those who ask at the same time share one search."""
        async with self._asking.setdefault(key, asyncio.Lock()):
            if key not in self._answers:
                self._answers[key] = await self._find(*key)
                if len(self._answers) > self._size:
                    del self._answers[next(iter(self._answers))]
            return self._answers[key]
