"""What the daemons last said of themselves, and what that shows to be wrong."""

import json
import os
import socket
from dataclasses import dataclass
from typing import Any, Literal

from towline.home import Home
from towline.operations.reading import Reader, rows

STALE_SECONDS = 15.0


@dataclass(frozen=True)
class Beat:
    """What a daemon last said of itself."""

    id: str
    name: str
    at: float
    slots: int
    state: Literal["running", "stale", "not_running"]
    repositories: dict[str, dict[str, Any]]
    unreadable: dict[str, str]


def _has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def beats(reader: Reader, home: Home, now: float) -> list[Beat]:
    here = home.path / "host"
    our_id = here.read_text().strip() if here.exists() else None
    found = []
    query = "SELECT id, name, heartbeat, slots, report FROM host ORDER BY name, id"
    for id, name, at, slots, text in rows(reader, query):
        state: Literal["running", "stale", "not_running"] = "running" if now - at <= STALE_SECONDS else "stale"
        try:
            report = dict(json.loads(text))
        except (ValueError, TypeError):
            report, state = {}, "stale"
        # A process id means something only on its own machine, and a container has a name of its own.
        if not at or ((id, name) == (our_id, socket.gethostname()) and "pid" in report and _has_ended(report["pid"])):
            state = "not_running"
        found.append(Beat(id, name, at, slots, state, report.get("repositories", {}), report.get("unreadable", {})))
    return found


def problems(heard: list[Beat], now: float) -> list[str]:
    """Everything that the heartbeats show to be wrong."""
    found = [] if any(beat.state != "not_running" for beat in heard) else ["Towline is not running"]
    for beat in heard:
        if beat.state == "stale":
            found.append(f"The daemon on {beat.name} has not reported for {now - beat.at:.0f} s")
        elif beat.state == "running":
            found += [f"{name}: {said['error']}" for name, said in beat.repositories.items() if said.get("error")]
            found += [f"{key} cannot be read: {error}" for key, error in beat.unreadable.items()]
    return list(dict.fromkeys(found))
