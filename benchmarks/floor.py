"""The floor: only the unavoidable steps of one ticket, in a straight line, with no store, status, label or retry."""

import json
import shutil
import subprocess
from base64 import b64encode
from pathlib import Path

from tests import parts

SYSTEM = [word for top in ("usr", "bin", "lib", "lib64", "etc") for word in ("--ro-bind-try", f"/{top}", f"/{top}")]
SANDBOX = [
    "bwrap",
    "--unshare-all",
    "--die-with-parent",
    *SYSTEM,
    "--proc",
    "/proc",
    "--dev",
    "/dev",
    "--tmpfs",
    "/tmp",
]


def git(folder, *words):
    identity = ["-c", "user.name=floor", "-c", "user.email=floor@example.invalid", "-c", "maintenance.auto=false"]
    # Signed in from the first request, as Towline is, which saves the round trip that is answered with 401.
    signed_in = ["-c", f"http.extraHeader=Authorization: Basic {b64encode(b'floor:standin-token-floor').decode()}"]
    env = {"PATH": parts.PATH, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *identity, *signed_in, *words], cwd=folder, env=env, capture_output=True, text=True, check=True
    )
    return done.stdout.strip()


class Floor:
    def __init__(self, stage):
        self.stage, self.folder = stage, stage.dir / "floor"
        self.mirror, self.remote = self.folder / "mirror.git", f"{stage.url}/acme/widgets.git"
        git(stage.dir, "clone", "--bare", self.remote, self.mirror)

    def call(self, line, body=None):
        return self.stage.api(line, body, "floor")

    def checkout(self, name, commit):
        git(self.mirror, "worktree", "add", "--detach", self.folder / name, commit)
        return self.folder / name

    def confined(self, tree, command, given="", env=None, options=()):
        words = [*SANDBOX, *options, "--bind", tree, "/workspace", "--chdir", "/workspace", *command]
        env = {"PATH": parts.PATH, "HOME": "/tmp"} | (env or {})
        return subprocess.run(words, input=given, env=env, capture_output=True, text=True)

    def agent(self, role, tree, number, text):
        prompt = f"# Role: {role}\n\n## The issue: acme/widgets#{number}\n{text}\n"
        if settings := self.stage.config.get("agent"):
            done = self.confined(tree, settings["command"], prompt, {"TOWLINE_ROLE": role})
        else:
            model, program = self.stage.model, Path(parts.need("opencode")).resolve()
            config = model.opencode_config() | {"snapshots": False, "agents": {"title": {"disabled": True}}}
            env = model.environment(Path("/tmp")) | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
            env |= {f"OPENCODE_DISABLE_{part}": "1" for part in ("AUTOUPDATE", "FILEWATCHER", "CLAUDE_CODE")}
            options = ["--share-net", "--ro-bind", program, program]
            done = self.confined(tree, [program, "run", "--standalone"], prompt, env, options)
        assert '"decision"' in done.stdout, done
        return done.stdout

    def passes(self, tree):
        return self.confined(tree, self.stage.config["work"]["checks"][0]).returncode == 0

    def take(self, number, *, hands_off=False):
        issue, branch = self.call(f"GET ~/issues/{number}"), f"floor-{number}"
        self.call(f"GET ~/collaborators/{issue['user']['login']}/permission")
        git(self.mirror, "fetch", self.remote, "+main:main")
        tree = self.checkout(branch, "main")
        if hands_off:
            report = self.agent("triage", tree, number, issue["body"])
            self.call(f"POST ~/issues/{number}/comments", {"body": report})
            self.call(f"POST ~/issues/{number}/labels", {"labels": ["floor/chore"]})
            self.call(f"PATCH ~/issues/{number}", {"body": f"{issue['body']}\n\n{report}"})
        else:
            self.call(f"GET ~/issues/{number}/comments")

        report = self.agent("dev", tree, number, issue["body"])
        git(tree, "add", "-A")
        git(tree, "commit", "-m", "Add a part")
        commit = git(tree, "rev-parse", "HEAD")
        # The commit itself, then its new tests on the old code, then the old tests on its code.
        copy = self.checkout(f"{branch}-copy", commit)
        assert self.passes(copy)
        git(copy, "restore", "--source=main", "--", ".", ":!tests")
        assert not self.passes(copy)
        git(copy, "reset", "--hard")
        git(copy, "restore", "--source=main", "--", "tests")
        assert self.passes(copy)

        git(tree, "push", self.remote, f"HEAD:refs/heads/{branch}")
        proposal = {"title": "Add a part", "head": branch, "base": "main", "body": f"{report}\n\nCloses #{number}"}
        pull = f"~/pulls/{self.call('POST ~/pulls', proposal)['number']}"
        git(copy, "reset", "--hard")
        review = self.agent("review", copy, number, git(copy, "diff", "main", commit))
        self.call(f"POST {pull}/reviews", {"event": "COMMENT", "commit_id": commit, "body": review})

        if not hands_off:
            self.call(f"POST {pull}/requested_reviewers", {"reviewers": ["maint"]})
            self.stage.wait_for(number, "review_requested")
            assert self.call(f"GET {pull}/reviews")[-1]["state"] == "APPROVED"
        self.stage.wait_for(number, "opened")
        assert self.call(f"GET ~/commits/{commit}/status")["state"] == "success"
        self.call(f"PUT {pull}/merge", {"sha": commit, "merge_method": "squash"})
        self.call(f"DELETE ~/git/refs/heads/{branch}")
        for folder in (tree, copy):
            shutil.rmtree(folder)
