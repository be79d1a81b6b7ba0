"""Picks the driver, and does what is the same for all. A driver is imported when it is first used."""

import asyncio
import importlib
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from towline.agents import command
from towline.agents.briefing import Briefing, description_request, digest
from towline.agents.ledger import Ledger, claim
from towline.agents.protocol import Answer, Door, FinalText, Media, Questions, Request, Stopped
from towline.agents.result import MAX_FIELD_BYTES, MAX_ITEMS
from towline.agents.watch import Watch
from towline.errors import Outage, Problem, Refusal
from towline.home import Home
from towline.sandbox import Sandbox
from towline.settings.model import AgentChoice
from towline.text.secrets import scrub
from towline.text.shorten import shorten

if TYPE_CHECKING:
    from towline.agents.opencode.driver import OpenCode


class Driver(Protocol):
    async def check(self, choice: AgentChoice, sandbox: Sandbox) -> str: ...

    async def run(self, briefing: Briefing, sandbox: Sandbox, watch: Watch) -> str: ...


class Agents:
    """One per daemon. `environ` is the operator's environment, where agents and their logins are looked for."""

    def __init__(self, home: Home, environ: Mapping[str, str] = os.environ) -> None:
        self._home = home
        self._environ = environ

    @cached_property
    def _opencode(self) -> "OpenCode":
        from towline.agents.opencode.driver import OpenCode

        return OpenCode(self._home.tools, self._environ)

    async def _driver(self, choice: AgentChoice) -> Driver:
        if choice.driver == "acp":
            # The protocol's models take a second to import, which the other tickets should not wait for.
            acp = await asyncio.to_thread(importlib.import_module, "towline.agents.acp.driver")
            driver: Driver = acp.Acp(self._environ, self._opencode.price_of)
            return driver
        return command.Command(self._environ) if choice.driver == "command" else self._opencode

    async def check(self, choice: AgentChoice, sandbox: Sandbox) -> str:
        """One line on what would run, or `BadSetup` with the remedy. No model is called."""
        return await (await self._driver(choice)).check(choice, sandbox)

    async def run(self, request: Request, sandbox: Sandbox) -> Answer:
        if request.stranger and not sandbox.confined:
            raise Refusal("Without a sandbox, no agent is given a stranger's text. Set sandbox.enabled = true.")
        driver = await self._driver(request.agent)
        with claim(request.state) as ours:
            if not ours:
                raise Outage("A person is attached to the agent's session", retry_after=10)
            ledger = Ledger.read(request.state)
            if (known := ledger.answer_to(request)) is not None:
                return known
            ledger.forget_visit()
            briefing = Briefing(request, ledger, partial(self._describe, request, sandbox))
            watch = Watch(request)
            answer: Answer
            try:
                answer = FinalText(scrub(await driver.run(briefing, sandbox, watch)))
            except Stopped as stopped:
                answer = stopped.answer
            if isinstance(answer, Questions):
                answer = Questions(
                    tuple(shorten(scrub(each), MAX_FIELD_BYTES) for each in answer.questions[:MAX_ITEMS])
                )
            ledger.record(request, answer, briefing.attached)
        # The last call may be counted after the answer is in. The answer is kept for when more is granted.
        watch.check_budget()
        return answer

    async def _describe(self, request: Request, sandbox: Sandbox, media: Media) -> str | None:
        choice = request.agent.model_copy(
            update={"driver": "opencode", "model": request.media_model, "name": None, "command": None}
        )
        if not request.media_model or not await self._opencode.takes(choice, media):
            return None
        state = request.state / "media" / digest(media)
        answer = await self.run(replace(description_request(request, media), agent=choice, state=state), sandbox)
        if not isinstance(answer, FinalText):
            raise Problem(f"{request.media_model} gave no description of an attachment")
        return answer.text

    @asynccontextmanager
    async def attach(self, request: Request, sandbox: Sandbox) -> AsyncIterator[Door]:
        """Opens the session to OpenCode's terminal UI, from any process. A stopped session gets a sandbox meanwhile."""
        from towline.agents.opencode.door import open_door

        if request.agent.driver != "opencode":
            raise Refusal(
                f'Only OpenCode sessions can be attached to. Follow a "{request.agent.driver}" agent with logs.'
            )
        async with open_door(self._opencode, request, sandbox) as door:
            yield door

    async def finished_by_hand(self, request: Request, sandbox: Sandbox) -> FinalText | None:
        """The final text, if a person has carried the stopped session to a successful end and left. Cheap to repeat."""
        if request.agent.driver != "opencode" or not Ledger.read(request.state).visited:
            return None
        with claim(request.state) as ours:
            if not ours:
                return None
            ledger = Ledger.read(request.state)
            if ledger.by_hand is None:
                text = await self._opencode.finished_by_hand(request, sandbox)
                ledger.record_visit(request, None if text is None else scrub(text))
            return None if ledger.by_hand is None else FinalText(ledger.by_hand)


async def install_opencode(tools: Path) -> Path:
    """Fetches the pinned OpenCode through npm into this folder, and gives the program's path."""
    from towline.agents.opencode.program import install

    return await install(tools)


async def default_model(home: Home | None = None, environ: Mapping[str, str] = os.environ) -> str | None:
    """OpenCode's default as `provider/model`, or None if it has no login. `BadSetup` if there is no OpenCode 2."""
    from towline.agents.opencode.operator import Operator

    return (await Operator((home or Home.find()).tools, environ).setup()).default
