"""`init`: finds what it can, asks for the rest, and writes nothing until all is settled."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from httpx2 import AsyncClient, HTTPError

from towline.engine.serverless import workflow
from towline.errors import BadSetup, Problem
from towline.forge import Forges
from towline.home import Home
from towline.operations.setup import importing
from towline.operations.setup.choices import COMMAND_KEYS, PRESETS, Dialogue, parse_command, parse_repo
from towline.operations.setup.detection import detect
from towline.operations.setup.document import Document, Values
from towline.operations.setup.models import choose_models
from towline.settings.load import from_origin, load
from towline.settings.model import Settings
from towline.settings.remote import Remote, origin_of
from towline.store import repositories
from towline.store.database import Database
from towline.store.migrating import migrate

GITEA_HOSTS = ("codeberg.org", "gitea.com")


@dataclass
class Initializer:
    document: Document
    dialogue: Dialogue
    home: Home

    @property
    def _root(self) -> Path:
        return self.document.path.parent

    async def run(self, given: Values, preset: str | None, *, actions: bool) -> Settings:
        if kept := self.document.offer({**PRESETS[preset or "assist"], **given}):
            self.dialogue.tell("kept", f"{', '.join(kept)}: the file has its own value; edit it there", warning=True)
        self._import()
        await self._repository()
        await self._account()
        await choose_models(self.document, self.dialogue, self.home)
        self._commands()
        return self._write(actions)

    def _import(self) -> None:
        # Only into a new file: later on, a key that is missing may have been removed on purpose.
        if self.document.path.exists() or not (file := self._root / importing.PATH).is_file():
            return
        values, left_out = importing.read(file)
        try:
            self.document.offer(values)
        except BadSetup as error:
            cause = str(error).removeprefix(f"{self.document.path}: ")
            raise BadSetup(f"{file} cannot be imported: {cause} Mend it, or move it away.") from None
        self.dialogue.tell("imported", f"{importing.PATH}" + (f", without {', '.join(left_out)}" if left_out else ""))

    async def _repository(self) -> None:
        document, origin = self.document, origin_of(self._root)
        if origin:
            document.offer({"repo": origin.repo})
            if not (document.has("forge.kind") or document.has("forge.api_url")) and await _is_gitea(origin):
                document.offer({"forge.kind": "gitea"})
        elif not document.has("repo"):
            self.dialogue.ask("Repository, as owner/name", "", self._take_repo)
        api_url = from_origin(document.path, document.settings())["forge"].get("api_url")
        if api_url not in (None, Settings().forge.api_url):
            document.offer({"forge.api_url": api_url})
        self.dialogue.tell("repository", f"{document.settings().repo} at {document.settings().forge.api_url}")

    def _take_repo(self, answer: str) -> None:
        if not answer:
            raise BadSetup("No origin here names a repository. Give one, as with --repo owner/name.")
        self.document.offer(parse_repo(answer))

    async def _account(self) -> None:
        try:
            async with Forges() as forges:
                found = await forges.open(self.document.settings()).repository()
        except Problem as problem:
            self.dialogue.tell("account", str(problem), warning=True)
        else:
            lack = "" if found.can_push else ", who cannot push here. Use a token with write access"
            self.dialogue.tell("account", found.me.login + lack, warning=bool(lack))

    def _commands(self) -> None:
        document, detected = self.document, detect(self._root)
        # Checks that were in the file already come with their own idea of set-up.
        if not document.has("work.checks") or document.added.get("work.checks"):
            document.offer(detected.values)
            if detected.tools:
                self.dialogue.tell("project", ", ".join(detected.tools))
        if not document.has("work.checks"):
            self.dialogue.ask("The command that runs the tests (Enter for none)", "", self._take_check)
        for key in COMMAND_KEYS:
            for argv in document.get(key) or ():
                self.dialogue.tell(key.removeprefix("work."), shlex.join(argv))
        if not document.get("work.checks"):
            self.dialogue.tell("checks", "none, so pull requests will say that nothing was run", warning=True)

    def _take_check(self, answer: str) -> None:
        if answer:
            self.document.offer({"work.checks": [parse_command(answer)]})

    def _write(self, actions: bool) -> Settings:
        document = self.document
        text = workflow.text(document.settings()) if actions else None
        self.home.create()
        migrate(database := Database(self.home.database_url))
        document.save()
        self.dialogue.tell("wrote" if document.added else "unchanged", str(document.path))
        settings = load(document.path) if document.path.exists() else document.settings()
        with database.transaction(write=True) as connection:
            repositories.register(connection, settings.repo, document.path)
        self.dialogue.tell("registered", f"{settings.repo}, for `towline run --all`")
        if text:
            self._write_workflow(settings, text)
        return settings

    def _write_workflow(self, settings: Settings, text: str) -> None:
        path = self._root / workflow.PATH
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            self.dialogue.tell("wrote", str(path))
        elif path.read_text(encoding="utf-8", errors="replace") != text:
            self.dialogue.tell("kept", f"{path}, which differs from ours. Delete it to get a new one", warning=True)
        for step in workflow.next_steps(settings):
            self.dialogue.tell("to do", step, warning=True)


async def _is_gitea(origin: Remote) -> bool:
    """Asked without a token: GitHub's must not go to another kind of forge."""
    if origin.host in GITEA_HOSTS:
        return True
    if (origin.api_url("github") or "").startswith(origin.site):
        with suppress(HTTPError, OSError, ValueError):
            async with AsyncClient(timeout=5) as http:
                reply = await http.get(f"{origin.api_url('gitea')}/version")
            # One that shows nothing to guests still refuses in its own words.
            return '"version"' in reply.text if reply.is_success else "Only signed in user" in reply.text
    return False
