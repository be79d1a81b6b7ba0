"""What a checkout's `origin` says about the repository and its forge."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_URL = re.compile(
    r"(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>.+)", re.I
)
_SCP = re.compile(r"(?:[^/@]+@)?(?P<host>[\w.-]+):(?!//)(?P<path>.+)")
_NOT_GITHUB = ("gitlab.com", "bitbucket.org", "codeberg.org", "gitea.com", "git.sr.ht", "dev.azure.com")


@dataclass(frozen=True)
class Remote:
    repo: str
    host: str
    site: str
    """The forge's web address, without credentials."""

    def api_url(self, kind: str) -> str | None:
        """None where the host is plainly no forge of that kind, so that it is never sent the token."""
        is_github = bool(re.fullmatch(r"(?:(?:www|ssh)\.)?github\.com(?:[-_]\w+)*|github(?:[-_]\w+)*", self.host))
        if kind == "gitea":
            return None if is_github else f"{self.site}/api/v1"
        if is_github:
            return "https://api.github.com"
        if self.host.endswith(".ghe.com"):
            return f"https://api.{self.host}"
        return None if self.host.removeprefix("ssh.") in _NOT_GITHUB else f"{self.site}/api/v3"


def parse_remote(url: str) -> Remote | None:
    """From the https, ssh and scp forms. A local path names no forge."""
    found = _URL.fullmatch(url.strip()) or _SCP.fullmatch(url.strip())
    if not found or len(path := found["path"].strip("/").removesuffix(".git").split("/")) < 2:
        return None
    host, scheme = found["host"].lower(), found.groupdict().get("scheme", "ssh").lower()
    # The port and the leading folders of an ssh address say nothing about the web server's.
    site = "/".join([f"{scheme}://{host}{found['port'] or ''}", *path[:-2]]) if "http" in scheme else f"https://{host}"
    return Remote("/".join(path[-2:]).lower(), host, site)


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, text=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.removesuffix("\n") if done.returncode == 0 else None


def checkout_root(folder: Path) -> Path | None:
    root = _git(folder, "rev-parse", "--show-toplevel")
    return Path(root) if root else None


def is_committed(file: Path) -> bool:
    return _git(file.parent, "-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", file.name) is not None


def origin_of(folder: Path) -> Remote | None:
    url = _git(folder, "remote", "get-url", "origin")
    return parse_remote(url) if url else None
