"""The steps that work on the ticket's own clone: making it ready, and verifying what is in it."""

import asyncio
from contextlib import suppress

from towline import messages
from towline.core import once
from towline.core.events import Prepared
from towline.core.proof import Proof
from towline.core.steps import Prepare, TheIssue
from towline.effects import wiki
from towline.effects.context import Context, missing_branch
from towline.errors import Refusal
from towline.forge.protocol import Gone


async def prepare(context: Context, step: Prepare) -> Prepared:
    site, ticket, workspace = context.site, context.ticket, context.workspace
    is_first, branch = not ticket.work.pinned, ticket.work.branch
    base = await wiki.branch_of(site) if ticket.work.wiki and is_first else context.base
    fetched, rivals, _ = await asyncio.gather(
        context.mirror.fetch(f"refs/heads/{base}", f"refs/heads/{branch}"),
        _rivals(context),
        _check_rules(context, base),
    )
    if rivals and ticket.brief.requester is None and ticket.origin.master is None:
        return Prepared(base, rivals=rivals)
    tip, remote = fetched.get(f"refs/heads/{base}"), fetched.get(f"refs/heads/{branch}")
    if tip is None:
        raise missing_branch(base)
    if ticket.brief.is_pull and remote is None:
        raise Refusal(f"The pull request's branch `{branch}` no longer exists")

    if is_first or await _was_rewritten(context, remote):
        await workspace.remove()
    await workspace.create(remote if remote and (ticket.publication or ticket.brief.is_pull) else tip, branch)
    conflicts = await workspace.merge(remote, f"Merge the new commits of {branch}") if remote else ()
    if step.discard and ticket.publication:
        await workspace.revert_to(await context.mirror.repository.fork_point(tip, remote or ticket.publication.commit))
    if not conflicts and (step.merge_base or step.discard):
        conflicts = await workspace.merge(tip, f"Merge {base} into {branch}")

    # Later on it is the change that broke the set-up, and verification sends that back to the agent.
    if (failed := await workspace.set_up()) and is_first and isinstance(step.cause, TheIssue):
        output = "\n".join(f"    {line}" for line in failed.output.splitlines())
        raise Refusal(f"The set-up command `{failed.command}` fails on `{base}`; mend that or `work.setup`\n{output}")
    published = ticket.publication.commit if ticket.publication else None
    moved = step.cause is None and (remote != published or await workspace.has_unpushed_work())
    return Prepared(base, conflicts, moved, rivals)


async def _rivals(context: Context) -> tuple[int, ...]:
    ticket = context.ticket
    if ticket.work.pinned or once.RIVALS in ticket.once:
        return ()
    pulls = await context.site.forge.closing_pulls(ticket.number)
    return tuple(pull.number for pull in pulls if pull.from_fork or pull.branch != ticket.work.branch)


async def _check_rules(context: Context, base: str) -> None:
    site = context.site
    if context.ticket.work.wiki:
        return
    # The fetch says so, in better words, if there is no such branch.
    with suppress(Gone):
        if (await site.forge.rules(base)).signed_commits and not site.settings.work.signing_key:
            raise Refusal(f"The rules of `{base}` require signed commits. Set `work.signing_key` in towline.toml")


async def _was_rewritten(context: Context, remote: str | None) -> bool:
    """After a person's force push, merging would bring back the commits that they dropped."""
    publication, workspace = context.ticket.publication, context.workspace
    if not (publication and remote and remote != publication.commit and workspace.exists):
        return False
    if await context.mirror.repository.fork_point(remote, publication.commit) == publication.commit:
        return False
    return not await workspace.has_unpushed_work()


async def verify(context: Context) -> Proof:
    ticket, base = context.ticket, await context.base_tip()
    # A person's commits were fetched when the workspace was prepared; any others are Towline's own.
    remote = (await context.mirror.refs()).get(f"refs/heads/{ticket.work.branch}")
    return await context.workspace.verify(base, remote, messages.plain(ticket.work.title or ticket.brief.title))
