"""The HTTP server. A thread for each connection lets a fault hold one request, or cut it off, while others go on."""

import contextlib
import http.server
import json
import re
import shutil
import signal
import socket
import socketserver
import tempfile
import threading
import traceback
from collections.abc import Iterator
from email.utils import formatdate
from pathlib import Path
from typing import Any

from towline.errors import BadSetup
from towline.rehearsal.standin import traffic
from towline.rehearsal.standin.api import Api
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.replies import Refused, Reply
from towline.rehearsal.standin.world import World

ENTERPRISE = re.compile(r"^/api(/v3(?=/)(?!/graphql)|(?=/graphql$))")


class Connection(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        except OSError:
            pass  # A killed client drops its connections, which is no fault of ours.
        finally:
            self.server.connections.discard(self.connection)

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            if length < 0 or len(body := self.rfile.read(length)) < length:
                raise ValueError("the body is cut short")
            return body
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def call(self, body: bytes) -> Call:
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        site = f"http://{headers['host']}" if "host" in headers else self.server.url
        inner = ENTERPRISE.sub("", path)
        return Call(self.server.world, self.command, inner, query, headers, body, site, enterprise=inner != path)

    def respond(self) -> None:
        try:
            body = self.read_body()
        except ValueError:
            self.close_connection = True
            self.send(Refused(400, "The request's body does not have the length that it states.").reply)
            return
        try:
            reply = traffic.handle(self.server.api, self.call(body))
        except Exception as error:
            traceback.print_exc()
            reply = Refused(500, f"The stand-in failed: {error!r}").reply
        if reply.status == traffic.NO_REPLY:
            self.close_connection = True
        else:
            self.send(reply)

    def send(self, reply: Reply) -> None:
        headers = {"Date": formatdate(self.server.world.now(), usegmt=True)}
        if reply.status not in (204, 304):
            headers |= {"Content-Type": "application/json; charset=utf-8", "Content-Length": str(len(reply.body))}
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | reply.headers).items())
        phrase = self.responses.get(reply.status, ("Unknown",))[0]
        self.wfile.write(f"HTTP/1.1 {reply.status} {phrase}\r\n{lines}\r\n".encode("latin-1") + reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        """The request log is served over HTTP instead."""


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port: int, world: World) -> None:
        try:
            super().__init__(("127.0.0.1", port), Connection)
        except (OSError, OverflowError) as error:
            raise BadSetup(f"Cannot listen on port {port} ({error}): choose another, or 0 for any free one.") from None
        self.world, self.api = world, Api()
        self.connections: set[socket.socket] = set()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def stop(self) -> None:
        self.world.close()
        # Shutting the listener wakes the accepting thread at once, instead of at its next poll.
        for connection in [self.socket, *self.connections]:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.shutdown()


@contextlib.contextmanager
def running(directory: Path | str, users: dict[str, str], port: int = 0) -> Iterator[str]:
    """Serves from a thread and yields the URL. `users` maps each name to `admin`, `write` or `read`."""
    if not shutil.which("git"):
        raise BadSetup("The stand-in needs git 2.38 or later: install it and put it on PATH.")
    world = World(Path(directory).absolute(), users)
    with Server(port, world) as server:
        try:
            world.directory.mkdir(parents=True, exist_ok=True)
            # All other state is in memory, so a new start must not meet an earlier one's repositories.
            world.directory = Path(tempfile.mkdtemp(prefix="repositories-", dir=world.directory))
        except OSError as error:
            raise BadSetup(f"Cannot write in {directory} ({error.strerror}): choose another directory.") from None
        threading.Thread(target=server.serve_forever, name="stand-in", daemon=True).start()
        try:
            yield server.url
        finally:
            server.stop()


def serve(port: int, directory: Path | str, users: dict[str, str]) -> None:
    """Prints `{"url": ...}` when ready, and serves until SIGTERM or Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running(directory, users, port) as url:
        print(json.dumps({"url": url}), flush=True)
        threading.Event().wait()
