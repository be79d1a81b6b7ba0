"""Every key of `towline.toml`, with its default and its limits."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

Role = Literal["triage", "plan", "dev", "fix", "review", "investigate"]
ROLES: tuple[Role, ...] = get_args(Role)
ActionableKind = Literal["bug", "feature", "chore", "wiki", "test"]


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _looks_like(pattern: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value := value.strip()):
            raise ValueError(f"should look like {example}")
        return value

    return AfterValidator(check)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError("starts with the home of a user who does not exist") from None


def _a_schedule(cron: str) -> str:
    from croniter import CroniterError, croniter  # Slow to import, and most files have no task.

    try:
        croniter(cron := cron.strip(), 0).get_next()
    except CroniterError:
        raise ValueError('should be a cron schedule such as "0 6 * * 0", on days that exist') from None
    return cron


def _not_a_string(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('should be a list of arguments such as ["pytest", "-q"]; no shell is used')
    return value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = BeforeValidator(_not_a_switch)
Word = BeforeValidator(_word)
Argv = Annotated[tuple[str, ...], BeforeValidator(_not_a_string), Field(min_length=1)]
File = Annotated[Path, AfterValidator(_beside_the_file)]
Mention = Annotated[str, Word, _looks_like(r"@[\w-]+", '"@acme-bot"')]
Login = Annotated[str, Word, AfterValidator(lambda login: login.removeprefix("@"))]
Name = Annotated[str, AfterValidator(str.strip)]
Count = Annotated[int, Field(ge=0), Number]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), Number]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False), Number]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class ForgeSettings(Section):
    kind: Annotated[Literal["github", "gitea"], Word] = "github"
    api_url: Annotated[str, _looks_like(r"https?://[^\s@]+", '"https://api.github.com"')] = "https://api.github.com"
    pace: bool = True
    app_id: int | None = None
    app_key: File | None = None


class PermissionRule(Section):
    action: str
    resource: str = "*"
    effect: Annotated[Literal["allow", "ask", "deny"], Word]


class AgentChoice(Section):
    """What a role or a mention may override."""

    driver: Annotated[Literal["opencode", "acp", "command"], Word] = "opencode"
    preset: Annotated[Literal["claude", "codex", "gemini"], Word] | None = None
    command: Argv | None = None
    model: Name | None = None
    name: Name | None = None
    instructions: File | None = None
    timeout_seconds: Seconds = 3600
    silence_seconds: Seconds = 900
    expose_login: bool = False


class AgentSettings(AgentChoice):
    media_model: Name | None = None
    permissions: tuple[PermissionRule, ...] = ()
    triage: AgentChoice | None = None
    plan: AgentChoice | None = None
    dev: AgentChoice | None = None
    fix: AgentChoice | None = None
    review: AgentChoice | None = None
    investigate: AgentChoice | None = None


class WorkSettings(Section):
    base: Name | None = None
    approve_plans: bool = False
    wiki: bool = False
    setup: tuple[Argv, ...] = ()
    format: tuple[Argv, ...] = ()
    checks: tuple[Argv, ...] = ()
    test_paths: tuple[str, ...] = ()
    evidence: bool = True
    timeout_seconds: Seconds = 1800
    max_turns: Count = 3
    author: Annotated[str, _looks_like(r"[^<>\n]+ <[^<>\s]+>", '"Name <address@example.com>"')] | None = None
    sign_off: bool = False
    signing_key: File | None = None
    keep_days: Annotated[float, Field(ge=0), Number] = 7
    min_free_mb: Count = 1024


class TriageSettings(Section):
    auto: bool = False
    start: bool = False
    addendum: bool = False
    areas: tuple[Annotated[str, Word], ...] = ()
    per_stranger: Count = 5


class MergeSettings(Section):
    enabled: bool = True
    phrases: tuple[str, ...] = ("/merge", "lgtm, merge", "approved, merge")
    auto_kinds: tuple[Annotated[ActionableKind, Word], ...] = ()
    required_checks: tuple[Name, ...] = ()
    protected: tuple[str, ...] = ()
    method: Annotated[Literal["squash", "merge", "rebase"], Word] = "squash"
    max_files: Count = 5
    max_lines: Count = 100
    max_test_lines: Count = 600
    max_deleted_lines: Count = 200
    remind_hours: Seconds = 48


class BudgetSettings(Section):
    ticket_usd: Dollars = 10.0
    ticket_runs: Count = 20
    day_usd: Dollars = 100.0
    day_runs: Count = 200


class SandboxSettings(Section):
    enabled: bool = True
    read: tuple[File, ...] = ()
    env: tuple[Annotated[str, _looks_like(r"(?s)[A-Za-z_]\w*(=.*)?", '"NAME" or "NAME=value"')], ...] = ()
    hosts: tuple[Annotated[str, Word, _looks_like(r"\S+:\d{1,5}", '"localhost:5432"')], ...] = ()
    memory_mb: Annotated[int, Field(gt=0), Number] = 8192
    processes: Annotated[int, Field(gt=0), Number] = 2048
    disk_mb: Annotated[int, Field(gt=0), Number] = 32768


class TaskSettings(Section):
    name: Annotated[str, Word, _looks_like(r"[a-z0-9][\w-]*", '"weekly-docs"')]
    cron: Annotated[str, AfterValidator(_a_schedule)] | None = None
    interval: Seconds | None = None
    prompt: str | None = None
    kind: Annotated[ActionableKind, Word] = "chore"

    @model_validator(mode="after")
    def _has_one_schedule(self) -> Self:
        if self.cron and self.interval:
            raise ValueError("should have cron or interval, not both")
        if self.name in ("scan", "clean-up"):
            raise ValueError(f"cannot be named {self.name}, which is one of Towline's own jobs")
        if self.name != "docs" and not (self.prompt and (self.cron or self.interval)):
            raise ValueError('needs a prompt, and cron or interval; only the ready task "docs" has its own')
        return self


class Settings(Section):
    repo: Annotated[str, Word, _looks_like(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", '"owner/name"')] = ""
    mention: Mention | None = None
    authors: tuple[Login, ...] = ()
    signature: Annotated[str, _looks_like(r".{1,200}", "one line of at most 200 characters")] = "Towline"
    notice: Argv | None = None
    forge: ForgeSettings = Field(default_factory=ForgeSettings)
    agent: AgentSettings = Field(default_factory=AgentSettings)
    routes: dict[Mention, AgentChoice] = Field(default_factory=dict)
    work: WorkSettings = Field(default_factory=WorkSettings)
    triage: TriageSettings = Field(default_factory=TriageSettings)
    merge: MergeSettings = Field(default_factory=MergeSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    task: tuple[TaskSettings, ...] = ()

    @property
    def mentions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*([self.mention] if self.mention else []), *self.routes]))

    def _layers(self, role: Role, route: str | None) -> list[AgentChoice]:
        shared = self.agent.dev if role == "fix" else None
        # A mention chooses who does the work. A reviewer that the operator named stays independent of it.
        by_route = None if role == "review" and self.agent.review else self.routes.get(route or "")
        return [layer for layer in (self.agent, shared, getattr(self.agent, role), by_route) if layer]

    def agent_for(self, role: Role, route: str | None = None) -> AgentChoice:
        """`[agent]`, overridden by the role's table and then by the mention's."""
        chosen: dict[str, object] = {}
        for layer in self._layers(role, route):
            given = layer.model_fields_set & AgentChoice.model_fields.keys()
            if "driver" in given and layer.driver != chosen.get("driver", "opencode"):
                # Another driver cannot use this one's program or model.
                chosen = {key: value for key, value in chosen.items() if key.endswith("_seconds")}
            chosen |= {key: getattr(layer, key) for key in given}
        return AgentChoice().model_copy(update=chosen)

    def instructions_for(self, role: Role, route: str | None = None) -> tuple[Path, ...]:
        """Instructions add up: those for all roles come first."""
        return tuple(layer.instructions for layer in self._layers(role, route) if layer.instructions)

    @model_validator(mode="after")
    def _tasks_differ_in_name(self) -> Self:
        if len({task.name for task in self.task}) < len(self.task):
            raise ValueError("each task needs a name of its own")
        return self

    @model_validator(mode="after")
    def _drivers_have_a_program(self) -> Self:
        for route in (None, *self.routes):
            for role in ROLES:
                agent = self.agent_for(role, route)
                if agent.driver == "command" and not agent.command:
                    raise ValueError('the "command" driver needs agent.command')
                if agent.driver == "acp" and not (agent.command or agent.preset):
                    raise ValueError('the "acp" driver needs agent.preset or agent.command')
        return self
