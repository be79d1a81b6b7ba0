"""Whether a step may begin, and what follows when it goes wrong."""

from dataclasses import replace

from towline.core import budget
from towline.core.backoff import doubling
from towline.core.events import Began, Delay, Refused
from towline.core.move import Move
from towline.core.stances import Finished, Retrying, Working
from towline.core.steps import AgentStep, Conclude, Rest

ATTEMPTS = 3
LONGEST_WAIT = 120.0


def back_off(failures: int) -> float:
    return doubling(failures - 1, LONGEST_WAIT)


def begin(move: Move, event: Began) -> None:
    ticket = move.ticket
    if ticket.stance != Working(event.effect, began=False):
        return
    is_agent = isinstance(ticket.step, AgentStep)
    if ticket.brief.from_stranger and not move.settings.sandbox.enabled:
        refuse(move, Refused("Without a sandbox, nothing runs on a stranger's text or code. Set `sandbox.enabled`"))
    elif event.delay:
        postpone(move, event.delay)
    elif is_agent and (spent := budget.spent(ticket, event.today, move.settings, move.now)):
        refuse(move, Refused(spent, over_budget=True))
    else:
        ticket.spend = replace(ticket.spend, runs=ticket.spend.runs + is_agent)
        ticket.stance = Working(event.effect, began=True)


def retry_in(move: Move, seconds: float, reason: str) -> None:
    move.ticket.stance = Retrying(move.now + seconds, reason)
    move.ticket.wake_at = move.now + seconds


def retry_if_due(move: Move) -> None:
    ticket = move.ticket
    if isinstance(ticket.stance, Retrying) and ticket.stance.at <= move.now:
        assert not isinstance(ticket.step, Rest)
        move.repeat(ticket.step)


def postpone(move: Move, delay: Delay) -> None:
    move.ticket.delays += 1
    wait = back_off(move.ticket.delays) if delay.seconds is None else delay.seconds
    retry_in(move, wait, f"Waiting to try again: {delay.reason}")


def mishap(move: Move, error: str) -> None:
    ticket = move.ticket
    ticket.attempts += 1
    summary, _, detail = error.strip().partition("\n")
    if isinstance(ticket.step, AgentStep):
        ticket.step = replace(ticket.step, corrected=False)
    if ticket.attempts < ATTEMPTS:
        retry_in(move, back_off(ticket.attempts), f"Attempt {ticket.attempts} of {ATTEMPTS} failed: {summary}")
    elif not _merged_all_the_same(move):
        move.fail(f"All {ATTEMPTS} attempts failed: {summary}", detail)


def refuse(move: Move, refused: Refused) -> None:
    summary, _, detail = refused.reason.strip().partition("\n")
    if refused.over_budget and budget.is_strangers_run(move.ticket):
        # A comment for each issue past the cap would let a stranger make Towline post without limit.
        move.wait("triage", f"{summary}; a maintainer can comment `/oc triage` or `/run`", on_person=True)
    elif not _merged_all_the_same(move):
        move.block(summary, detail, over_budget=refused.over_budget)


def _merged_all_the_same(move: Move) -> bool:
    step = move.ticket.step
    if isinstance(step, Conclude) and step.ending == "merged":
        move.come_to(Finished("merged", f"{step.reason}, but the issue or the branch could not be tidied up"))
        return True
    return False


def correct(move: Move, step: AgentStep, problem: str) -> None:
    if step.corrected:
        mishap(move, f"The agent's result was not valid: {problem}")
    else:
        news = f"Your last message could not be used: {problem}. Give your report again, ending in a valid json block."
        move.repeat(replace(step, news=news, corrected=True))
