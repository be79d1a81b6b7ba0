"""A real remote repository, a person who pushes to it, and Towline's workspaces for it."""

import os
import re
import subprocess

from towline.settings.model import WorkSettings
from towline.workspace import Mirror, Workspace

AUTHOR = "Towline <towline@example.com>"
BRANCH = "towline/issue-1"
TOKEN = "dummy-forge-token-5521"
PERSON = {"GIT_AUTHOR_NAME": "maint-a", "GIT_AUTHOR_EMAIL": "a@example.com"}
PERSON |= {"GIT_COMMITTER_NAME": "maint-a", "GIT_COMMITTER_EMAIL": "a@example.com"}


def git(folder, *args):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **PERSON}
    done = subprocess.run(["git", *map(str, args)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip()


def write(folder, files):
    """None deletes a file."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def sh(script):
    return ["sh", "-c", script]


async def token():
    return TOKEN


class Project:
    def __init__(self, folder, sandbox, name="widgets"):
        self.folder, self.sandbox, self.log = folder, sandbox, []
        self.remote, self.clone = folder / "forge" / f"{name}.git", folder / name
        git(folder, "init", "-q", "--bare", "--template=", "-b", "main", self.remote)
        git(folder, "init", "-q", "--template=", "-b", "main", self.clone)
        self.connect(str(self.remote))

    def connect(self, url):
        self.mirror = Mirror(self.folder / "mirror", url, token)

    def push(self, files, branch="main", parent=None, message="A person's commit"):
        if parent:
            git(self.clone, "fetch", "-q", self.remote, "+refs/heads/*:refs/remotes/origin/*")
            git(self.clone, "checkout", "-q", "--detach", parent)
        write(self.clone, files)
        git(self.clone, "add", "-A")
        git(self.clone, "commit", "-q", "--allow-empty", "-m", message)
        git(self.clone, "push", "-q", self.remote, f"HEAD:refs/heads/{branch}")
        return git(self.clone, "rev-parse", "HEAD")

    async def fetched(self, files, branch="main", parent=None):
        commit = self.push(files, branch, parent)
        await self.mirror.fetch(f"refs/heads/{branch}")
        return commit

    def workspace(self, name="1", **work):
        cache = self.folder / "cache"
        settings = WorkSettings(**work)
        return Workspace(self.folder / name, self.mirror, self.sandbox, settings, cache, AUTHOR, self.log.append)

    async def start(self, files, **work):
        self.base = await self.fetched(files)
        workspace = self.workspace(**work)
        await workspace.create(self.base, BRANCH)
        assert await workspace.set_up() is None, self.log
        return workspace

    async def verify(self, workspace, files, remote=None):
        write(workspace.tree, files)
        return await workspace.verify(self.base, remote, "Fix it")

    def ask(self, *args):
        return git(self.folder / "mirror", *args)

    def runs(self, word=""):
        return sum(bool(re.match(r"(\[.*?\] )?\$ ", line)) and word in line for line in self.log)

    def hook(self, script):
        write(self.remote, {"hooks/pre-receive": f"#!/bin/sh\n{script}\n"})
        (self.remote / "hooks/pre-receive").chmod(0o755)
