"""Follows a run: shows its activity, answers requests for permission, and ends it when a person is needed."""

import time
from collections.abc import AsyncIterator
from typing import Literal

from towline.agents.briefing import note
from towline.agents.opencode.api import Gone, Json
from towline.agents.opencode.server import SURPRISES, unreadable
from towline.agents.opencode.session import Session
from towline.agents.protocol import Questions, Stopped
from towline.agents.watch import Watch
from towline.core.reports import Access
from towline.errors import Problem
from towline.sandbox import UpstreamFailure, Usage

_KINDS: dict[str, Literal["auth", "quota", "rate_limit", "outage", "rejected"]] = {
    "provider.auth": "auth",
    "provider.quota": "quota",
    "provider.rate-limit": "rate_limit",
    "provider.internal": "outage",
    "provider.transport": "outage",
}
_TELLING_INPUTS = ("command", "path", "pattern", "url", "description", "id")


def provider_failure(error: Json, retry_after: float | None = None) -> UpstreamFailure | None:
    if not error.get("type", "").startswith("provider."):
        return None
    return UpstreamFailure(_KINDS.get(error["type"], "rejected"), error["message"], error.get("status"), retry_after)


def _question(field: Json) -> str:
    choices = "; ".join(
        option["label"] + (f" ({option['description']})" if option.get("description") else "")
        for option in field.get("options", [])
    )
    return str(field.get("description") or field.get("title", "")) + (f" Options: {choices}" if choices else "")


class Follower:
    """`unmetered` names a model that is called without the gateway, so that OpenCode's own account has to do."""

    def __init__(self, session: Session, watch: Watch, unmetered: str | None) -> None:
        self._session = session
        self._watch = watch
        self._unmetered = unmetered
        self._tools: dict[str, str] = {}

    async def follow(self, events: AsyncIterator[Json]) -> None:
        try:
            async for event in events:
                if event["type"].startswith(("session.", "permission.", "form.")):
                    self._watch.heard()
                    await self._handle(event["type"], event["data"])
        except (Problem, Stopped) as ending:
            self._watch.end(ending)
        except SURPRISES as error:
            self._watch.end(unreadable(error))

    async def _handle(self, kind: str, data: Json) -> None:
        match kind:
            case "session.tool.input.started":
                self._tools[data["id"]] = data["name"]
            case "session.tool.called":
                tool = self._tools.pop(data["id"], "tool")
                detail = next((data["input"][key] for key in _TELLING_INPUTS if key in data["input"]), "")
                self._watch.say(f"{tool} {detail}")
                if tool == "shell":
                    self._watch.commands.add(data["id"])
            case "session.tool.success" | "session.tool.failed":
                self._watch.commands.discard(data["id"])
            case "session.text.ended":
                self._watch.say(data["text"])
            case "permission.asked":
                await self._answer(data)
            case "form.created":
                forms = await self._session.api.get("form") or [data["form"]]
                asked = (_question(field) for form in forms for field in form["fields"])
                raise Stopped(Questions(tuple(dict.fromkeys(asked))))
            case "session.retry.scheduled":
                self._watch.say(f"The model call failed: {data['error']['message']}")
                if self._unmetered:
                    self._watch.provider_said(provider_failure(data["error"], data["at"] / 1000 - time.time()))
            case "session.step.ended" if self._unmetered:
                tokens, cache = data["tokens"], data["tokens"]["cache"]
                counts = tokens["input"], tokens["output"] + tokens["reasoning"], cache["read"], cache["write"]
                self._watch.provider_said(None)
                await self._watch.count(Usage(self._unmetered, *counts, cost_usd=data["cost"]))

    async def _answer(self, asked: Json) -> None:
        rules, searched = await self._session.rules_of(asked["sessionID"]), asked.get("metadata", {}).get("path")
        verdict = self._session.policy.judge_call(
            asked["action"], asked["resources"], [searched] if searched else [], rules
        )
        if isinstance(verdict, Access):
            raise Stopped(verdict)
        # A refusal without a message ends the turn, and "always" would outlast the round.
        reply = {"decision": "once"} if verdict else {"decision": "reject", "message": note("denied")}
        try:
            await self._session.api.call("POST", f"session/{asked['sessionID']}/permission/{asked['id']}/reply", reply)
        except Gone:
            raise
        except Problem:
            pass  # One refusal settles all that the session has open, and an attached person may have been quicker.
