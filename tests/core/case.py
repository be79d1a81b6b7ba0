"""One ticket and the facts around it, with `decide` between them. The functions below give valid cases to vary."""

from dataclasses import replace
from itertools import count

from towline.core import effects, events, steps
from towline.core.decide import decide
from towline.core.facts import BranchRules, Check, Comment, Edit, Issue, Label, Person, Pull, Review
from towline.core.policy import Policy
from towline.core.proof import CheckRun, Evidence, FileChange, Proof, Trial
from towline.core.records import Publication
from towline.core.reports import PlanReport, ReviewReport, WorkReport
from towline.core.ticket import Ticket
from towline.settings.model import Settings

OWNER = Person(1, "maint-a", can_write=True)
"""Towline posts from this account too."""
MAINTAINER = Person(2, "maint-b", can_write=True)
STRANGER = Person(3, "guest-c")
BOT = Person(4, "lint[bot]", bot=True, can_write=True)
ISSUE, PULL, START = 12, 13, 1_000_000
A, B = "a" * 40, "b" * 40
EVIDENCE = Evidence(Trial("failed"), Trial("passed"), Trial("skipped"))
PROOF = Proof(A, "base", (FileChange("src/io.py", 5, 1),), (CheckRun("pytest", "passed"),), EVIDENCE)
GREEN, PENDING, RED = Check("1", "tests", "passed"), Check("2", "tests", "pending"), Check("3", "tests", "failed")
APPROVE, DONE, PROCEED = (
    ReviewReport("approve"),
    WorkReport("done", "Mended.", "Mend io"),
    PlanReport("proceed", "Plan"),
)


class Case:
    """`sent` holds the errands of the last thing that happened, and of the looks that it asked for."""

    def __init__(self, author=MAINTAINER, body="It breaks.", **settings):
        settings["merge"] = {"required_checks": ["tests"], **settings.get("merge", {})}
        self.policy = Policy(Settings.model_validate({"mention": "@bot", **settings}), me=OWNER.id, horizon=START)
        self.ticket, self.now, self._ids = Ticket("acme/widgets", ISSUE, born=1), START + 10, count(100)
        self.issue = Issue(ISSUE, "Reading fails", body, author, START, START)
        self.pull, self.rules, self.checks = None, BranchRules(), (GREEN,)
        self.comments, self.reviews, self.edits, self.children = [], [], (), None
        self.sent, self.refusal = [], None

    @property
    def step(self):
        return self.ticket.step

    @property
    def state(self):
        return self.ticket.phase, self.ticket.status

    @property
    def merges(self):
        return isinstance(self.step, steps.Merge) and self.ticket.status == "running"

    @property
    def said(self):
        return [errand.text for errand in self.errands(effects.Say)]

    def errands(self, kind):
        return [errand for errand in self.sent if isinstance(errand, kind)]

    def seen(self, **changes):
        publication, facts = self.ticket.publication, None
        if self.pull and (publication or self.issue.is_pull):
            commit = publication and publication.commit
            facts = events.PullFacts(self.pull, tuple(self.reviews), self.checks, commit, self.rules)
        return replace(events.Observed(self.issue, tuple(self.comments), facts, self.edits, self.children), **changes)

    def apply(self, event):
        self.sent, self.refusal = [], None
        for _ in range(5):
            decision = decide(self.ticket, event, self.policy, self.now)
            self.ticket, self.refusal = decision.ticket, self.refusal or decision.refusal
            for serial, effect in decision.effects:
                self.sent += [effect] if isinstance(effect, effects.Errand) else []
                if isinstance(effect, effects.Say):
                    body = f"<!-- towline:{self.ticket.post_key(serial)} -->\n{effect.text}"
                    self.comments.append(Comment(next(self._ids), effect.number, OWNER, body, self.now))
            if not decision.look:
                return self
            event = self.seen()
        raise AssertionError("each look asks for another")

    def look(self, **facts):
        vars(self).update(facts)
        return self.apply(self.seen())

    def write(self, body, by=MAINTAINER, on=ISSUE, **fields):
        """Towline has yet to see it."""
        self.now += 1
        self.comments.append(Comment(next(self._ids), on, by, body, self.now, **fields))
        return self

    def say(self, *arguments, **options):
        return self.write(*arguments, **options).look()

    def review(self, state, by=MAINTAINER, body="", commit=None):
        self.now += 1
        self.reviews.append(Review(next(self._ids), by, state, commit or self.pull.head, body, self.now))
        return self.look()

    def label(self, name, by=MAINTAINER):
        self.now += 1
        return self.look(issue=replace(self.issue, labels=(*self.issue.labels, Label(name, by, self.now))))

    def edit(self, body, by):
        self.now += 1
        self.issue, self.edits = replace(self.issue, body=body, updated_at=self.now), (*self.edits, Edit(by, self.now))
        return self

    def alter_pull(self, **changes):
        return self.look(pull=replace(self.pull, **changes))

    def close_issue(self):
        return self.look(issue=replace(self.issue, open=False))

    def wait(self, seconds):
        self.now += seconds
        return self.apply(events.Tick())

    def order(self, name, **options):
        return self.apply(events.Order(name, observed=self.seen(), **options))

    def begin(self, delay=None, **today):
        return self.apply(events.Began(self.ticket.stance.effect, events.DayUse(**today), delay))

    def end(self, *outcomes, usd=0):
        for outcome in outcomes:
            if self.ticket.status == "queued":
                self.begin()
            self.apply(events.Ended(self.ticket.stance.effect, outcome, usd))
        return self

    def publish(self, commit=A):
        self.pull = self.pull or Pull(PULL, "", "", OWNER, commit, self.ticket.work.branch, "main")
        self.pull = replace(self.pull, head=commit, mergeability="clean")
        last = max((comment.id for comment in self.comments), default=0)
        return self.end(Publication(self.pull.number, "", self.step.proof, last))

    def code(self, commit=B):
        """From the start of a round or a turn up to the push."""
        return self.end(events.Prepared("main"), DONE, replace(PROOF, commit=commit)).publish(commit)

    def approve(self):
        return self.end(APPROVE, events.Done())


def coding(**options):
    return Case(**options).say("/run").end(events.Prepared("main"))


def verifying(**options):
    return coding(**options).end(DONE)


def reviewing(proof=PROOF, **options):
    return verifying(**options).end(proof).publish()


def awaiting_approval(**options):
    return reviewing(**options).approve()


def eligible(proof=PROOF, kind="chore", merge=(), **options):
    """Its review is about to approve, and then the gate lets it through."""
    case = Case(merge={"auto_kinds": ["chore", "bug"], **dict(merge)}, **options).label(f"kind/{kind}")
    return case.say("/run").end(events.Prepared("main"), DONE, proof).publish()


def awaiting_ci(**options):
    """Only CI keeps it from merging."""
    return eligible(**options).look(checks=(PENDING,)).approve()


def persons_pull(*, from_fork=False):
    case = Case(author=STRANGER if from_fork else MAINTAINER)
    case.issue = replace(case.issue, is_pull=True)
    case.pull = Pull(ISSUE, "Theirs", "", case.issue.author, A, "theirs", "main", from_fork=from_fork)
    return case
