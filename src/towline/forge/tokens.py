"""Finds the operator's token."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

from towline.errors import BadSetup
from towline.text.secrets import remember

GITHUB_VARIABLES = ("TOWLINE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN")


@dataclass(frozen=True)
class FixedToken:
    value: str = field(repr=False)

    async def token(self, repo: str) -> str:
        return self.value

    def discard(self, token: str) -> bool:
        return False


def gitea_token(environ: Mapping[str, str]) -> FixedToken:
    if token := _checked(environ.get("TOWLINE_TOKEN", ""), "TOWLINE_TOKEN"):
        return token
    raise BadSetup("no token for Gitea; create one under Settings, Applications, and set TOWLINE_TOKEN to it")


def github_token(environ: Mapping[str, str], host: str) -> FixedToken:
    for name in GITHUB_VARIABLES:
        if token := _checked(environ.get(name, ""), name):
            return token
    if token := _checked(_ask_gh(environ, host), "the output of `gh auth token`"):
        return token
    raise BadSetup(f"no token for {host}; set TOWLINE_TOKEN, or run `gh auth login --hostname {host}`")


def _ask_gh(environ: Mapping[str, str], host: str) -> str:
    try:
        return subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=15,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def _checked(value: str, source: str) -> FixedToken | None:
    if not (value := value.strip().removeprefix("\ufeff")):
        return None
    remember(value)
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise BadSetup(f"{source} holds spaces or characters that no token has; set it to the token alone")
    return FixedToken(value)
