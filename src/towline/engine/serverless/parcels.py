"""Unpublished work, packed to go from one runner to the next."""

import asyncio
import json
from dataclasses import asdict, dataclass, replace

import structlog

from towline.core.steps import Publish, Rest, Verify
from towline.core.ticket import Ticket
from towline.effects.site import Site
from towline.engine.patience import explain
from towline.errors import Outage, Problem, Refusal
from towline.text import secrets
from towline.workspace import Workspace
from towline.workspace.draft import STATE_FILE
from towline.workspace.repository import Repository
from towline.workspace.state import State

MAX_BYTES = 50 * 2**20
LFS_POINTER = b"version https://git-lfs"
log = structlog.get_logger()


@dataclass(frozen=True)
class Parcel:
    label: bytes
    """JSON: the workspace's state and the tree of its files, or why the work could not come along."""
    pack: bytes = b""
    """The git objects that the forge lacks."""


def _workspace(site: Site, ticket: Ticket) -> Workspace:
    return site.workspace(ticket, lambda _: None)


def _branches(site: Site, ticket: Ticket) -> tuple[str, str]:
    return f"refs/heads/{site.base_of(ticket)}", f"refs/heads/{ticket.work.branch}"


async def pack(site: Site, ticket: Ticket) -> Parcel | None:
    """None if the next runner can make the workspace from the forge. Nothing may be running in it."""
    try:
        return await _pack(site, ticket) if _workspace(site, ticket).exists else None
    except Problem as problem:
        cause = explain(problem)
        log.warning("unpublished work cannot be saved, and a later run does it again", ticket=ticket.key, cause=cause)
        return Parcel(json.dumps({"lost": cause}).encode())


async def _pack(site: Site, ticket: Ticket) -> Parcel | None:
    workspace, mirror = _workspace(site, ticket), site.mirror_of(ticket)
    kept = await workspace.keep()
    if not kept and not isinstance(ticket.step, Verify | Publish):
        return None
    state = State.load(workspace.path / STATE_FILE)
    tree = await mirror.repository.tree_of(kept or state.parents[0])
    # Earlier snapshots stay behind, unless the ticket still names them.
    named = {state.offered, ticket.publication and ticket.publication.commit, *(v.commit for v in ticket.verdicts)}
    snapshots = {key: made for key, made in state.snapshots.items() if key.startswith(tree) or made in named}
    fetched = await mirror.refs()
    wanted = [state.start, *state.parents, *snapshots.values()]
    wanted += [f"^{fetched[ref]}" for ref in _branches(site, ticket) if ref in fetched]
    objects = (await mirror.repository.git("rev-list", "--objects", *wanted, "--")).out
    await _scan(mirror.repository, objects)
    packed = await mirror.repository.git("pack-objects", "--stdout", "-q", stdin=objects, limit=MAX_BYTES)
    if packed.cut:
        raise Refusal(f"It is over {MAX_BYTES >> 20} MB")
    # `due` makes the workspace give the folder these files when it is next opened.
    state = replace(state, snapshots=snapshots, due=tree, prepared=None)
    return Parcel(json.dumps({"workspace": ticket.work.workspace, "state": asdict(state)}).encode(), packed.out)


async def _scan(repository: Repository, objects: bytes) -> None:
    """Whoever can read the repository can read the ref, so all that would leave is searched, names included."""
    files = await repository.read([line.split(b" ")[0].decode() for line in objects.split(b"\n") if line])
    if any(content.startswith(LFS_POINTER) for content in files.values()):
        raise Refusal("It holds Git LFS files")
    # Without NULs, a secret in UTF-16 reads as it does in ASCII.
    texts = (content.replace(b"\0", b"").decode(errors="replace") for content in (objects, *files.values()))
    if await asyncio.to_thread(any, map(secrets.found_in, texts)):
        raise Refusal("It holds a secret that Towline knows")


async def unpack(site: Site, ticket: Ticket, parcel: Parcel | None) -> bool:
    """Gives this runner what the ticket's next step expects to find. False if its work is lost."""
    mirror, label = site.mirror_of(ticket), json.loads(parcel.label) if parcel else {}
    if "lost" in label:
        return False
    if parcel or (ticket.publication and not isinstance(ticket.step, Rest)):
        await mirror.fetch(*_branches(site, ticket))
    if not parcel or label["workspace"] != ticket.work.workspace:
        return True
    workspace, state = _workspace(site, ticket), State(**label["state"])
    try:
        await mirror.repository.git("index-pack", "--stdin", stdin=parcel.pack)
        await workspace.create(state.parents[0], state.branch)
        state.save(workspace.path / STATE_FILE)
        await workspace.create(state.parents[0], state.branch)
    except Outage:
        raise
    except Problem as problem:
        log.warning("unpublished work no longer fits its base", ticket=ticket.key, cause=explain(problem))
        return False
    return True
