"""Opens the store, and runs queries in transactions off the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError

from towline.errors import BadSetup, Outage, Refusal

P = ParamSpec("P")
T = TypeVar("T")
MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


class Database:
    def __init__(self, url: str) -> None:
        try:
            parsed = make_url(url)
        except ArgumentError:
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
            raise BadSetup("TOWLINE_DATABASE_URL should look like postgresql://user:password@host/database")
        self.file = Path(parsed.database or "") if parsed.get_backend_name() == "sqlite" else None
        if self.file:
            self.engine = create_engine(parsed, connect_args={"timeout": 30, "isolation_level": None})
            event.listen(self.engine, "begin", _begin)
        else:
            parsed = parsed.set(drivername="postgresql+psycopg")
            self.engine = create_engine(parsed, pool_pre_ping=True, connect_args={"connect_timeout": 5})
        self.url = parsed.render_as_string(hide_password=False)
        self.name = str(self.file or parsed)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        try:
            with self.engine.connect().execution_options(write=write) as connection, connection.begin():
                yield connection
        except OperationalError as error:
            raise Outage(f"The database {self.name} cannot be used: {_cause(error)}") from error
        except DatabaseError as error:
            if type(error) is not DatabaseError:
                raise
            raise self.damaged(_cause(error)) from error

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
        if found is not None and found not in REVISIONS:
            raise Refusal(f"{self.name} was written by a newer Towline (format {found}). Upgrade Towline to open it.")
        return found

    def _run(self, write: bool, query: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        with self.transaction(write=write) as connection:
            return query(connection, *args, **kwargs)

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(self._run, False, query, *args, **kwargs)

    async def write(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(self._run, True, query, *args, **kwargs)


def _begin(connection: Connection) -> None:
    # Under a plain BEGIN, a transaction that reads and then writes fails at once if another writer came between.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("write") else "BEGIN")


def _cause(error: DatabaseError) -> str:
    return str(error.orig).strip().partition("\n")[0]


def upsert(connection: Connection, table: Table, rows: list[dict[str, Any]], *, keep: bool = False) -> None:
    """Inserts the rows. Where one exists, its given columns are overwritten, unless `keep`."""
    if not rows:
        return
    statement: Any
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        statement = sqlite.insert(table)
    else:
        from sqlalchemy.dialects import postgresql

        statement = postgresql.insert(table)
    changes = {name: statement.excluded[name] for name in rows[0]}
    keys = list(table.primary_key)
    resolved = (
        statement.on_conflict_do_nothing()
        if keep
        else statement.on_conflict_do_update(index_elements=keys, set_=changes)
    )
    connection.execute(resolved, rows)
