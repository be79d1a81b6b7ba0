from tests.store.conftest import connect, database, postgres, url

__all__ = ["connect", "database", "postgres", "url"]
