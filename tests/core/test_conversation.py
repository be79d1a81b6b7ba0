"""Questions, permissions and follow-up rounds."""

from dataclasses import replace

import pytest

from tests.core.case import (
    BOT,
    DONE,
    GREEN,
    MAINTAINER,
    OWNER,
    PENDING,
    PROCEED,
    PROOF,
    PULL,
    STRANGER,
    A,
    Case,
    awaiting_approval,
    coding,
    eligible,
    persons_pull,
    verifying,
)
from towline.core import steps
from towline.core.effects import AnswerThread, Say
from towline.core.events import Done, Prepared
from towline.core.facts import Spot
from towline.core.reports import Access, PlanReport, WorkReport
from towline.core.utterances import discussion

ASK = WorkReport("ask", questions=("Which file?",))
DEPLOY = Access("bash", ("make deploy",))
WORKFLOW = replace(PROOF, new_ci_paths=(".github/workflows/ci.yml",))


def texts(notes):
    return [note.text for note in notes]


def test_a_question_is_one_comment_and_its_answer_continues_the_same_session_once():
    case = coding().end(ASK)
    assert case.sent == [Say(12, "question", items=("Which file?",), to="maint-b")]
    assert (case.ticket.status, case.ticket.reason) == ("waiting", "Waiting for a maintainer's answer on #12")
    ticket = case.say("io.py", OWNER).ticket
    assert (case.step.session, ticket.round, ticket.feedback) == (coding().step.session, 1, ())
    assert case.step.news.endswith("maint-a: io.py")
    assert case.look().ticket == ticket


@pytest.mark.parametrize(("body", "by"), [("io.py", STRANGER), ("io.py", BOT), ("<!-- towline:x -->\nio.py", OWNER)])
def test_only_a_trusted_persons_own_words_answer(body, by):
    assert coding().end(ASK).say(body, by).ticket.status == "waiting"


def test_a_comment_from_before_the_question_is_no_answer_but_goes_along_with_it():
    case = coding().write("Mind the docs").end(ASK).look()
    assert case.ticket.status == "waiting"
    assert "Mind the docs" in case.say("io.py").step.news


def test_a_deleted_question_can_still_be_answered():
    case = coding().end(ASK)
    assert case.look(comments=case.comments[:-1]).wait(120).say("io.py").ticket.status == "queued"


def test_an_unclear_reply_gets_a_new_question_that_the_old_reply_does_not_answer():
    ask = PlanReport("ask", questions=("One or two?",))
    case = Case().say("@bot propose something").end(ask).say("Hm").end(ask).look()
    assert (case.state, case.ticket.round) == (("plan", "waiting"), 0)


def test_run_stands_for_an_answer():
    assert "best judgement" in coding().end(ASK).say("/run").step.news


def test_a_question_is_asked_on_the_pull_request_that_is_still_read():
    case = awaiting_approval().alter_pull(state="closed").say("/oc retry", on=PULL).end(Prepared("main"), ASK)
    assert case.ticket.reason == "Waiting for a maintainer's answer on #12"


def test_answering_the_reviewer_does_not_use_up_feedback_that_is_meant_for_the_coder():
    case = eligible().say("Please rename it").end(ASK).say("io.py").approve()
    assert texts(case.step.notes) == ["Please rename it"]


@pytest.mark.parametrize(
    ("reply", "phase", "status"),
    [
        ("Yes!", "dev", "queued"),
        ("/allow {}", "dev", "queued"),
        ("/run", "dev", "queued"),
        ("Leave the parser out", "plan", "queued"),
        ("/deny {}", "done", "finished"),
    ],
)
def test_a_plan_can_be_made_to_wait_for_approval(reply, phase, status):
    case = Case(work={"approve_plans": True}).say("/oc fix").end(PROCEED)
    assert case.state == ("plan", "waiting")
    assert case.say(reply.format(case.ticket.stance.code)).state == (phase, status)


@pytest.mark.parametrize(("verb", "granted"), [("allow", True), ("deny", False)])
def test_a_permission_is_decided_for_that_action_and_resource_and_that_round(verb, granted):
    case = coding().end(DEPLOY)
    case.say(f"/{verb} {case.ticket.stance.code.upper()}")
    assert (case.ticket.decided, case.step.session) == (((DEPLOY, granted),), coding().step.session)
    assert case.end(DONE, PROOF).publish().approve().review("changes_requested").ticket.decided == ()


@pytest.mark.parametrize("asking", [lambda: coding().end(DEPLOY), lambda: verifying().end(WORKFLOW)])
@pytest.mark.parametrize(
    "reply",
    [
        *({"body": body} for body in ("sure", "/run", "/allow 000000", "> /allow {}", "/merge")),
        {"body": "/allow {}", "by": STRANGER},
        {"body": "/allow {}", "edited": True},
    ],
)
def test_nothing_else_grants_a_permission(asking, reply):
    case = asking()
    stance = case.ticket.stance
    assert case.say(**reply | {"body": reply["body"].format(stance.code)}).ticket.stance == stance


def test_a_late_allow_for_a_cancelled_round_does_nothing():
    case = coding().end(DEPLOY)
    allow = f"/allow {case.ticket.stance.code}"
    assert (case.order("cancelround").say(allow).ticket.status, case.ticket.decided) == ("watching", ())


def test_a_change_to_ci_is_pushed_only_once_that_commit_is_allowed():
    assert verifying().end(WORKFLOW).say("/allow aaaaaaa").state == ("publish", "running")
    assert verifying().end(WORKFLOW).say("/deny aaaaaaa").order("retry").step == steps.Prepare(steps.TheIssue())
    assert verifying().end(WORKFLOW).label("agent/skip").say("/run").state == ("publish", "waiting")


def test_all_that_was_said_during_a_round_becomes_one_new_round_on_the_same_pull_request():
    case = verifying().say("Rename it").say("And log it", OWNER).end(PROOF).publish()
    first = case.ticket.work
    assert texts(case.approve().step.notes) == ["Rename it", "And log it"]
    case.end(PROCEED).say("And test it", on=PULL).end(Prepared("main"))
    assert texts(case.step.cause.notes) == ["Rename it", "And log it", "And test it"]
    work = case.end(WorkReport("done", "Renamed.", "Another title")).ticket.work
    assert (case.ticket.round, work.session != first.session) == (2, True)
    assert (work.branch, work.workspace, work.title) == (first.branch, first.workspace, "Mend io")
    assert (work.first_report, work.latest_report) == ("Mended.", "Renamed.")


@pytest.mark.parametrize("body", ["Thanks!", "👍", "@bot thanks", "Nice work, thank you"])
def test_thanks_cost_no_run_and_void_no_approval(body):
    case = awaiting_approval().look(checks=(PENDING,)).say("/merge").say(body)
    assert case.look(checks=(GREEN,)).merges


def test_talk_between_people_costs_no_round_and_voids_no_approval():
    case = awaiting_approval().write("/merge").say("@maint-a shall we release on Friday?")
    assert case.ticket.phase == "plan"
    assert (case.end(PlanReport("ignore", "Not for me.")).merges, case.ticket.round, case.said) == (True, 1, [])


def test_nothing_in_a_review_counts_until_it_is_submitted():
    case = awaiting_approval().review("pending", OWNER)
    review = case.reviews[0]
    for text in ("Deleted later", "Rename it"):
        case.say(text, OWNER, PULL, spot=Spot("src/io.py", 3, thread=7, review=review.id))
    assert case.state == ("human_review", "waiting")
    del case.comments[-2]
    case.look(reviews=[replace(review, state="changes_requested")])
    assert [(note.text, note.spot.line) for note in case.step.cause.notes if note.text] == [("Rename it", 3)]


@pytest.mark.parametrize(("commit", "answer"), [("b" * 40, "Taken up in bbbbbbb."), (A, "I changed nothing")])
def test_each_inline_thread_is_answered_once_after_the_push(commit, answer):
    spot = Spot("src/io.py", 3, thread=7)
    case = awaiting_approval().write("Rename it", on=PULL, spot=spot).say("Really", on=PULL, spot=spot).end(PROCEED)
    [errand] = case.code(commit).errands(AnswerThread)
    assert (errand.thread, errand.text.startswith(answer)) == (7, True)


def test_only_triage_hears_the_reporter_and_nobody_hears_other_strangers():
    case = Case(STRANGER).say("More detail", STRANGER).say("Noise", BOT).say("Use io.py")
    assert texts(discussion(case.ticket, case.seen(), case.policy)) == ["Use io.py"]
    assert texts(discussion(case.ticket, case.seen(), case.policy, with_reporter=True)) == ["More detail", "Use io.py"]


@pytest.mark.parametrize(("by", "body", "phase"), [(MAINTAINER, "New", "plan"), (BOT, "It breaks.", "human_review")])
def test_an_edit_of_the_issue_is_feedback_only_from_a_trusted_person(by, body, phase):
    case = awaiting_approval().edit("New", by).look()
    assert (case.ticket.brief.body, case.ticket.phase) == (body, phase)


@pytest.mark.parametrize("decision", ["ignore", "refuse"])
def test_a_second_request_outlives_a_plan_that_turns_down_the_first(decision):
    case = Case().say("/oc hello").begin().say("/oc fix the parser").end(PlanReport(decision))
    assert texts(case.step.notes) == ["/oc fix the parser"]


def test_a_second_request_on_a_persons_pull_request_gets_its_round():
    case = persons_pull().say("/oc fix one").end(Prepared("main")).say("/oc fix two").end(DONE, PROOF).publish()
    assert texts(case.step.notes) == ["/oc fix two"]


def test_a_request_made_while_the_ticket_finishes_is_heard_afterwards():
    case = coding().end(WorkReport("refuse")).say("/oc fix it another way").end(Done())
    assert texts(case.step.notes) == ["/oc fix it another way"]
