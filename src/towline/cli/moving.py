"""`move-home`: from one machine to a fleet."""


def move_home() -> None:
    """Move this home's SQLite store into the PostgreSQL database that TOWLINE_DATABASE_URL names.

    Stop the daemon first. Workspaces stay where they are, and their tickets with them.
    """
    from towline.engine.lock import own
    from towline.errors import BadSetup, Refusal
    from towline.home import Home
    from towline.store.database import Database
    from towline.store.moving import move

    home = Home.find()
    source, target = Database(home.sqlite_url), Database(home.database_url)
    if not target.is_shared:
        raise BadSetup("Set TOWLINE_DATABASE_URL to the postgresql:// URL of the database to move into.")
    if source.revision() is None:
        raise Refusal(f"There is nothing to move: {source.name} does not exist. Check TOWLINE_HOME.")
    with own(home) as host:
        counts = move(source, target, host)
    print(f"Moved {counts['repository']} repositories and {sum(counts.values())} rows to {target.name}.")
    print("Keep TOWLINE_DATABASE_URL set, and start `towline run` on this machine before any other.")
