"""A webhook says where to look, sooner than the next poll would."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from towline.effects.site import Site
from towline.engine.intake import worth_a_look
from towline.forge.protocol import Activity
from towline.forge.webhook import Delivery
from towline.store import signals
from towline.store.signals import Signal

if TYPE_CHECKING:
    from towline.engine.loop import Engine

MOST_NAMED = 50
ECHO_SECONDS = 2.0
NOTHING_NEW = Activity((), (), 0)


async def deliver(engine: "Engine", delivery: Delivery) -> None:
    sites = [site for site in engine.sites.values() if site.repository.id == delivery.repo_id]
    if engine.database.is_shared and not any(site.name in engine.poller.polled for site in sites):
        named = ((), ()) if sites else (delivery.numbers[:MOST_NAMED], delivery.commits[:MOST_NAMED])
        signal = Signal(engine.host, hook=delivery.repo_id, numbers=named[0], commits=named[1])
        await engine.database.write(signals.send, signal)
    for site in sites:
        engine.poller.note_delivery(site)
        for number in await _subjects(engine, site, delivery):
            engine.looks.want(site, number)


async def _subjects(engine: "Engine", site: Site, delivery: Delivery) -> set[int]:
    activity = delivery.activity or NOTHING_NEW
    if any(site.policy.own_key(comment.author, comment.body) for comment in activity.comments):
        return set()
    if site.name in engine.poller.paused:
        activity = NOTHING_NEW
    find = partial(worth_a_look, site, activity, delivery.numbers, delivery.commits, check=delivery.check)
    numbers = await find()
    if delivery.changed_by != site.repository.me.id:
        return numbers
    # Most likely the echo of a step's own write, and that step is about to look anyway. But a person may share the
    # account, so the look is only put off.
    seen = await asyncio.gather(*(engine.looks.begins_within(site, number, ECHO_SECONDS) for number in numbers))
    return set() if all(seen) else await find()
