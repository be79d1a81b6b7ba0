"""Reads all that `core` may need to know of one subject."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from towline.core import labels, triaging, world
from towline.core.commands import may_address_us
from towline.core.events import Observed, PullFacts
from towline.core.facts import GHOST, BranchRules, Check, Comment, Edit, Label, Person, Pull
from towline.core.ticket import Ticket
from towline.core.utterances import utterances
from towline.effects.children import with_batch
from towline.effects.site import Site
from towline.overlapping import side_by_side
from towline.store import posts
from towline.text import markers
from towline.text.secrets import scrub

T = TypeVar("T")
OWN_LABEL = "label:"


async def _just(value: T) -> T:
    return value


async def read_pull(site: Site, number: int, commit: str | None) -> PullFacts:
    """What no repository-wide feed reports."""
    forge = site.forge
    checks = forge.checks(commit) if commit else _just(list[Check]())
    pull, reviews, found = await asyncio.gather(forge.pull(number), forge.reviews(number), checks)
    return PullFacts(pull, tuple(reviews), tuple(found), commit)


async def observe(site: Site, ticket: Ticket, recorded: dict[str, str] | None = None) -> Observed:
    """`recorded` is the ticket's posts, for a caller that has just read them."""
    if recorded is None:
        recorded = await site.database.read(posts.of_ticket, ticket.key)
    # What the last look needed in a second round trip goes out with the first. The forge remembers permissions.
    regulars = (person for person in (ticket.brief.author, ticket.brief.requester) if person)
    seen, labellers, _ = await side_by_side(
        _read(site, ticket),
        site.forge.labellers(ticket.number) if ticket.kind and ticket.is_live else _just(dict[str, Edit]()),
        site.with_permissions(regulars),
    )
    if seen.pull and seen.pull.pull.state == "open" and not seen.issue.open:
        # The reads ran side by side, and a merge between them would look like an issue that someone closed.
        seen = await _read(site, ticket)
    seen = await _with_labellers(site, ticket, seen, recorded, labellers)
    seen = await _with_permissions(site, ticket, seen)
    is_edited = world.unweighed_edit(ticket, seen.issue)
    if is_edited or _may_start_work(site, ticket, seen) or triaging.is_about_to_start(ticket, seen.issue, site.policy):
        # After triage, the editor is usually Towline.
        likely = [site.repository.me] if ticket.triage else []
        edits, _ = await side_by_side(site.forge.edits(ticket.number), site.with_permissions(likely))
        people = await site.with_permissions(edit.by for edit in edits)
        seen = replace(seen, edits=tuple(replace(edit, by=people[edit.by]) for edit in edits))
    return await with_batch(site, ticket, seen)


async def read_talk(site: Site, ticket: Ticket) -> Observed:
    """What has been said, and by whom. It is enough for a prompt, and not for a decision."""
    return await _with_permissions(site, ticket, await _read(site, ticket, with_ci=False))


async def read_labels(site: Site, ticket: Ticket) -> tuple[Label, ...]:
    """The issue's labels, and who applied those for which it matters."""
    issue, recorded = await side_by_side(
        site.forge.issue(ticket.number), site.database.read(posts.of_ticket, ticket.key)
    )
    seen = await _with_labellers(site, ticket, Observed(issue), recorded, {})
    return (await _with_permissions(site, ticket, seen)).issue.labels


async def _read(site: Site, ticket: Ticket, *, with_ci: bool = True) -> Observed:
    forge, publication = site.forge, ticket.publication
    # A transferred issue's comments are merely not found. The issue itself says what became of it.
    issue, beside, comments = await side_by_side(
        forge.issue(ticket.number),
        _read_own_pull(site, ticket, with_ci=with_ci and ticket.is_live) if publication else _just(None),
        forge.comments(ticket.number),
    )
    if issue.is_pull:
        facts, inline = await asyncio.gather(read_pull(site, issue.number, None), forge.inline_comments(issue.number))
        beside = facts, inline
    issue = replace(issue, title=scrub(issue.title), body=scrub(issue.body))
    everything = (*comments, *(beside[1] if beside else ()))
    return Observed(issue, everything, beside[0] if beside else None, steady_since=site.steady_since)


async def _read_own_pull(site: Site, ticket: Ticket, *, with_ci: bool) -> tuple[PullFacts, list[Comment]]:
    assert ticket.publication
    forge, number, commit = site.forge, ticket.publication.pull, ticket.publication.commit
    if ticket.work.wiki:
        proposal = Pull(number, "", "", GHOST, commit, ticket.work.branch, site.base_of(ticket), mergeability="clean")
        return PullFacts(proposal, commit=commit), []
    facts, rules, comments, inline = await asyncio.gather(
        read_pull(site, number, commit if with_ci else None),
        forge.rules(site.base_of(ticket)) if with_ci else _just(BranchRules()),
        forge.comments(number),
        forge.inline_comments(number),
    )
    return replace(facts, rules=rules), comments + inline


async def _with_labellers(
    site: Site, ticket: Ticket, seen: Observed, recorded: dict[str, str], read_early: dict[str, Edit]
) -> Observed:
    async def attributed(number: int, applied: tuple[Label, ...]) -> tuple[Label, ...]:
        if not (weighty := {label.name for label in applied if labels.who_applied_matters(label.name)}):
            return applied
        is_known = number == ticket.number and weighty <= read_early.keys()
        by = read_early if is_known else await site.forge.labellers(number)
        # Towline may add or remove one of its own while we read, so both the records before and after count.
        ours = recorded | await site.database.read(posts.of_ticket, ticket.key) if number == ticket.number else {}
        theirs = {name: e for name, e in by.items() if e.by.id != site.policy.me or OWN_LABEL + name not in ours}
        return tuple(Label(x.name, theirs[x.name].by, theirs[x.name].at) if x.name in theirs else x for x in applied)

    seen = replace(seen, issue=replace(seen.issue, labels=await attributed(ticket.number, seen.issue.labels)))
    if seen.pull is None:
        return seen
    pull = seen.pull.pull
    on_pull = seen.issue.labels if seen.issue.is_pull else await attributed(pull.number, pull.labels)
    return replace(seen, pull=replace(seen.pull, pull=replace(pull, labels=on_pull)))


def _speakers(site: Site, ticket: Ticket, seen: Observed) -> Iterator[Person]:
    """A long thread has hundreds of strangers. They are asked about again when they say something new, or hourly."""
    for said in utterances(seen):
        is_spent = said.comment is not None and said.id in ticket.seen and site.forge.was_stranger(said.author)
        if not is_spent and markers.key_of(said.body) is None:
            yield said.author


async def _with_permissions(site: Site, ticket: Ticket, seen: Observed) -> Observed:
    issue, facts = seen.issue, seen.pull
    applied = issue.labels + (facts.pull.labels if facts else ())
    people = await site.with_permissions((*_speakers(site, ticket, seen), *(x.by for x in applied if x.by)))

    def known(person: Person) -> Person:
        return people.get(person, person)

    def relabelled(found: tuple[Label, ...]) -> tuple[Label, ...]:
        return tuple(replace(label, by=known(label.by)) if label.by else label for label in found)

    def cleaned(comment: Comment) -> Comment:
        """No rule and no agent reads a bystander's words, and dropping them is quicker than scrubbing them."""
        author = known(comment.author)
        is_read = author.can_write or author.id in (issue.author.id, site.repository.me.id)
        return replace(comment, author=author, body=scrub(comment.body) if is_read else "")

    if facts:
        reviews = tuple(replace(r, author=known(r.author), body=scrub(r.body)) for r in facts.reviews)
        facts = replace(facts, reviews=reviews, pull=replace(facts.pull, labels=relabelled(facts.pull.labels)))
    return replace(
        seen,
        issue=replace(issue, author=known(issue.author), labels=relabelled(issue.labels)),
        comments=tuple(map(cleaned, seen.comments)),
        pull=facts,
    )


def _may_start_work(site: Site, ticket: Ticket, seen: Observed) -> bool:
    """Edits matter to a request in the body, and to one that adopts a stranger's text."""
    policy = site.policy
    body, *others = utterances(seen)
    stream = [body] if policy.trusts(seen.issue.author) else others
    return any(
        said.id not in ticket.seen
        and policy.trusts(said.author)
        and may_address_us(said.body, policy.settings.mentions)
        for said in stream
    )
