"""Checks all that a repository needs. One fault hides only the checks that depend on it, and nothing is changed."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from towline.engine.opening import new_sandbox
from towline.errors import Problem
from towline.forge import Forges
from towline.forge.protocol import Forge
from towline.home import Home
from towline.operations.setup import access, machine, trial
from towline.operations.setup.findings import Finding, from_problem
from towline.sandbox import Sandbox
from towline.settings.load import load
from towline.settings.model import Settings
from towline.workspace import Mirror

_FORGE_REMEDY = "Check the network, the token, and repo and [forge] in towline.toml."


@dataclass
class Doctor:
    home: Home
    config: Path
    report: Callable[[Finding], None]

    def _note(self, *findings: Finding) -> bool:
        for finding in findings:
            self.report(finding.cleaned())
        return all(finding.status != "failed" for finding in findings)

    @contextmanager
    def _checking(self, check: str, remedy: str = _FORGE_REMEDY) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            self._note(from_problem(check, problem, remedy))

    async def examine(self, *, with_trial: bool) -> None:
        settings = Settings()
        with self._checking("settings", "Correct the file."):
            settings = load(self.config)
            source = self.config if self.config.exists() else f"defaults, as there is no {self.config.name}"
            self._note(Finding("settings", "ok", f"{settings.repo}, from {source}"))
        has_git = self._note(machine.git())
        if self._note(machine.disk(self.home, settings.work)):
            self._note(machine.store(self.home))
        sandbox = await self._examine_the_sandbox(settings)
        if settings.repo:
            self._note(*machine.instructions(settings), *access.actions(self.config, settings))
            with self._checking("token"):
                async with Forges() as forges:
                    await self._examine_the_forge(
                        forges.open(settings), settings, has_git, sandbox if with_trial else None
                    )

    async def _examine_the_sandbox(self, settings: Settings) -> Sandbox | None:
        sandbox = new_sandbox(self.home, self.config, settings)
        if not self._note(await machine.confinement(sandbox)):
            return None
        async for finding in machine.agents(self.home, settings, sandbox):
            self._note(finding)
        if settings.repo:
            self._note(await machine.commands(settings.work, sandbox))
        return sandbox

    async def _examine_the_forge(
        self, forge: Forge, settings: Settings, has_git: bool, trial_in: Sandbox | None
    ) -> None:
        repository = await forge.repository()
        base = settings.work.base or repository.default_branch
        self._note(*access.account(repository, settings))
        with tempfile.TemporaryDirectory(prefix="towline-doctor-") as scratch:
            mirror, can_fetch = Mirror(Path(scratch, "mirror.git"), repository.clone_url, forge.git_token), False
            with self._checking("git access"):
                if has_git and not (can_fetch := self._note(await access.git(mirror, base))):
                    # There is no such branch, and all the rest asks about it.
                    return
            with self._checking("branch rules"):
                self._note(*access.rules(await forge.rules(base), settings, base))
            with self._checking("permissions"):
                self._note(*await access.reading(forge, base), await access.labels(forge, settings))
            if can_fetch and trial_in:
                with self._checking("set-up"):
                    async for finding in trial.on_the_base(Path(scratch), mirror, trial_in, settings.work, base):
                        self._note(finding)
