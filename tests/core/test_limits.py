"""Attempts and budgets."""

import pytest

from tests.core.case import DONE, PROOF, STRANGER, Case, awaiting_approval, coding, reviewing, verifying
from towline.core import steps
from towline.core.effects import Alert, Say
from towline.core.events import Delay, Done, Ended, Interrupted, Mishap, Prepared, Refused
from towline.core.reports import Malformed

BROKE = Mishap("It broke\nTraceback")
STAGES = {
    "plan": lambda: Case().say("/oc fix it"),
    "dev": coding,
    "verify": verifying,
    "publish": lambda: verifying().end(PROOF),
    "review": reviewing,
    "merge": lambda: awaiting_approval().say("/merge"),
}


@pytest.mark.parametrize("phase", STAGES)
def test_a_phase_gets_three_attempts_and_then_fails_in_place(phase):
    case = STAGES[phase]()
    step = case.step
    for attempt, wait in ((1, 1), (2, 2)):
        assert case.end(BROKE).ticket.reason == f"Attempt {attempt} of 3 failed: It broke"
        assert (case.sent, case.wait(wait - 0.5).look().ticket.status) == ([], "waiting")
        case.wait(0.5)
    assert case.end(BROKE).state == (phase, "failed")
    assert case.sent == [Say(12, "failed", "All 3 attempts failed: It broke", "Traceback", code=phase, to="maint-b")]
    assert case.wait(10**6).look().ticket.status == "failed"
    assert (case.say("/run").step, case.ticket.attempts) == (step, 0)


def test_each_step_has_attempts_of_its_own():
    assert coding().end(BROKE).wait(1).end(BROKE).wait(2).end(DONE, BROKE).ticket.reason.startswith("Attempt 1 of 3")


def test_an_outage_fails_no_ticket_and_counts_as_no_run():
    case = coding()
    for _ in range(30):
        assert case.end(Delay("the provider is down", 45)).ticket.wake_at == case.now + 45
        case.wait(45)
    assert (case.ticket.status, case.ticket.attempts, case.ticket.spend.runs) == ("queued", 0, 0)


def test_a_pause_holds_a_step_back_with_its_reason():
    case = coding().begin(Delay("the disk is full"))
    assert (case.ticket.reason, case.ticket.spend.runs) == ("Waiting to try again: the disk is full", 0)


def test_an_interrupted_run_carries_on_in_its_session():
    case = coding().end(Interrupted()).wait(0)
    assert (case.step, case.ticket.attempts) == (coding().step, 0)


def test_a_failed_attempt_goes_on_in_its_session_and_the_last_one_is_followed_by_nothing():
    case = coding()
    step = case.step
    assert case.end(BROKE).wait(1).step == case.end(BROKE).wait(2).step == step
    failed = case.end(BROKE).ticket
    assert case.wait(10**6).look().ticket.serial == failed.serial
    assert (failed.status, failed.round, failed.publication) == ("failed", 1, None)


def test_a_refused_push_is_told_once_and_keeps_the_commit_for_a_retry():
    case = verifying().end(PROOF, Refused("The token may not change workflows"))
    assert (case.state, case.said) == (("publish", "blocked"), ["The token may not change workflows"])
    assert case.wait(10**6).look().sent == []
    assert case.say("/run").step == steps.Publish(PROOF)


def test_a_malformed_result_gets_one_request_to_correct_it_and_is_never_consent():
    case = reviewing().end(Malformed("no json block"))
    assert "no json block" in case.step.news
    assert (case.ticket.attempts, case.ticket.status) == (0, "queued")
    assert (case.end(Malformed("no json block")).ticket.attempts, case.ticket.verdicts, case.sent) == (1, (), [])


def test_a_merged_ticket_never_fails_over_tidying_up():
    case = awaiting_approval().say("/merge").end(Done(), Refused("No"))
    assert (case.ticket.status, case.ticket.stance.ending) == ("finished", "merged")


def test_a_repeated_result_does_nothing():
    case = coding().begin()
    result = Ended(case.ticket.stance.effect, DONE)
    ticket = case.apply(result).ticket
    assert case.apply(result).ticket == ticket


def test_the_operator_is_alerted_once_when_a_person_is_needed():
    case = coding(notice=["notify"]).end(Refused("No"))
    assert (case.errands(Alert), case.look().sent) == ([Alert("No")], [])


def test_runs_that_keep_failing_stop_at_the_tickets_budget_until_a_maintainer_grants_more():
    case = coding(budget={"ticket_usd": 1.5}).end(BROKE, usd=0.9).wait(1).end(BROKE, usd=0.9).wait(2).begin()
    assert (case.ticket.status, case.said) == ("blocked", ["The ticket's budget of $1.50 is spent"])
    case.wait(10**6).say("/run", by=STRANGER).say("Please go on").order("retry")
    assert (case.ticket.status, case.ticket.spend.runs) == ("blocked", 2)
    assert "a maintainer's `/run`" in case.refusal
    assert case.say("/run").end(Prepared("main")).begin().ticket.status == "running"


def test_every_role_counts_towards_the_tickets_runs():
    assert reviewing(budget={"ticket_runs": 1}).begin().said == ["The ticket's budget of 1 agent runs is spent"]


def test_checks_need_no_budget():
    assert verifying(budget={"ticket_runs": 1}).begin(runs=10**6).ticket.status == "running"


@pytest.mark.parametrize(
    ("today", "reason"),
    [
        ({"usd": 99.99, "runs": 199}, "Writing the change"),
        ({"usd": 100}, "Today's budget of $100.00 is spent"),
        ({"runs": 200}, "Today's budget of 200 agent runs is spent"),
        ({"strangers_usd": 50, "strangers_runs": 50, "authors_runs": 50}, "Writing the change"),
    ],
)
def test_the_days_budget_admits_a_run_or_says_why_not(today, reason):
    assert coding().begin(**today).ticket.reason == reason


def test_run_lets_one_ticket_past_the_days_budget_for_that_day():
    case = coding().begin(runs=200).say("/run").begin(runs=200)
    assert case.ticket.status == "running"
    assert case.end(BROKE).wait(86400).begin(runs=200).ticket.status == "blocked"


def test_more_for_the_ticket_is_not_more_for_the_day():
    assert reviewing(budget={"ticket_runs": 1}).begin().say("/run").begin(runs=200).ticket.status == "blocked"


def test_a_run_that_the_gateway_stopped_is_paid_for_and_stays_stopped():
    case = coding().end(Refused("The ticket's budget of $10.00 is spent", over_budget=True), usd=10.2)
    assert (case.ticket.status, case.ticket.spend.usd) == ("blocked", 10.2)
    assert case.order("restartworkflow").refusal


def test_a_cancelled_run_is_paid_for_too():
    assert coding().begin().say("/oc stop").end(Interrupted(), usd=0.5).ticket.spend.usd == 0.5


@pytest.mark.parametrize("today", [{"strangers_usd": 10}, {"strangers_runs": 20}, {"authors_runs": 5}])
def test_strangers_triage_is_capped_without_a_comment_and_a_maintainer_can_still_ask(today):
    case = Case(author=STRANGER, triage={"auto": True}).look().begin(**today)
    assert (case.state, case.sent, case.ticket.spend.runs) == (("triage", "waiting"), [], 0)
    assert case.say("Hello?", by=STRANGER).ticket.status == "waiting"
    assert case.say("/oc triage").begin(**today).ticket.status == "running"


def test_strangers_triage_runs_up_to_the_cap():
    case = Case(author=STRANGER, triage={"auto": True}).look()
    assert case.begin(strangers_usd=9.9, strangers_runs=19, authors_runs=4).ticket.status == "running"
