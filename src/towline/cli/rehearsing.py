"""`stand-in` and `demo`: Towline without GitHub."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from towline.errors import BadSetup


def stand_in(*, dir: Path, port: int = 0, user: Annotated[tuple[str, ...], Parameter(negative="")] = ()) -> None:
    """Serve a local imitation of GitHub.

    Parameters
    ----------
    dir
        Where its repositories go.
    port
        On 127.0.0.1. Default: any free one.
    user
        NAME:admin, NAME:write or NAME:read; repeat it for each. The token is standin-token-NAME.
    """
    from towline.rehearsal.standin import serve

    users = {name: permission.lower() for name, _, permission in (each.rpartition(":") for each in user)}
    if "" in users or not set(users.values()) <= {"admin", "maintain", "write", "triage", "read", "none"}:
        raise BadSetup("--user takes NAME:admin, NAME:write or NAME:read.")
    serve(port, dir, users)
