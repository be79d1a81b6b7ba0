import json
import os
import subprocess
import sys
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.parts import need
from tests.workspace.project import TOKEN, Project
from towline.sandbox import Sandbox
from towline.settings.model import SandboxSettings


@pytest.fixture(scope="session")
def sandbox():
    need("bwrap", "install bubblewrap")
    return Sandbox(SandboxSettings(read=(Path(sys.prefix), Path(sys.base_prefix))))


@pytest.fixture
def project(tmp_path, sandbox):
    return Project(tmp_path, sandbox)


class GitOverHttp(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        if self.path.startswith("/storage/"):
            return self.store(body)
        expected = f"Basic {b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"
        refused = self.server.private and self.headers.get("Authorization") != expected
        if status := self.server.status or (401 if refused else None):
            return self.send_error(status)
        if self.path.endswith("/info/lfs/objects/batch"):
            return self.batch(json.loads(body))
        path, _, query = self.path.partition("?")
        env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": self.server.root, "GIT_HTTP_EXPORT_ALL": "1"}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "towline"}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
        env |= {"GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
        reply = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
        status = reply[8:11] if reply.startswith(b"Status: ") else b"200"
        return self.wfile.write(b"HTTP/1.0 " + status + b" -\r\n" + reply)

    do_GET = do_POST = do_PUT = serve

    def batch(self, asked):
        for item in asked["objects"]:
            action = {"href": f"{self.server.url}/storage/{item['oid']}", "header": {"Authorization": "Signed x"}}
            item |= {"authenticated": True, "actions": {asked["operation"]: action}}
        self.reply(json.dumps({"objects": asked["objects"]}).encode())

    def store(self, body):
        if self.headers.get_all("Authorization") != ["Signed x"]:
            return self.send_error(400)
        return self.reply(self.server.stored.setdefault(self.path, body))

    def reply(self, body):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/vnd.git-lfs+json\r\n\r\n" + body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a loopback server for the project's remotes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(private=True):
        server = ThreadingHTTPServer(("127.0.0.1", 0), GitOverHttp)
        server.root, server.private, server.status, server.requests = str(tmp_path / "forge"), private, None, []
        server.stored = {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
