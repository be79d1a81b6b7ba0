"""One conversation on an OpenCode server. Its history is the record of what has been done."""

from base64 import b64encode
from hashlib import sha256
from uuid import uuid4

from towline.agents.briefing import Words
from towline.agents.launch import READ_ONLY_ROLES
from towline.agents.opencode.api import Json
from towline.agents.opencode.server import Server
from towline.agents.permissions import OUTSIDE, READING, Policy, matches
from towline.agents.protocol import Request
from towline.errors import BadSetup
from towline.settings.model import PermissionRule

_OURS = "msg_towline_"
# OpenCode's own default. Files in the workspace need no asking.
_ENV_FILES = [PermissionRule(action="read", resource=name, effect="ask") for name in ("*.env", "*.env.*")]


def session_id(request: Request) -> str:
    return f"ses_{request.session}"


def message_id(name: str | None = None) -> str:
    return _OURS + (sha256(name.encode()).hexdigest()[:32] if name is not None else uuid4().hex)


def _session_rules(policy: Policy, project: list[PermissionRule], may_ask: bool) -> list[Json]:
    """These override the agent's own. So they never allow: they deny, or bring the request to `Policy.judge`."""
    rules: list[tuple[str, str, str]]
    if policy.role == "plan":
        rules = [("*", "*", "deny")]
    elif policy.role in READ_ONLY_ROLES:
        rules = [("*", "*", "deny"), *((action, "*", "ask") for action in (*READING, OUTSIDE))]
    else:
        rules = [(OUTSIDE, "*", "ask")]
        rules += [(rule.action, rule.resource, "ask") for rule in policy.rules if rule.effect != "deny"]
        # OpenCode compares a path as it was spelled, which a link gets around.
        guarded = [rule for rule in (*policy.rules, *project) if rule.effect != "allow"]
        for action in ("read", "edit"):
            if any(
                rule.action == OUTSIDE or (matches(rule.action, action) and rule.resource != "*") for rule in guarded
            ):
                rules.append((action, "*", "ask"))
        # Scripts that `execute` runs would not be held to the rules.
        rules += [("execute", "*", "deny"), *([] if may_ask else [("question", "*", "deny")])]
    rules += [(rule.action, rule.resource, "deny") for rule in policy.rules if rule.effect == "deny"]
    return [dict(zip(("action", "resource", "effect"), rule, strict=True)) for rule in rules]


class Session:
    def __init__(self, server: Server, request: Request) -> None:
        self.api = server.api
        self.policy = server.policy
        self.id = session_id(request)
        self._path = f"session/{self.id}"
        self._request = request
        self._agent = request.agent.name or "build"
        self._rules: dict[str, list[PermissionRule]] = {}

    async def open(self, model: Json) -> None:
        """Creates the session, or brings an earlier one up to date."""
        agents = [agent for agent in await self.api.get("agent") if not agent["hidden"]]
        for agent in agents:
            rules = (PermissionRule(**rule) for rule in agent["permissions"])
            self._rules[agent["id"]] = [rule for rule in rules if rule not in _ENV_FILES]
        if self._agent not in self._rules:
            raise BadSetup(f"OpenCode has no agent {self._agent}. Set agent.name to one of: {', '.join(self._rules)}.")
        permissions = _session_rules(self.policy, self._rules[self._agent], self._request.role != "review")
        location = {"directory": str(self.policy.places.workspace)}
        wanted = {"agent": self._agent, "model": model, "permissions": permissions, "location": location}
        found = await self.api.call("POST", "session", {"id": self.id, "title": self._request.session, **wanted})
        if found.get("permissions") != permissions:
            await self.api.call("PATCH", self._path, {"permissions": permissions})
        for setting in ("agent", "model"):
            if found.get(setting) != wanted[setting]:
                await self.api.call("POST", f"{self._path}/{setting}", {setting: wanted[setting]})
        if found["location"]["directory"] != location["directory"]:
            await self.api.call("POST", f"{self._path}/move", location)

    async def rules_of(self, session: str) -> list[PermissionRule]:
        """Those of the agent, and of the sub-agent if it is one that asks."""
        agent = self._agent if session == self.id else (await self.api.get(f"session/{session}"))["agent"]
        return self._rules.get(agent, [])

    async def holds(self, message: str) -> bool:
        return await self.api.get(f"{self._path}/message/{message}") is not None

    async def last_prompt(self) -> Json | None:
        return next(iter(await self.api.get(f"{self._path}/message", type="user", limit=1) or []), None)

    async def prompted_by_hand(self) -> bool:
        return bool((prompt := await self.last_prompt()) and not prompt["id"].startswith(_OURS))

    async def send(self, message: str, words: Words) -> None:
        """Never for a message that the session `holds`: OpenCode would mark its turn as succeeded."""
        for left_over in await self.api.get(f"{self._path}/inbox"):
            if left_over["id"] != message and left_over["type"] != "move":
                await self.api.call("DELETE", f"{self._path}/inbox/{left_over['id']}")
        files = [
            {
                "name": f"attachment-{number}",
                "uri": f"data:{media.media_type};base64,{b64encode(media.content).decode()}",
            }
            for number, media in enumerate(words.media, 1)
        ]
        await self.api.call("POST", f"{self._path}/prompt", {"id": message, "text": words.text, "files": files})

    async def wait(self) -> None:
        """Until its sub-agents are done too. Background commands are not waited for: they end with the sandbox."""
        active = [self.id]
        while active:
            await self.api.call("POST", f"experimental/session/{active[0]}/wait")
            active = list(await self.api.get("session/active"))

    async def last_turn(self) -> tuple[Json, Json] | None:
        """How the latest prompt's turn ended, and the model's last message in it. None if it was cut off."""
        ending = None
        for message in await self.api.get(f"{self._path}/message", limit=10):
            if message["type"] == "idle":
                ending = ending or message
            elif message["type"] == "user" or (ending and message["type"] == "assistant"):
                return (ending, message) if ending else None
        return (ending, {}) if ending else None

    async def final_text(self) -> str | None:
        """None unless the latest turn came to a proper end."""
        ending, last = await self.last_turn() or ({}, {})
        if ending.get("outcome") != "succeeded" or last.get("finish") != "stop":
            return None
        return "".join(part["text"] for part in last["content"] if part["type"] == "text")
