"""Users, repositories, forks and collaborators."""

import re

from towline.rehearsal.standin import webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import Json
from towline.rehearsal.standin.replies import Refused, Reply, invalid
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts
from towline.rehearsal.standin.world import SETTINGS


@route("GET /user")
def me(call: Call) -> Json:
    if call.token and call.token.app:
        raise Refused(403, "Resource not accessible by integration")
    return accounts.profile(call, call.user)


@route("GET /users/{login}")
def profile(call: Call) -> Json:
    return accounts.profile(call, call.named(call.params["login"]))


@route("GET /rate_limit")
def rate_limit(call: Call) -> Json:
    figures = {
        name: call.world.quotas.of(call.login, name, call.now()).figures() for name in ("core", "search", "graphql")
    }
    return {"resources": figures, "rate": figures["core"]}


def settings_from(fields: Fields) -> Json:
    given = {name: fields.get(name, bool if isinstance(usual, bool) else str) for name, usual in SETTINGS.items()}
    return {name: value for name, value in given.items() if value is not None}


def free_name(call: Call, owner: str, name: str) -> str:
    taken = call.world.repo_names.get(full_name := f"{owner}/{name}".lower())
    if taken and taken.full_name.lower() == full_name:
        raise invalid("Repository", "name", "custom", "name already exists on this account")
    if not re.fullmatch(r"[\w-]+/[\w.-]{1,100}", full_name, re.ASCII):
        raise invalid("Repository", "name")
    return name


@route("POST /orgs/{org}/repos")
@route("POST /user/repos")
def create(call: Call) -> Reply:
    login = call.params.get("org", call.user.login)
    name, settings = free_name(call, login, call.fields.need("name", str)), settings_from(call.fields)
    repo = call.world.add_repo(call.world.account(login, "Organization"), name, settings | {"default_branch": "main"})
    return Reply(accounts.full_repository(call, repo), 201)


@route("GET ~")
def read(call: Call) -> Json:
    return accounts.full_repository(call, call.repo)


@route("PATCH ~", "admin", "administration")
def edit(call: Call) -> Json:
    repo, settings = call.repo, settings_from(call.fields)
    if "default_branch" in settings and settings["default_branch"] not in repo.git.branches:
        raise invalid("Repository", "default_branch")
    if (name := call.fields.get("name", str)) and name != repo.name:
        repo.name = free_name(call, repo.owner.login, name)
        call.world.repo_names[repo.full_name.lower()] = repo
        webhooks.announce(call, repo, "repository", lambda: {"action": "renamed"})
    repo.settings |= settings
    repo.git.point_head(repo.default_branch)
    call.world.version += 1
    return read(call)


@route("DELETE ~", "admin", "administration")
def delete(call: Call) -> None:
    del call.world.repos[call.repo.id]
    call.world.repo_names = {name: repo for name, repo in call.world.repo_names.items() if repo is not call.repo}


@route("POST ~/forks", scope="contents")
def fork(call: Call) -> Reply:
    parent = call.repo
    copy = next((repo for repo in call.world.repos.values() if repo.parent is parent and repo.owner is call.user), None)
    if not copy:
        name = free_name(call, call.login, call.fields.get("name", str) or parent.name)
        copy = call.world.add_repo(call.user, name, parent.settings)
        copy.parent = parent
        copy.git.run("fetch", str(parent.git.path), "refs/heads/*:refs/heads/*")
        copy.git.reload()
        copy.git.point_head(copy.default_branch)
    return Reply(accounts.full_repository(call, copy), 202)


@route("GET ~/collaborators/{login}/permission")
def permission(call: Call) -> Json:
    user = call.named(call.params["login"])
    role = call.repo.role(user)
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "role_name": role,
        "user": accounts.user(call, user) | {"role_name": role, "permissions": accounts.permissions(role)},
    }


@route("PUT ~/collaborators/{login}", "admin", "administration")
def add_collaborator(call: Call) -> None:
    names = accounts.PERMISSIONS | {"read": "read", "write": "write"}
    call.repo.roles[call.named(call.params["login"])] = names[call.fields.get("permission", str, names) or "push"]


@route("DELETE ~/collaborators/{login}", "admin", "administration")
def remove_collaborator(call: Call) -> None:
    call.repo.roles[call.named(call.params["login"])] = "none"
