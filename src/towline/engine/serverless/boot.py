"""One run in GitHub Actions: take the turn, refill the store, work, and put the state back."""

import asyncio
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import structlog
from sqlalchemy import Connection

from towline.engine.serverless.carrier import STORE, CarriedDatabase, Carrier
from towline.engine.serverless.ref import StateRef
from towline.engine.serverless.shift import work_until_waiting
from towline.engine.serverless.turn import Turn
from towline.engine.serverless.workflow import BUILT_IN_TOKEN, SECRET
from towline.engine.service import serving
from towline.errors import BadSetup
from towline.forge import Forges, webhook
from towline.forge.protocol import Repository
from towline.home import Home
from towline.settings.load import load
from towline.store import portable, repositories
from towline.store.migrating import migrate
from towline.text.secrets import remember
from towline.workspace.remote import Remote

SHORTEST_SECRET = 16
LONGEST_RUN_SECONDS = 5.5 * 3600
"""Within the workflow's time limit, so that there is time left to save."""
LONGEST_QUEUE_SECONDS = 3600
log = structlog.get_logger()


def is_in_actions(environ: Mapping[str, str] = os.environ) -> bool:
    return environ.get("GITHUB_ACTIONS") == "true"


def _secret() -> str:
    if len(secret := os.environ.get(SECRET, "").strip()) < SHORTEST_SECRET:
        raise BadSetup(
            f"In Actions the state is signed with the repository secret {SECRET}, which needs at least "
            f"{SHORTEST_SECRET} characters. Set it: openssl rand -hex 32 | gh secret set {SECRET}"
        )
    remember(secret)
    return secret


def _empty_store(home: Home) -> CarriedDatabase:
    home.create()
    database = CarriedDatabase(home.database_url)
    if not database.file:
        raise BadSetup("In Actions the state travels in a git ref. Unset TOWLINE_DATABASE_URL.")
    migrate(database)
    with database.transaction() as connection:
        if portable.has_history(connection):
            raise BadSetup(f"In Actions each run starts empty, and {home.path} is in use. Set another TOWLINE_HOME.")
    return database


def _event() -> tuple[webhook.Delivery | None, float | None]:
    """What started this run, and when it happened. It only says where to look, so a run can do without."""
    try:
        payload = Path(os.environ.get("GITHUB_EVENT_PATH", "")).read_bytes()
    except OSError:
        return None, None
    delivery = webhook.read(os.environ.get("GITHUB_EVENT_NAME", ""), payload)
    if not (delivery and delivery.activity):
        return delivery, None
    issue, comments = delivery.activity.issues[0], delivery.activity.comments
    if comments:
        return delivery, comments[0].created_at
    return delivery, issue.created_at if json.loads(payload).get("action") == "opened" else issue.updated_at


def _begin(connection: Connection, repo: str, config: Path, repository: Repository, event_at: float | None) -> None:
    """History is not replayed, but the very first run must not take the event that started it for history."""
    horizon = max(event_at or repository.now, repository.now - LONGEST_QUEUE_SECONDS)
    repositories.register(connection, repo, config)
    repositories.note(connection, repo, horizon=int(horizon), cursor=int(horizon) - 1)


async def boot(home: Home, config: Path, slots: int) -> None:
    settings, secret = load(config), _secret()
    if not settings.sandbox.enabled:
        raise BadSetup("In Actions the agent shares a machine with your secrets. Set sandbox.enabled = true.")
    database = _empty_store(home)
    delivery, event_at = _event()
    async with Forges() as forges:
        forge = forges.open(settings)
        repository = await forge.repository()
        if repository.me.login == "github-actions[bot]":
            log.warning(BUILT_IN_TOKEN)
        remote = Remote(repository.clone_url, forge.git_token)
        turn = Turn(StateRef(home.path / "state.git", remote, secret, repository.id))
        if (files := await turn.take()) is None:
            log.info("another run is at work, and sees what this one was started for")
            return
        if STORE in files:
            await database.write(portable.fill, files[STORE])
        else:
            await database.write(_begin, settings.repo, config, repository, event_at)
        await _work(Carrier(database, turn, files), database, home, config, slots, delivery)


async def _work(
    carrier: Carrier, database: CarriedDatabase, home: Home, config: Path, slots: int, delivery: webhook.Delivery | None
) -> None:
    def let_go() -> None:
        """The engine's own last writes must not wait for a save, which may never come."""
        database.after_write = None

    async def work() -> None:
        service = serving(home, [config], slots=slots, polling=False, database=database, prepare=carrier.arrive)
        async with service as engine:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_RUN_SECONDS):
                        await work_until_waiting(engine, delivery)
            finally:
                let_go()

    tasks = [asyncio.create_task(work()), asyncio.create_task(carrier.keep_saving())]
    try:
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            task.result()
    finally:
        let_go()
        # The work stops first, and the turn is renewed for as long as that takes.
        for task in tasks:
            task.cancel()
            await asyncio.wait([task])
        await carrier.leave()
