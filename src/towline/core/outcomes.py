"""Where each step's outcome leads."""

from dataclasses import replace

from towline.core import asking, attempts, ci, coding, events, merging, planning, reviewing, steps, triaging, verifying
from towline.core.move import Move
from towline.core.proof import Proof
from towline.core.records import Publication
from towline.core.reports import Access, Malformed, PlanReport, ReviewReport, TriageReport, WorkReport
from towline.core.stances import Finished

Setback = events.Delay | events.Mishap | events.Refused | events.Interrupted


def follow(move: Move, outcome: events.Outcome) -> None:
    step = move.ticket.step
    if not isinstance(outcome, events.Delay):
        move.ticket.delays = 0
    if isinstance(outcome, Setback):
        _setback(move, outcome)
    elif isinstance(step, steps.AgentStep):
        _agent_ended(move, step, outcome)
    else:
        _step_ended(move, step, outcome)


def _setback(move: Move, outcome: Setback) -> None:
    ticket, step = move.ticket, move.ticket.step
    match outcome:
        case events.Delay():
            if isinstance(step, steps.AgentStep):
                # The run carries on where it stopped, and is counted again then.
                ticket.spend = replace(ticket.spend, runs=ticket.spend.runs - 1)
            attempts.postpone(move, outcome)
        case events.Interrupted():
            attempts.postpone(move, events.Delay("the step was interrupted", 0))
        case events.Refused() if isinstance(step, steps.Rerun):
            ci.repair(move, step.failures)
        case events.Refused():
            attempts.refuse(move, outcome)
        case events.Mishap(error):
            attempts.mishap(move, error)


def _agent_ended(move: Move, step: steps.AgentStep, outcome: events.Outcome) -> None:
    match step, outcome:
        case _, Malformed(problem):
            attempts.correct(move, step, problem)
        case _, Access() as access:
            asking.ask_for_access(move, access)
        case steps.Triage(), TriageReport() as triage:
            move.start(steps.PostTriage(triage))
        case steps.Plan() as plan, PlanReport() as planned:
            planning.planned(move, plan, planned)
        case steps.Plan(), events.MissingBase(name):
            planning.missing_base(move, name)
        case steps.Code() as code, WorkReport() as work:
            coding.coded(move, code, work)
        case steps.Investigate(), WorkReport() as work:
            coding.investigated(move, work)
        case steps.Review(commit), ReviewReport() as review:
            move.start(steps.PostReview(commit, review))
        case _, WorkReport(decision="ask") as work:
            asking.ask(move, work.text, work.questions)
        case _:
            raise AssertionError(f"{outcome} cannot follow {step}")


def _step_ended(move: Move, step: steps.Step, outcome: events.Outcome) -> None:
    match step, outcome:
        case steps.Prepare() as prepare, events.Prepared() as prepared:
            coding.prepared(move, prepare, prepared)
        case steps.Verify(), Proof() as proof:
            verifying.verified(move, proof)
        case steps.Publish(), Publication() as publication:
            verifying.published(move, publication)
        case steps.Publish(), events.BranchMoved():
            move.start(steps.Prepare(None))
        case steps.Merge(), events.BranchMoved():
            move.start(steps.Prepare(None, merge_base=True))
        case steps.PostTriage(report), events.Done():
            triaging.posted(move, report)
        case steps.PostReview() as post, events.Done():
            reviewing.posted(move, post)
        case steps.Diagnose() as diagnose, events.Diagnosis(failures):
            ci.diagnosed(move, diagnose, failures)
        case steps.Rerun() as rerun, events.Done():
            ci.was_rerun(move, rerun)
        case steps.Merge(commit), events.Done():
            merging.merged(move, commit)
        case steps.Merge() as merge, events.NotMerged() as declined:
            merging.not_merged(move, merge, declined)
        case steps.Conclude(ending, reason), events.Done():
            move.come_to(Finished(ending, reason))
        case _:
            raise AssertionError(f"{outcome} cannot follow {step}")
