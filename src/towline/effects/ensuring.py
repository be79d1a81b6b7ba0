"""Creating something on the forge exactly once, though any reply may be lost."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol

from towline.core.facts import Person
from towline.effects.context import Context

LIST_LAG_SECONDS = 2.0


class Posted(Protocol):
    @property
    def author(self) -> Person: ...

    @property
    def body(self) -> str: ...


def is_marked(context: Context, post: Posted, key: str) -> bool:
    return context.site.policy.own_key(post.author, post.body) == key


async def ensure(
    context: Context, name: str, find: Callable[[], Awaitable[int | None]], create: Callable[[], Awaitable[int]]
) -> int:
    """The intent is recorded first, so the forge is searched only after a write that may have gone through."""
    recorded = await context.recall(name)
    if recorded:
        return int(recorded)
    found = None
    if recorded is None:
        await context.record(name, "")
    elif (found := await find()) is None:
        # A list can lag behind a write that succeeded.
        await asyncio.sleep(LIST_LAG_SECONDS)
        found = await find()
    made = await create() if found is None else found
    await context.record(name, str(made))
    return made


def first(ids: Iterable[int]) -> int | None:
    return next(iter(ids), None)


async def ensure_comment(context: Context, number: int, body: str, key: str | None = None) -> int:
    """`body` carries the marker for `key`, which is this effect's own unless given."""
    forge, key = context.site.forge, key or context.post_key

    async def find() -> int | None:
        return first(comment.id for comment in await forge.comments(number) if is_marked(context, comment, key))

    async def create() -> int:
        return (await forge.create_comment(number, body)).id

    return await ensure(context, key, find, create)


async def ensure_issue(context: Context, key: str, title: str, body: str) -> int:
    forge = context.site.forge

    async def find() -> int | None:
        issues = await forge.own_issues(context.ticket.born - 3600)
        return first(issue.number for issue in issues if is_marked(context, issue, key))

    async def create() -> int:
        return (await forge.create_issue(title, body)).number

    return await ensure(context, key, find, create)
