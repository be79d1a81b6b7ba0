"""Opens the store, and runs queries in transactions off the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Executable, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, DBAPIError, OperationalError

from towline.errors import BadSetup, Outage, Refusal
from towline.store.revisions import REVISIONS
from towline.text.secrets import remember

P = ParamSpec("P")
T = TypeVar("T")
MOVED = "moved"
"""The format of a file whose content went to PostgreSQL."""
READERS = 4
KEEP_IN_TOUCH: dict[str, Any] = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}
"""Without these, a connection to a machine that has vanished hangs for a quarter of an hour."""
# One writer at a time, as in SQLite. The server ends the turn of a host that freezes or is cut off while it has it.
WRITERS_TURN = (
    "SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock(1953462124)"
)

fence: ContextVar[Callable[[Connection], None] | None] = ContextVar("fence", default=None)
"""Run at the start of each write of the task that sets it. Such a task waits out an outage, until it is cancelled."""


class Unreachable(Outage):
    """The transaction did not happen, unless the connection broke during its commit."""


class Database:
    def __init__(self, url: str) -> None:
        try:
            parsed = make_url(url.strip())
        except (ArgumentError, ValueError):
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
            raise BadSetup("TOWLINE_DATABASE_URL should look like postgresql://user:password@host/database")
        self.is_shared = parsed.get_backend_name() != "sqlite"
        # A home's path is no URL, and may hold `?` or `%`.
        self.file = None if self.is_shared else Path(url.strip().partition(":///")[2])
        if self.file:
            parsed = parsed.set(database=str(self.file), query={})
            self.engine = create_engine(parsed, connect_args={"timeout": 30, "isolation_level": None})
            event.listen(self.engine, "begin", _begin)
        else:
            parsed = parsed.set(drivername="postgresql+psycopg")
            self.engine = create_engine(parsed, pool_pre_ping=True, pool_size=READERS + 2, connect_args=KEEP_IN_TOUCH)
        if parsed.password:
            # Not the password alone, which may be a common word.
            remember(url)
        self.url = parsed.render_as_string(hide_password=False)
        self.name = str(self.file or parsed.set(drivername="postgresql", query={}))
        self._readers = ThreadPoolExecutor(READERS, "store-read")
        self._writer = ThreadPoolExecutor(1, "store-write")

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        try:
            with self.engine.connect().execution_options(write=write) as connection, connection.begin():
                if self.is_shared and write:
                    connection.exec_driver_sql(WRITERS_TURN)
                yield connection
        except DBAPIError as error:
            if isinstance(error, OperationalError) or error.connection_invalidated:
                raise self.unreachable(error.orig) from error
            if type(error) is DatabaseError:
                raise self.damaged(_cause(error.orig)) from error
            raise

    def unreachable(self, error: BaseException | None) -> Unreachable:
        return Unreachable(f"The database {self.name} cannot be used: {_cause(error)}", retry_after=2)

    def damaged(self, cause: str) -> Refusal:
        return Refusal(
            f"The database {self.name} is damaged ({cause}). Restore a backup, or move it away to start anew."
        )

    def revision(self) -> str | None:
        """None for a store that does not exist yet. One from a newer Towline is refused."""
        if self.file and not self.file.exists():
            return None
        with self.transaction() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found == MOVED:
            raise BadSetup(f"{self.name} has been moved to PostgreSQL. Run Towline with TOWLINE_DATABASE_URL set.")
        if found is not None and found not in REVISIONS:
            raise Refusal(f"{self.name} was written by a newer Towline (format {found}). Upgrade Towline to open it.")
        return found

    async def _run(self, write: bool, query: Callable[[Connection], T]) -> T:
        check = fence.get()

        def run() -> T:
            with self.transaction(write=write) as connection:
                if check and write:
                    check(connection)
                return query(connection)

        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._writer if write else self._readers, run)
            except Unreachable:
                if not check:
                    raise
            await asyncio.sleep(1)

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(False, lambda connection: query(connection, *args, **kwargs))

    async def write(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Writes run one at a time, across all hosts, and this process's in the order in which they were asked for."""
        return await self._run(True, lambda connection: query(connection, *args, **kwargs))


def _begin(connection: Connection) -> None:
    # Under a plain BEGIN, a transaction that reads and then writes fails at once if another writer came between.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("write") else "BEGIN")


def _cause(error: BaseException | None) -> str:
    return str(error).strip().partition("\n")[0]


def upsert(connection: Connection, table: Table, rows: list[dict[str, Any]], *, keep: bool = False) -> None:
    """Inserts the rows. Where one exists, its given columns are overwritten, unless `keep`."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, () if keep else tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: Table, overwritten: tuple[str, ...]) -> Executable:
    statement = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    changes = {name: statement.excluded[name] for name in overwritten}
    resolved: Executable = (
        statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
        if changes
        else statement.on_conflict_do_nothing()
    )
    return resolved
