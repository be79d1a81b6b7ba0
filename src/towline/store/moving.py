"""Copies a whole SQLite store into PostgreSQL, which other homes may already share."""

import socket

from sqlalchemy import Connection, Table, insert, select, text, update

from towline.errors import Refusal
from towline.store import hosts, tables
from towline.store.database import MOVED, Database, upsert
from towline.store.migrating import migrate

BATCH = 1000
GRACE_SECONDS = 600.0
"""How long other hosts leave the moved tickets alone, for the home that has their workspaces to start."""


def move(source: Database, target: Database, host: str) -> dict[str, int]:
    """All or nothing. Gives the number of rows in each table."""
    migrate(source)
    migrate(target)
    with source.transaction(write=True) as old:
        with target.transaction(write=True) as new:
            names = select(tables.repository.c.name)
            if both := sorted(set(old.scalars(names)) & set(new.scalars(names))):
                raise Refusal(f"{target.name} already has {', '.join(both)}. Move into a database that does not.")
            counts = {table.name: _copy(table, old, new) for table in tables.metadata.sorted_tables}
            # The workflows that ran these stay behind. The effects themselves are safe to run again.
            new.execute(update(tables.effect).where(tables.effect.c.host == host).values(host=None, dispatch=None))
            hosts.join(new, host, socket.gethostname(), MOVED, GRACE_SECONDS)
        # Or a daemon that lacks the new setting would do all the work a second time.
        old.execute(text("UPDATE alembic_version SET version_num = :moved"), {"moved": MOVED})
    return counts


def _copy(table: Table, old: Connection, new: Connection) -> int:
    columns = [column for column in table.c if column is not table.autoincrement_column]
    count = 0
    for batch in old.execute(select(*columns).order_by(*table.primary_key)).mappings().partitions(BATCH):
        rows = [dict(row) for row in batch]
        count += len(rows)
        if table is tables.pace:
            upsert(new, table, rows, keep=True)
        else:
            new.execute(insert(table), rows)
    return count
