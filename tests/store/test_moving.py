import pytest
from sqlalchemy import insert, select

from tests.store import sample
from towline.errors import BadSetup, Refusal
from towline.store import hosts, tables
from towline.store.moving import move

HOST = sample.rows_of("host")[0]["id"]


def content(database):
    with database.transaction() as connection:
        return {
            table.name: [dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()]
            for table in tables.metadata.sorted_tables
        }


def test_everything_moves_and_the_home_keeps_its_tickets(connect, postgres, tmp_path):
    source, target = sample.load(connect(f"sqlite:///{tmp_path}/towline.db")), connect(postgres.new_database())
    before = content(source)
    move(source, target, HOST)
    after = content(target)
    before["effect"] = [row | {"host": None, "dispatch": None} for row in before["effect"]]
    before["repository"] = [row | {"host": None} for row in before["repository"]]
    for name in before.keys() - {"host"}:
        assert sorted(map(repr, after[name])) == sorted(map(repr, before[name]))
    with target.transaction(write=True) as connection:
        assert hosts.stranded(connection, "acme/widgets") == []
        connection.execute(insert(tables.history), sample.rows_of("history")[0])
    with pytest.raises(BadSetup, match="moved to PostgreSQL"):
        source.revision()


def test_a_repository_that_the_target_has_already_stops_the_move(connect, postgres, tmp_path):
    source = sample.load(connect(f"sqlite:///{tmp_path}/towline.db"))
    before = content(target := sample.load(connect(postgres.new_database())))
    with pytest.raises(Refusal, match="already has acme/gadgets, acme/widgets"):
        move(source, target, HOST)
    assert content(target) == before and source.revision()
