"""Users, Apps and repositories."""

import functools
import time
from urllib.parse import quote

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import ROLES, App, Json, Repo, User

GHOST = User(10137, "ghost", "none")
USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
deployments downloads events forks git_commits git_refs git_tags issue_comment issue_events issues keys labels languages
merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees hooks"""
REPOSITORY_COUNTS = "forks forks_count stargazers_count watchers watchers_count size subscribers_count network_count"
PERMISSIONS = {"pull": "read", "triage": "triage", "push": "write", "maintain": "maintain", "admin": "admin"}


def stamp(seconds: float | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def ids(prefix: str, id: int) -> Json:
    return {"id": id, "node_id": f"{prefix}_{id}"}


def api_url(call: Call, repo: Repo) -> str:
    return f"{call.root}/repos/{repo.full_name}"


def web_url(call: Call, repo: Repo) -> str:
    return f"{call.site}/{repo.full_name}"


def user(call: Call, user: User) -> Json:
    user = GHOST if user.deleted else user
    return _user(call.site, user.id, user.login, user.type)


def user_or_null(call: Call, who: User | None) -> Json | None:
    return user(call, who) if who and not who.nulled else None


@functools.lru_cache(maxsize=4096)
def _user(site: str, id: int, login: str, type: str) -> Json:
    url = f"{site}/users/{quote(login)}"
    return {
        "login": login,
        **ids("U", id),
        "avatar_url": f"{site}/avatars/{id}",
        "gravatar_id": "",
        "url": url,
        "html_url": f"{site}/{quote(login)}",
        **{f"{name}_url": f"{url}/{name}" for name in USER_LINKS.split()},
        "type": type,
        "site_admin": False,
    }


def profile(call: Call, who: User) -> Json:
    return (
        user(call, who)
        | dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
        | dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
        | dict.fromkeys(("created_at", "updated_at"), stamp(0))
    )


def email(who: User) -> str:
    return f"{who.id}+{who.login}@users.noreply.github.com"


def association(repo: Repo, who: User) -> str:
    if who is repo.owner:
        return "OWNER"
    return "COLLABORATOR" if repo.allows(who, "triage") and who.type == "User" else "NONE"


def permissions(role: str) -> dict[str, bool]:
    return {name: ROLES.index(role) >= ROLES.index(least) for name, least in PERMISSIONS.items()}


def app(call: Call, app: App) -> Json:
    url = f"{call.site}/apps/{app.slug}"
    return {
        **ids("A", app.id),
        "slug": app.slug,
        "name": app.slug,
        "client_id": f"Iv{app.id}",
        "owner": user(call, app.bot),
        "description": None,
        "external_url": url,
        "html_url": url,
        "created_at": stamp(0),
        "updated_at": stamp(0),
        "permissions": app.permissions,
        "events": [],
    }


def repository(call: Call, repo: Repo) -> Json:
    url, web = api_url(call, repo), web_url(call, repo)
    return {
        **ids("R", repo.id),
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": user(call, repo.owner),
        "fork": repo.parent is not None,
        "url": url,
        "html_url": web,
        "svn_url": web,
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{web}.git"),
        **_links(url),
        **repo.settings,
        "visibility": "private" if repo.settings["private"] else "public",
        "created_at": stamp(repo.created),
        "updated_at": stamp(repo.created),
        "pushed_at": stamp(repo.pushed),
    }


@functools.lru_cache(maxsize=1024)
def _links(url: str) -> Json:
    """With the fields that the stand-in does not model."""
    return (
        {f"{name}_url": f"{url}/{name.replace('_', '/')}" for name in REPOSITORY_LINKS.split()}
        | dict.fromkeys((*REPOSITORY_COUNTS.split(), "open_issues", "open_issues_count"), 0)
        | dict.fromkeys(("has_projects", "has_pages", "has_discussions", "has_downloads", "disabled"), False)
        | dict.fromkeys(("mirror_url", "homepage", "language", "license"))
    )


def minimal_repository(call: Call) -> Json:
    return {name: value for name, value in repository(call, call.repo).items() if not name.startswith("allow_")}


def full_repository(call: Call, repo: Repo) -> Json:
    shape = repository(call, repo)
    if call.token:
        # An App is no collaborator: GitHub shows every permission as false to its token.
        shape["permissions"] = permissions("none" if call.token.app else repo.role(call.user))
    return shape | (dict.fromkeys(("parent", "source"), repository(call, repo.parent)) if repo.parent else {})
