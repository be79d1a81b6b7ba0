"""One pace of writes for an account, kept in the store so that it holds across hosts and restarts."""

import asyncio
import time

from sqlalchemy import Connection, select

from towline.forge.limits import buckets, take_turn
from towline.store import tables
from towline.store.database import Database, upsert


def take(connection: Connection, account: str, now: float) -> float:
    """`take_turn`, on the stored buckets."""
    table, limits = tables.pace, buckets()
    for row in connection.execute(select(table).where(table.c.account == account)):
        limits[row.bucket].full_at = row.full_at
    if wait := take_turn(limits, now):
        return wait
    upsert(connection, table, [{"account": account, "bucket": i, "full_at": b.full_at} for i, b in enumerate(limits)])
    return 0


class SharedPace:
    def __init__(self, database: Database, account: str) -> None:
        self._database, self._account = database, account
        self._queue = asyncio.Lock()

    async def wait(self) -> None:
        async with self._queue:
            while wait := await self._database.write(take, self._account, time.time()):
                await asyncio.sleep(wait)
