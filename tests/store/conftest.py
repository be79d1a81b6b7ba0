import pytest

from tests.postgres import Postgres
from towline.store.database import Database
from towline.store.migrating import migrate


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/towline.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def connect():
    """Opens a store as one more host would."""
    opened = []

    def connect(url):
        opened.append(Database(url))
        return opened[-1]

    yield connect
    for database in opened:
        database.engine.dispose()


@pytest.fixture
def database(connect, url):
    migrate(database := connect(url))
    return database
