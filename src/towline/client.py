"""The control API, as the command line and the terminal UI call it. It finds the daemon through the home."""

import fcntl
import json
import os
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import httpx2

from towline.errors import BadSetup, Outage, Problem, Refusal
from towline.home import Home

Json = Any
"""The shapes are those of `towline.operations.shapes`, and of the API's description."""
ADDRESS, TOKEN = "address", "token"
VIEW_SECONDS, ACTION_SECONDS, SCAN_SECONDS = 10.0, 60.0, 3600.0
SILENT_STREAM_SECONDS = 15.0


class NotRunning(Outage):
    """No daemon answers on this home."""


def _private(path: Path, text: str) -> Path:
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    draft.write_text(f"{text}\n")
    return draft


def token_of(home: Home) -> str:
    """Made on first use, and kept across restarts for the sake of scrapers. Only the daemon calls this."""
    path = home.path / TOKEN
    if not path.exists() or not path.read_text().strip():
        _private(path, secrets.token_urlsafe(32)).replace(path)
    path.chmod(0o600)
    return path.read_text().strip()


@contextmanager
def announced(home: Home, url: str) -> Iterator[None]:
    """The address counts only while it is locked, so that no token goes to whoever has a dead daemon's port."""
    path = home.path / ADDRESS
    with (draft := _private(path, url)).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.replace(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def address_of(home: Home) -> str | None:
    """None unless a daemon is serving this home."""
    with suppress(FileNotFoundError), (home.path / ADDRESS).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read().strip()
    return None


def _ticket_path(key: str) -> str:
    return f"/api/tickets/{key.replace('#', '/')}"


class Client:
    """Looks the address up for each call, and so outlives a restart. A `key` is exactly `owner/repo#12`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        # No proxy may see the token. The address is never https, and loading certificates takes time.
        self._http = httpx2.AsyncClient(trust_env=False, verify=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, seconds: float, query: dict[str, Any], body: object = None
    ) -> AsyncIterator[httpx2.Response]:
        if (url := address_of(self._home)) is None:
            raise NotRunning(f"Towline is not running on {self._home.path}. Start it with `towline run`.")
        if not os.access(token := self._home.path / TOKEN, os.R_OK):
            raise Refusal(f"{token} cannot be read. Restart the daemon, which then makes a new one.")
        headers = {"Authorization": f"Bearer {token.read_text().strip()}"}
        params = {name: value for name, value in query.items() if value is not None}
        try:
            async with self._http.stream(
                method, url + path, params=params, json=body, headers=headers, timeout=seconds
            ) as reply:
                if reply.is_error:
                    await reply.aread()
                    raise _error(reply)
                yield reply
        except httpx2.TransportError as error:
            cause = str(error) or type(error).__name__
            raise NotRunning(f"The daemon at {url} does not answer ({cause}). Look at its log.") from error

    async def get(self, path: str, **query: object) -> Json:
        async with self._open("GET", path, VIEW_SECONDS, query) as reply:
            return json.loads(await reply.aread())

    async def post(self, path: str, seconds: float = ACTION_SECONDS, **body: object) -> Json:
        async with self._open("POST", path, seconds, {}, body) as reply:
            return json.loads(await reply.aread())

    async def tickets(self, **filters: object) -> Json:
        """`limit`, `offset`, `repo`, `live`, `needs_person`, `status`, `phase` and `search`."""
        return await self.get("/api/tickets", **filters)

    async def ticket(self, key: str) -> Json:
        return await self.get(_ticket_path(key))

    async def activity(self, key: str, start: int | None = None) -> Json:
        return await self.get(f"{_ticket_path(key)}/activity", start=start)

    async def diff(self, key: str) -> Json:
        return await self.get(f"{_ticket_path(key)}/diff")

    async def runtime(self) -> Json:
        return await self.get("/api/runtime")

    async def order(self, key: str, name: str, *, restart_session: bool = False) -> Json:
        return await self.post(f"{_ticket_path(key)}/{name}", restart_session=restart_session)

    async def start(self, issue: str) -> Json:
        return await self.post("/api/tickets", issue=issue)

    async def scan(self, repo: str | None = None, since: float | None = None) -> Json:
        return await self.post("/api/scan", SCAN_SECONDS, repo=repo, since=since)

    async def switch(self, verb: str, job: str = "scan", repo: str | None = None) -> Json:
        """`pause`, `resume` or `trigger`."""
        return (await self.post(f"/api/jobs/{verb}", job=job, repo=repo))["jobs"]

    async def sign_in_link(self) -> str:
        """Opens the dashboard, once."""
        return str((await self.post("/api/sign-in-links"))["url"])

    async def events(self, key: str | None = None) -> AsyncGenerator[tuple[str, Json]]:
        """`hello`, then `ticket`, `activity` and `pulse`, each with its data. It ends when the daemon stops."""
        async with self._open("GET", "/api/events", SILENT_STREAM_SECONDS, {"key": key}) as reply:
            name = ""
            async for line in reply.aiter_lines():
                field, _, value = line.partition(": ")
                if field == "event":
                    name = value
                elif field == "data":
                    yield name, json.loads(value)


def _error(reply: httpx2.Response) -> Problem:
    try:
        message = str(reply.json()["error"])
    except (ValueError, KeyError):
        message = f"The daemon answered {reply.status_code}. Look at its log."
    kinds: dict[int, type[Problem]] = {400: BadSetup, 500: Problem, 502: Problem, 503: Outage}
    return kinds.get(reply.status_code, Refusal)(message)
