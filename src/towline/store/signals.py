"""Hints from one host to the others, by PostgreSQL's NOTIFY. One that is lost costs time, and nothing else."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select

from towline.store.database import KEEP_IN_TOUCH, Database

CHANNEL = "towline"


@dataclass(frozen=True)
class Signal:
    sender: str
    ticket: str | None = None
    """The key of one that has changed."""
    is_news: bool = False
    work: bool = False
    """Effects are waiting, which the sender did not take."""
    hook: int | None = None
    """The id of a repository for which a webhook came."""
    numbers: tuple[int, ...] = ()
    commits: tuple[str, ...] = ()
    """Those that the webhook named, if the sender does not serve the repository."""


_SIGNAL = TypeAdapter(Signal)


def send(connection: Connection, signal: Signal) -> None:
    """It goes out if and when the transaction commits."""
    connection.execute(select(func.pg_notify(CHANNEL, _SIGNAL.dump_json(signal, exclude_defaults=True).decode())))


async def listen(database: Database) -> AsyncIterator[Signal | None]:
    """Gives None first, from which moment no signal is missed."""
    import psycopg

    url = database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    try:
        async with await psycopg.AsyncConnection.connect(url, autocommit=True, **KEEP_IN_TOUCH) as connection:
            await connection.execute(f"LISTEN {CHANNEL}")
            yield None
            async for notice in connection.notifies():
                yield _SIGNAL.validate_json(notice.payload)
    except psycopg.OperationalError as error:
        raise database.unreachable(error) from error
