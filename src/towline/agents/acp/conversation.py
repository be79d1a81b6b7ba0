"""One turn in an ACP session, new or taken up again."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from towline.agents.acp.client import Client
from towline.agents.acp.presets import Arrangement
from towline.agents.briefing import Briefing, Words, kind_of, note
from towline.agents.permissions import Policy
from towline.agents.watch import Watch, clean_line
from towline.errors import Problem

MAX_REFUSALS = 10


def _blocks(words: Words) -> list[Any]:
    blocks: list[Any] = [schema.TextContentBlock(type="text", text=words.text)]
    for media in words.media:
        block = schema.ImageContentBlock if kind_of(media) == "image" else schema.AudioContentBlock
        content = {"type": kind_of(media), "data": b64encode(media.content).decode(), "mimeType": media.media_type}
        blocks.append(block.model_validate(content))
    return blocks


class Conversation:
    def __init__(
        self, agent: ClientSideConnection, client: Client, briefing: Briefing, arrangement: Arrangement, policy: Policy
    ) -> None:
        self._agent = agent
        self._client = client
        self._briefing = briefing
        self._arrangement = arrangement
        self._busy: str | None = None
        self._place: dict[str, Any] = {"cwd": str(policy.places.workspace), "mcp_servers": [], **arrangement.session}

    async def _earlier_session(self, able: schema.AgentCapabilities) -> str | None:
        """None if the agent has lost it, or never keeps one. The prompt then stands by itself."""
        if session := self._briefing.ledger.acp_session:
            with suppress(acp.RequestError):
                if able.session_capabilities and able.session_capabilities.resume:
                    await self._agent.resume_session(session_id=session, **self._place)
                    return session
                if able.load_session:
                    await self._agent.load_session(session_id=session, **self._place)
                    return session
        return None

    def _remember(self, session: str) -> None:
        # Only once the agent is at work has it surely stored the prompt, so that "carry on" means something.
        ledger = self._briefing.ledger
        ledger.acp_session = session
        ledger.acp_messages.add(self._briefing.request.message)
        ledger.save()

    async def _greet(self) -> schema.AgentCapabilities:
        forms = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
        ours = schema.ClientCapabilities(elicitation=None if self._briefing.request.role == "review" else forms)
        greeting = await self._agent.initialize(acp.PROTOCOL_VERSION, ours)
        return greeting.agent_capabilities or schema.AgentCapabilities()

    async def take_turn(self, watch: Watch) -> str:
        request, ledger = self._briefing.request, self._briefing.ledger
        able = await self._greet()
        earlier = await self._earlier_session(able)
        session = earlier or (await self._agent.new_session(**self._place)).session_id
        if self._arrangement.mode:
            await self._agent.set_session_mode(session_id=session, mode_id=self._arrangement.mode)
        if request.agent.model and not request.agent.preset:
            await self._agent.set_config_option("model", session, request.agent.model)
        if earlier and request.message in ledger.acp_messages:
            watch.say("Carrying on where the session stopped")
            words = Words(note("carry_on"))
        else:
            takes = [kind for kind in ("image", "audio") if getattr(able.prompt_capabilities, kind, False)]
            with watch.waiting("attachments"):
                words = await self._briefing.words(takes, history=bool(earlier))
        self._client.listening, self._client.on_first_work = True, lambda: self._remember(session)
        self._busy = session
        text = await self._prompt(session, words)
        self._busy = None
        self._remember(session)
        return text

    async def interrupt(self) -> None:
        self._client.listening = False
        if self._busy:
            await self._agent.cancel(session_id=self._busy)

    async def _prompt(self, session: str, words: Words) -> str:
        for _ in range(MAX_REFUSALS):
            self._client.refused = False
            reason = (await self._agent.prompt(session, _blocks(words))).stop_reason
            text = self._client.take_text()
            # Some agents drop their whole turn when one request is refused.
            if not (self._client.refused and (reason == "cancelled" or not text)):
                break
            words = Words(note("denied"))
        if reason != "end_turn":
            raise Problem(f"The agent stopped without a final answer ({reason})")
        if self._arrangement.names_its_messages and text and self._client.message is None:
            raise Problem(f"The agent failed: {clean_line(text)}")
        return text
