"""Starts a real Gitea on loopback, as a non-root user, for any test that needs one."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

from tests.parts import need

SETTINGS = """\
WORK_PATH = {work}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[api]
MAX_RESPONSE_ITEMS = {page_size}
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[webhook]
ALLOWED_HOST_LIST = loopback
[attachment]
ALLOWED_TYPES = */*
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class GiteaServer:
    url: str
    tokens: dict[str, str]

    @property
    def api_url(self):
        return f"{self.url}/api/v1"

    def api(self, user):
        return client_for(self.api_url, self.tokens[user])


def client_for(api_url, token):
    """Acts with that token, and fails the test if a call fails."""
    return httpx2.Client(
        base_url=api_url,
        headers={"Authorization": f"Bearer {token}"},
        event_hooks={"response": [_raise_for_error]},
        trust_env=False,
        timeout=60,
    )


def _raise_for_error(reply):
    assert not reply.is_error, f"{reply.request.method} {reply.url}: {reply.status_code} {reply.read()!r}"


@contextmanager
def running_gitea(*users, page_size=50):
    """Yields a `GiteaServer` with those accounts. The first is the site's administrator."""
    program = need("gitea", "install it from conda-forge, or run scripts/test once")
    # Not pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="towline-gitea-", ignore_cleanup_errors=True) as folder:
        work, port = Path(folder), _free_port()
        (work / "app.ini").write_text(SETTINGS.format(work=work, port=port, page_size=page_size))
        options = {"cwd": work, "env": {"HOME": folder, "PATH": os.environ["PATH"]}, **_as_non_root(work)}
        gitea = [_within_reach(program, work), "--config", work / "app.ini", "--work-path", work]

        def run(*arguments):
            done = subprocess.run([*gitea, *arguments], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        run("migrate")
        tokens = {}
        for user in users:
            account = ["--username", user, "--email", f"{user}@example.invalid", *(["--admin"] if not tokens else [])]
            secrets = ["--random-password", "--must-change-password=false", "--access-token"]
            tokens[user] = run("admin", "user", "create", *account, *secrets).partition("created... ")[2].split()[0]
        with (work / "log.txt").open("w") as log:
            process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **options)
        try:
            server = GiteaServer(f"http://127.0.0.1:{port}", tokens)
            _wait_until_up(server, process, work / "log.txt")
            yield server
        finally:
            process.kill()
            process.wait()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _as_non_root(work):
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (work, *work.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _within_reach(program, work):
    """The checkout may lie in a home that the other user cannot enter."""
    program = Path(program).resolve()
    if os.geteuid() != 0 or all(folder.stat().st_mode & 0o001 for folder in program.parents):
        return program
    return shutil.copy(program, work / "gitea")


def _wait_until_up(server, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{server.url}/api/healthz", trust_env=False).is_success:
                return
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
    raise AssertionError(f"Gitea did not start:\n{log.read_text()}")
