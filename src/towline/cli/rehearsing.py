"""`stand-in` and `demo`: Towline without GitHub."""

from pathlib import Path

from towline.cli.options import Switch, Words
from towline.errors import BadSetup


def stand_in(*, dir: Path, port: int = 0, user: Words = ()) -> None:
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


def demo(
    *,
    repo: Path | None = None,
    issue: str | None = None,
    model: str | None = None,
    web: Switch = False,
) -> None:
    """Watch an issue become a merged pull request, on a local imitation of GitHub.

    Parameters
    ----------
    repo
        Rehearse on a copy of this checkout, with your own model. Default: a sample project and a scripted model.
    issue
        With --repo, what to do. Its first line is the title.
    model
        With --repo, as provider/model. Default: the one in towline.toml, or OpenCode's own.
    web
        Open the dashboard, and keep it open until Ctrl-C.
    """
    if (repo is None) != (issue is None) or (model and repo is None):
        raise BadSetup("To rehearse on your own repository, give both --repo PATH and --issue TEXT.")
    from towline.cli import demonstrating

    demonstrating.run(repo, issue or "", model, web=web)
