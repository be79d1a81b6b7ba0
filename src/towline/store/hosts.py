"""The hosts that share a store, and what each of them holds while its lease lasts."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, select, update

from towline.store.database import upsert
from towline.store.tables import effect, hold, repository, ticket
from towline.store.tables import host as table

NOBODY = "-"


def term_of(connection: Connection, host: str) -> str | None:
    """None for a host that has been given up for dead."""
    term: str | None = connection.scalar(select(table.c.term).where(table.c.id == host))
    return term


def join(connection: Connection, host: str, name: str, term: str, seconds: float) -> None:
    upsert(connection, table, [{"id": host, "name": name, "heartbeat": 0, "slots": 0, "report": "{}"}], keep=True)
    values = {"name": name, "term": term, "lease_seconds": seconds, "renewals": 0}
    connection.execute(update(table).where(table.c.id == host).values(values))
    let_go(connection, host)


def renew(connection: Connection, host: str, term: str) -> bool:
    ours = update(table).where(table.c.id == host, table.c.term == term)
    return connection.execute(ours.values(renewals=table.c.renewals + 1)).rowcount > 0


def members(connection: Connection) -> list[Row[Any]]:
    columns = (table.c.id, table.c.name, table.c.term, table.c.renewals, table.c.lease_seconds)
    return list(connection.execute(select(*columns).where(table.c.term.is_not(None))))


def retire(connection: Connection, seen: Row[Any]) -> bool:
    """Ends the term of a host, unless it has renewed it since it was `seen`."""
    silent = update(table).where(table.c.id == seen.id, table.c.term == seen.term, table.c.renewals == seen.renewals)
    if not connection.execute(silent.values(term=None)).rowcount:
        return False
    let_go(connection, seen.id)
    connection.execute(update(effect).where(effect.c.host == seen.id).values(host=None, dispatch=None))
    return True


def let_go(connection: Connection, host: str) -> None:
    """Of everything but its tickets, whose workspaces are worth waiting for."""
    connection.execute(delete(hold).where(hold.c.host == host))
    connection.execute(update(repository).where(repository.c.host == host).values(host=None))


def take(connection: Connection, name: str, host: str, token: str) -> bool:
    """The first host to find it held is next, or a busy host would take it again each time before any other could."""
    queue = f"next {name}"
    holders = dict(connection.execute(select(hold.c.name, hold.c.host).where(hold.c.name.in_([name, queue]))).all())
    if holders.get(queue, host) != host:
        return False
    is_free: bool = holders.get(name, host) == host
    if is_free and queue in holders:
        connection.execute(delete(hold).where(hold.c.name == queue))
    upsert(connection, hold, [{"name": name if is_free else queue, "host": host, "token": token}])
    return is_free


def give_back(connection: Connection, token: str) -> None:
    connection.execute(delete(hold).where(hold.c.token == token))


def pollers(connection: Connection) -> dict[str, str | None]:
    return dict(connection.execute(select(repository.c.name, repository.c.host)).all())


def claim_polling(connection: Connection, host: str, repos: Collection[str]) -> dict[str, str | None]:
    free = update(repository).where(repository.c.name.in_(repos), repository.c.host.is_(None))
    connection.execute(free.values(host=host))
    return pollers(connection)


def abandon(connection: Connection, host: str, served: Collection[str]) -> None:
    """Strands the host's tickets in repositories that it no longer serves and another host does."""
    others = select(repository.c.name).where(repository.c.name.not_in(served), repository.c.host != host)
    connection.execute(update(ticket).where(ticket.c.host == host, ticket.c.repo.in_(others)).values(host=NOBODY))


_STRANDED = ticket.c.host.is_not(None) & ~exists().where(table.c.id == ticket.c.host, table.c.term.is_not(None))


def stranded(connection: Connection, repo: str) -> list[int]:
    """The live tickets whose workspace is on a dead host. The others of that host are simply set free."""
    connection.execute(update(ticket).where(ticket.c.repo == repo, _STRANDED, ~ticket.c.live).values(host=None))
    return list(connection.scalars(select(ticket.c.number).where(ticket.c.repo == repo, _STRANDED)))


def set_free(connection: Connection, key: str) -> bool:
    """False if its host has come back, or another host was quicker."""
    return connection.execute(update(ticket).where(ticket.c.key == key, _STRANDED).values(host=None)).rowcount > 0
