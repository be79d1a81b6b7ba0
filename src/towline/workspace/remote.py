"""Talks to a git server. Only these calls ever see the token."""

import base64
import os
import posixpath
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from towline.errors import Outage, Problem, Refusal
from towline.text import secrets
from towline.workspace.programs import Result, one_line
from towline.workspace.repository import Repository

_PASSED = re.compile(r"(?i)(https?|all|no)_proxy|ssl_cert_(file|dir)|git_(proxy_)?ssl_(ca(info|path)|cert|key)")
_OUT_OF_REACH = re.compile(
    r"(?i)could(n't| not) (resolve|connect)|failed to connect|connection (refused|reset|was reset|timed out|died)"
    r"|timed out|timeout|too slow|empty reply|early eof|hung up|unexpected disconnect|(recv|send) failure|no such host"
    r"|(error:|http|code|response) (5\d\d|429|408)|transfer closed|unreachable|handshake|internal server error"
    r"|server error|rate limit|rpc failed; curl"
)
_REF_HAS_MOVED = "cannot lock ref|failed to update ref"
_REMEDIES = (
    (
        r"workflow",
        "Let the token write .github/workflows/ (the `workflow` scope, or the Workflows permission), "
        "or push this change yourself.",
    ),
    (r"GH008|\bLFS\b", "Turn Git LFS on for the repository, or upload the missing LFS files."),
    (r"GH001|file size limit|too large", "Take the large file out of the change, or put it under Git LFS."),
    (r"signature|signed|unverified", "Set `work.signing_key` to a key that the forge knows for `work.author`."),
    (r"secret", "Take the secret out of the change."),
    (r"", "Change the branch protection or rule so that Towline's account may push to this branch."),
)


@dataclass(frozen=True)
class Remote:
    url: str
    token: Callable[[], Awaitable[str]] | None

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}".lower()

    @property
    def on_the_web(self) -> bool:
        return self.origin.startswith(("http://", "https://"))

    def sibling(self, url: str) -> Self:
        """The remote that a submodule's or an LFS server's address means. Only this same server gets the token."""
        here = urlsplit(self.url)
        if url.startswith(("./", "../")):
            url = here._replace(path=posixpath.normpath(f"{here.path}/{url}")).geturl()
        elif ssh := re.fullmatch(r"(?:(?:ssh|git)://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|[^@/]+@([^:/]+):/?)(.+)", url):
            host = (ssh[1] or ssh[2]).lower()
            url = f"{self.origin if host == here.hostname else f'https://{host}'}/{ssh[3]}"
        other = replace(self, url=url)
        if url.startswith("-") or (self.on_the_web and not other.on_the_web):
            raise Refusal(f"The base branch names {url}, which is not on a web server. Give it an https:// address.")
        return other if other.origin == self.origin else replace(other, token=None)

    async def git(self, repository: Repository, *args: str, config: dict[str, str] | None = None) -> Result:
        """Runs a command in which this remote is called `origin`."""
        config = {"remote.origin.url": self.url, "protocol.allow": "never", **(config or {})}
        config |= {f"protocol.{name}.allow": "always" for name in (("http", "https") if self.on_the_web else ["file"])}
        config |= {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
        env = {name: value for name, value in os.environ.items() if _PASSED.fullmatch(name)}
        if bundle := env.get("SSL_CERT_FILE") or os.environ.get("CURL_CA_BUNDLE"):
            env.setdefault("GIT_SSL_CAINFO", bundle)
        if self.token and self.on_the_web:
            token = await self.token()
            if args[0] == "lfs":
                # An LFS server hands out its own Authorization header for each file, and refuses a second one.
                env["FORGE_TOKEN"] = token
                helper = '!f() { echo username=x-access-token; echo "password=$FORGE_TOKEN"; }; f'
                config[f"credential.{self.origin}.helper"] = helper
            else:
                # Sent at once, which spares the round trip of a 401.
                basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
                config[f"http.{self.origin}/.extraHeader"] = f"Authorization: Basic {basic}"
        return await repository.git(*args, config=config, env=env, check=False, timeout=3600, waiter="its helpers")

    def failure(self, doing: str, result: Result) -> Problem:
        said = f"Could not {doing} {secrets.scrub(self.url)}: {result.complaint}"
        if re.search(r"(?i)certificate", result.errors):
            return Refusal(f"{said} Point SSL_CERT_FILE at the authority that signed the server's certificate.")
        if re.search(r"(?i)authentication failed|could not read username|(error:|http) 401", result.errors):
            # The token may have expired on the way, and the next attempt asks for a new one.
            return Problem(f"{said} The server did not accept the token; check that it is valid.")
        if re.search(r"(?i)(error:|http) 4(03|04|13)|not found|does not appear to be|permission", result.errors):
            return Refusal(f"{said} Check that the repository exists and the token may read and write its contents.")
        return Outage(said) if _OUT_OF_REACH.search(result.errors) else Problem(said)

    async def push(self, repository: Repository, commit: str, branch: str) -> bool:
        command = ("push", "--porcelain", "origin", f"{commit}:refs/heads/{branch}")
        result = await self.git(repository, *command)
        if result.code and re.search(_REF_HAS_MOVED, result.text + result.errors):
            # Git resends a push whose reply was lost, and then trips over its own first try.
            result = await self.git(repository, *command)
        if result.code == 0:
            return True
        if re.search(r"\t\[rejected\] \((fetch first|non-fast-forward)\)", result.text):
            return False
        rejected = re.search(r"\t\[remote rejected\] \((.*)\)", result.text)
        if not rejected:
            raise self.failure("push to", result)
        words = " ".join([*re.findall(r"(?m)^remote:(.*)", result.errors), f"({rejected[1]})"])
        said = f"The forge refused the push to {branch}: {one_line(words)}."
        if re.search(r"(?i)internal server error|timeout", words):
            raise Outage(said)
        if re.search(f"{_REF_HAS_MOVED}|unpacker error", words):
            raise Problem(said)
        # The branch is named after the issue, whose words must not choose the remedy.
        remedy = next(text for sign, text in _REMEDIES if re.search(sign, words.replace(branch, ""), re.IGNORECASE))
        raise Refusal(f"{said} {remedy} The commit is kept for a retry.")
