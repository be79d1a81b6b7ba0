"""Brings a store up to this version's format, after checking it and backing it up."""

import sqlite3
from contextlib import closing

from towline.store.database import Database
from towline.store.revisions import MIGRATIONS, REVISIONS


def migrate(database: Database) -> None:
    found = database.revision()
    if database.file:
        _prepare_file(database, found)
    if found == REVISIONS[-1]:
        return
    # Alembic takes a quarter of a second to import, and most starts do not need it.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.transaction(write=True) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def check_file(database: Database) -> None:
    assert database.file
    with closing(sqlite3.connect(database.file)) as connection:
        try:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            verdict = str(error)
    if verdict != "ok":
        raise database.damaged(verdict.splitlines()[-1])


def _prepare_file(database: Database, found: str | None) -> None:
    assert database.file
    check_file(database)
    with closing(sqlite3.connect(database.file)) as connection:
        if found not in (None, REVISIONS[-1]):
            with closing(sqlite3.connect(database.file.with_suffix(f".{found}.backup"))) as backup:
                connection.backup(backup)
        connection.execute("PRAGMA journal_mode = WAL")
