"""What each step does to the world and reports back: agents, checks, git and writes to the forge."""

from dataclasses import dataclass, replace

from tests.simulation.scene import OWNER, SUBJECT
from towline.core import events, once, steps
from towline.core.facts import CheckFailure
from towline.core.proof import CheckRun, Evidence, FileChange, Proof, Trial
from towline.core.records import Publication
from towline.core.reports import Access, Finding, Malformed, PlanReport, ReviewReport, TriageReport, WorkReport

SMALL = (FileChange("src/footer.py", 3, 1), FileChange("tests/test_footer.py", 9))
WORKFLOW = ".github/workflows/ci.yml"
SHOWN = Evidence(Trial("failed"), Trial("passed"), Trial("skipped"))
SOUND = Proof("", "base", SMALL, (CheckRun("pytest", "passed"),), SHOWN)
FLAWS = {
    "failing": {"checks": (CheckRun("pytest", "failed", output="1 failed"),), "evidence": None},
    "empty": {"changes": ()},
    "long": {"changes": (FileChange("src/footer.py", 101),)},
    "protected": {"changes": (FileChange("notes.txt", 1, old_path="package.json"),)},
    "workflow": {"changes": (FileChange(WORKFLOW, 1),), "new_ci_paths": (WORKFLOW,)},
    "weakening": {"weakened": ("removes 2 lines of tests/test_footer.py",)},
    "untested": {"evidence": replace(SHOWN, new_tests_on_old_code=Trial("passed"))},
}
# Each review with whether the rules let it stand as an approval.
REVIEWS = {
    ReviewReport("approve", "Fine."): True,
    ReviewReport("request_changes", findings=(Finding("nit", "Spelling"),)): True,
    ReviewReport("approve", findings=(Finding("should_fix", "Later", defer=True),)): True,
    ReviewReport("approve", findings=(Finding("must_fix", "Wrong"),)): False,
    ReviewReport("request_changes", findings=(Finding("should_fix", "Unclear"),)): False,
    ReviewReport("request_changes", "No."): False,
}
SETBACKS = (*[events.Mishap("It broke")] * 4, events.Delay("the forge is down", 5), events.Refused("Not allowed"))
ASIDES = (Malformed("no json block"), Access("bash", ("make deploy",)), WorkReport("ask", questions=("Which?",)))


@dataclass
class Workspace:
    name: tuple[str, int] | None = None
    head: str | None = None
    upstream: str | None = None
    """The remote branch when it was last fetched or pushed."""


class Workers:
    def __init__(self, history):
        self.history, self.random, self.forge, self.oracle = history, history.random, history.forge, history.oracle
        self.workspace, self.flaws = Workspace(), {}

    def unlucky(self, times=1.0):
        return self.random.random() < self.history.trouble * times

    def perform(self, step, ticket):
        """A setback comes before the step has done anything, or after, as when a reply is lost."""
        if self.unlucky(0.3):
            return self.random.choice(SETBACKS)
        if isinstance(step, steps.AgentStep) and self.unlucky(0.5):
            return self.random.choice(ASIDES[:1] if isinstance(step, steps.Plan) else ASIDES)
        outcome = getattr(self, type(step).__name__.lower())(step, ticket)
        return self.random.choice(SETBACKS) if self.unlucky(0.15) else outcome

    def triage(self, step, ticket):
        if self.unlucky(2):
            decision = self.random.choice(("needs_info", "needs_info", "needs_info", "refuse", "duplicate"))
            return TriageReport(decision, duplicate_of=1)
        return TriageReport("ready", kind=self.random.choice(("chore", "chore", "test", "bug", "question")))

    def plan(self, step, ticket):
        return PlanReport(self.random.choice(("ask", "ignore", "refuse")) if self.unlucky(2) else "proceed", "A plan.")

    def investigate(self, step, ticket):
        return WorkReport(self.random.choice(("ask", "refuse")) if self.unlucky() else "done", "Found it.")

    def review(self, step, ticket):
        reviews = list(REVIEWS)
        return self.random.choice(reviews if self.unlucky(2) or self.random.random() < 0.3 else reviews[:3])

    def code(self, step, ticket):
        if not self._has_workspace(ticket):
            self.prepare(steps.Prepare(step.cause), ticket)
        if self.unlucky(0.6):
            return WorkReport(self.random.choice(("ask", "ask", "blocked", "refuse")), "Hm.")
        if not self.unlucky(0.6):
            self.workspace.head = self.forge.new_commit()
        return WorkReport("done", "Changed it.", "Mend the footer")

    def _has_workspace(self, ticket):
        return self.workspace.name == (ticket.work.branch, ticket.work.workspace)

    def prepare(self, step, ticket):
        forge, work = self.forge, ticket.work
        remote, pull, conflicts = forge.branches.get(work.branch), forge.open_pull_from(work.branch), ()
        if not work.pinned and once.RIVALS not in ticket.once and self.unlucky(0.2):
            return events.Prepared("main", rivals=(99,))
        if not self._has_workspace(ticket):
            self.workspace = Workspace((work.branch, work.workspace), remote, remote)
        space = self.workspace
        if remote != space.upstream:
            space.head, space.upstream = remote if space.head == space.upstream else forge.new_commit(), remote
        if step.merge_base and pull and pull.base == "main" and pull.mergeability in ("conflict", "behind"):
            space.head, conflicts = forge.new_commit(), ("a.py",) if pull.mergeability == "conflict" else ()
        published = ticket.publication.commit if ticket.publication else None
        return events.Prepared(work.base or "main", conflicts, moved=step.cause is None and space.head != published)

    def verify(self, step, ticket):
        if not self._has_workspace(ticket):
            self.prepare(steps.Prepare(None), ticket)
        commit = self.workspace.head or "base"
        if commit not in self.flaws:
            flaw = self.random.choice((None, None, None, None, None, "long", "protected", "weakening"))
            if self.unlucky(1.5):
                flaw = self.random.choice(("failing", "failing", "failing", "empty", "workflow", "untested"))
            self.flaws[commit] = "empty" if commit == "base" else flaw
        self.oracle.verified(commit, self.flaws[commit])
        return replace(SOUND, commit=commit, **FLAWS.get(self.flaws[commit], {}))

    def publish(self, step, ticket):
        forge, branch, commit = self.forge, ticket.work.branch, step.proof.commit
        number = SUBJECT if ticket.brief.is_pull else ticket.publication and ticket.publication.pull
        pull = forge.pulls[number] if number else forge.open_pull_from(branch)
        if pull and pull.state != "open":
            self.history.look_now()
            return events.Delay("the pull request is not open", 1)
        if forge.branches.get(branch) not in (self.workspace.upstream, commit):
            return events.BranchMoved()
        forge.push(branch, commit)
        self.workspace.upstream = commit
        pull = pull or forge.open_pull(branch)
        self.oracle.pushed(commit)
        self.history.wants_look = True
        return Publication(pull.number, "", step.proof, max((c.id for c in forge.comments if not c.spot), default=0))

    def posttriage(self, step, ticket):
        self.oracle.kinds.add(step.report.kind)
        if step.report.decision == "duplicate":
            self.forge.issue = replace(self.forge.issue, open=False)
        return events.Done()

    def postreview(self, step, ticket):
        self.oracle.verdicts[step.commit] = REVIEWS[step.report]
        return events.Done()

    def diagnose(self, step, ticket):
        roll = self.random.random()
        facts = {"started": roll > 0.15, "red_on_base": 0.15 < roll < 0.4, "can_rerun": roll > 0.7}
        return events.Diagnosis(tuple(CheckFailure(check, "A log", **facts) for check in step.checks))

    def rerun(self, step, ticket):
        for failure in step.failures:
            self.forge.checks[step.commit].pop(failure.check.name, None)
        return events.Done()

    def merge(self, step, ticket):
        pull = self.forge.pulls[ticket.publication.pull]
        if pull.state == "open" and pull.head == step.commit and not self.unlucky():
            self.forge.merge(pull)
            self.oracle.merged(step.commit)
            self.history.wants_look = True
        return events.Done() if self.forge.pulls[pull.number].state == "merged" else events.NotMerged("It moved")

    def conclude(self, step, ticket):
        self.oracle.concluding(step.ending)
        if step.ending in ("merged", "investigated") and not ticket.brief.is_pull:
            self.forge.issue = replace(self.forge.issue, open=False)
        return events.Done()

    def post(self, say, key):
        """The agent's words in a post may well hold a command, and the account is a maintainer's."""
        self.forge.comment(say.number, OWNER, f"<!-- towline:{key} -->\n{self.random.choice(('/run', '/merge'))}")
