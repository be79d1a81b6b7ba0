"""One run of OpenCode."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from towline.agents.briefing import Briefing, Words, kind_of, note
from towline.agents.launch import EXPOSED, refuse_stranger
from towline.agents.opencode.events import Follower, provider_failure
from towline.agents.opencode.operator import Operator
from towline.agents.opencode.repository import without_hidden_rules
from towline.agents.opencode.route import Route, price_in, renewed, route_to
from towline.agents.opencode.server import Server, serve
from towline.agents.opencode.session import Session, message_id
from towline.agents.protocol import BudgetSpent, Media, Request
from towline.agents.watch import Watch, clean_line, error_for
from towline.errors import BadSetup, Problem, Refusal
from towline.sandbox import Gateway, Job, Price, Sandbox
from towline.settings.model import AgentChoice

ADDRESS = "address.json"
"""In the session's folder while a run's server is up, for `attach` to find it by."""


class OpenCode:
    def __init__(self, tools: Path, environ: Mapping[str, str]) -> None:
        self.operator = Operator(tools, environ)

    async def check(self, choice: AgentChoice, sandbox: Sandbox) -> str:
        route = await route_to(choice, self.operator)
        if not (await sandbox.run(Job(["rg", "--version"]), timeout=30)).ok:
            raise BadSetup("OpenCode needs ripgrep (rg) to search. Install it, as with: sudo apt-get install ripgrep")
        return f"OpenCode {route.setup.program.version}, {route.name}" + ("" if route.hidden else f" ({EXPOSED})")

    async def price_of(self, model: str) -> Price | None:
        """From OpenCode's catalogue, if there is an OpenCode and it knows the model."""
        with suppress(BadSetup):
            known = (await self.operator.setup()).models
            return price_in(known[model]) if model in known else None
        return None

    async def takes(self, choice: AgentChoice, media: Media) -> bool:
        return kind_of(media) in (await route_to(choice, self.operator)).model["capabilities"]["input"]

    @asynccontextmanager
    async def serving(
        self, request: Request, sandbox: Sandbox, watch: Watch
    ) -> AsyncIterator[tuple[Route, Gateway | None, Server]]:
        route = current = await route_to(request.agent, self.operator)

        async def login() -> Mapping[str, str]:
            nonlocal current
            current = await renewed(current, request.agent, self.operator)
            return current.headers()

        try:
            async with AsyncExitStack() as stack:
                gateway = None
                if route.hidden:
                    prices = {route.model["modelID"]: price_in(route.model)}
                    gateway = Gateway(route.settings["baseURL"], login, prices, watch.count, without_hidden_rules)
                    await stack.enter_async_context(gateway)
                else:
                    refuse_stranger(request)
                yield route, gateway, await stack.enter_async_context(serve(request, sandbox, route, gateway))
        except Refusal as refusal:
            if not isinstance(refusal, BudgetSpent):
                self.operator.forget()
            raise

    async def run(self, briefing: Briefing, sandbox: Sandbox, watch: Watch) -> str:
        request = briefing.request
        async with (
            self.serving(request, sandbox, watch) as (route, gateway, server),
            AsyncExitStack() as stack,
            watch.guard(gateway),
        ):
            session = Session(server, request)
            with watch.waiting("start"):
                await session.open(route.reference)
            stack.callback((request.state / ADDRESS).unlink, missing_ok=True)
            (request.state / ADDRESS).write_text(json.dumps([str(server.socket), server.password]))
            events = await stack.enter_async_context(server.api.events())
            follower = Follower(session, watch, None if gateway else route.name)
            stack.push_async_callback(_stop, asyncio.create_task(follower.follow(events)))
            return await _take_turn(session, briefing, route, watch)

    async def finished_by_hand(self, request: Request, sandbox: Sandbox) -> str | None:
        async with self.serving(request, sandbox, watch := Watch(request)) as (_, _, server), watch.guard(None):
            session = Session(server, request)
            return await session.final_text() if await session.prompted_by_hand() else None


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def _take_turn(session: Session, briefing: Briefing, route: Route, watch: Watch) -> str:
    message = message_id(briefing.request.message)
    if not await session.holds(message):
        history = await session.last_prompt() is not None
        with watch.waiting("attachments"):
            words = await briefing.words(route.model["capabilities"]["input"], history)
        await session.send(message, words)
    elif (finished := await session.final_text()) is not None:
        return finished
    else:
        watch.say("Carrying on where the session stopped")
        await session.send(message_id(), Words(note("carry_on")))
    await session.wait()
    if (text := await session.final_text()) is not None:
        return text
    ending, last = await session.last_turn() or ({}, {})
    if failure := provider_failure(error := ending.get("error", {})):
        raise error_for(failure)
    why = error.get("message") or last.get("finish") or ending.get("outcome", "cut off")
    raise Problem(f"OpenCode's session ended without a final answer ({clean_line(why)})")
