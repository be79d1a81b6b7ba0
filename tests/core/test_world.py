"""Labels, and people who close or merge things."""

from dataclasses import replace

import pytest

from tests.core.case import (
    BOT,
    DONE,
    MAINTAINER,
    PROOF,
    STRANGER,
    Case,
    awaiting_approval,
    awaiting_ci,
    coding,
    reviewing,
    verifying,
)
from towline.core import labels
from towline.core.events import Done, Interrupted, Mishap, Refused, Vanished
from towline.core.facts import Label
from towline.core.reports import TriageReport, WorkReport

LIVE = {
    "queued": coding,
    "asking": lambda: coding().end(WorkReport("ask")),
    "retrying": lambda: coding().end(Mishap("It broke")),
    "blocked": lambda: coding().end(Refused("No")),
    "watching": lambda: coding().say("/oc stop"),
    "awaiting approval": awaiting_approval,
}


@pytest.mark.parametrize("state", [*LIVE, "unable to finish"])
def test_closing_the_issue_ends_the_ticket(state):
    case = LIVE[state]() if state in LIVE else coding().end(WorkReport("refuse"), Refused("No"))
    assert (case.close_issue().state, case.ticket.reason) == (("done", "finished"), "The issue was closed")
    assert case.wait(10**6).sent == []


@pytest.mark.parametrize("state", LIVE)
def test_a_deleted_or_transferred_issue_ends_with_the_reason_and_no_write(state):
    case = LIVE[state]().apply(Vanished("It moved to acme/other"))
    assert (case.ticket.status, case.ticket.reason, case.sent) == ("finished", "It moved to acme/other", [])


def test_a_running_agent_is_stopped_first_and_its_result_is_dropped():
    case = coding().begin().close_issue()
    assert case.ticket.status == "cancelling"
    assert case.end(DONE).state == ("done", "finished")


def test_a_push_that_was_under_way_is_recorded():
    case = verifying().end(PROOF).close_issue().publish()
    assert (case.ticket.status, case.ticket.publication.pull) == ("finished", 13)


def test_a_merge_that_went_through_outranks_a_stop():
    assert awaiting_approval().say("/merge").say("/oc stop").end(Done(), Done()).ticket.stance.ending == "merged"


def test_a_merge_by_hand_is_announced_once_whatever_was_going_on():
    for case in (awaiting_approval(), reviewing(), awaiting_approval().label("agent/skip"), reviewing().begin()):
        case.issue = replace(case.issue, open=False)
        if case.alter_pull(state="merged").ticket.status == "cancelling":
            case.end(Interrupted())
        assert case.step.reason == "Merged #13 at aaaaaaa"
        assert case.end(Done()).look().state == ("done", "finished")


def test_a_closed_pull_request_is_announced_once_and_run_starts_on_a_new_branch():
    case = awaiting_approval().alter_pull(state="closed")
    assert (case.ticket.stance.ending, case.said) == (
        "rejected",
        ["#13 was closed without merging. `/run` starts again."],
    )
    assert (case.say("Pity").ticket.status, case.sent) == ("finished", [])
    assert (case.say("/run").ticket.work.branch, case.ticket.publication) == ("towline/issue-12-2", None)


@pytest.mark.parametrize("state", LIVE)
@pytest.mark.parametrize("name", ["agent/skip", "agent/blocked"])
def test_a_maintainers_label_stops_the_ticket_until_run(state, name):
    case = LIVE[state]().label(name)
    assert case.wait(600).look().ticket.reason == f"A maintainer put the `{name}` label on it; `/run` carries on"
    assert case.say("/run").look().ticket.reason in ("Waiting for a free slot", "Waiting for approval of aaaaaaa")


def test_the_label_stops_it_from_the_pull_request_too():
    assert awaiting_ci().alter_pull(labels=(Label("agent/skip", MAINTAINER),)).ticket.status == "blocked"


@pytest.mark.parametrize("by", [STRANGER, BOT, None])
def test_nobody_elses_label_stops_it(by):
    assert coding().label("agent/skip", by).ticket.status == "queued"


def test_of_a_label_and_a_command_the_later_one_counts():
    assert Case().label("agent/skip").say("/run").look().ticket.status == "queued"
    assert Case().write("/run").label("agent/skip").ticket.status == "blocked"
    assert coding().begin().say("/run --reset").label("agent/skip").end(Interrupted()).ticket.status == "blocked"


def test_a_label_that_is_put_back_stops_it_again():
    case = coding().label("agent/skip").say("/run")
    assert case.look(issue=replace(case.issue, labels=())).label("agent/skip").ticket.status == "blocked"


def test_stale_labels_do_not_outrank_published_work():
    assert verifying().label("agent/needs-info").end(PROOF).publish().ticket.phase == "review"


def triaged(decision):
    return Case().say("/oc triage").end(TriageReport(decision, kind="bug"), Done())


@pytest.mark.parametrize(
    ("start", "label"),
    [
        (Case, None),
        (coding, "agent/in-progress"),
        (awaiting_approval, "agent/in-progress"),
        (LIVE["retrying"], "agent/in-progress"),
        (LIVE["asking"], "agent/needs-info"),
        (LIVE["blocked"], "agent/blocked"),
        (LIVE["watching"], None),
        (lambda: LIVE["retrying"]().wait(1).end(Mishap("")).wait(2).end(Mishap("")), "agent/failed"),
        (lambda: awaiting_approval().say("/merge").end(Done(), Done()).say("Thanks"), "agent/done"),
        (lambda: coding().end(WorkReport("refuse"), Done()), "agent/skip"),
        (lambda: Case().say("/oc investigate").end(DONE, Done()), "agent/investigated"),
        (lambda: triaged("ready"), None),
        (lambda: triaged("needs_info"), "agent/needs-info"),
        (lambda: triaged("duplicate"), "agent/duplicate"),
    ],
)
def test_one_label_mirrors_the_ticket(start, label):
    assert labels.mirror_of(start().ticket) == label
