"""Checks all that a repository needs, before anything is stored or spent."""

import asyncio
from collections.abc import Hashable, Sequence
from pathlib import Path

import structlog

from towline.agents import Agents
from towline.effects.site import Site
from towline.engine.pacing import SharedPace
from towline.errors import BadSetup
from towline.forge import Forges
from towline.forge.protocol import Forge
from towline.home import Home
from towline.sandbox import Sandbox
from towline.settings.model import ROLES, Settings
from towline.store import repositories
from towline.store.database import Database
from towline.workspace import Mirror

log = structlog.get_logger()


def new_sandbox(home: Home, config: Path, settings: Settings, tokens: Sequence[str] = ()) -> Sandbox:
    """It hides Towline's home, the operator's checkout and the key files."""
    checkout = [config.parent] if (config.parent / ".git").exists() else []
    keys = [path for path in (settings.forge.app_key, settings.work.signing_key) if path]
    return Sandbox(settings.sandbox, [home.path, *checkout, *keys], tokens)


class Opener:
    def __init__(self, home: Home, database: Database, forges: Forges) -> None:
        self._home, self._database, self._forges = home, database, forges
        self.agents = Agents(home)
        self._paces: dict[str, SharedPace] = {}
        self._tried: set[Hashable] = set()
        self._trying = asyncio.Lock()

    def _pace(self, settings: Settings) -> SharedPace:
        """An App has limits of its own in each account that installs it."""
        forge = settings.forge
        installation = f" {forge.app_id} {settings.repo.partition('/')[0]}" if forge.app_id else ""
        account = forge.api_url.rstrip("/") + installation
        return self._paces.setdefault(account, SharedPace(self._database, account))

    async def sandbox_for(self, config: Path, settings: Settings, forge: Forge | None = None) -> Sandbox:
        """A sandbox that works, in which each of the configured agents can start."""
        sandbox = new_sandbox(self._home, config, settings, [await forge.git_token()] if forge else [])
        choices = frozenset(settings.agent_for(role, route) for role in ROLES for route in (None, *settings.routes))
        # Repositories mostly share these settings, and trying them for each would take minutes with hundreds.
        async with self._trying:
            if (settings.sandbox, choices) not in self._tried:
                await sandbox.probe()
                for choice in choices:
                    await self.agents.check(choice, sandbox)
                self._tried.add((settings.sandbox, choices))
        return sandbox

    async def open(self, config: Path, settings: Settings) -> Site:
        forge = self._forges.open(settings, self._pace(settings).wait)
        repository = await forge.repository()
        clock = asyncio.get_running_loop().time
        asked_at = clock()
        if not repository.can_push:
            raise BadSetup(f"{repository.me.login} cannot push to {settings.repo}. Use a token with write access.")
        sandbox = await self.sandbox_for(config, settings, forge)
        for limit in repository.limits:
            log.warning(limit, repo=settings.repo)
        if repository.name != settings.repo:
            log.warning(f"the repository is now {repository.name}; please update {config.name}", repo=settings.repo)

        identity = f"{settings.forge.api_url.rstrip('/')} {repository.id}"
        row = await self._database.write(repositories.register, settings.repo, config, identity)
        horizon = row.horizon
        if horizon is None:
            # The forge tells time in whole seconds. History ends with this one, which must pass before we are ready.
            horizon = await self._database.write(repositories.begin_at, row.name, int(repository.now) + 1)
            await asyncio.sleep(asked_at + 1 - clock())
        mirror = Mirror(self._home.repository(row.name) / "mirror.git", repository.clone_url, forge.git_token)
        return Site(
            row.name,
            config,
            settings,
            repository,
            horizon,
            forge,
            mirror,
            sandbox,
            self.agents,
            self._database,
            self._home,
        )
