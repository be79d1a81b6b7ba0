"""Pausing, resuming and triggering jobs. The store is the switch, so every host obeys it and a restart keeps it."""

from sqlalchemy import Connection

from towline.errors import Refusal
from towline.home import Home
from towline.operations import runtime
from towline.operations.shapes import Job, SwitchVerb
from towline.store import jobs

_SWITCHES = {"pause": jobs.pause, "resume": jobs.resume, "trigger": jobs.trigger}


def switch(
    connection: Connection | None, home: Home, verb: SwitchVerb, name: str, repo: str | None = None
) -> list[Job]:
    """The jobs of that name, in one repository or in all, as they now stand."""
    if connection is None:
        raise Refusal("Towline is not running, and never has on this home. Start it with `towline run`.")
    repos = _SWITCHES[verb](connection, name, repo)
    if verb == "trigger" and not any(runtime.is_served(connection, home, each) for each in repos):
        raise Refusal("Towline is not running, so nothing would run the job. Start it with `towline run`.")
    return [
        job for job in runtime.jobs(connection, home) if job["name"] == name.strip().lower() and job["repo"] in repos
    ]
