"""Plays people against a stand-in, over HTTP and git."""

import os
import subprocess

import httpx2

USERS = {"bot": "write", "maint": "admin", "second": "write", "guest": "read"}
REPO = "/repos/acme/widgets"


class People:
    """In a path, `~` stands for the repository `acme/widgets`. Unless told otherwise, `maint` acts."""

    def __init__(self, url, clone):
        self.url, self.clone = url, clone
        self.http = httpx2.Client(base_url=url, trust_env=False, verify=False)

    def send(self, line, body=None, user="maint", token=None, **headers):
        method, path = line.split(" ", 1)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if user:
            headers["Authorization"] = f"Bearer {token or f'standin-token-{user}'}"
        return self.http.request(method, path.replace("~", REPO, 1), json=body, headers=headers)

    def __call__(self, line, body=None, user="maint", **more):
        reply = self.send(line, body, user, **more)
        assert reply.is_success, f"{line} gave {reply.status_code}: {reply.text}"
        return reply.json() if reply.content else None

    def status(self, *request, **more):
        return self.send(*request, **more).status_code

    def remote(self, user="maint", repo="acme/widgets", token=None):
        return self.url.replace("//", f"//x-access-token:{token or f'standin-token-{user}'}@") + f"/{repo}.git"

    def try_git(self, *words):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        settings = ["-c", "user.name=maint", "-c", "user.email=maint@example.invalid", "-c", "maintenance.auto=false"]
        return subprocess.run(["git", *settings, *words], cwd=self.clone, env=env, capture_output=True, text=True)

    def git(self, *words):
        done = self.try_git(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def create_repo(self, files):
        self("POST /orgs/acme/repos", {"name": "widgets"})
        self.git("init", "--template=", "-b", "main")
        return self.push("main", files)

    def commit(self, files, onto=None, message="Change files"):
        """A file whose text is None is removed."""
        if onto:
            self.git("checkout", "--detach", onto)
        for name, text in files.items():
            (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
            (self.clone / name).unlink() if text is None else (self.clone / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "HEAD")

    def push(self, branch, files, onto=None, message="Change files", **remote):
        sha = self.commit(files, onto, message)
        self.git("push", self.remote(**remote), f"HEAD:refs/heads/{branch}")
        return sha

    def fetch(self, ref):
        self.git("fetch", self.remote(), ref)
        return self.git("rev-parse", "FETCH_HEAD")

    def issue(self, user="maint", **fields):
        return self("POST ~/issues", {"title": "Misspelt greeting"} | fields, user)

    def comment(self, body="Hello", number=1, user="maint"):
        return self(f"POST ~/issues/{number}/comments", {"body": body}, user)

    def propose(self, files=None, branch="topic", **fields):
        """The bot pushes a branch and opens a pull request."""
        self.push(branch, files or {"greeting.txt": "hello\n"}, user="bot")
        return self("POST ~/pulls", {"title": "Correct it", "head": branch, "base": "main"} | fields, "bot")

    def rule(self, type, **parameters):
        rule = {"type": type} | ({"parameters": parameters} if parameters else {})
        conditions = {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}}
        return self(
            "POST ~/rulesets", {"name": type, "enforcement": "active", "conditions": conditions, "rules": [rule]}
        )

    def fault(self, kind, **fields):
        return self("POST /_stand-in/faults", {"kind": kind} | fields)["id"]
