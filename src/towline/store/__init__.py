"""Tables, migrations and queries. The same SQL runs on SQLite and PostgreSQL."""
