"""What Towline has put on the forge for a ticket, or was about to: comments, labels, the description."""

from sqlalchemy import Connection, bindparam, delete, select

from towline.store.database import upsert
from towline.store.tables import post as table

_OF_TICKET = select(table.c.name, table.c.value).where(table.c.key == bindparam("key"))
_ONE = _OF_TICKET.with_only_columns(table.c.value).where(table.c.name == bindparam("name"))


def get(connection: Connection, key: str, name: str) -> str | None:
    value: str | None = connection.scalar(_ONE, {"key": key, "name": name})
    return value


def of_ticket(connection: Connection, key: str) -> dict[str, str]:
    return dict(connection.execute(_OF_TICKET, {"key": key}).all())


def put(connection: Connection, key: str, name: str, value: str) -> None:
    upsert(connection, table, [{"key": key, "name": name, "value": value}])


def forget(connection: Connection, key: str, name: str) -> None:
    connection.execute(delete(table).where(table.c.key == key, table.c.name == name))
