"""Git on the host ends with the daemon, even while it waits."""

import socket
import subprocess
import sys

import pytest

from tests.agents.bench import processes_with, until
from tests.parts import need

pytestmark = pytest.mark.anyio
DAEMON = """
import asyncio, pathlib, sys
from towline.workspace import Mirror
asyncio.run(Mirror(pathlib.Path(sys.argv[1]), sys.argv[2], None).fetch("refs/heads/main"))
"""


async def test_a_transfer_does_not_outlive_a_killed_daemon(tmp_path, monkeypatch):
    need("setpriv", "install util-linux")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/widgets.git"
        with subprocess.Popen([sys.executable, "-c", DAEMON, tmp_path / "mirror", url]) as daemon, silent.accept()[0]:
            assert len(processes_with(url)) > 1
            daemon.kill()
            await until(lambda: not processes_with(url))
