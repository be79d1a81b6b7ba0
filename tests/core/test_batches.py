from dataclasses import replace

import pytest

from tests.core.case import MAINTAINER, STRANGER, Case, awaiting_approval, coding
from towline.core.effects import Assign, Say, TickBoxes
from towline.core.events import Assigned, Child, Done
from towline.core.records import Origin
from towline.core.reports import TriageReport

MERGED = {"succeeded": True, "open": False, "status": "finished", "master": 12}
WORKING = {"taken_up": True, "status": "running", "master": 12}
FAILED = {"taken_up": True, "status": "failed", "master": 12, "reason": "All 3 attempts failed"}


def child(number, after=(), **fields):
    return Child(f"acme/widgets#{number}", tuple(f"acme/widgets#{n}" for n in after), **{"adopted": True, **fields})


def batch(*children):
    return Case().look(children=children).say("/orchestrate")


def started(case):
    return [errand.number for errand in case.errands(Assign) if errand.start]


def states(case):
    return [line.state for line in case.ticket.children]


def handed_over(case, *, start=True):
    return case.apply(Assigned(case.seen(), Origin(master=5), start, MAINTAINER))


def test_independent_children_start_together_and_once():
    case = batch(child(1), child(2))
    assert (started(case), case.errands(Assign)[0].requester) == ([1, 2], MAINTAINER)
    assert (started(case.look()), case.ticket.reason) == ([], "0 of 2 done; waiting for #1, #2")


def test_a_child_is_claimed_at_once_but_starts_after_what_it_waits_for_has_merged():
    case = batch(child(1), child(2, after=[1]))
    assert (case.errands(Assign)[1].start, states(case)) == (False, ["active", "held"])
    case.look(children=(child(1, **MERGED), child(2, after=[1], master=12)))
    assert (started(case), case.errands(TickBoxes)) == ([2], [TickBoxes(("acme/widgets#1",))])
    assert case.look().sent == []


@pytest.mark.parametrize("settled", [{"ticked": True}, {"open": False}])
def test_a_ticked_or_closed_child_is_skipped_and_holds_nobody_up(settled):
    assert started(batch(child(1, **settled), child(2, after=[1]))) == [2]


def test_a_child_can_wait_for_an_issue_outside_the_batch():
    case = batch(child(1, after=[9]), child(9, member=False))
    assert (started(case), states(case)) == ([], ["held"])
    assert started(case.look(children=(child(1, after=[9]), child(9, member=False, open=False)))) == [1]


def test_a_failed_child_holds_up_only_its_dependants_and_what_is_left_is_listed_once():
    case = batch(child(1, **FAILED), child(2, after=[1]), child(3))
    assert (started(case), case.said, states(case)) == ([3], [], ["stuck", "held", "active"])
    [left] = case.look(children=(*case.children[:2], child(3, **MERGED))).errands(Say)
    assert left.items == ("#1: All 3 attempts failed", "#2: after #1")
    assert (case.look().said, case.ticket.needs_person, case.state) == ([], True, ("batch", "waiting"))


def test_the_master_ends_only_when_every_child_is_done():
    case = batch(child(1, **MERGED), child(2, **WORKING))
    assert case.state == ("batch", "waiting")
    assert case.look(children=(child(1, **MERGED), child(2, **MERGED))).end(Done()).ticket.stance.ending == "completed"


def test_a_child_that_is_added_later_is_picked_up():
    assert started(batch(child(1)).look(children=(child(1, **WORKING), child(2)))) == [2]


def test_a_strangers_child_waits_for_its_own_adoption():
    case = batch(child(1, adopted=False))
    assert (started(case), "waiting for a maintainer's `/run`" in case.ticket.children[0].note) == ([], True)
    case = handed_over(Case(STRANGER))
    assert (case.ticket.status, case.say("/run").ticket.phase) == ("idle", "dev")


@pytest.mark.parametrize(
    ("children", "problem"),
    [
        ([child(1, after=[2]), child(2, after=[1])], "it is in a cycle: #"),
        ([child(1, after=[1])], "#1: it is in a cycle: #1 → #1"),
        ([child(1, problem="there is no such issue")], "#1: there is no such issue"),
        ([Child("acme/other#1")], "acme/other#1: it is another repository's issue"),
        ([child(1, master=5)], "#1: it belongs to the batch #5 too"),
    ],
)
def test_a_child_that_cannot_start_is_named_once_and_the_others_go_ahead(children, problem):
    case = batch(*children, child(7))
    assert (problem in case.errands(Say)[0].items[0], started(case), case.look().said) == (True, [7], [])


def test_an_empty_batch_says_how_to_fill_it():
    case = batch()
    assert (case.ticket.status, "has no children" in case.said[0]) == ("blocked", True)
    assert started(case.look(children=(child(1),)).say("/orchestrate")) == [1]


@pytest.mark.parametrize(
    ("start", "command", "reply"),
    [
        (lambda: batch(child(1)), "/run", "This issue is a batch"),
        (lambda: batch(child(1)), "/orchestrate", "This batch is under way"),
        (coding, "/orchestrate", "that I am not working on"),
        (lambda: handed_over(Case(), start=False), "/run", "belongs to the batch #5"),
        (lambda: handed_over(Case()), "/run", "It is part of the batch #5"),
    ],
)
def test_a_command_that_would_cross_a_batch_explains_itself(start, command, reply):
    case = start()
    stance = case.ticket.stance
    assert (reply in case.say(command).said[0], case.ticket.stance) == (True, stance)


def test_a_child_starts_once_in_the_name_of_whoever_started_the_batch():
    case = handed_over(Case())
    ticket = case.ticket
    assert (ticket.phase, ticket.brief.requester, handed_over(case).ticket) == ("dev", MAINTAINER, ticket)


def test_a_child_never_starts_by_itself():
    case = handed_over(Case(triage={"auto": True, "start": True}).look(), start=False)
    assert "its turn in the batch #5" in case.end(TriageReport("ready", kind="bug"), Done()).ticket.reason


def test_a_child_is_not_started_on_top_of_a_running_step():
    assert handed_over(Case().say("/oc triage").begin()).refusal
    assert handed_over(Case().say("/oc triage").begin().order("close")).refusal


@pytest.mark.parametrize("auto", [False, True])
def test_a_batch_does_not_override_a_stop_label_on_its_child(auto):
    assert handed_over(Case(triage={"auto": auto}).look().label("agent/skip")).ticket.status == "blocked"


def test_run_restarts_a_child_whose_pull_request_was_closed_or_whose_batch_is_over():
    assert handed_over(awaiting_approval()).alter_pull(state="closed").say("/run").ticket.phase == "dev"
    case = handed_over(Case(), start=False).write("/run")
    assert case.apply(replace(case.seen(), batch_is_over=True)).ticket.phase == "dev"


@pytest.mark.parametrize(
    ("meanwhile", "afterwards"),
    [({"status": "finished"}, {"status": "waiting"}), ({"open": False}, {})],
    ids=["ended and then triaged", "closed before it started and then reopened"],
)
def test_a_child_that_comes_to_wait_for_its_turn_again_is_started_again_once(meanwhile, afterwards):
    case = batch(child(1), child(2))
    assert started(case.look(children=(child(1, master=12, **meanwhile), child(2, **WORKING)))) == []
    assert started(case.look(children=(child(1, master=12, **afterwards), child(2, **WORKING)))) == [1]
    assert started(case.look()) == []
