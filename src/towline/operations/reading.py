"""Opens the store for one command, which never creates or upgrades it.

Loading SQLAlchemy would take most of a quick command's time, so the views that those need are in plain SQL.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from towline.errors import Refusal
from towline.home import Home
from towline.store.revisions import REVISIONS

if TYPE_CHECKING:
    from sqlalchemy import Connection

P = ParamSpec("P")
T = TypeVar("T")
Reader: TypeAlias = "Connection | sqlite3.Connection | None"
"""None where nothing has been stored yet."""


def rows(reader: Reader, sql: str, **values: object) -> Sequence[Any]:
    """`values` are those of the query's `:names`."""
    if reader is None:
        return []
    if isinstance(reader, sqlite3.Connection):
        return reader.execute(sql, values).fetchall()
    from sqlalchemy import text

    return reader.execute(text(sql), values).all()


@contextmanager
def reading(home: Home, *, write: bool = False) -> Iterator["Connection | None"]:
    """None where nothing has been stored yet."""
    from towline.store.database import Database

    database = Database(home.database_url)
    try:
        revision = database.revision()
        if revision is None:
            yield None
        elif revision != REVISIONS[-1]:
            raise Refusal(f"{database.name} is from an earlier Towline. Start `towline run` once to upgrade it.")
        else:
            with database.transaction(write=write) as connection:
                yield connection
    finally:
        database.engine.dispose()


def peek(home: Home, view: Callable[Concatenate[Reader, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A view in plain SQL, by the quickest way."""
    file = home.database_url.removeprefix("sqlite:///")
    if file != home.database_url and os.access(file, os.R_OK):
        # Whatever is wrong with the store, `reading` has the words for it.
        with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as plain:
            plain.execute("BEGIN")
            if rows(plain, "SELECT version_num FROM alembic_version") == [(REVISIONS[-1],)]:
                return view(plain, *args, **kwargs)
    with reading(home) as connection:
        return view(connection, *args, **kwargs)
