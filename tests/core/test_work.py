"""From the agent's first run to the verdict."""

from dataclasses import replace

import pytest

from tests.core.case import (
    DONE,
    EVIDENCE,
    PROOF,
    A,
    B,
    Case,
    awaiting_approval,
    coding,
    eligible,
    reviewing,
    verifying,
)
from towline.core import steps
from towline.core.events import BranchMoved, Done, Prepared, WorkspaceLost
from towline.core.proof import CheckRun, Trial
from towline.core.reports import Finding, ReviewReport, WorkReport

FAILING = replace(PROOF, checks=(CheckRun("pytest", "failed", output="1 failed"),), evidence=None)
MUST, SHOULD, NIT = (Finding(severity, "It") for severity in ("must_fix", "should_fix", "nit"))
REJECT = ReviewReport("request_changes", "No.", (MUST,))


def test_run_goes_from_the_workspace_to_the_merge_in_two_agent_runs():
    case, phases = Case().say("/run"), []
    for act in (
        lambda: case.end(Prepared("main"), DONE),
        lambda: case.end(PROOF),
        case.publish,
        case.approve,
        lambda: case.say("/merge"),
        lambda: case.end(Done(), Done()),
    ):
        phases.append(case.ticket.phase)
        act()
    assert phases == ["dev", "verify", "publish", "review", "human_review", "merge"]
    assert (case.state, case.ticket.round, case.ticket.spend.runs) == (("done", "finished"), 1, 2)
    assert case.ticket.work.branch == "towline/issue-12"


def test_a_failing_check_goes_back_to_the_same_session_and_nothing_is_pushed():
    case = verifying().end(FAILING, Prepared("main"))
    assert case.step == steps.Code(steps.FailedChecks(FAILING.checks), session=coding().step.session)
    assert (case.ticket.turn, case.ticket.round) == (1, 1)


def test_when_the_turns_are_used_up_a_retry_only_runs_the_checks_again():
    case = verifying(work={"max_turns": 1}).end(FAILING, Prepared("main"), DONE, FAILING)
    assert case.state == ("verify", "failed")
    assert case.said == ["The check `pytest` still fails, and the limit of 1 turns is reached"]
    assert case.order("retry").step == steps.Verify()


@pytest.mark.parametrize("checks", [(), (CheckRun("pytest", "flaky"),), (CheckRun("pytest", "fails_on_base"),)])
def test_what_is_not_the_changes_fault_burns_no_turn(checks):
    case = verifying().end(replace(PROOF, checks=checks))
    assert (case.ticket.phase, case.ticket.turn) == ("publish", 0)


def test_no_change_means_no_pull_request_and_run_sends_the_agent_back_in():
    case = verifying().end(replace(PROOF, changes=()))
    assert (case.ticket.status, case.said) == ("blocked", ["The agent made no change, so there is no pull request"])
    assert case.say("/run").step == steps.Prepare(steps.TheIssue())


def test_a_bug_fix_with_no_failing_test_goes_back_once():
    proof = replace(PROOF, evidence=replace(EVIDENCE, new_tests_on_old_code=Trial("passed")))
    case = Case().label("kind/bug").say("/run").end(Prepared("main"), DONE, proof)
    assert case.step == steps.Prepare(steps.Undemonstrated())
    assert case.end(Prepared("main"), DONE, proof).step == steps.Publish(proof)


def test_a_refusal_ends_the_ticket_but_never_published_work():
    refusal = WorkReport("refuse", "Harmful.")
    assert coding().end(refusal, Done()).ticket.stance.ending == "refused"
    assert reviewing().end(REJECT, Done(), Prepared("main"), refusal).ticket.status == "blocked"


def test_a_persons_commits_are_taken_in_and_verified_with_no_agent():
    for case in (verifying().end(PROOF, BranchMoved()), awaiting_approval().alter_pull(head=B)):
        assert case.end(Prepared("main", moved=True)).step == steps.Verify()
        assert case.ticket.round == 1


def test_the_agent_gets_a_conflict_only_if_git_cannot_merge():
    case = awaiting_approval().alter_pull(mergeability="conflict").end(Prepared("main", ("src/io.py",)))
    assert (steps.role_of(case.step), case.step.conflicts) == ("fix", ("src/io.py",))
    assert case.end(DONE, replace(PROOF, commit=B)).publish(B).step.commit == B


def test_a_conflict_that_git_does_not_see_is_waited_out():
    case = awaiting_approval().alter_pull(mergeability="conflict").end(Prepared("main"))
    assert (case.ticket.reason, case.ticket.wake_at) == (
        "Waiting for the forge to catch up with the branch",
        case.now + 5,
    )


def test_unpushed_work_is_done_again_when_its_workspace_is_lost():
    assert verifying().begin().apply(WorkspaceLost()).step == steps.Prepare(steps.TheIssue())
    assert awaiting_approval().apply(WorkspaceLost()).state == ("human_review", "waiting")


@pytest.mark.parametrize("decision", ["approve", "request_changes"])
@pytest.mark.parametrize(
    ("findings", "approved"),
    [
        ((MUST,), False),
        ((replace(MUST, defer=True),), False),
        ((SHOULD,), False),
        ((NIT, SHOULD), False),
        ((replace(SHOULD, defer=True),), True),
        ((NIT,), True),
    ],
)
def test_the_findings_decide_the_verdict_whatever_the_model_wrote(decision, findings, approved):
    case = eligible().end(ReviewReport(decision, findings=findings), Done())
    assert case.ticket.phase == ("merge" if approved else "feedback")


def test_a_request_for_changes_with_no_findings_is_no_approval():
    assert eligible().end(ReviewReport("request_changes", "No."), Done()).ticket.phase == "feedback"


def test_a_verdict_counts_only_once_it_is_posted():
    case = eligible().end(ReviewReport("approve")).look()
    assert (case.ticket.verdicts, case.merges) == ((), False)


def test_the_fix_run_gets_the_findings_that_were_not_deferred():
    case = reviewing().end(replace(REJECT, findings=(MUST, replace(SHOULD, defer=True), NIT)), Done())
    assert case.step == steps.Prepare(steps.Findings("No.", (MUST, NIT)))


def test_each_new_commit_is_reviewed_in_a_fresh_session():
    case = reviewing()
    earlier = {case.step.session, case.ticket.work.session}
    case.end(REJECT, Done()).code()
    assert case.step.commit == B
    assert case.step.session not in earlier


def test_an_agent_that_stands_by_its_work_leaves_it_to_a_person_with_no_second_review():
    case = eligible().end(REJECT, Done()).code(A)
    assert (case.state, case.ticket.spend.runs) == (("human_review", "waiting"), 3)
    assert case.ticket.gate.objections == ("the agent's review has not approved aaaaaaa",)


@pytest.mark.parametrize(("command", "turns"), [("/run", 3), ("/run --turns 1", 1), ("/run --max-turns 5", 5)])
def test_the_review_loop_ends_at_the_limit_and_run_gives_it_more(command, turns):
    case = Case().say(command).code(A)
    for turn in range(turns):
        case.end(REJECT, Done()).code(str(turn) * 40)
    assert case.end(REJECT, Done()).state == ("review", "failed")
    assert case.said == [f"The review still requests changes, and the limit of {turns} turns is reached"]
    assert case.say("/merge").said[0].startswith("I cannot merge yet")
    assert case.say("/run").step == steps.Prepare(steps.Findings("No.", (MUST,)))
