"""Who is calling, and what their token may do."""

import base64
import contextlib

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Repo
from towline.rehearsal.standin.replies import Refused
from towline.rehearsal.standin.routing import Route
from towline.rehearsal.standin.world import Token


def secret(call: Call) -> str:
    scheme, _, value = call.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            name, _, password = base64.b64decode(value).decode().partition(":")
            return password or name
    return value.strip()


def token_of(call: Call) -> Token | None:
    token = call.world.tokens.get(secret(call))
    return token if token and call.now() < token.expires and not token.user.deleted else None


def can_see(token: Token | None, repo: Repo) -> bool:
    return not repo.settings["private"] or (
        token is not None and repo.allows(token.user, "read") and covers(token, repo)
    )


def covers(token: Token, repo: Repo) -> bool:
    return token.repositories is None or bool({repo.name.lower(), repo.full_name.lower()} & {*token.repositories})


def grants(token: Token, scope: str, *, write: bool) -> bool:
    if token.permissions is None:
        return not (token.fine_grained and scope == "checks")
    return any(token.permissions.get(name) in ("write", "write" if write else "read") for name in scope.split())


def admit(call: Call, route: Route) -> None:
    token, write = call.token, call.method != "GET"
    if token and route.scope:
        elsewhere = write and not covers(token, call.repo)
        if elsewhere or not grants(token, route.scope, write=write):
            needed = "; ".join(f"{name}={'write' if write else 'read'}" for name in route.scope.split())
            holder = "integration" if token.app else "personal access token"
            raise Refused(403, f"Resource not accessible by {holder}", {"X-Accepted-GitHub-Permissions": needed})
    if write and call.repo.settings["archived"] and call.tail:
        raise Refused(403, "Repository was archived so is read-only.")
    if role := route.role or ("read" if write else ""):
        call.require(role)
