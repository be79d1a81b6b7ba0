from dataclasses import replace

import pytest

from tests.core.case import (
    DONE,
    GREEN,
    PENDING,
    PROCEED,
    PROOF,
    RED,
    STRANGER,
    B,
    Case,
    awaiting_approval,
    awaiting_ci,
    coding,
    persons_pull,
    verifying,
)
from towline.core import steps
from towline.core.events import Done, FinishedByHand, Mishap, Prepared, Refused
from towline.core.reports import TriageReport, WorkReport


def stalled():
    return coding().end(Refused("No"))


@pytest.mark.parametrize(
    ("start", "order", "refusal"),
    [
        (coding, "retry", "it has not stalled"),
        (lambda: coding().begin(), "restartworkflow", "it has not stalled"),
        (lambda: coding().end(WorkReport("ask")), "retry", "it has an open question"),
        (lambda: coding().close_issue(), "retry", "it is finished"),
        (lambda: verifying().end(PROOF), "close", "a push is under way"),
        (lambda: verifying().end(PROOF), "cancelround", "a push is under way"),
        (lambda: awaiting_approval().say("/merge"), "close", "a merge is under way"),
        (lambda: coding().begin().order("close"), "cancelround", "it is still stopping"),
        (lambda: coding().order("cancelround"), "cancelround", "its round is cancelled already"),
        (lambda: coding().order("close"), "retry", "it is closed"),
        (coding, "resumetracking", "it is not closed"),
        (lambda: coding().order("close").close_issue(), "resumetracking", "its issue is not open"),
        (
            lambda: awaiting_approval().order("close").alter_pull(state="closed"),
            "resumetracking",
            "its pull request is",
        ),
    ],
)
def test_an_order_that_does_not_fit_is_refused_and_changes_nothing(start, order, refusal):
    case = start()
    ticket = case.ticket
    assert case.order(order).refusal.startswith(refusal)
    assert (case.ticket, case.sent) == (ticket, [])


def test_retry_keeps_the_session_unless_told_otherwise():
    assert stalled().order("retry").step == coding().step
    case = stalled().order("retry", restart_session=True)
    assert coding().step.session != case.step.session == case.ticket.work.session


def test_restartworkflow_twice_is_one_continuation_of_the_session():
    case = stalled().order("restartworkflow")
    ticket = case.ticket
    assert (case.step, case.order("restartworkflow").ticket) == (coding().step, ticket)
    assert case.end(Mishap("It broke")).ticket.status == "failed"


@pytest.mark.parametrize(
    ("order", "during", "after"), [("close", "closing", "closed"), ("cancelround", "cancelling", "watching")]
)
@pytest.mark.parametrize(("start", "late"), [(coding, DONE), (verifying, PROOF)])
def test_a_late_result_never_leads_to_a_push(order, during, after, start, late):
    case = start().begin().order(order)
    assert (case.ticket.status, case.end(late).ticket.status) == (during, after)


def test_a_label_does_not_undo_a_close():
    assert coding().begin().order("close").label("agent/skip").end(DONE).ticket.status == "closed"


def test_a_comment_made_while_a_round_is_cancelled_gets_a_fresh_workspace_and_the_same_pull_request():
    case = awaiting_approval().review("changes_requested").begin().order("cancelround").say("Try another way")
    case.end(Prepared("main"), PROCEED)
    assert [note.text for note in case.step.cause.notes] == ["Try another way"]
    assert (case.ticket.work.workspace, case.ticket.publication.pull) == (1, 13)


def test_a_cancelled_round_merges_only_with_a_persons_approval():
    case = awaiting_ci().order("cancelround").look(checks=(GREEN,))
    assert case.ticket.status == "watching"
    assert case.say("/merge").merges


def test_a_cancelled_round_repairs_nothing_and_merges_no_other_commit():
    assert awaiting_ci().order("cancelround").look(checks=(RED,)).ticket.status == "watching"
    assert awaiting_approval().order("cancelround").alter_pull(head=B).review("approved").ticket.status == "watching"
    assert coding().order("cancelround").say("/merge").ticket.status == "watching"


def test_stop_voids_the_approvals_before_it():
    case = awaiting_approval().look(checks=(PENDING,)).review("approved").say("/merge").say("/oc stop")
    assert not case.look(checks=(GREEN,)).merges
    assert case.review("approved").merges


def test_a_closed_ticket_hears_nothing_and_what_was_said_meanwhile_stays_skipped():
    case = awaiting_approval().order("close")
    ticket = case.ticket
    assert case.say("/run --reset").say("Rename it").say("/merge").review("approved").wait(10**6).ticket == ticket
    assert (case.order("resumetracking").ticket.status, case.sent) == ("watching", [])
    assert case.say("Log it").ticket.phase == "plan"


def test_resuming_adopts_no_strangers_issue():
    case = Case(STRANGER, triage={"auto": True}).look().end(TriageReport("refuse"), Done())
    assert not case.order("close").order("resumetracking").say("What a strange issue").ticket.is_live


def test_resuming_does_not_turn_the_review_of_a_fork_into_a_push():
    case = persons_pull(from_fork=True).say("/oc review").order("close").order("resumetracking")
    assert not case.say("/run").ticket.is_live


def by_hand(case, report=DONE):
    return case.apply(FinishedByHand(case.ticket.work.session, report))


def test_a_session_finished_by_hand_is_verified_and_published_before_queued_feedback():
    case = by_hand(stalled().say("Rename it"))
    assert case.step == steps.Verify()
    assert [note.text for note in case.end(PROOF).publish().approve().step.notes] == ["Rename it"]


def test_only_a_stopped_session_that_says_it_is_done_rejoins():
    assert by_hand(coding().begin()).refusal
    assert stalled().apply(FinishedByHand("another", DONE)).refusal
    assert by_hand(stalled(), replace(DONE, decision="blocked")).ticket.status == "blocked"


def test_an_old_session_cannot_stand_in_for_the_plan_of_a_new_round():
    assert by_hand(awaiting_approval().say("Rename it").end(Refused("No"))).state == ("plan", "blocked")
