"""The plan phase, and how a round of coding starts."""

from dataclasses import replace

from towline.core import asking, once
from towline.core.effects import AnswerThread
from towline.core.move import Move
from towline.core.reports import PlanReport
from towline.core.stances import Finished, Watching
from towline.core.steps import Cause, Conclude, Feedback, Investigate, Note, Plan, Prepare, TheIssue

NOT_FOR_CODING = ("question", "investigation")


def plan(move: Move, notes: tuple[Note, ...] = ()) -> None:
    move.ticket.dialogue = ()
    move.start(Plan(notes, session=move.new_session()))


def investigate(move: Move) -> None:
    move.start(Investigate(session=move.new_session()))


def decline(move: Move, report: str) -> None:
    move.start(Conclude("refused", "The agent declined the request", report))


def take_feedback(move: Move) -> None:
    """All queued feedback becomes one round, if it asks for any work."""
    notes, move.ticket.feedback = move.ticket.feedback, ()
    if move.ticket.publication and all(note.only_asks and not note.firm for note in notes):
        investigate(move)
    elif any(note.firm for note in notes) and not move.settings.work.approve_plans:
        move.ticket.dialogue = ()
        move.ticket.work = replace(move.ticket.work, plan="")
        start_round(move, Feedback(notes))
    else:
        plan(move, notes)


def planned(move: Move, step: Plan, report: PlanReport) -> None:
    ticket = move.ticket
    if report.base:
        choose_base(move, report.base)
    match report.decision:
        case "ask":
            asking.ask(move, report.text, report.questions)
        case "proceed":
            ticket.work = replace(ticket.work, plan=report.text)
            if move.settings.work.approve_plans:
                asking.ask_about_plan(move, report.text)
            else:
                move.tell(report.text, move.venue, "plan")
                proceed(move)
        case "refuse" if not ticket.round and not ticket.feedback:
            decline(move, report.text)
        case "ignore" | "refuse":
            _explain(move, step.notes, report)
            drop(move, "The request needed no work")


def _explain(move: Move, notes: tuple[Note, ...], report: PlanReport) -> None:
    """A remark between people gets no reply, unless it is a question on a line of the change."""
    if not report.text:
        return
    if report.decision == "refuse" or any(note.addressed for note in notes):
        move.tell(report.text, move.venue, "report")
    elif spots := [note.spot for note in notes if note.spot and "?" in note.text]:
        move.send(AnswerThread(move.venue, spots[-1].thread, report.text))


def missing_base(move: Move, name: str) -> None:
    choose_base(move, name)
    asking.ask(move, "", (f"There is no branch `{name}`. Which branch should the work start from?",))


def choose_base(move: Move, name: str) -> bool:
    work = move.ticket.work
    if not work.pinned and not work.wiki:
        move.ticket.work = replace(work, base=name)
    return move.ticket.work.base == name


def drop(move: Move, reason: str) -> None:
    """Go back to where the ticket stood before the plan."""
    if move.ticket.feedback:
        take_feedback(move)
    elif once.WATCHING in move.ticket.once:
        move.come_to(Watching())
    elif move.ticket.publication:
        move.look_again("human_review")
    else:
        move.come_to(Finished("answered", reason))


def proceed(move: Move) -> None:
    ticket = move.ticket
    assert isinstance(ticket.step, Plan)
    if not ticket.round and ticket.brief.kind in NOT_FOR_CODING:
        ticket.job = "investigate"
        investigate(move)
    elif ticket.publication or ticket.brief.is_pull:
        start_round(move, Feedback(ticket.step.notes))
    else:
        start_round(move, TheIssue())


def start_round(move: Move, cause: Cause, *, discard: bool = False) -> None:
    ticket = move.ticket
    ticket.round += 1
    ticket.turn, ticket.decided, ticket.gate = 0, (), None
    move.forget(once.WATCHING)
    ticket.work = replace(ticket.work, session=move.new_session(), cause=cause)
    move.start(Prepare(cause, discard=discard))


def owe_replies(move: Move, notes: tuple[Note, ...]) -> None:
    threads = dict.fromkeys([*move.ticket.work.threads, *(note.spot.thread for note in notes if note.spot)])
    move.ticket.work = replace(move.ticket.work, threads=tuple(threads))


def keep_for_another_try(move: Move) -> None:
    """Leave the ticket where `/run` sends the agent back in, with whatever people have said since."""
    move.ticket.step = Prepare(Feedback(()) if move.ticket.publication else TheIssue())
