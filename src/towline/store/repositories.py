"""The registry of repositories, how far each has been read, and the subjects that still need a look."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from towline.store.database import upsert
from towline.store.tables import known_issue, look
from towline.store.tables import repository as table


def registered(connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(select(table).order_by(table.c.name)))


def get(connection: Connection, name: str) -> Row[Any]:
    return connection.execute(select(table).where(table.c.name == name)).one()


def register(connection: Connection, name: str, config: Path, identity: str | None = None) -> Row[Any]:
    """A renamed repository keeps the name under which it was first known, and so keeps its tickets."""
    known = connection.scalar(select(table.c.name).where(table.c.identity == identity)) if identity else None
    if known and known != name:
        connection.execute(delete(table).where(table.c.name == name, table.c.identity.is_(None)))
    row = {"name": known or name, "config": str(config)}
    upsert(connection, table, [row | {"identity": identity} if identity else row])
    return get(connection, known or name)


def note(connection: Connection, name: str, /, **columns: object) -> None:
    connection.execute(update(table).where(table.c.name == name).values(columns))


def begin_at(connection: Connection, name: str, horizon: float) -> float:
    """Of hosts that start together, the first sets the horizon for all."""
    unset = update(table).where(table.c.name == name, table.c.horizon.is_(None))
    connection.execute(unset.values(horizon=horizon, cursor=horizon - 1))
    return float(get(connection, name).horizon)


def want_looks(connection: Connection, repo: str, numbers: Iterable[int], now: float) -> None:
    upsert(connection, look, [{"key": f"{repo}#{number}", "repo": repo, "at": now} for number in numbers])


def wanted_looks(connection: Connection, repos: Collection[str]) -> list[str]:
    return list(connection.scalars(select(look.c.key).where(look.c.repo.in_(repos))))


def look_wanted_at(connection: Connection, key: str) -> float | None:
    at: float | None = connection.scalar(select(look.c.at).where(look.c.key == key))
    return at


def looked(connection: Connection, key: str, wanted_at: float | None) -> None:
    """A wish that came after the look began still stands."""
    if wanted_at is not None:
        connection.execute(delete(look).where(look.c.key == key, look.c.at == wanted_at))


def index_titles(connection: Connection, repo: str, titles: dict[int, str]) -> None:
    upsert(
        connection, known_issue, [{"repo": repo, "number": number, "title": title} for number, title in titles.items()]
    )


def titles(connection: Connection, repo: str, below: int) -> dict[int, str]:
    query = select(known_issue.c.number, known_issue.c.title)
    return dict(connection.execute(query.where(known_issue.c.repo == repo, known_issue.c.number < below)).all())
