"""Owns what all repositories share, and opens the right adapter for each."""

import os
from collections.abc import Hashable, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Self

from httpx2 import URL, AsyncBaseTransport, AsyncClient, InvalidURL, Limits, Timeout

from towline.errors import BadSetup
from towline.forge import gitea, github
from towline.forge.client import Client, Pace
from towline.forge.connection import Connection, Credential
from towline.forge.github.app import AppTokens
from towline.forge.limits import Clock
from towline.forge.protocol import Forge
from towline.forge.tokens import FixedToken, gitea_token, github_token
from towline.settings.model import Settings

LOOPBACK = ("all://127.0.0.1", "all://localhost", "all://[::1]")


class Forges:
    """Repositories with the same API host and credential share one pace, one rate limit and one cache."""

    def __init__(
        self,
        *,
        environ: Mapping[str, str] = os.environ,
        clock: Clock | None = None,
        transport: AsyncBaseTransport | None = None,
    ) -> None:
        self._environ = environ
        self._clock = clock or Clock()
        self._tokens: dict[str, FixedToken] = {}
        self._shared: dict[Hashable, tuple[Connection, Credential]] = {}
        try:
            self._http = AsyncClient(
                headers={"User-Agent": "towline"},
                timeout=Timeout(30, connect=10),
                limits=Limits(max_connections=100, max_keepalive_connections=40, keepalive_expiry=30),
                # A session cookie would carry one credential's rights into another's requests.
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
                # A proxy cannot reach this machine's loopback.
                mounts=dict.fromkeys(LOOPBACK),
                transport=transport,
            )
        except OSError as error:
            raise BadSetup(f"cannot load the CA bundle ({error}); check SSL_CERT_FILE and SSL_CERT_DIR") from None
        except (ValueError, ImportError, InvalidURL):
            raise BadSetup("cannot use the proxy; HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an http(s) URL") from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    def open(self, settings: Settings, pace: Pace | None = None) -> Forge:
        """Uses no network. What `activity` has already returned is remembered by the result, so keep it."""
        if not settings.repo:
            raise BadSetup('no repository is named; set repo = "owner/name" in towline.toml')
        try:
            api_url = str(URL(settings.forge.api_url)).rstrip("/")
        except InvalidURL as error:
            raise BadSetup(f"forge.api_url is not a URL ({error})") from None
        return (
            self._gitea(settings, api_url) if settings.forge.kind == "gitea" else self._github(settings, api_url, pace)
        )

    def _gitea(self, settings: Settings, api_url: str) -> Forge:
        if URL(api_url).host == "api.github.com":
            raise BadSetup('forge.kind = "gitea" needs forge.api_url, such as "https://git.example.com/api/v1"')
        if settings.forge.app_id is not None or settings.forge.app_key:
            raise BadSetup("Gitea has no Apps; remove forge.app_id and forge.app_key, and set TOWLINE_TOKEN")
        web_url = api_url.removesuffix(gitea.API_PATH)
        connection, token = self._connect(web_url + gitea.API_PATH, gitea.HEADERS, gitea_token(self._environ))
        # The pace is there for GitHub's limits on writes. Gitea has none.
        return gitea.Gitea(Client(connection, token, settings.repo, pace=None), web_url, settings.authors)

    def _github(self, settings: Settings, api_url: str, pace: Pace | None) -> Forge:
        web_url, forge = github.web_url(api_url), settings.forge
        if forge.app_id is not None and forge.app_key:
            # An App has one installation, with its own quota, for each account.
            key: Hashable = (api_url, forge.app_id, settings.repo.partition("/")[0])
            if key not in self._shared:
                connection = Connection(self._http, api_url, github.HEADERS, self._clock)
                self._shared[key] = connection, AppTokens(connection, forge.app_id, forge.app_key)
            connection, credential = self._shared[key]
        elif forge.app_id is not None or forge.app_key:
            raise BadSetup("a GitHub App needs both forge.app_id and forge.app_key")
        else:
            if api_url not in self._tokens:
                self._tokens[api_url] = github_token(self._environ, URL(web_url).netloc.decode())
            connection, credential = self._connect(api_url, github.HEADERS, self._tokens[api_url])
        client = Client(
            connection, credential, settings.repo, pace=(pace or connection.pacer.take) if forge.pace else None
        )
        return github.GitHub(client, web_url, self._environ.get("GITHUB_WORKFLOW_REF", ""))

    def _connect(self, api_url: str, headers: Mapping[str, str], token: FixedToken) -> tuple[Connection, Credential]:
        if (api_url, token) not in self._shared:
            self._shared[api_url, token] = Connection(self._http, api_url, headers, self._clock), token
        return self._shared[api_url, token]
