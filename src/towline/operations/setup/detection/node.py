"""npm, pnpm, Yarn or Bun, with the scripts of `package.json`."""

import json
import re

from towline.operations.setup.detection.project import Argv, Commands, Project

LOCKS = {"pnpm": ["pnpm-lock.yaml"], "bun": ["bun.lock", "bun.lockb"], "yarn": ["yarn.lock"]}
LOCKS["npm"] = ["package-lock.json", "npm-shrinkwrap.json"]


def _install(project: Project, manager: str) -> Argv:
    if not project.files(*LOCKS[manager]):
        return [manager, "install"]
    if manager == "npm":
        return ["npm", "ci"]
    is_berry = manager == "yarn" and "__metadata:" in project.text("yarn.lock")
    return [manager, "install", "--immutable" if is_berry else "--frozen-lockfile"]


def detect(project: Project) -> Commands | None:
    if not project.files("package.json"):
        return None
    package = project.table("package.json", json.loads)
    locked = [name for name, locks in LOCKS.items() if project.files(*locks)]
    named = package["packageManager"].text.partition("@")[0]
    manager = next(name for name in (named, *locked, "npm") if name in LOCKS)

    def script(*names: str, unless: str) -> list[Argv]:
        bodies = {name: package["scripts"][name].text for name in names}
        return [[manager, "run", name] for name, body in bodies.items() if body and not re.search(unless, body)][:1]

    formats = script("format", "fmt", "format:fix", "format:write", "prettier", unless=r"--check|--list-different")
    tests = script("test", "test:ci", "test:unit", unless=r"no test specified|--watch(?!\S*=false)")
    static = [*script("lint", unless="--fix|--write"), *script("typecheck", "type-check", unless="--watch")]
    return Commands(f"Node ({manager})", [_install(project, manager)], formats, [*static, *tests] if tests else [])
