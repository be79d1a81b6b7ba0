"""Work on the wiki has no pull request and no CI, but the same review and gate."""

from dataclasses import replace

from tests.core.case import DONE, ISSUE, PROOF, STRANGER, A, Case
from towline.core.events import BranchMoved, Done, Prepared
from towline.core.facts import GHOST, Pull
from towline.core.proof import FileChange
from towline.core.reports import ReviewReport
from towline.core.steps import Prepare


def proposed(lines=10, auto_kinds=("wiki",)):
    case = Case(work={"wiki": True}, merge={"auto_kinds": auto_kinds}).label("kind/wiki").say("/run")
    case.pull, case.checks = Pull(ISSUE, "", "", GHOST, A, case.ticket.work.branch, "master"), ()
    return case.end(Prepared("master"), DONE, replace(PROOF, changes=(FileChange("Home.md", lines),))).publish()


def test_a_small_reviewed_change_is_pushed_with_no_wait_for_ci():
    assert proposed().approve().end(Done()).step.reason == "Pushed the wiki at aaaaaaa"


def test_a_change_that_the_review_turns_down_is_not_pushed():
    assert proposed().end(ReviewReport("request_changes"), Done()).ticket.phase == "feedback"


def test_what_the_gate_refuses_needs_a_trusted_approval():
    for case in (proposed(lines=101), proposed(auto_kinds=())):
        assert case.approve().say("/merge", STRANGER).state == ("human_review", "waiting")
        assert case.say("/merge").merges


def test_a_wiki_that_moved_meanwhile_is_merged_in_first():
    assert proposed().approve().end(BranchMoved()).step == Prepare(None, merge_base=True)
