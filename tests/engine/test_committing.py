"""Admission, budgets, the pace and taking over, on both databases and without a daemon."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from towline.core import stances, steps
from towline.core.effects import React, Say
from towline.core.events import Mishap
from towline.core.policy import Policy
from towline.core.ticket import Ticket
from towline.engine import committing, pacing
from towline.engine.admission import admit
from towline.settings.model import Settings
from towline.store import hosts, ledger, outbox, repositories, tickets

POLICY = Policy(Settings.model_validate({"budget": {"day_runs": 3}}))
STEP = steps.Investigate(session="s")


@pytest.fixture
def connection(database):
    with database.transaction(write=True) as connection:
        yield connection


def queue(connection, number, *errands, repo="a/x", priority=outbox.NEW):
    """A ticket that waits for a slot, or has those errands instead."""
    blank = tickets.lock(connection, repo, number, 0)
    ticket = replace(blank, job="investigate", serial=9, step=STEP, stance=stances.Working(9, began=False))
    tickets.save(connection, blank, ticket, "Test", 0)
    outbox.add(connection, ticket, tuple(enumerate(errands)) or ((9, STEP),), priority, number)


def admitted(connection, host="one", slots=1):
    started = []
    admit(connection, host, ["a/x", "a/y"], slots, lambda _, *effect: started.append(effect))
    return [(outbox.get(connection, *effect), effect[1]) for effect in started]


def numbers(started):
    return [pending.number for pending, _ in started]


def test_slots_go_by_priority_then_to_the_repository_with_fewest_then_by_age(connection):
    queue(connection, 1, priority=outbox.UNASKED)
    queue(connection, 2), queue(connection, 3), queue(connection, 4, repo="a/y")
    queue(connection, 5, priority=outbox.CONTINUING)
    assert numbers(admitted(connection, slots=4)) == [5, 4, 2, 3]
    assert numbers(admitted(connection, slots=4)) == []


@pytest.mark.parametrize(("unstarted", "first"), [((2, 3), 1), ((2,), 2)])
def test_a_childs_review_goes_first_until_the_last_children_fit_the_slots(connection, unstarted, first):
    queue(connection, 1, priority=outbox.CHILDS_REVIEW)
    for number in unstarted:
        queue(connection, number)
    assert numbers(admitted(connection, slots=1)) == [first]


def test_a_ticket_stays_with_the_host_that_first_gave_it_a_slot(connection):
    queue(connection, 1)
    ((_, dispatch),) = admitted(connection, "one")
    outbox.release(connection, [dispatch])
    assert numbers(admitted(connection, "two")) == [] and numbers(admitted(connection, "one")) == [1]


def test_comments_go_out_one_by_one_on_any_host_but_a_reaction_does_not_wait(connection):
    errands = Say(1, "note", "first"), Say(1, "note", "second"), React(1, None)
    queue(connection, 1, *errands)
    started = admitted(connection, "one")
    assert [pending.effect for pending, _ in started] == [errands[0], errands[2]]
    assert admitted(connection, "two") == []
    outbox.drop(connection, started[0][0].id)
    assert [pending.effect for pending, _ in admitted(connection, "two")] == [errands[1]]


def test_an_outcome_counts_once(connection):
    queue(connection, 1)
    ((pending, dispatch),) = admitted(connection)
    assert committing.end(connection, pending, "an earlier dispatch", Mishap("No"), POLICY) is None
    assert committing.end(connection, pending, dispatch, Mishap("No"), POLICY).decision.ticket.attempts == 1
    assert committing.end(connection, pending, dispatch, Mishap("No"), POLICY) is None


@pytest.mark.anyio
async def test_hosts_side_by_side_cannot_overshoot_the_days_budget(database, connect, url):
    for number in range(8):
        await database.write(queue, number)
    started = await database.write(admitted, slots=8)
    begun = await asyncio.gather(*(connect(url).write(committing.begin, p, None, POLICY) for p, _ in started))
    assert sorted(each.decision.ticket.status for each in begun) == ["blocked"] * 5 + ["running"] * 3


@pytest.mark.anyio
async def test_hosts_share_one_pace(database, connect, url):
    both = database, connect(url)
    waits = await asyncio.gather(*(each.write(pacing.take, "forge", 1000) for each in both for _ in range(30)))
    assert waits.count(0) == 45
    assert await database.write(pacing.take, "another forge", 1000) == 0
    assert await database.write(pacing.take, "forge", 1000 + max(waits)) == 0


def test_a_dead_hosts_step_starts_again_elsewhere_and_its_cost_is_kept(connection):
    hosts.join(connection, "one", "", "term", 30)
    queue(connection, 1)
    ((pending, dispatch),) = admitted(connection, "one")
    committing.begin(connection, pending, None, POLICY)
    ledger.charge(connection, pending.id, "model", 0.25, 100)
    assert committing.adopt(connection, "a/x", 1, POLICY) is None
    assert hosts.retire(connection, *hosts.members(connection))
    assert hosts.stranded(connection, "a/x") == [1]
    ticket = committing.adopt(connection, "a/x", 1, POLICY).decision.ticket
    assert (ticket.spend.usd, ticket.attempts, ticket.work.workspace) == (
        0.25,
        0,
        Ticket("a/x", 1, 0).work.workspace + 1,
    )
    assert [each.serial for each, _ in admitted(connection, "two", slots=2)] == [ticket.stance.effect]
    assert committing.end(connection, pending, dispatch, Mishap("Late"), POLICY) is None


def test_a_host_that_no_longer_serves_a_repository_gives_up_its_tickets_once_another_does(connection):
    hosts.join(connection, "one", "", "term", 30)
    repositories.register(connection, "a/x", Path("towline.toml"))
    queue(connection, 1), admitted(connection, "one")
    hosts.abandon(connection, "one", ["a/y"])
    assert hosts.stranded(connection, "a/x") == []
    hosts.claim_polling(connection, "two", ["a/x"])
    hosts.abandon(connection, "one", ["a/x"])
    assert hosts.stranded(connection, "a/x") == []
    hosts.abandon(connection, "one", ["a/y"])
    assert hosts.stranded(connection, "a/x") == [1]


def test_a_host_that_waits_for_a_hold_goes_before_the_one_that_had_it(connection):
    assert hosts.take(connection, "merge", "one", "a") and not hosts.take(connection, "merge", "two", "b")
    hosts.give_back(connection, "a")
    assert not hosts.take(connection, "merge", "one", "c") and hosts.take(connection, "merge", "two", "b")
    hosts.give_back(connection, "b")
    assert hosts.take(connection, "merge", "one", "c")


def test_a_host_that_renews_at_the_last_moment_is_not_retired(connection):
    hosts.join(connection, "one", "", "term", 30)
    (seen,) = hosts.members(connection)
    assert hosts.renew(connection, "one", "term")
    assert not hosts.retire(connection, seen) and hosts.term_of(connection, "one") == "term"
