"""The formats that a store can have. Apart from `database`, so that `status` can ask without loading SQLAlchemy."""

from pathlib import Path

MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
