"""The verify and publish phases."""

from dataclasses import replace

from towline.core import asking, coding, once, paths, planning, reviewing
from towline.core.effects import AnswerThread
from towline.core.move import Move
from towline.core.proof import Proof
from towline.core.records import CiRecord, Publication
from towline.core.steps import Conclude, FailedChecks, Publish, Undemonstrated


def lacks_demonstration(kind: str | None, proof: Proof) -> bool:
    """A bug fix should bring a test that fails on the old code."""
    if kind != "bug" or proof.evidence is None or all(paths.is_doc(change.path) for change in proof.changes):
        return False
    return proof.evidence.new_tests_on_old_code.result != "failed"


def verified(move: Move, proof: Proof) -> None:
    ticket = move.ticket
    ticket.failed_checks = failed = tuple(check for check in proof.checks if check.result == "failed")
    if not proof.changes and ticket.origin.task and not ticket.publication:
        move.start(Conclude("completed", "Nothing needed changing", ticket.work.first_report))
    elif not proof.changes:
        planning.keep_for_another_try(move)
        outcome = "the pull request would be empty" if ticket.publication else "there is no pull request"
        move.block(f"The agent made no change, so {outcome}", ticket.work.latest_report or ticket.work.first_report)
    elif failed:
        output = "\n\n".join(f"$ {check.command}\n{check.output}" for check in failed)
        coding.take_turn(move, FailedChecks(failed), f"The check `{failed[0].command}` still fails", output)
    elif _can_be_demonstrated(move, proof) and coding.has_turns(move) and move.first_time(once.DEMONSTRATE):
        coding.take_turn(move, Undemonstrated(), "No test shows the bug")
    else:
        publish(move, proof)


def _can_be_demonstrated(move: Move, proof: Proof) -> bool:
    if move.ticket.publication or move.ticket.brief.is_pull or proof.evidence is None:
        return False
    plainly_not = proof.evidence.new_tests_on_old_code.result in ("passed", "skipped")
    return plainly_not and lacks_demonstration(move.ticket.kind, proof)


def publish(move: Move, proof: Proof) -> None:
    if proof.new_ci_paths and once.push_allowed(proof.commit) not in move.ticket.once:
        asking.ask_to_push(move, proof)
    else:
        move.start(Publish(proof))


def published(move: Move, publication: Publication) -> None:
    ticket, earlier = move.ticket, move.ticket.publication
    is_new = earlier is None or earlier.commit != publication.commit
    _answer_threads(move, publication, is_new=is_new)
    ticket.work = replace(ticket.work, threads=(), retitled=False, cause=None)
    if ticket.brief.is_pull:
        _hand_back(move, publication)
    elif is_new:
        ticket.publication, ticket.ci, ticket.gate = publication, CiRecord(since=move.now), None
        reviewing.review(move, publication.commit)
    else:
        if ticket.work.latest_report:
            move.tell(ticket.work.latest_report, publication.pull, "report")
        reviewing.review(move, publication.commit, unchanged=True)


def _answer_threads(move: Move, publication: Publication, *, is_new: bool) -> None:
    if move.ticket.brief.is_pull:
        text = "I have been through this; my comment on the pull request says what came of it."
    elif is_new:
        text = f"Taken up in {publication.commit[:7]}. The description's latest update says what changed."
    else:
        text = "I changed nothing for this; my comment on the pull request says why."
    for thread in move.ticket.work.threads:
        move.send(AnswerThread(publication.pull, thread, text))


def _hand_back(move: Move, publication: Publication) -> None:
    """A person's own pull request is theirs to have reviewed and merged."""
    report = move.ticket.work.latest_report
    if move.ticket.feedback:
        move.tell(report, topic="report")
        planning.take_feedback(move)
        return
    results = ", ".join(f"`{check.command}` {check.result.replace('_', ' ')}" for check in publication.proof.checks)
    reason = f"The branch is at {publication.commit[:7]}. {results or 'No checks are configured, so nothing was run'}"
    move.start(Conclude("answered", reason, report))
