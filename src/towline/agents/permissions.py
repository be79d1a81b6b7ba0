"""Whether an agent may do something. Rules guide an agent; the boundary is the sandbox."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

from towline.agents.launch import READ_ONLY_ROLES
from towline.agents.protocol import Request
from towline.core.reports import Access
from towline.sandbox import Sandbox
from towline.settings.model import PermissionRule, Role
from towline.text.secrets import scrub

Effect = Literal["allow", "ask", "deny"]
OUTSIDE = "external_directory"
FILE_ACTIONS = ("read", "edit", OUTSIDE)
READING = ("read", "grep", "glob", "skill")
_OTHER_NAMES = {"bash": "shell", "write": "edit", "patch": "edit", "task": "subagent"}
_MAX_LINKS = 40


def tidy(rule: PermissionRule) -> PermissionRule:
    action = rule.action.strip().lower()
    return rule.model_copy(update={"action": _OTHER_NAMES.get(action, action), "resource": rule.resource.strip()})


def matches(pattern: str, text: str) -> bool:
    """OpenCode's wildcards: only `*` and `?` are special, and `git *` also matches a bare `git`."""
    pattern = pattern.replace("[", "[[]")
    return fnmatchcase(text, pattern) or (pattern.endswith(" *") and fnmatchcase(text, pattern[:-2]))


@dataclass(frozen=True)
class Places:
    """The file system as the agent sees it."""

    workspace: Path
    on_host: Path
    extra: tuple[Path, ...] = ()
    confined: bool = True

    def _link(self, path: Path) -> Path | None:
        if path.is_relative_to(self.workspace):
            path = self.on_host / path.relative_to(self.workspace)
        elif self.confined and not any(path.is_relative_to(folder) for folder in self.extra):
            return None  # The host's file of that name is not the sandbox's.
        try:
            return path.readlink()
        except (OSError, ValueError):
            return None

    def canonical(self, resource: str) -> Path:
        path, ahead, links = Path("/"), list(reversed((self.workspace / resource).parts)), 0
        while ahead:
            part = ahead.pop()
            path = path.parent if part == ".." else Path("/") if part.startswith("/") else path / part
            if links < _MAX_LINKS and (target := self._link(path)):
                path, links = path.parent, links + 1
                ahead += reversed(target.parts)
        return path

    def is_ours(self, path: Path) -> bool:
        private = (Path("/tmp"),) if self.confined else ()
        return any(path.is_relative_to(folder) for folder in (self.workspace, *private, *self.extra))

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.workspace) if path.is_relative_to(self.workspace) else path)


@dataclass(frozen=True)
class Policy:
    role: Role
    places: Places
    rules: tuple[PermissionRule, ...]
    """The operator's."""
    decided: Mapping[Access, bool]

    @classmethod
    def of(cls, request: Request, sandbox: Sandbox, workspace: Path) -> Self:
        extra = tuple(path.resolve() for path in (*request.readable, *sandbox.settings.read))
        places = Places(sandbox.workspace_inside(workspace.resolve()), workspace, extra, sandbox.confined)
        return cls(request.role, places, tuple(map(tidy, request.rules)), request.decided)

    def judge(self, action: str, resources: Sequence[str], project: Sequence[PermissionRule] = ()) -> bool | Access:
        """Yes, no, or what a person must be asked. `project` holds the repository's and the agent's own rules."""
        if self.role == "plan" or (self.role in READ_ONLY_ROLES and action not in (*READING, OUTSIDE)):
            return False
        effects: set[Effect] = set()
        names = []
        for resource in resources or ["*"]:
            if action in FILE_ACTIONS:
                path = self.places.canonical(resource)
                names.append(self.places.name(path))
                effects |= self._file_effects(action, (resource, names[-1], str(path)), path, project)
            else:
                names.append(resource)
                effects.add(self._effect(action, (resource,), project))
        access = Access(action, tuple(map(scrub, names)))
        if "deny" in effects:
            return False
        return self.decided.get(access, access if "ask" in effects else True)

    def judge_call(
        self, action: str, resources: Sequence[str], paths: Sequence[str], project: Sequence[PermissionRule] = ()
    ) -> bool | Access:
        """For a tool that also reads `paths`, as a search does."""
        verdict = self.judge(action, resources, project)
        return self.judge("read", paths, project) if verdict is True and paths else verdict

    def _file_effects(
        self, action: str, spellings: tuple[str, ...], path: Path, project: Sequence[PermissionRule]
    ) -> set[Effect]:
        if self.places.is_ours(path):
            return {self._effect(action, spellings, project, ours=True)}
        if self.role in READ_ONLY_ROLES:
            return {"deny"}
        # In a sandbox, whatever lies outside the workspace is there because builds need it.
        by_default: Effect = "allow" if self.places.confined else "ask"
        folder = (str(path), f"{path.parent}/*")
        outside = self._effect(OUTSIDE, folder, project, default=by_default)
        if outside == "ask" and self.decided.get(Access(OUTSIDE, folder[1:])):
            outside = "allow"
        return {outside, self._effect(action, spellings, project)}

    def _effect(
        self,
        action: str,
        spellings: Sequence[str],
        project: Sequence[PermissionRule],
        ours: bool = False,
        default: Effect = "allow",
    ) -> Effect:
        def applying(rules: Sequence[PermissionRule]) -> list[Effect]:
            return [
                rule.effect
                for rule in rules
                if matches(rule.action, action) and any(matches(rule.resource, name) for name in spellings)
                # A blanket rule asks about the rest of the machine. One that names a path means it.
                if not (ours and rule.effect == "ask" and rule.resource == "*")
            ]

        operators = applying(self.rules)
        # The project's rules follow OpenCode's order, where a later one is an exception. They only ever restrict.
        projects = [effect for effect in applying(project)[-1:] if effect != "allow"]
        return "deny" if "deny" in operators + projects else [default, *projects, *operators][-1]
