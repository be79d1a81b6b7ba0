import os

import pytest

from tests.sandbox.props import write
from towline.errors import BadSetup
from towline.sandbox.diagnosis import Machine, failing, missing

NO_MAP = "bwrap: setting up uid map: Permission denied"


@pytest.mark.parametrize(
    ("machine", "way"),
    [
        (Machine(family=("linuxmint", "ubuntu")), "sudo apt-get install bubblewrap"),
        (Machine(family=("rocky", "rhel", "fedora")), "sudo dnf install bubblewrap"),
        (Machine(system="darwin"), "Linux virtual machine"),
    ],
)
def test_a_missing_sandbox_comes_with_the_way_to_get_one(machine, way):
    assert way in missing(machine)


@pytest.mark.parametrize(
    ("machine", "said", "way"),
    [
        (Machine(apparmor_restricts=True), NO_MAP, "/usr/bin/bwrap flags=(unconfined) { userns, }"),
        (Machine(apparmor_restricts=True, in_container=True), NO_MAP, "--security-opt seccomp=unconfined"),
        (Machine(switched_off=("kernel.unprivileged_userns_clone",)), NO_MAP, "unprivileged_userns_clone=1"),
        (Machine(in_container=True), "bwrap: Unknown option --as-pid-1", "version 0.6"),
    ],
)
def test_a_failing_sandbox_comes_with_the_remedy_for_this_machine(machine, said, way):
    message = failing(machine, "/usr/bin/bwrap", said)
    assert said in message and way in message and "enabled = false" in message


@pytest.mark.anyio
async def test_the_probe_notices_a_missing_or_failing_bubblewrap(make, tmp_path, monkeypatch):
    absent, broken, path = make(), make(), os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadSetup, match="not on PATH"):
        await absent.probe()
    write(tmp_path, {"tools/bwrap": f"#!/bin/sh\necho '{NO_MAP}' >&2; exit 1"})
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:{path}")
    with pytest.raises(BadSetup, match=NO_MAP):
        await broken.probe()
