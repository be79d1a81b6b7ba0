"""Finds a project's set-up, format and test commands from its lock files and scripts. It runs none of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from towline.operations.setup.detection import compiled, make, node, python
from towline.operations.setup.detection.project import Commands, Project

DETECTORS = (python.detect, node.detect, compiled.go, compiled.rust, compiled.maven, compiled.gradle)


@dataclass(frozen=True)
class Detected:
    tools: list[str]
    values: dict[str, Any]
    """Settings, by dotted key."""


def detect(folder: Path) -> Detected:
    project = Project(folder)
    found = [commands for detector in DETECTORS if (commands := detector(project))]
    # A manifest that is only there for a linter or the docs should not cost every ticket an installation.
    tested = [commands for commands in found if commands.checks]
    chosen = tested or [*found, *filter(None, [make.detect(project, found)])]
    return Detected([commands.tool for commands in chosen], _values(chosen))


def _values(chosen: list[Commands]) -> dict[str, Any]:
    values = {
        "work.setup": [argv for commands in chosen for argv in commands.setup],
        "work.format": [argv for commands in chosen for argv in commands.format],
        "work.checks": [argv for commands in chosen for argv in commands.checks],
        "sandbox.env": [variable for commands in chosen for variable in commands.env],
    }
    return {key: value for key, value in values.items() if value}
