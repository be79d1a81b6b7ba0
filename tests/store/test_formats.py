import json
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from tests.store import sample
from towline.core.events import Mishap
from towline.core.policy import Policy
from towline.core.steps import ActiveStep
from towline.engine import committing
from towline.errors import Refusal
from towline.settings.model import Settings
from towline.store import migrating, outbox, tables, tickets
from towline.store.codec import EFFECT, TICKET
from towline.store.migrating import migrate
from towline.store.revisions import REVISIONS


def keeps(new, old):
    """A field that was renamed would otherwise take its default without a word."""
    if isinstance(old, dict):
        return all(name in new and keeps(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(any(keeps(each, value) for each in new) for value in old)
    return new == old


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_the_first_format_still_opens_and_its_work_goes_on(connect, url):
    migrate(database := sample.load(connect(url)))
    with database.transaction(write=True) as connection:
        for row in sample.rows_of("ticket"):
            ticket = tickets.get(connection, row["key"])
            assert (ticket.phase, ticket.status) == (row["phase"], row["status"])
            assert keeps(json.loads(TICKET.dump_json(ticket)), json.loads(row["state"]))
        for row in sample.rows_of("effect"):
            if (dispatch := row["dispatch"]) is None:
                outbox.claim(connection, SimpleNamespace(**row), "host", dispatch := "new")
            pending = outbox.get(connection, row["id"], dispatch)
            assert keeps(json.loads(EFFECT.dump_json(pending.effect)), json.loads(row["payload"]))
            if isinstance(pending.effect, ActiveStep) and tickets.get(connection, row["key"]).is_doing(row["serial"]):
                ended = committing.end(connection, pending, dispatch, Mishap("No luck"), Policy(Settings()))
                assert "No luck" in ended.decision.ticket.reason


def test_a_newer_format_is_refused(database):
    with database.transaction(write=True) as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refusal, match="newer Towline"):
        migrate(database)


def test_a_file_is_backed_up_before_it_is_upgraded(connect, tmp_path, monkeypatch):
    database = sample.load(connect(f"sqlite:///{tmp_path}/towline.db"))
    monkeypatch.setattr(migrating, "REVISIONS", [*REVISIONS, "next"])
    migrate(database)
    with connect(f"sqlite:///{tmp_path}/towline.0001.backup").transaction() as connection:
        assert tickets.get(connection, sample.rows_of("ticket")[0]["key"])


def test_a_damaged_file_is_refused_and_left_as_it_is(connect, tmp_path):
    (file := tmp_path / "towline.db").write_text("not a database, " * 100)
    with pytest.raises(Refusal, match="is damaged"):
        migrate(connect(f"sqlite:///{file}"))
    assert file.read_text() == "not a database, " * 100
