"""What can be said of tickets from the store alone, with or without a daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, select

from towline.errors import Refusal
from towline.home import Home
from towline.operations.keys import resolve
from towline.store.database import REVISIONS, Database
from towline.store.tables import history, ticket

Json = dict[str, Any]
_SHOWN = [column for column in ticket.c if column.name not in ("state", "unshown", "live", "wake_at")]


@contextmanager
def reading(home: Home) -> Iterator[Connection | None]:
    """None where nothing has been stored yet. A view never creates or changes the store."""
    database = Database(home.database_url)
    revision = database.revision()
    if revision is None:
        yield None
    elif revision != REVISIONS[-1]:
        raise Refusal(f"{database.name} is from an earlier Towline. Start `towline run` once to upgrade it.")
    else:
        with database.transaction() as connection:
            yield connection


def tickets(connection: Connection | None) -> list[Json]:
    """Those that need a person first, then the others under way, each the latest first."""
    if connection is None:
        return []
    order = (ticket.c.needs_person.desc(), ticket.c.live.desc(), ticket.c.updated_at.desc())
    rows = connection.execute(select(*_SHOWN).where(ticket.c.status != "idle").order_by(*order))
    names = list(rows.keys())
    return [dict(zip(names, row, strict=True)) for row in rows]


def one_ticket(connection: Connection | None, given: str) -> Json:
    if connection is None:
        raise Refusal("There are no tickets yet. `towline run` starts the daemon.")
    key = resolve(connection, given)
    row = connection.execute(select(*_SHOWN).where(ticket.c.key == key)).mappings().one()
    columns = (history.c.at, history.c.event, history.c.phase, history.c.status, history.c.reason)
    past = connection.execute(select(*columns).where(history.c.key == key).order_by(history.c.id)).mappings()
    return {**row, "history": [dict(entry) for entry in past]}
