"""Finds an ACP agent's login, and tells whether it can stay outside the sandbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from towline.agents.acp.presets import Preset
from towline.errors import BadSetup
from towline.settings.model import AgentChoice
from towline.text.secrets import remember

_ACCEPT = "accept that with agent.expose_login = true"


@dataclass(frozen=True)
class Login:
    header: str | None = None
    """Carries the key. None for a login that the agent must hold itself."""
    variable: str = ""
    key: str = field(default="", repr=False)
    url: str = ""
    file: Path | None = None

    async def headers(self) -> Mapping[str, str]:
        assert self.header
        return {self.header: f"Bearer {self.key}" if self.header == "authorization" else self.key}

    def remember_tokens(self) -> None:
        """Of a login in a file, so that they are scrubbed."""
        if self.file:
            for token in re.findall(r'(?i)(?:token|key)"\s*:\s*"([^"]+)"', self.file.read_text(errors="replace")):
                remember(token)


def find_login(choice: AgentChoice, preset: Preset | None, environ: Mapping[str, str]) -> Login:
    if not preset:
        if not choice.expose_login:
            raise BadSetup(f"Without agent.preset, the agent's commands can read its login. Set one, or {_ACCEPT}.")
        return Login()
    for variable, header in preset.keys.items():
        if key := environ.get(variable, "").strip():
            remember(key)
            return Login(header, variable, key, environ.get(preset.url_variable) or preset.url)
    variable = next(iter(preset.keys))
    if not (file := Path(environ.get("HOME", "/"), preset.login_file)).is_file():
        raise BadSetup(f"{preset.title} has no login. Set {variable} in Towline's environment.")
    if not choice.expose_login:
        raise BadSetup(f"The login of {preset.title} cannot be kept from its commands. Set {variable}, or {_ACCEPT}.")
    return Login(file=file)
