"""Plays the maintainer and CI on a stand-in, over HTTP and git as people would."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from httpx2 import Client

from towline.errors import Problem

USERS = {"towline": "write", "maintainer": "admin"}
BOT_TOKEN, _OWN_TOKEN = (f"standin-token-{name}" for name in USERS)
OWNER, BRANCH, CI = "demo", "main", "ci"
_IDENTITY = ("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.invalid")


class Maintainer:
    def __init__(self, http: Client, name: str, clone: Path) -> None:
        self.repo = f"{OWNER}/{name}"
        self._http, self._name, self._clone = http, name, clone
        self._remote = str(http.base_url.copy_with(username="x", password=_OWN_TOKEN, path=f"/{self.repo}.git"))

    def _ask(self, path: str, **body: object) -> Any:
        path = path if path.startswith("/") else f"/repos/{self.repo}/{path}"
        headers = {"Authorization": f"Bearer {_OWN_TOKEN}"}
        reply = self._http.request("POST" if body else "GET", path, json=body or None, headers=headers)
        if not reply.is_success:
            raise Problem(f"The stand-in refused {path}: {reply.text}")
        return reply.json()

    def _git(self, *words: str) -> bytes:
        # None of the user's own settings: their hooks, signing and proxies are not for this repository.
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        done = subprocess.run(["git", *_IDENTITY, *words], cwd=self._clone, env=env, capture_output=True)
        if done.returncode:
            raise Problem(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def publish(self, project: Path | Mapping[str, str]) -> None:
        """Makes the repository from a checkout's last commit, or from the texts of files."""
        self._clone.mkdir()
        self._git("init", "--template=")
        if isinstance(project, Path):
            self._git("fetch", "--update-shallow", "--no-tags", str(project), "HEAD")
            commit = "FETCH_HEAD"
            if (self._clone / ".git/shallow").exists():
                # No forge takes a history with its start cut off.
                commit = self._git("commit-tree", "-m", "Import", "FETCH_HEAD^{tree}").decode().strip()
        else:
            for name, text in project.items():
                (self._clone / name).write_text(text, encoding="utf-8")
            self._git("add", ".")
            self._git("commit", "-m", "Start the project")
            commit = "HEAD"
        self._ask(f"/orgs/{OWNER}/repos", name=self._name)
        self._git("push", self._remote, f"{commit}:refs/heads/{BRANCH}")

    def open_issue(self, title: str, body: str) -> int:
        return int(self._ask("issues", title=title, body=body)["number"])

    def comment(self, number: int, body: str) -> None:
        self._ask(f"issues/{number}/comments", body=body)

    def last_comment(self, number: int) -> str:
        return str(self._ask(f"issues/{number}/comments?per_page=100")[-1]["body"])

    def pass_ci(self, commit: str) -> None:
        self._ask(f"statuses/{commit}", state="success", context=CI)

    def approve(self, pull: int, commit: str) -> None:
        self._ask(f"pulls/{pull}/reviews", event="APPROVE", commit_id=commit)

    def pull(self, number: int) -> dict[str, Any]:
        return dict(self._ask(f"pulls/{number}"))

    def merged_diff(self) -> bytes:
        """What the last merge changed, read back from the forge."""
        self._git("fetch", self._remote, BRANCH)
        return self._git("diff", "--binary", "FETCH_HEAD~", "FETCH_HEAD")
