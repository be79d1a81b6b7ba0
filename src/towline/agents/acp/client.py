"""Our end of the protocol: takes the agent's updates, and answers its requests."""

from collections.abc import Callable
from typing import Any

from acp import schema

from towline.agents.acp.calls import ACTIONS, asked_by
from towline.agents.permissions import Policy
from towline.agents.protocol import Questions, Stopped
from towline.agents.watch import Watch
from towline.core.reports import Access
from towline.errors import Problem
from towline.sandbox import Usage

MAX_TEXT_CHARS = 4_000_000


def _question(field: Any, message: str) -> str | None:
    options = getattr(field, "one_of", None) or getattr(getattr(field, "items", None), "any_of", None) or []
    if not options and field.title == "Other":
        return None  # The box for a free answer to the question before.
    choices = "; ".join(option.title for option in options)
    return str(field.description or message) + (f" Options: {choices}" if choices else "")


class Client:
    """`unmetered` names an agent that is not behind the gateway, so that its own account of its cost has to do."""

    def __init__(self, policy: Policy, watch: Watch, unmetered: str | None) -> None:
        self.on_first_work: Callable[[], None] | None = None
        self.listening = False
        """False while a loaded session's history is played back, and once the run is ending."""
        self.refused = False
        self.message: str | None = None
        """The id of the latest message, if it has one."""
        self._policy = policy
        self._watch = watch
        self._unmetered = unmetered
        self._calls: dict[str, dict[str, Any]] = {}
        self._shown: set[str] = set()
        self._finished: set[str] = set()
        self._text: list[str] = []
        self._length = 0
        self._cost = 0.0

    def take_text(self) -> str:
        """What the agent has said since its last tool call."""
        text, self._text, self._length = "".join(self._text), [], 0
        self._watch.say(text)
        return text

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self._watch.heard()
        if isinstance(update, schema.UsageUpdate) and update.cost and self._unmetered:
            before, self._cost = self._cost, update.cost.amount
            if self.listening and self._cost > before:
                await self._watch.count(Usage(self._unmetered, input_tokens=update.used, cost_usd=self._cost - before))
        elif self.listening and isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            # Late news of a finished call is no new call, which would drop the answer that has begun meanwhile.
            if isinstance(update, schema.ToolCallStart) or update.tool_call_id not in self._finished:
                self._note_call(update)
        elif self.listening and isinstance(update, schema.AgentMessageChunk):
            self._note_text(update)

    def _note_text(self, chunk: schema.AgentMessageChunk) -> None:
        if chunk.message_id != self.message:
            self.message = chunk.message_id
            self.take_text()
        self._text.append(getattr(chunk.content, "text", ""))
        self._length += len(self._text[-1])
        if self._length > MAX_TEXT_CHARS:
            self._watch.end(Problem(f"The agent's answer is over {MAX_TEXT_CHARS:,} characters"))

    def _note_call(self, update: Any) -> dict[str, Any]:
        if first_work := self.on_first_work:
            self.on_first_work = None
            first_work()
        name = update.tool_call_id
        if name not in self._calls:
            self._finished.discard(name)
            self.take_text()
        call = self._calls.setdefault(name, {})
        call |= update.model_dump(exclude_none=True, exclude={"raw_output", "field_meta"})
        # Claude Code announces a call before it knows the input.
        if name not in self._shown and call.get("title") and call.get("raw_input") != {}:
            self._shown.add(name)
            self._watch.say(f"{ACTIONS.get(call.get('kind', ''), 'tool')} {call['title']}")
        if call.get("status") in ("completed", "failed"):
            self._watch.commands.discard(name)
            self._finished.add(name)
            del self._calls[name]
        elif call.get("kind") == "execute":
            self._watch.commands.add(name)
        return call

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        verdict = self.listening and self._policy.judge_call(*asked_by(self._note_call(tool_call)))
        if isinstance(verdict, Access):
            self._watch.end(Stopped(verdict))
        else:
            self.refused |= not verdict
            # Option ids differ between agents, and "always" would outlast the round.
            for option in options:
                if option.kind == ("allow_once" if verdict else "reject_once"):
                    chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                    return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def create_elicitation(self, message: str, mode: Any, **_: Any) -> schema.CancelElicitationResponse:
        fields = getattr(getattr(mode, "requested_schema", None), "properties", None) or {}
        asked = dict.fromkeys(filter(None, (_question(field, message) for field in fields.values())))
        self._watch.end(Stopped(Questions(tuple(asked) or (message,))))
        return schema.CancelElicitationResponse(action="cancel")
