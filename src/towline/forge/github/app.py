"""Signs in as a GitHub App, and renews its installation's token before that runs out."""

import asyncio
import math
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from httpx2 import URL, Response

from towline.errors import BadSetup
from towline.forge.client import parsed
from towline.forge.connection import Connection
from towline.forge.readers import Plain, one
from towline.forge.replies import complaint, failure, same_origin, time_of
from towline.text.secrets import remember

RENEW_BEFORE = 600
"""So that a token handed to git outlasts a slow push."""


@dataclass(slots=True)
class InstallationRow(Plain):
    id: int
    app_slug: str


@dataclass(slots=True)
class TokenRow(Plain):
    token: str = field(repr=False)
    expires_at: datetime
    permissions: dict[str, str] = field(default_factory=dict)


INSTALLATION = one(InstallationRow)
TOKEN = one(TokenRow)


class AppTokens:
    def __init__(self, connection: Connection, app_id: int, key_file: Path) -> None:
        self.slug = ""
        self.permissions: dict[str, str] = {}
        self._connection = connection
        self._app_id = app_id
        self._installation: int | None = None
        self._token = ""
        self._renew_at = -math.inf
        self._minting = asyncio.Lock()
        try:
            self._key = key_file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise BadSetup(f"cannot read forge.app_key, {key_file}: {error.strerror}") from None
        remember(self._key)
        self._proof()

    async def token(self, repo: str) -> str:
        async with self._minting:
            if self._connection.clock.now() >= self._renew_at:
                await self._mint(repo)
            return self._token

    def discard(self, token: str) -> bool:
        if token == self._token:
            self._renew_at = -math.inf
        return True

    async def _mint(self, repo: str) -> None:
        if self._installation is None:
            found = parsed(await self._as_app("GET", f"/repos/{repo}/installation", repo), INSTALLATION)
            self._installation, self.slug = found.id, found.app_slug
        asked_at = self._connection.clock.now()
        reply = await self._as_app("POST", f"/app/installations/{self._installation}/access_tokens", repo)
        minted = parsed(reply, TOKEN)
        remember(minted.token)
        life = minted.expires_at.timestamp() - time_of(reply)
        self._token, self.permissions = minted.token, minted.permissions
        self._renew_at = asked_at + life - min(RENEW_BEFORE, life / 2)

    async def _as_app(self, method: str, path: str, repo: str) -> Response:
        api_url, proof = self._connection.api_url, self._proof()
        reply = await self._connection.ask(method, api_url + path, proof)
        if reply.has_redirect_location and same_origin(
            moved := reply.url.join(reply.headers["location"]), URL(api_url)
        ):
            reply = await self._connection.ask(method, str(moved), proof)
        if reply.status_code == 401:
            raise BadSetup(
                f"{reply.url.host} rejected App {self._app_id} ({complaint(reply)}); "
                "check forge.app_id, forge.app_key and this machine's clock"
            )
        if reply.status_code == 404:
            # Installing it again gives it another id.
            self._installation = None
            raise BadSetup(f"App {self._app_id} is not installed on {repo}; install it from the App's settings page")
        if not reply.is_success:
            raise failure(reply)
        return reply

    def _proof(self) -> str:
        import jwt  # Slow to load, and only Apps need it.

        now = int(self._connection.clock.now())
        try:
            return jwt.encode({"iss": str(self._app_id), "iat": now - 60, "exp": now + 480}, self._key, "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise BadSetup("forge.app_key is not an RSA private key; use the App's .pem file from GitHub") from None
