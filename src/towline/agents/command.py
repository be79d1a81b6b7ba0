"""Any program as an agent: the prompt goes to standard input, and standard output is the final text."""

import mimetypes
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from towline.agents.briefing import MEDIA_KINDS, Briefing, digest, name_of, note
from towline.agents.launch import EXPOSED, failure_of, job_for, locate, refuse_stranger
from towline.agents.watch import LINE_CHARS, Watch
from towline.sandbox import Mount, Sandbox
from towline.settings.model import AgentChoice

_SETTINGS = {"timeout": "agent.timeout_seconds", "silence": "agent.silence_seconds"}
_MODEL_KEY = re.compile(r"(?i)\w*_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN)(=.*)?", re.DOTALL)


class _Lines:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._rest = ""

    def add(self, text: str) -> None:
        *lines, rest = (self._rest + text).split("\n")
        self._rest = rest[: 8 * LINE_CHARS]
        # Of a flood, a person could follow only the latest lines anyway.
        for line in lines[-50:]:
            self._watch.say(line)


def _shows_its_login(choice: AgentChoice, sandbox: Sandbox) -> bool:
    """No gateway stands before such a program, so the key for its model can only come through `sandbox.env`."""
    return choice.expose_login or any(map(_MODEL_KEY.fullmatch, sandbox.settings.env))


class Command:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def _argv(self, choice: AgentChoice) -> list[str]:
        assert choice.command
        return [locate(choice.command, self._environ, "Install it, or correct agent.command."), *choice.command[1:]]

    async def check(self, choice: AgentChoice, sandbox: Sandbox) -> str:
        return f"command {self._argv(choice)[0]}" + (f" ({EXPOSED})" if _shows_its_login(choice, sandbox) else "")

    async def run(self, briefing: Briefing, sandbox: Sandbox, watch: Watch) -> str:
        request, choice = briefing.request, briefing.request.agent
        if _shows_its_login(choice, sandbox):
            refuse_stranger(request)
        # Nothing says what the program can open, so it gets the files unless a media model is named.
        words = await briefing.words(() if request.media_model else MEDIA_KINDS, history=False)
        prompt, mounts = words.text, []
        for media in words.media:
            file = request.state / (digest(media) + (mimetypes.guess_extension(media.media_type) or ""))
            file.write_bytes(media.content)
            mounts.append(Mount(file, Path("/attachments", file.name)))
            prompt += "\n\n" + note("file", name=name_of(media), path=str(sandbox.inside(mounts[-1])))
        job = job_for(request, sandbox, self._argv(choice), mounts)
        lines = _Lines(watch)
        done = await sandbox.run(
            replace(job, env={**job.env, **({"TOWLINE_MODEL": choice.model} if choice.model else {})}),
            prompt.encode(errors="replace"),
            timeout=choice.timeout_seconds,
            silence=choice.silence_seconds,
            on_output=lines.add,
        )
        lines.add("\n")
        if not done.ok:
            setting = f" ({_SETTINGS[done.ended]})" if done.ended in _SETTINGS else ""
            raise failure_of("The agent", done.exit_code, done.reason + setting, done.stderr or done.stdout)
        return done.stdout
