"""What `doctor` checks on this machine: git, the store, the disk, the sandbox, the agents and the commands."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import AsyncIterator, Iterator

from towline.agents import Agents
from towline.agents.launch import EXPOSED
from towline.errors import Problem
from towline.home import Home
from towline.operations.heartbeats import beats
from towline.operations.setup.findings import Finding, from_problem
from towline.sandbox import Job, Sandbox, diagnosis
from towline.settings.model import ROLES, AgentChoice, Settings, WorkSettings
from towline.store.database import Database
from towline.store.migrating import check_file

OLDEST_GIT = (2, 38)


def git() -> Finding:
    remedy = "Install git {}.{} or later.".format(*OLDEST_GIT)
    if not shutil.which("git"):
        return Finding("git", "failed", "git is not on PATH", remedy)
    said = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    is_recent = tuple(map(int, re.findall(r"\d+", said)[:2])) >= OLDEST_GIT
    return Finding("git", "ok", said) if is_recent else Finding("git", "failed", said, remedy)


def disk(home: Home, work: WorkSettings) -> Finding:
    folder = next(path for path in (home.path, *home.path.parents) if os.path.exists(path))  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return Finding("disk", "failed", f"{folder} is not a folder that this user can write in", "Set TOWLINE_HOME.")
    free = shutil.disk_usage(folder).free // 2**20
    if free < work.min_free_mb:
        remedy = f"New work pauses under {work.min_free_mb:,} MB. Free some space, or move TOWLINE_HOME."
        return Finding("disk", "failed", f"{free:,} MB free for {home.path}", remedy)
    return Finding("disk", "ok", f"{free / 1024:,.1f} GB free for {home.path}")


def store(home: Home) -> Finding:
    try:
        database = Database(home.database_url)
        if database.revision() is None:
            return Finding("store", "ok", "nothing stored yet; no daemon is running")
        if database.file:
            check_file(database)
        with database.transaction() as connection:
            heard = beats(connection, home, time.time())
    except Problem as problem:
        return from_problem("store", problem, "Check TOWLINE_HOME and TOWLINE_DATABASE_URL.")
    daemon = "a" if any(beat.state == "running" for beat in heard) else "no"
    return Finding("store", "ok", f"{database.name}; {daemon} daemon is running")


async def confinement(sandbox: Sandbox) -> Finding:
    try:
        await sandbox.probe()
    except Problem as problem:
        return from_problem("sandbox", problem, diagnosis.OR_UNCONFINED)
    if sandbox.confined:
        return Finding("sandbox", "ok", "bubblewrap works")
    detail = "off: agents and checks can reach all that this user can, and no stranger's text is taken"
    return Finding("sandbox", "warning", detail, "Remove enabled = false from [sandbox].")


def _users_of_agents(settings: Settings) -> dict[AgentChoice, list[str]]:
    users: dict[AgentChoice, list[str]] = {}
    for route in (None, *settings.routes):
        for role in ROLES:
            choice = settings.agent_for(role, route)
            if route is None or choice not in users:
                users.setdefault(choice, []).append(route or role)
    if model := settings.agent.media_model:
        users.setdefault(AgentChoice(model=model, expose_login=settings.agent.expose_login), []).append("media")
    return users


async def agents(home: Home, settings: Settings, sandbox: Sandbox) -> AsyncIterator[Finding]:
    drivers, users = Agents(home), _users_of_agents(settings)
    for choice, names in users.items():
        whose = f"{', '.join(names)}: " if len(users) > 1 else ""
        try:
            line = whose + await drivers.check(choice, sandbox)
        except Problem as problem:
            yield from_problem("agent", f"{whose}{problem}", "Correct [agent] in towline.toml.")
        else:
            remedy = "To hide the login, use an API key with OpenCode or a preset, and remove expose_login."
            yield Finding("agent", "warning", line, remedy) if EXPOSED in line else Finding("agent", "ok", line)


def instructions(settings: Settings) -> Iterator[Finding]:
    routes = (None, *settings.routes)
    files = {file for route in routes for role in ROLES for file in settings.instructions_for(role, route)}
    for file in sorted(files):
        if not (os.access(file, os.R_OK) and file.is_file() and file.stat().st_size):
            yield Finding("instructions", "failed", f"{file} is missing or empty", "Write it, or remove the setting.")


async def commands(work: WorkSettings, sandbox: Sandbox) -> Finding:
    # A program named by a relative path is in the repository, or made by the set-up.
    programs = {argv[0] for argv in (*work.setup, *work.format, *work.checks) if argv[0].find("/") <= 0}
    look_for = 'for name; do command -v "$name" >/dev/null || echo "$name"; done'
    done = await sandbox.run(Job(["/bin/sh", "-c", look_for, "sh", *sorted(programs)]), timeout=30)
    if missing := done.stdout.splitlines():
        remedy = "Install it and put it on the daemon's PATH, outside the checkout. Or correct [work] in towline.toml."
        return Finding("commands", "failed", f"not found in the sandbox: {', '.join(missing)}", remedy)
    if not work.checks:
        remedy = "Set work.checks in towline.toml, or run `towline init`."
        return Finding("commands", "warning", "no checks, so pull requests will say that nothing was run", remedy)
    return Finding("commands", "ok", "their programs are there; `towline doctor --trial` runs them on the base")
