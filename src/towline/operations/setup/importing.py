"""Reads the settings of opencode2-automation, for people who move over from it."""

import json
from pathlib import Path
from typing import Any

from towline.errors import BadSetup

PATH = Path(".opencode/automation.json")
RENAMED = {
    "model": "agent.model",
    "mediaModel.model": "agent.media_model",
    "systemPromptFile": "agent.instructions",
    "sessionTimeoutSeconds": "agent.timeout_seconds",
    "trigger": "mention",
    "authors": "authors",
    "signature": "signature",
    "baseBranch": "work.base",
    "commandTimeoutSeconds": "work.timeout_seconds",
    "autoMerge.enabled": "merge.enabled",
    "autoMerge.method": "merge.method",
    "autoMerge.comments": "merge.phrases",
}
DEFAULT_TRIGGER = "@opencodebot"


def _flattened(table: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{name}": inner for name, inner in value.items()} if isinstance(value, dict) else {key: value}
    return {key: value for key, value in flat.items() if value is not None}


def read(file: Path) -> tuple[dict[str, Any], list[str]]:
    """Its settings under Towline's keys, and the keys that were left out."""
    try:
        table = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BadSetup(f"{file} is not valid JSON ({error}). Mend it, or move it away.") from None
    if not isinstance(table, dict):
        raise BadSetup(f"{file} should hold a JSON object. Mend it, or move it away.")
    # People are used to the trigger, also where the file never had to name it.
    given = {"trigger": DEFAULT_TRIGGER} | _flattened(table)
    values = {ours: given.pop(theirs) for theirs, ours in RENAMED.items() if theirs in given}
    if (check := given.pop("check", None)) is not None:
        values["work.checks"] = [] if check is False else [check]
    return values, list(given)
