from dataclasses import replace

import pytest

from tests.core.case import GREEN, MAINTAINER, PENDING, PROOF, RED, A, B, awaiting_ci, eligible, reviewing
from towline.core.events import Diagnosis, Done, Prepared, Refused
from towline.core.facts import BranchRules, Check, CheckFailure, Label
from towline.core.reports import WorkReport
from towline.core.steps import Diagnose, Prepare, RedCi, Rerun

LINT = Check("9", "lint", "passed")
UNNAMED = {"required_checks": []}


def diagnosed(check=RED, case=None, log="A log", **facts):
    return (case or awaiting_ci()).look(checks=(check,)).end(Diagnosis((CheckFailure(check, log, **facts),)))


def test_green_ci_releases_the_merge_with_no_second_review():
    case = awaiting_ci()
    assert (case.state, case.ticket.reason) == (("merge", "waiting"), "Waiting for CI: `tests`")
    assert case.look(checks=(GREEN,)).merges
    assert case.ticket.spend.runs == 2


def test_a_person_is_asked_without_waiting_for_ci():
    assert reviewing().look(checks=(PENDING,)).approve().state == ("human_review", "waiting")


@pytest.mark.parametrize(
    ("facts", "awaited"),
    [
        ({"checks": ()}, "tests"),
        ({"checks": (LINT,)}, "tests"),
        ({"checks": (GREEN, replace(LINT, state="pending"))}, "lint"),
        ({"checks": (GREEN, PENDING)}, "tests"),
        ({"checks": (GREEN,), "rules": BranchRules(required_checks=("build",))}, "build"),
    ],
)
def test_every_expected_check_must_have_passed(facts, awaited):
    assert awaiting_ci().look(**facts).ticket.reason == f"Waiting for CI: `{awaited}`"


def test_where_nothing_names_the_checks_they_get_a_minute_to_appear():
    case = eligible(merge=UNNAMED).approve()
    assert case.ticket.reason.startswith("Allowing 60 s for CI checks to appear")
    assert not case.wait(59).look().merges
    assert case.wait(1).merges


def test_the_minute_starts_again_when_a_draft_is_marked_ready():
    case = eligible(merge=UNNAMED).approve().alter_pull(draft=True).wait(600).alter_pull(draft=False)
    assert not case.merges
    assert case.wait(60).merges


def test_time_out_of_touch_with_the_forge_is_no_part_of_the_minute():
    case = eligible(merge=UNNAMED).approve()
    case.now += 600
    assert not case.apply(case.seen(steady_since=case.now - 59)).merges


@pytest.mark.parametrize("review_is_over", [True, False])
def test_a_check_once_seen_is_pending_while_it_is_absent(review_is_over):
    case = eligible(merge=UNNAMED).look(checks=(LINT,))
    if review_is_over:
        case.approve()
    case.look(checks=(LINT, PENDING)).look(checks=(LINT,))
    if not review_is_over:
        case.approve()
    assert case.wait(600).look().ticket.reason == "Waiting for CI: `tests`"


def test_checks_that_were_read_for_an_older_commit_count_for_nothing():
    case = awaiting_ci().review("changes_requested", body="Rename it")
    stale = replace(case.seen().pull, checks=(GREEN,), reviews=(), pull=replace(case.pull, head=B))
    case.code().look(reviews=[]).approve()
    assert not case.apply(case.seen(pull=stale)).merges


def test_ci_that_never_ends_is_brought_to_a_person():
    case = awaiting_ci().wait(6 * 3600)
    assert (case.ticket.needs_person, case.said) == (True, ["Waiting for CI: `tests`."])


def test_red_ci_is_looked_into_once_before_any_agent_is_paid():
    case = awaiting_ci().look(checks=(RED,))
    ticket = case.ticket
    assert case.step == Diagnose(A, (RED,))
    assert case.look().ticket == ticket


def test_red_ci_waits_for_a_review_in_flight():
    assert eligible().look(checks=(RED,)).ticket.phase == "review"


def test_our_own_failure_goes_to_a_fix_run_and_takes_a_turn():
    case = diagnosed()
    assert (case.step, case.ticket.turn, case.ticket.round) == (Prepare(RedCi((CheckFailure(RED, "A log"),))), 1, 1)
    assert case.code().look(checks=(GREEN,)).approve().step.commit == B


def test_a_commit_gets_one_repair():
    case = diagnosed().code(A)
    assert case.ticket.reason == "CI failed: `tests`. One repair of aaaaaaa has been tried"
    assert case.say("/merge").ticket.needs_person


@pytest.mark.parametrize(("log", "title"), [("The title needs a prefix", "fix: mend io"), ("1 failed", "Mend io")])
def test_a_repair_may_correct_the_title_only_if_a_check_objects_to_it(log, title):
    case = diagnosed(log=log).end(Prepared("main"), WorkReport("done", "Retitled.", "fix: mend io"), PROOF)
    assert case.ticket.work.title == title


def test_a_repair_needs_a_turn():
    case = diagnosed(case=awaiting_ci(work={"max_turns": 0}))
    assert (case.ticket.status, case.said) == ("failed", ["CI fails on `tests`, and the limit of 0 turns is reached"])


def test_a_job_is_run_again_once_before_it_is_repaired():
    case = diagnosed(can_rerun=True)
    assert isinstance(case.step, Rerun)
    assert case.end(Done()).ticket.reason == "Waiting for CI: `tests`"
    assert isinstance(diagnosed(replace(RED, id="4"), case, can_rerun=True).step, Prepare)


def test_a_rerun_that_the_forge_refuses_leads_to_the_repair():
    assert isinstance(diagnosed(can_rerun=True).end(Refused("No")).step, Prepare)


@pytest.mark.parametrize(
    ("name", "facts", "reason"),
    [
        ("tests", {"started": False}, "never started"),
        ("tests", {"red_on_base": True}, "fails on the base branch too"),
        *((name, {}, "only a person can") for name in ("license/cla", "DCO", "Require label", "Signed-off-by")),
    ],
)
def test_a_failure_that_is_not_ours_is_told_once_and_costs_nothing(name, facts, reason):
    check = replace(RED, name=name)
    case = diagnosed(check, **facts)
    assert reason in case.ticket.reason
    assert (len(case.said), case.ticket.turn, case.ticket.spend.runs) == (1, 0, 2)
    assert (case.look().said, case.ticket.status) == ([], "waiting")
    assert case.look(checks=(GREEN, replace(check, state="passed"))).merges


def test_a_mended_base_is_merged_in():
    case = diagnosed(red_on_base=True).wait(600)
    assert case.end(Diagnosis((CheckFailure(RED),))).step == Prepare(None, merge_base=True)


def test_a_cancelled_round_sets_no_timer_in_the_past():
    assert diagnosed(red_on_base=True).say("/oc stop").wait(601).look().ticket.wake_at is None


def test_no_auto_on_the_pull_request_keeps_the_agent_away():
    case = awaiting_ci().alter_pull(labels=(Label("no-auto", MAINTAINER),)).look(checks=(RED,))
    assert case.ticket.reason == "CI failed: `tests`. The `no-auto` label keeps me from repairing it"
