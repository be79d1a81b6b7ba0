"""Everything that one stand-in knows. Hold `lock` to read or change it."""

import itertools
import re
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from towline.errors import BadSetup
from towline.rehearsal.standin.courier import Courier
from towline.rehearsal.standin.faults import Fault
from towline.rehearsal.standin.git import Bare
from towline.rehearsal.standin.journal import Journal
from towline.rehearsal.standin.quota import Quotas
from towline.rehearsal.standin.records import ROLES, App, Issue, Json, Repo, User

SETTINGS: Json = {
    "description": None,
    "private": False,
    "archived": False,
    "default_branch": "main",
    "has_issues": True,
    "has_wiki": True,
    "allow_merge_commit": True,
    "allow_squash_merge": True,
    "allow_rebase_merge": True,
    "delete_branch_on_merge": False,
}


@dataclass(frozen=True)
class Token:
    user: User
    fine_grained: bool = False
    app: App | None = None
    permissions: dict[str, str] | None = None
    repositories: list[str] | None = None
    expires: float = float("inf")


@dataclass(frozen=True)
class File:
    content: bytes
    media_type: str
    private: bool = False


class World:
    def __init__(self, directory: Path, users: dict[str, str]) -> None:
        self.directory = directory
        self.lock = threading.Condition()
        # GitHub's ids have outgrown 32 bits, and must never be mistaken for numbers.
        self.next_id = itertools.count(3_000_000_001).__next__
        self.version = 0
        """Rises with each change that may show in any repository's replies."""
        self.skew = 0.0
        self.closed = False
        self.users: dict[str, User] = {}
        self.tokens: dict[str, Token] = {}
        self.apps: dict[str, App] = {}
        self.repos: dict[int, Repo] = {}
        self.repo_names: dict[str, Repo] = {}
        """Former names too."""
        self.issues: dict[int, Issue] = {}
        self.attachments: dict[str, File] = {}
        self.signed_links: dict[str, tuple[float, File]] = {}
        self.faults: dict[int, Fault] = {}
        self.hidden: dict[int, int] = {}
        """Ids that lists leave out, and how many more times."""
        self.quotas, self.journal, self.courier = Quotas(), Journal(), Courier()
        for login, role in users.items():
            self.add_user(login, role)

    def now(self) -> float:
        return time.time() + self.skew

    def add_user(self, login: str, role: str) -> User:
        if role not in ROLES:
            raise BadSetup(f"{login!r} cannot have the permission {role!r}: use admin, write or read.")
        if not re.fullmatch(r"[A-Za-z0-9][\w-]*(\[bot\])?", login, re.ASCII):
            raise BadSetup(f"{login!r} is not a user name: use letters, digits and hyphens, with [bot] last for a bot.")
        user = self.account(login, "Bot" if login.endswith("[bot]") else "User")
        user.role = role
        self.tokens[f"standin-token-{login}"] = Token(user)
        self.tokens[f"standin-fine-{login}"] = Token(user, fine_grained=True)
        return user

    def account(self, login: str, type: str) -> User:
        if login.lower() not in self.users:
            self.users[login.lower()] = User(self.next_id(), login, "none", type)
        return self.users[login.lower()]

    def app(self, slug: str) -> App:
        if slug not in self.apps:
            self.apps[slug] = App(self.next_id(), slug, self.account(f"{slug}[bot]", "Bot"))
        return self.apps[slug]

    def add_repo(self, owner: User, name: str, settings: Json) -> Repo:
        id, now = self.next_id(), self.now()
        git = Bare(self.directory / f"{id}.git")
        repo = Repo(id=id, owner=owner, name=name, git=git, created=now, pushed=now, settings=SETTINGS | settings)
        self.repos[id] = self.repo_names[repo.full_name.lower()] = repo
        return repo

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.lock.notify_all()
        self.courier.close()
