"""The review phase. The findings decide the verdict, whatever word the model chose."""

from towline.core import coding
from towline.core.move import Move
from towline.core.records import Verdict
from towline.core.reports import Finding, ReviewReport
from towline.core.stances import Finished
from towline.core.steps import Findings, PostReview, Review


def is_deferred(finding: Finding) -> bool:
    return finding.severity == "should_fix" and finding.defer


def blocks(finding: Finding) -> bool:
    return finding.severity != "nit" and not is_deferred(finding)


def approves(report: ReviewReport) -> bool:
    if not report.findings:
        return report.decision == "approve"
    return not any(map(blocks, report.findings))


def review(move: Move, commit: str, *, unchanged: bool = False) -> None:
    verdict = move.ticket.verdict_on(commit)
    if verdict is None:
        move.start(Review(commit, session=move.new_session()))
    elif verdict.approved or unchanged:
        # An agent that stands by its work against the review leaves the question to a person.
        move.look_again("review")
    else:
        move.ticket.step = Review(commit, session="")
        cause = Findings(verdict.text, tuple(finding for finding in verdict.findings if not is_deferred(finding)))
        coding.take_turn(move, cause, "The review still requests changes")


def posted(move: Move, step: PostReview) -> None:
    ticket, report = move.ticket, step.report
    ticket.verdicts += (Verdict(step.commit, approves(report), report.text, report.findings),)
    if ticket.job == "review":
        move.come_to(Finished("answered", f"Reviewed {step.commit[:7]}"))
    else:
        review(move, step.commit)
