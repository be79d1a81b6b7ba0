"""Rows in the first stored format, taken from a daemon that was killed at work. They are never regenerated."""

import json
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert

from towline.store.revisions import MIGRATIONS

ROWS = [json.loads(line) for line in Path(__file__).with_name("format-0001.jsonl").read_text().splitlines()]


def rows_of(name):
    return [row for table, row in ROWS if table == name]


def load(database):
    config, schema = Config(), MetaData()
    config.set_main_option("script_location", str(MIGRATIONS))
    with database.transaction(write=True) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        schema.reflect(connection)
        for name in dict(ROWS):
            connection.execute(insert(schema.tables[name]), rows_of(name))
    return database
