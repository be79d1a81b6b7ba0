"""A Makefile's usual targets, for projects whose language gave no test command."""

import re

from towline.operations.setup.detection.project import Argv, Commands, Project


def detect(project: Project, others: list[Commands]) -> Commands | None:
    rules = re.findall(r"(?m)^(\w[\w .-]*):(?!:?=)", project.text("GNUmakefile", "makefile", "Makefile"))
    targets = {target for rule in rules for target in rule.split()}

    def first(*names: str) -> list[Argv]:
        return [["make", name] for name in names if name in targets][:1]

    # Not `install`, which copies the program into the system.
    setup = first("setup", "deps", "bootstrap")
    formats = [] if any(commands.format for commands in others) else first("format", "fmt")
    checks = first("test", "check", "tests")
    return Commands("Make", setup, formats, checks) if checks else None
