"""The store as text, one row to a line, for carrying to a machine that starts with none."""

import json
import time
from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, Select, Table, select

from towline.errors import Refusal
from towline.store import tables
from towline.store.database import upsert
from towline.store.revisions import REVISIONS
from towline.text import secrets

CARRIED = (
    *(tables.repository, tables.ticket, tables.history, tables.effect, tables.look),
    *(tables.post, tables.run, tables.known_issue, tables.job, tables.pace),
)
OF_THIS_MACHINE = ("host", "dispatch")
RUNS_KEPT_SECONDS = 2 * 86400


def _worth_carrying(table: Table) -> Select[Any]:
    """A finished ticket keeps its totals and what it has answered. Its details would only slow down every run."""
    query = select(table).order_by(*table.primary_key)
    live = select(tables.ticket.c.key).where(tables.ticket.c.live)
    if table is tables.history:
        return query.where(table.c.key.in_(live))
    if table is tables.run:
        return query.where(table.c.key.in_(live) | (table.c.at > time.time() - RUNS_KEPT_SECONDS))
    return query


def _cleaned(value: object) -> object:
    return secrets.scrub(value) if isinstance(value, str) and secrets.found_in(value) else value


def dump(connection: Connection) -> bytes:
    lines = [json.dumps({"format": REVISIONS[-1]})]
    for table in CARRIED:
        for found in connection.execute(_worth_carrying(table)).mappings():
            row = {name: _cleaned(value) for name, value in found.items() if name not in OF_THIS_MACHINE}
            if table is tables.job and found["host"]:
                row["triggered"] = True
            lines.append(json.dumps([table.name, row]))
    return "\n".join(lines).encode()


def fill(connection: Connection, dumped: bytes) -> None:
    """Whatever was running belongs to no host, and so is run again."""
    head, *lines = map(json.loads, dumped.splitlines())
    if head["format"] not in REVISIONS:
        raise Refusal(f"The state was saved by a newer Towline (format {head['format']}). Upgrade Towline to use it.")
    rows: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for name, row in lines:
        rows[name].append(row)
    for table in CARRIED:
        upsert(connection, table, rows[table.name])


def has_history(connection: Connection) -> bool:
    """Whether an engine has ever worked on this store."""
    table = tables.repository
    return connection.scalar(select(table.c.name).where(table.c.horizon.is_not(None)).limit(1)) is not None


def commitments(connection: Connection) -> set[str]:
    """What is about to happen and could not be told afterwards from the forge alone: posts, and steps that spend."""
    post, effect, ticket = tables.post, tables.effect, tables.ticket
    intents = select(post.c.key + " " + post.c.name).where(post.c.value == "")
    begun = select(effect.c.id).join(ticket, ticket.c.key == effect.c.key)
    begun = begun.where(effect.c.needs_slot, ticket.c.status == "running")
    return set(connection.scalars(intents.union_all(begun)))
