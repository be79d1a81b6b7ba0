from dataclasses import replace

import pytest

from tests.core.case import (
    BOT,
    GREEN,
    MAINTAINER,
    OWNER,
    PENDING,
    PROOF,
    PULL,
    STRANGER,
    A,
    B,
    awaiting_approval,
    awaiting_ci,
    coding,
    reviewing,
    verifying,
)
from towline.core.effects import React, Summon
from towline.core.events import Done, NotMerged, Prepared
from towline.core.facts import BranchRules, Pull, Review, Spot
from towline.core.records import Publication
from towline.core.reports import PlanReport
from towline.core.steps import Conclude, Merge, Prepare


@pytest.mark.parametrize("body", ["/merge", " /MERGE\r\n", "LGTM, merge!", "@bot merge", "/oc merge"])
def test_a_whole_comment_phrase_merges_the_published_commit(body):
    case = awaiting_approval().say(body, on=PULL)
    assert (case.step, case.ticket.gate.approver) == (Merge(A, "squash"), MAINTAINER.login)
    assert len(case.errands(React)) == 1


@pytest.mark.parametrize(
    "comment",
    [
        *({"body": body} for body in ("don't /merge", "/merge after the release", "> /merge", "`/merge`", "Great!")),
        {"body": "<!-- towline:12-1-3 -->\n/merge", "by": OWNER},
        {"body": "/merge", "by": STRANGER},
        {"body": "/merge", "by": BOT},
        {"body": "/merge", "edited": True},
        {"body": "/merge", "spot": Spot("src/io.py", 1, 1)},
    ],
)
def test_no_other_comment_approves(comment):
    case = awaiting_approval().say(**comment)
    if case.ticket.phase == "plan":
        case.end(PlanReport("ignore"))
    assert case.ticket.reason == "Waiting for approval of aaaaaaa"


def test_the_person_whose_account_towline_shares_can_approve():
    assert awaiting_approval().say("/merge", by=OWNER).merges


def test_the_list_of_authors_narrows_who_approves():
    assert not awaiting_approval(authors=["maint-b"]).say("/merge", by=OWNER).review("approved", OWNER).merges


def test_the_phrases_are_a_setting():
    case = awaiting_approval(merge={"phrases": ["ship it"]})
    assert not case.say("/merge").merges
    assert case.say("Ship it!").merges


def test_a_phrase_from_before_the_publication_approves_nothing_and_is_told_so():
    case = coding().say("/merge")
    assert "none is open here" in case.said[0]
    case = awaiting_approval().alter_pull(head=B).write("/merge").end(Prepared("main", moved=True))
    case.end(replace(case.ticket.publication.proof, commit=B)).publish(B).approve()
    assert not case.merges
    assert "That came before bbbbbbb was published" in case.said[0]


def test_deleting_the_phrase_withdraws_it():
    case = awaiting_approval().look(checks=(PENDING,)).say("/merge")
    assert not case.look(comments=case.comments[:-1], checks=(GREEN,)).merges


def test_a_review_approves_its_commit_however_early_it_came():
    case = reviewing().review("approved")
    assert case.ticket.phase == "review"
    assert case.approve().merges


@pytest.mark.parametrize(
    "review",
    [
        {"state": "pending"},
        {"state": "dismissed"},
        {"state": "commented"},
        {"commit": B},
        {"by": STRANGER},
        {"by": BOT},
    ],
)
def test_no_other_review_approves(review):
    assert not awaiting_approval().review(**{"state": "approved", **review}).merges


def test_an_approval_does_not_follow_the_branch_even_if_the_forge_says_so():
    case = awaiting_approval().look(checks=(PENDING,)).review("approved").alter_pull(head=B)
    case.end(Prepared("main", moved=True), replace(case.ticket.publication.proof, commit=B)).publish(B).approve()
    case.look(reviews=[replace(case.reviews[0], commit=B)], checks=(GREEN,))
    assert case.ticket.reason == "Waiting for approval of bbbbbbb"
    assert case.review("approved").step == Merge(B, "squash")


def objected_to():
    return awaiting_approval().review("changes_requested", OWNER).code().approve()


def test_a_standing_change_request_outranks_anyone_elses_approval():
    case = objected_to()
    assert [summon.login for summon in case.errands(Summon)] == [OWNER.login]
    case.say("/merge").review("approved").review("commented", OWNER)
    assert case.ticket.reason == "Waiting for maint-a to approve bbbbbbb or dismiss their change request"


def test_a_change_request_ends_with_its_authors_approval_or_its_dismissal():
    assert objected_to().review("approved", OWNER).merges
    case = objected_to().say("/merge")
    assert case.look(reviews=[replace(case.reviews[0], state="dismissed")]).merges


def test_a_change_request_that_alone_holds_the_merge_is_announced_once():
    case = awaiting_ci().review("changes_requested", OWNER).code().look(checks=(GREEN,)).approve()
    assert case.said == ["Waiting for maint-a to approve bbbbbbb or dismiss their change request."]
    assert case.look().said == []


@pytest.mark.parametrize("by", [STRANGER, BOT])
def test_an_outsiders_change_request_holds_nothing_and_starts_nothing(by):
    assert awaiting_ci().review("changes_requested", by, "Rewrite it").look(checks=(GREEN,)).merges


def test_a_copy_of_our_own_approving_review_is_no_verdict():
    case = reviewing()
    forged = Review(1, STRANGER, "approved", A, f"<!-- towline:12-1-0-review-{A} -->\nApproved")
    assert case.look(reviews=[forged]).ticket.verdicts == ()


def test_approval_never_skips_ci():
    case = awaiting_approval().look(checks=(PENDING,)).say("/merge")
    assert case.ticket.reason == "Waiting for CI: `tests`"
    assert case.look(checks=(GREEN,)).merges


def test_the_rules_can_ask_for_more_approvals():
    case = awaiting_approval().look(rules=BranchRules(required_approvals=2)).review("approved")
    assert "1 more approving review" in case.ticket.reason
    assert case.review("approved", OWNER).merges


def test_with_merging_off_it_waits_for_a_merge_by_hand():
    assert "merging is turned off" in awaiting_approval(merge={"enabled": False}).say("/merge").ticket.reason


@pytest.mark.parametrize(
    ("rules", "step"),
    [
        (BranchRules(), Merge(A, "rebase")),
        (BranchRules(merge_methods=("merge",)), Merge(A, "merge")),
        (BranchRules(merge_queue=True), Merge(A, "rebase", queue=True)),
    ],
)
def test_the_merge_is_made_in_a_way_that_the_branch_allows(rules, step):
    assert awaiting_approval(merge={"method": "rebase"}).look(rules=rules).say("/merge").step == step


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"draft": True}, "Waiting for the draft to be marked ready"),
        ({"base": "release"}, "The pull request must target `main` again"),
        ({"base": "release", "mergeability": "conflict"}, "The pull request must target `main` again"),
        ({"mergeability": "unknown"}, "Waiting for the forge to work out"),
        ({"mergeability": "blocked"}, "Waiting for one of the branch's rules"),
    ],
)
def test_the_last_look_withdraws_a_merge_until_the_obstacle_is_gone(change, reason):
    case = awaiting_approval().say("/merge")
    pull = case.pull
    assert case.alter_pull(**change).ticket.reason.startswith(reason)
    assert case.look(pull=pull).merges


@pytest.mark.parametrize(
    "change",
    [
        lambda case: case.say("Wait, rename it first"),
        lambda case: case.alter_pull(head=B),
        lambda case: case.look(checks=(PENDING,)),
        lambda case: case.label("agent/blocked"),
        lambda case: case.say("/oc stop"),
        lambda case: case.close_issue(),
    ],
    ids=["feedback", "a push", "CI running again", "a stop label", "a stop", "a closed issue"],
)
def test_the_last_look_withdraws_a_merge_after(change):
    assert not change(awaiting_approval().say("/merge")).merges


@pytest.mark.parametrize("state", ["conflict", "behind"])
def test_a_branch_that_needs_the_base_gets_it_merged_in(state):
    assert awaiting_approval().alter_pull(mergeability=state).step == Prepare(None, merge_base=True)


def test_only_a_confirmed_merge_is_reported():
    assert awaiting_approval().say("/merge").end(Done()).step == Conclude("merged", "Merged #13 at aaaaaaa")
    case = awaiting_approval().say("/merge").end(NotMerged("it does not read as merged"))
    assert (case.state, case.said) == (("merge", "waiting"), [])
    assert case.ticket.reason == "The forge did not merge aaaaaaa: it does not read as merged"


def test_a_merge_that_keeps_being_declined_is_tried_ever_less_often_and_announced_once():
    case, waits, said = awaiting_approval().say("/merge"), [], []
    for _ in range(11):
        said += case.end(NotMerged("No")).said
        waits.append(case.ticket.wake_at - case.now)
        assert case.wait(waits[-1]).merges
    assert (waits[:4], waits[-1], len(said)) == ([1, 2, 4, 8], 120, 1)


def test_a_merge_queue_is_waited_for():
    case = awaiting_approval().look(rules=BranchRules(merge_queue=True)).say("/merge").end(NotMerged("", queued=True))
    assert case.ticket.reason == "Waiting in the forge's merge queue"
    assert case.alter_pull(state="merged").step.ending == "merged"


def test_a_neglected_pull_request_gets_one_reminder():
    case = awaiting_approval(merge={"remind_hours": 2})
    assert case.wait(7199).said == []
    assert case.wait(1).said == ["A reminder: Waiting for approval of aaaaaaa."]
    assert case.wait(10**6).look().said == []


@pytest.mark.parametrize("approve", [lambda case: case.review("approved"), lambda case: case.say("/merge")])
def test_a_stop_voids_the_approval_of_a_pull_request_whose_opening_is_not_yet_recorded(approve):
    case = verifying().end(PROOF)
    case.pull = Pull(PULL, "", "", OWNER, A, case.ticket.work.branch, "main", mergeability="clean")
    approve(case).say("/oc stop").end(Publication(PULL, "", PROOF, after_comment=0))
    assert (case.ticket.status, case.ticket.gate.approver) == ("watching", None)
    assert case.say("/merge").merges


def test_a_phrase_in_the_same_second_as_a_stop_is_told_that_it_does_not_count():
    case = awaiting_approval().write("/oc stop")
    case.now -= 1
    assert "Say it again" in case.say("/merge").said[-1]
    assert not case.merges
