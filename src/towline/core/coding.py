"""The dev and feedback phases: preparing the workspace, and what the agent's report leads to."""

from dataclasses import replace

from towline.core import asking, once, planning
from towline.core.events import Prepared
from towline.core.move import Move
from towline.core.reports import WorkReport
from towline.core.steps import Cause, Code, Conclude, FailedChecks, Feedback, Prepare, RedCi, TheIssue, Verify

LAG_WAIT = 5.0


def max_turns(move: Move) -> int:
    return move.ticket.turn_limit(move.settings.work.max_turns)


def has_turns(move: Move) -> bool:
    return move.ticket.turn < max_turns(move)


def take_turn(move: Move, cause: Cause, trouble: str, detail: str = "") -> None:
    if has_turns(move):
        move.ticket.turn += 1
        move.ticket.work = replace(move.ticket.work, cause=move.ticket.work.cause or cause)
        move.start(Prepare(cause))
    else:
        move.fail(f"{trouble}, and the limit of {max_turns(move)} turns is reached", detail)


def prepared(move: Move, step: Prepare, outcome: Prepared) -> None:
    ticket = move.ticket
    if outcome.rivals and move.first_time(once.RIVALS) and _gives_way(move, outcome.rivals):
        return
    if ticket.work.base not in (None, outcome.base):
        # Somebody named another base meanwhile.
        move.start(step)
        return
    ticket.work = replace(ticket.work, base=outcome.base, pinned=True)
    if step.cause or outcome.conflicts:
        # Getting the workspace ready and coding in it are one phase, which shares its attempts.
        move.repeat(Code(_with_queued_feedback(move, step.cause), outcome.conflicts, session=ticket.work.session))
    elif outcome.moved or not ticket.publication:
        move.start(Verify())
    else:
        # The forge showed a moved head or a conflict that git does not see, so it is behind and will catch up.
        move.wait("review", "Waiting for the forge to catch up with the branch", until=move.now + LAG_WAIT)


def _gives_way(move: Move, rivals: tuple[int, ...]) -> bool:
    """Work that started by itself stops for somebody's pull request. Work that was asked for only names it."""
    ticket = move.ticket
    news = f"Pull request {', '.join(f'#{number}' for number in rivals)} already closes this issue"
    if ticket.brief.requester or ticket.origin.master is not None:
        move.tell(f"{news}. I am going ahead as asked; `/oc stop` stops me.")
        return False
    ticket.round = 0
    reason = f"{news}; a maintainer's `/run` starts work all the same"
    move.tell(f"{reason}.")
    move.wait("triage", reason, on_person=True)
    return True


def _with_queued_feedback(move: Move, cause: Cause | None) -> Cause | None:
    """What people have said by the time that a round's coding starts needs no round of its own."""
    ticket = move.ticket
    if isinstance(cause, Feedback):
        cause = Feedback(cause.notes + ticket.feedback)
        planning.owe_replies(move, cause.notes)
        ticket.work = replace(ticket.work, cause=cause)
    if isinstance(cause, Feedback | TheIssue):
        ticket.feedback = ()
    return cause


def coded(move: Move, step: Code, report: WorkReport) -> None:
    ticket = move.ticket
    match report.decision:
        case "done":
            _record(move, step, report)
            move.start(Verify())
        case "ask":
            asking.ask(move, report.text, report.questions)
        case "refuse" if not ticket.publication and not ticket.feedback:
            planning.decline(move, report.text)
        case "blocked" | "refuse":
            ticket.step = Prepare(step.cause)
            move.block("The agent cannot go on without help", report.text)


def _objects_to_the_title(red: RedCi) -> bool:
    return any(
        "title" in f"{failure.check.name} {failure.check.summary} {failure.log}".lower() for failure in red.failures
    )


def _record(move: Move, step: Code, report: WorkReport) -> None:
    work = move.ticket.work
    if isinstance(step.cause, TheIssue):
        work = replace(work, title=report.title or move.ticket.brief.title, first_report=report.text, latest_report="")
        work = replace(work, retitled=move.ticket.publication is not None)
    elif isinstance(step.cause, RedCi) and report.title and _objects_to_the_title(step.cause):
        work = replace(work, title=report.title, latest_report=report.text, retitled=True)
    elif isinstance(work.cause, Feedback) and isinstance(step.cause, FailedChecks):
        # The answer to the feedback has not been published yet.
        work = replace(work, latest_report=f"{work.latest_report}\n\n{report.text}".strip())
    else:
        work = replace(work, latest_report=report.text)
    move.ticket.work = work


def investigated(move: Move, report: WorkReport) -> None:
    match report.decision:
        case "ask":
            asking.ask(move, report.text, report.questions)
        case _ if move.ticket.job == "change":
            move.tell(report.text, move.venue, "report")
            planning.drop(move, "Answered")
        case "done":
            move.start(Conclude("investigated", "Posted the investigation's report", report.text))
        case "refuse" | "blocked":
            planning.decline(move, report.text)
