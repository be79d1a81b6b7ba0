"""Taking up a subject: what the agent is given, and which job starts."""

from dataclasses import replace

from towline.core import budget, once, planning, reviewing
from towline.core.commands import Verb
from towline.core.events import Observed
from towline.core.facts import Issue, Person
from towline.core.labels import kinds_in
from towline.core.move import Move
from towline.core.policy import Policy
from towline.core.records import Brief, CiRecord, Work
from towline.core.speech import named_base
from towline.core.steps import Feedback, Note, TheIssue, Triage
from towline.core.ticket import Job, Ticket
from towline.text import markers

ADDENDUM = "triage"
KIND_OF_VERB = {"fix": "bug", "chore": "chore", "test": "test", "wiki": "wiki", "explain": "question"}


def own_words(issue: Issue) -> str:
    return markers.without_block(issue.body, ADDENDUM).replace("\r\n", "\n").strip()


def is_as_briefed(ticket: Ticket, issue: Issue) -> bool:
    return (issue.title, own_words(issue)) == (ticket.brief.title, ticket.brief.body)


def is_from_stranger(ticket: Ticket, issue: Issue, policy: Policy) -> bool:
    """An issue that Towline filed has the trust of its source, whoever's account it is under."""
    if ticket.origin.trusted is not None:
        return not ticket.origin.trusted
    return not policy.listens_to(issue.author, issue.body)


def changed_by_stranger_since(at: float, seen: Observed, policy: Policy) -> bool:
    """Towline's own edits only add its addendum, which no agent is given."""
    return any(edit.at >= at and not policy.trusts(edit.by) and edit.by.id != policy.me for edit in seen.edits)


def take_up(
    move: Move, seen: Observed, job: Job, requester: Person | None, route: str | None = None, kind: str | None = None
) -> None:
    """Fix the request as it stands now, and clear whatever an earlier job on this subject left."""
    ticket, issue = move.ticket, seen.issue
    labelled = kinds_in(move.policy.trusted_labels(issue.labels))
    ticket.job = job
    ticket.brief = Brief(
        title=issue.title,
        body=own_words(issue),
        url=issue.url,
        at=issue.updated_at,
        author=issue.author,
        from_stranger=is_from_stranger(ticket, issue, move.policy) or bool(seen.pull and seen.pull.pull.from_fork),
        is_pull=issue.is_pull,
        requester=requester,
        route=route,
        kind=kind or (labelled.pop() if len(labelled) == 1 else None),
    )
    ticket.feedback, ticket.dialogue, ticket.gate = (), (), None
    move.forget(once.WATCHING, once.DEMONSTRATE, once.ADOPTED)
    if requester:
        ticket.spend = budget.granted(ticket, move.settings, move.now)
    _fresh_work(move, seen)


def _fresh_work(move: Move, seen: Observed) -> None:
    ticket, earlier = move.ticket, move.ticket.work
    pull = seen.pull.pull if seen.pull else None
    workspace = earlier.workspace + 1 if earlier.pinned else earlier.workspace
    if seen.issue.is_pull and pull:
        ticket.work = Work(branch=pull.branch, base=pull.base, pinned=True, workspace=workspace, title=pull.title)
    elif ticket.publication and pull and pull.state == "open" and not earlier.wiki:
        ticket.work = replace(earlier, workspace=workspace, plan="")
    else:
        # The old branch may still hold what was merged or turned down.
        suffix = f"-{workspace + 1}" if ticket.publication else ""
        branch = f"towline/issue-{ticket.number}{suffix}" if suffix or not earlier.branch else earlier.branch
        wiki = ticket.job == "change" and ticket.kind == "wiki" and move.settings.work.wiki
        ticket.work = Work(branch, base=None if wiki else _named_base(move, seen), workspace=workspace, wiki=wiki)
        ticket.publication, ticket.ci, ticket.round, ticket.venue = None, CiRecord(), 0, None


def _named_base(move: Move, seen: Observed) -> str | None:
    texts = [(seen.issue.author, seen.issue.body), *((comment.author, comment.body) for comment in seen.comments)]
    named = (named_base(body) for author, body in reversed(texts) if move.policy.listens_to(author, body))
    return next(filter(None, named), None)


def start_change(move: Move, seen: Observed, requester: Person | None, kind: str | None = None) -> None:
    take_up(move, seen, "change", requester, kind=kind)
    planning.start_round(move, TheIssue(), discard=move.ticket.publication is not None)


def start_triage(move: Move, seen: Observed, requester: Person | None) -> None:
    take_up(move, seen, "change", requester)
    move.ticket.work = replace(move.ticket.work, wiki=False)
    move.forget(once.RIVALS)
    move.start(Triage(session=move.new_session()))


def start_on_issue(
    move: Move, seen: Observed, requester: Person, verb: Verb | None, route: str | None, note: Note
) -> None:
    if verb == "triage":
        start_triage(move, seen, requester)
    elif verb in ("investigate", "explain"):
        take_up(move, seen, "investigate", requester, route, KIND_OF_VERB.get(verb))
        planning.investigate(move)
    else:
        take_up(move, seen, "change", requester, route, KIND_OF_VERB.get(verb or ""))
        planning.plan(move, (note,))


def start_on_pull(
    move: Move, seen: Observed, requester: Person, verb: Verb | None, route: str | None, note: Note
) -> str | None:
    """Somebody's own pull request, which Towline may review or add to but never merges. Returns why not."""
    assert seen.pull
    pull = seen.pull.pull
    if verb in ("investigate", "explain"):
        start_on_issue(move, seen, requester, verb, route, note)
    elif verb == "review" or (verb is None and pull.from_fork):
        if move.ticket.verdict_on(pull.head):
            return f"I have reviewed {pull.head[:7]} already. Push a new commit to get a new review."
        take_up(move, seen, "review", requester, route)
        reviewing.review(move, pull.head)
    elif pull.from_fork:
        return "This pull request comes from a fork, which I never push to. `/oc review` gets you a review of it."
    else:
        take_up(move, seen, "change", requester, route)
        if verb is None:
            planning.plan(move, (note,))
        else:
            planning.start_round(move, Feedback((note,)))
    return None
