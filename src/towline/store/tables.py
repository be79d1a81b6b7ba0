"""The schema as it is now. Any change needs a migration; a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class Words(TypeDecorator[str]):
    """Text from outside, which may hold the NUL that PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "")


metadata = MetaData()

repository = Table(
    "repository",
    metadata,
    Column("name", Text, primary_key=True),
    Column("config", Text, nullable=False),
    Column("identity", Text),
    Column("horizon", Double),
    Column("cursor", Double),
    Column("indexed", Boolean),
    Column("scanned_at", Double),
    Column("error", Words),
    Column("host", Text),
)

# `state` is the ticket. The other columns repeat parts of it, so that views and timers need not parse it.
ticket = Table(
    "ticket",
    metadata,
    Column("key", Text, primary_key=True),
    Column("repo", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("state", Text),
    Column("job", Text),
    Column("phase", Text),
    Column("status", Text),
    Column("reason", Words),
    Column("title", Words),
    Column("url", Text),
    Column("kind", Text),
    Column("ending", Text),
    Column("pr", Integer),
    Column("head", Text),
    Column("round", Integer),
    Column("turn", Integer),
    Column("agent_runs", Integer),
    Column("cost_usd", Double),
    Column("live", Boolean),
    Column("needs_person", Boolean),
    Column("wake_at", Double),
    Column("started_at", Double),
    Column("updated_at", Double),
    Column("unshown", Integer),
    Column("host", Text),
    Index("ticket_by_pull", "repo", "pr"),
    Index("ticket_by_liveness", "live", "updated_at"),
    Index("ticket_by_urgency", "needs_person", "live", "updated_at"),
    Index("ticket_by_status", "status", "live", "needs_person"),
    Index("ticket_by_timer", "wake_at"),
)

history = Table(
    "history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Words, nullable=False),
    Index("history_by_ticket", "key", "id"),
)

# An effect's row lasts until its outcome is applied, which is how a repeated outcome is known.
effect = Table(
    "effect",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("repo", Text, nullable=False),
    Column("serial", Integer, nullable=False),
    Column("payload", Text, nullable=False),
    Column("needs_slot", Boolean, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("host", Text),
    Column("dispatch", Text),
    Column("in_turn", Boolean),
    Column("faults", Integer),
    Column("not_before", Double),
    Index("effect_by_ticket", "key", "serial"),
)

look = Table(
    "look",
    metadata,
    Column("key", Text, primary_key=True),
    Column("repo", Text, nullable=False),
    Column("at", Double, nullable=False),
)

post = Table(
    "post",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

run = Table(
    "run",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("repo", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("model", Words),
    Column("day", Integer, nullable=False),
    Column("at", Double, nullable=False),
    Column("usd", Double, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("counts", Boolean, nullable=False),
    Column("stranger", Text),
    Index("run_by_day", "repo", "day"),
    Index("run_by_ticket", "key"),
)

known_issue = Table(
    "known_issue",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("title", Words, nullable=False),
)

job = Table(
    "job",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("schedule", Text, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("triggered", Boolean, nullable=False),
    Column("next_at", Double),
    Column("last_at", Double),
    Column("failures", Integer, nullable=False),
    Column("error", Words),
    Column("memory", Text),
    Column("host", Text),
)

host = Table(
    "host",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("heartbeat", Double, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("report", Text, nullable=False),
    Column("term", Text),
    Column("renewals", BigInteger),
    Column("lease_seconds", Double),
)

# What only one host may do at a time, and which one is doing it.
hold = Table(
    "hold",
    metadata,
    Column("name", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("token", Text, nullable=False),
)

pace = Table(
    "pace",
    metadata,
    Column("account", Text, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("full_at", Double, nullable=False),
)
