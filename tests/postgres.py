"""Starts a real PostgreSQL on loopback, as a non-root user."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import psycopg

from tests import parts


def _programs():
    # Debian keeps the server's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb", path=parts.PATH) or (debian[-1] if debian else None)
    return Path(found or parts.need("initdb", "install PostgreSQL's server")).resolve().parent


class Postgres(ExitStack):
    def __init__(self):
        super().__init__()
        self._bin, self._names = _programs(), count()
        self._dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="towline-postgres-")))
        self._as = {"cwd": self._dir, "env": {"PATH": os.environ["PATH"]}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._dir, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        init = [self._bin / "initdb", "-D", "data", "-U", "towline", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(init, check=True, capture_output=True, **self._as)
        self.start()
        self.callback(self.stop)

    def url(self, name):
        return f"postgresql://towline@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"store{next(self._names)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        command = [self._bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        with (self._dir / "log").open("ab") as log:
            self._server = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        deadline = time.monotonic() + 60
        while subprocess.run([self._bin / "pg_isready", "-q", "-d", self.url("postgres")]).returncode:
            assert self._server.poll() is None and time.monotonic() < deadline, (self._dir / "log").read_text()
            time.sleep(0.05)

    def stop(self):
        self._server.send_signal(signal.SIGINT)
        self._server.wait()
