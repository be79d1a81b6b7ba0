"""A ticket's latest verified change, read from this host's mirror."""

from contextlib import suppress

from towline.errors import Problem
from towline.home import Home
from towline.operations.detail import latest_proof, stored
from towline.operations.shapes import Diff
from towline.store.database import Database
from towline.text.secrets import scrub
from towline.text.visible import printable
from towline.workspace import patches
from towline.workspace.repository import Repository

MAX_BYTES = 500_000


async def diff(database: Database, home: Home, given: str) -> Diff:
    ticket = await database.read(stored, given)
    if (proof := latest_proof(ticket)) is None:
        return {"base": None, "commit": None, "patch": "", "note": "No change has passed verification yet"}
    note = "This host does not hold the commit; the pull request shows the diff"
    found: Diff = {"base": proof.base_commit, "commit": proof.commit, "patch": "", "note": note}
    if (mirror := home.repository(ticket.repo) / ("wiki.git" if ticket.work.wiki else "mirror.git")).exists():
        with suppress(Problem):
            patch = await patches.unified(Repository(mirror), proof.base_commit, proof.commit, MAX_BYTES)
            found["patch"], found["note"] = scrub(printable(patch)), None
    return found
