"""A wiki has no pull requests, so a change to it is proposed on the issue and pushed when it would be merged."""

from pathlib import Path

from towline.core.events import BranchMoved, Done
from towline.core.proof import Proof
from towline.core.records import Publication
from towline.effects.context import Context
from towline.effects.ensuring import ensure_comment
from towline.effects.site import Site
from towline.errors import Refusal
from towline.workspace import Workspace

PATCH_BYTES = 30_000


async def branch_of(site: Site) -> str:
    for branch in ("master", "main"):
        try:
            if await site.wiki.tip(branch):
                return branch
        except Refusal:
            break
    raise Refusal("The repository has no wiki yet. Create its first page, or turn off `work.wiki`")


async def code_to_read(context: Context) -> Path:
    """The code that the wiki describes, in a checkout that the agent can only read."""
    site, folder = context.site, context.site.home.ticket(context.ticket.key)
    path = folder / f"workspace-{context.ticket.work.workspace}-code"
    code = Workspace(path, site.mirror, site.sandbox, site.settings.work, None, site.author, context.log)
    if not code.exists:
        branch = site.default_base
        await code.create((await site.mirror.fetch(f"refs/heads/{branch}"))[f"refs/heads/{branch}"], "reading")
    return code.tree


async def propose(context: Context, proof: Proof) -> Publication:
    ticket, work = context.ticket, context.ticket.work
    patch = await context.mirror.patch(proof.base_commit, proof.commit, PATCH_BYTES)
    key = f"{ticket.post_key(0)}-wiki-{proof.commit}"
    body = context.message(
        "wiki", key, proof=proof, report=work.latest_report or work.first_report, patch=patch, limit=PATCH_BYTES
    )
    return Publication(ticket.number, ticket.brief.url, proof, await ensure_comment(context, ticket.number, body, key))


async def push(context: Context, commit: str) -> Done | BranchMoved:
    return Done() if await context.push(commit, context.base) else BranchMoved()
