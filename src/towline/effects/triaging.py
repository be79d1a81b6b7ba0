"""Likely duplicates for the triage agent, and posting its report."""

import math
import re
import time
from collections import Counter

from towline import messages
from towline.core.events import Done
from towline.core.labels import MASTER
from towline.core.reports import TriageReport
from towline.core.starting import ADDENDUM
from towline.effects.context import Context
from towline.effects.ensuring import ensure_comment
from towline.effects.observing import read_labels
from towline.effects.showing import put_labels, take_off_label
from towline.overlapping import side_by_side
from towline.store import repositories
from towline.text import markers
from towline.text.secrets import scrub

SIMILAR = 8


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w{3,}", text.casefold())}


def most_alike(title: str, titles: dict[int, str]) -> dict[int, str]:
    """A shared word counts for more the rarer it is."""
    wanted = _words(title)
    shared = {number: wanted & _words(other) for number, other in titles.items()}
    uses = Counter(word for words in shared.values() for word in words)
    scores = {n: sum(math.log(1 + len(titles) / uses[word]) for word in words) for n, words in shared.items() if words}
    return {number: titles[number] for number in sorted(scores, key=scores.__getitem__, reverse=True)[:SIMILAR]}


async def similar_issues(context: Context) -> dict[int, str]:
    site = context.site
    if not (await site.database.read(repositories.get, site.name)).indexed:
        titles = {issue.number: scrub(issue.title) for issue in await site.forge.issues()}
        await site.database.write(repositories.index_titles, site.name, titles)
        await site.database.write(repositories.note, site.name, indexed=True)
    earlier = await site.database.read(repositories.titles, site.name, context.ticket.number)
    return most_alike(context.ticket.brief.title, earlier)


async def post_triage(context: Context, report: TriageReport) -> Done:
    site, ticket = context.site, context.ticket
    areas = [area for area in site.settings.triage.areas if area.removeprefix("area/") in report.areas]
    areas = [area.removeprefix("area/") for area in areas]
    key = f"{ticket.post_key(0)}-triage-{ticket.spend.runs}"
    body = context.message("triage", key, report=report, areas=areas, author=ticket.brief.author.login)
    posting = ensure_comment(context, ticket.number, body, key)
    if report.decision in ("duplicate", "refuse"):
        await posting
    else:
        await side_by_side(posting, _label(context, report.kind, areas), _add_addendum(context, report, areas))
    if report.decision == "duplicate":
        await site.forge.close_issue(ticket.number, "duplicate")
    return Done()


async def _label(context: Context, kind: str | None, areas: list[str]) -> None:
    applied = await read_labels(context.site, context.ticket)
    present = {label.name for label in applied}
    kinds = {name for name in present if name.startswith("kind/")} - {MASTER}
    wanted = {f"area/{area}" for area in areas}
    # A maintainer's choice of kind stands.
    if kind and not kinds & context.site.policy.trusted_labels(applied) - {"kind/triage"}:
        wanted.add(f"kind/{kind}")
        for name in kinds - wanted:
            await take_off_label(context, name)
    await put_labels(context, sorted(wanted - present))


async def _add_addendum(context: Context, report: TriageReport, areas: list[str]) -> None:
    if not context.site.settings.triage.addendum:
        return None
    forge, number = context.site.forge, context.ticket.number
    content = messages.render("addendum", report=report, areas=areas, date=time.strftime("%Y-%m-%d", time.gmtime()))
    body = (await forge.issue(number)).body
    try:
        updated = markers.write_block(body, ADDENDUM, content)
    except markers.DamagedBlock as damage:
        return context.log(f"The addendum was left out: {damage}")
    if updated != body and len(updated) < 65_000:
        await forge.edit_issue(number, updated)
    return None
