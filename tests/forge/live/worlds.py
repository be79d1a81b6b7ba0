"""A fresh repository on each forge, with the people and the CI around it played through the forge's own API."""

import asyncio
import os
import subprocess
import time
from itertools import count

from towline.errors import Outage
from towline.settings.model import Settings

BRANCH = "towline/issue-1"
USERS = {"maint": "admin", "robot": "write", "writer": "write", "guest": "read"}
_names = (f"widgets-{n}" for n in count())


class World:
    """`robot` is Towline's account."""

    def __init__(self, api_url, tokens, clients, folder):
        self.api_url, self.tokens, self.clients, self.folder = api_url, tokens, clients, folder
        self.name = f"acme/{next(_names)}"
        self.create()

    def settings(self, **more):
        forge = {"kind": self.kind, "api_url": self.api_url, "pace": False} | more.pop("forge", {})
        return Settings.model_validate({"repo": self.name, "forge": forge} | more)

    def call(self, user, method, path, body=None, **more):
        reply = self.clients[user].request(method, f"/repos/{self.name}{path}", json=body, **more)
        return reply.json() if reply.content else None

    def open_issue(self, user="maint", body="Body"):
        return self.call(user, "POST", "/issues", {"title": "Title", "body": body})["number"]

    def comment(self, user, number, body):
        return self.call(user, "POST", f"/issues/{number}/comments", {"body": body})["id"]

    def status(self, commit, name, state):
        self.call("maint", "POST", f"/statuses/{commit}", {"context": name, "state": state, "description": "Said"})

    def git(self, *arguments):
        environ = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run(
            ["git", *author, *arguments], cwd=self.folder, env=environ, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, branch, text, path="a.txt"):
        """On that local branch, which starts from `main`."""
        if not (self.folder / ".git").exists():
            self.git("init", "--initial-branch=main")
            self.git("commit", "--allow-empty", "--message=Start")
        self.git("switch", branch) if self.git("branch", "--list", branch) else self.git("switch", "-c", branch, "main")
        (self.folder / path).write_text(text)
        self.git("add", path)
        self.git("commit", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def remote(self, token=None):
        origin = self.api_url.removesuffix("/api/v1").removeprefix("http://")
        return f"http://x-access-token:{token or self.tokens['maint']}@{origin}/{self.name}.git"

    def push(self, *branches):
        self.git("push", self.remote(), *branches)

    def rename(self):
        self.call("maint", "PATCH", "", {"name": (name := next(_names))})
        self.name = f"acme/{name}"


class GitHubWorld(World):
    kind = "github"
    page_size = 100

    def create(self):
        self.clients["maint"].post("/orgs/acme/repos", json={"name": self.name.partition("/")[2]})

    def review(self, user, number, commit, event, notes=()):
        comments = [{"path": "a.txt", "line": line, "body": body} for line, body in notes]
        review = {"event": event, "body": "Words", "commit_id": commit, "comments": comments}
        self.call(user, "POST", f"/pulls/{number}/reviews", review)

    def add_hook(self, url, secret):
        config = {"url": url, "secret": secret, "content_type": "json"}
        self.call("maint", "POST", "/hooks", {"events": ["*"], "config": config})

    def protect(self, checks, approvals=0):
        rule = {
            "required_status_checks": {"strict": True, "contexts": checks},
            "required_pull_request_reviews": {"required_approving_review_count": approvals},
        }
        self.call("maint", "PUT", "/branches/main/protection", rule | {"enforce_admins": True, "restrictions": None})

    def stage(self, method, path, body=None, **more):
        """Calls one of the stand-in's own routes. `~` stands for the repository."""
        url = "/_stand-in" + path.replace("~", f"/repos/{self.name}")
        reply = self.clients["maint"].request(method, url, json=body, **more)
        return reply.json() if reply.content else None


class GiteaWorld(World):
    kind = "gitea"
    page_size = 5

    def create(self):
        repository = {"name": self.name.partition("/")[2], "default_branch": "main", "private": True}
        self.clients["maint"].post("/orgs/acme/repos", json=repository)
        for user, permission in USERS.items():
            if user != "maint":
                self.call("maint", "PUT", f"/collaborators/{user}", {"permission": permission})

    def review(self, user, number, commit, event, notes=()):
        comments = [{"path": "a.txt", "new_position": line, "body": body} for line, body in notes]
        review = {"event": event.replace("APPROVE", "APPROVED"), "body": "Words", "commit_id": commit}
        self.call(user, "POST", f"/pulls/{number}/reviews", review | {"comments": comments})

    def add_hook(self, url, secret):
        config = {"url": url, "secret": secret, "content_type": "json"}
        events = ["issues", "issue_comment", "pull_request", "push", "status"]
        self.call("maint", "POST", "/hooks", {"type": "gitea", "active": True, "events": events, "config": config})

    def protect(self, checks, approvals=0):
        rule = {
            "rule_name": "main",
            "enable_push": True,
            "required_approvals": approvals,
            "block_on_outdated_branch": True,
        }
        checks = {"enable_status_check": bool(checks), "status_check_contexts": checks}
        self.call("maint", "POST", "/branch_protections", rule | checks)


async def until(read, holds):
    """Gitea works through pushes in the background, and gives no sign when it is done."""
    deadline = time.monotonic() + 60
    while not holds(value := await read()):
        assert time.monotonic() < deadline, value
        await asyncio.sleep(0.05)
    return value


async def start_main(world):
    world.commit("main", "base\n", "base.txt")
    world.push("main")
    await until(lambda: asyncio.to_thread(world.call, "maint", "GET", ""), lambda found: not found.get("empty"))


async def open_pull(world, forge, body="Body"):
    await start_main(world)
    commit = world.commit(BRANCH, "one\ntwo\n")
    world.push(BRANCH)
    return commit, await forge.create_pull(BRANCH, "main", "Title", body)


async def merge(forge, number, commit):
    """Asks again after an outage, as the engine does."""

    async def once():
        try:
            return await forge.merge(number, commit, "squash", "The title")
        except Outage as outage:
            return outage

    return await until(once, lambda outcome: not isinstance(outcome, Outage))
