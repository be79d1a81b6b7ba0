import asyncio

import pytest
from sqlalchemy import text

from towline.errors import BadSetup, Outage
from towline.store import posts, repositories
from towline.store.database import Database
from towline.store.migrating import migrate

pytestmark = pytest.mark.anyio


async def test_writers_that_read_first_lose_nothing(database, connect, url):
    def count(connection):
        posts.put(connection, "a#1", "count", str(int(posts.get(connection, "a#1", "count") or 0) + 1))

    await asyncio.gather(*(each.write(count) for each in (database, connect(url), connect(url)) for _ in range(20)))
    assert await database.read(posts.get, "a#1", "count") == "60"


async def test_a_write_that_fails_leaves_nothing(database):
    def fail(connection):
        posts.put(connection, "a#1", "name", "value")
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await database.write(fail)
    assert await database.read(posts.of_ticket, "a#1") == {}


async def test_a_nul_in_a_title_stops_nothing(database):
    await database.write(repositories.index_titles, "a", {1: "Crash on \0 in ünïcode 🐛"})
    assert await database.read(repositories.titles, "a", 2) == {1: "Crash on  in ünïcode 🐛"}


@pytest.mark.parametrize("second_wish", [99.0, 101.0])
async def test_a_wish_for_a_look_outlasts_an_earlier_look_whatever_the_clocks_say(database, second_wish):
    await database.write(repositories.want_looks, "a", [1], 100.0)
    began = await database.read(repositories.look_wanted_at, "a#1")
    await database.write(repositories.want_looks, "a", [1], second_wish)
    await database.write(repositories.looked, "a#1", began)
    assert await database.read(repositories.wanted_looks, ["a"]) == ["a#1"]


async def test_a_writer_that_falls_silent_loses_its_turn_and_hears_of_it_as_an_outage(postgres, connect):
    migrate(database := connect(url := postgres.new_database()))
    with pytest.raises(Outage), connect(url).transaction(write=True) as silent:
        assert silent.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10s"
        posts.put(silent, "a#1", "by", "silent")
        silent.execute(text("SET idle_in_transaction_session_timeout = 100"))
        await database.write(posts.put, "a#1", "by", "other")
    assert await database.read(posts.get, "a#1", "by") == "other"


async def test_an_unusable_database_is_named_without_its_password(postgres, connect):
    url = postgres.url("missing?password=in-the-query").replace("towline@", "towline:in-the-address@")
    with pytest.raises(Outage, match=r"missing.* does not exist") as caught:
        await connect(url).read(posts.get, "a#1", "name")
    assert "in-the" not in str(caught.value)


@pytest.mark.parametrize("given", ["mysql://host/towline", "host:5432", "postgresql://host:port/towline"])
def test_a_bad_url_gets_an_example(given):
    with pytest.raises(BadSetup, match="postgresql://user"):
        Database(given)


def test_a_home_may_have_any_name(connect, tmp_path):
    (folder := tmp_path / "what? 100%25").mkdir()
    migrate(connect(f"sqlite:///{folder}/towline.db"))
    assert (folder / "towline.db").exists()
