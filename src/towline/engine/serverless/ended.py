"""What stays of tickets that have ended, in a state that anyone may read for as long as the repository lives."""

from dataclasses import replace

from sqlalchemy import Connection, select, update

from towline.store.codec import TICKET, parse_ticket
from towline.store.tables import ticket as table


def forget_words(connection: Connection) -> None:
    """People may yet edit or delete what they wrote. New work on a finished ticket reads it all afresh."""
    for key, state in connection.execute(select(table.c.key, table.c.state).where(table.c.status == "finished")).all():
        ticket = parse_ticket(key, state)
        brief, work = replace(ticket.brief, body=""), replace(ticket.work, cause=None)
        if (bare := replace(ticket, brief=brief, work=work, feedback=(), dialogue=())) != ticket:
            connection.execute(update(table).where(table.c.key == key).values(state=TICKET.dump_json(bare).decode()))


def unmerged_since(connection: Connection, since: float) -> set[int]:
    """The tickets that have ended since then, and whose unpushed work someone may still want."""
    is_wanted = ~table.c.live & (table.c.updated_at > since) & table.c.ending.is_distinct_from("merged")
    return set(connection.scalars(select(table.c.number).where(is_wanted)))
