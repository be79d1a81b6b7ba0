"""Says why bubblewrap cannot run here, and the way forward."""

import os
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

INSTALL = {
    "debian": "sudo apt-get install bubblewrap",
    "ubuntu": "sudo apt-get install bubblewrap",
    "fedora": "sudo dnf install bubblewrap",
    "arch": "sudo pacman -S bubblewrap",
    "alpine": "sudo apk add bubblewrap",
    "suse": "sudo zypper install bubblewrap",
}
OR_UNCONFINED = (
    "To run agents unconfined instead, with access to all that this user has, set enabled = false under [sandbox]."
)
APPARMOR = (
    "AppArmor keeps it from making user namespaces, as on Ubuntu 24.04. Allow that once, for bubblewrap only:\n"
    "  echo 'abi <abi/4.0>, profile towline-bwrap {bwrap} flags=(unconfined) {{ userns, }}'"
    " | sudo tee /etc/apparmor.d/towline-bwrap\n"
    "  sudo apparmor_parser -r /etc/apparmor.d/towline-bwrap"
)
CONTAINER = (
    "This container does not allow nested namespaces. Start it with\n"
    "  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined\n"
    "(Podman: --security-opt unmask=ALL --security-opt label=disable; Kubernetes: hostUsers: false, "
    "procMount: Unmasked and an Unconfined seccomp profile)."
)
SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}


@dataclass(frozen=True)
class Machine:
    system: str = "linux"
    family: tuple[str, ...] = ()
    in_container: bool = False
    apparmor_restricts: bool = False
    switched_off: tuple[str, ...] = ()

    @classmethod
    def this(cls) -> Self:
        release: dict[str, str] = {}
        with suppress(OSError):
            release = platform.freedesktop_os_release()
        marked = any(Path(mark).exists() for mark in ("/.dockerenv", "/run/.containerenv"))
        return cls(
            sys.platform,
            (release.get("ID", ""), *release.get("ID_LIKE", "").split()),
            marked or "container" in os.environ or "KUBERNETES_SERVICE_HOST" in os.environ,
            _sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1",
            tuple(name for name in SWITCHES if _sysctl(name) == "0"),
        )


def _sysctl(name: str) -> str:
    with suppress(OSError):
        return Path("/proc/sys", *name.split(".")).read_text().strip()
    return ""


def missing(machine: Machine) -> str:
    if machine.system != "linux":
        return (
            "The sandbox needs Linux. On macOS, run Towline in a Linux virtual machine "
            f"(brew install lima && limactl start && lima). {OR_UNCONFINED}"
        )
    command = next((INSTALL[name] for name in machine.family if name in INSTALL), "use your package manager")
    return f"The sandbox needs bubblewrap (bwrap), which is not on PATH. Install it: {command}"


def failing(machine: Machine, bwrap: str, said: str) -> str:
    if not any(sign in said.lower() for sign in ("namespace", "uid map", "loopback", "not permitted", "make / slave")):
        remedy = "Check the paths in sandbox.read, and that bubblewrap is version 0.6 or later."
    elif machine.in_container:
        remedy = CONTAINER
    elif machine.apparmor_restricts:
        remedy = APPARMOR.format(bwrap=bwrap)
    else:
        switches = " ".join(f"{name}={SWITCHES[name]}" for name in machine.switched_off or ["user.max_user_namespaces"])
        remedy = f"It needs user namespaces. Turn them on, and keep that in /etc/sysctl.d:\n  sudo sysctl -w {switches}"
    return f"The sandbox cannot start ({said}). {remedy}\n{OR_UNCONFINED}"
