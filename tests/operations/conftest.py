import pytest

from tests.operations.stock import Stock


@pytest.fixture
def stock(tmp_path, monkeypatch):
    monkeypatch.delenv("TOWLINE_DATABASE_URL", raising=False)
    monkeypatch.setenv("TOWLINE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    made = Stock(tmp_path)
    yield made
    made.database.engine.dispose()
