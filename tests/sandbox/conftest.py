import os
from ipaddress import ip_address
from pathlib import Path

import pytest

from tests.parts import need
from towline.sandbox import Job, Sandbox, proxy
from towline.settings.model import SandboxSettings


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """All the DNS that a test has, so that nothing here can reach a server that the test did not start."""
    known = dict.fromkeys(("localhost", "127.0.0.1", "index.test", "db.test"), "127.0.0.1")

    async def resolve(wanted):
        return [ip_address(known[wanted.host])] if wanted.host in known else []

    monkeypatch.setattr(proxy, "resolve", resolve)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return known


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The operator's home, empty. Only Rust's toolchains are still taken from the real one."""
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_", "CARGO_", "XDG_", "GITHUB_", "GH_", "TOWLINE_")):
            monkeypatch.delenv(name)
    (folder := tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "clone").mkdir()
    return folder


@pytest.fixture
def make(home):
    def make(hidden=(), forbidden=(), **settings):
        if settings.get("enabled", True):
            need("bwrap", "install bubblewrap")
        return Sandbox(SandboxSettings(**settings), hidden, forbidden)

    return make


@pytest.fixture(params=[True, False], ids=["confined", "unconfined"])
def either(request, make):
    return make(enabled=request.param)


@pytest.fixture
def sh(workspace):
    async def sh(sandbox, script, **job):
        return await sandbox.run(Job(["sh", "-c", script], **{"workspace": workspace, **job}), timeout=120)

    return sh
