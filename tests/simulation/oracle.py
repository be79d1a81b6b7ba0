"""Towline's promises, judged from what really happened. It calls none of `core`'s rules."""

import re
from collections import Counter
from dataclasses import dataclass

from tests.simulation.scene import SUBJECT
from towline.core.events import DayUse

FIT_TO_PUSH = (None, "long", "protected", "workflow", "weakening", "untested")
TOKEN = re.compile(r"note-\d+\.")
GRANTING = ("start", "request", "errand")


class Broken(AssertionError):
    """A promise was not kept."""


def require(holds, promise):
    if not holds:
        raise Broken(promise)


@dataclass(frozen=True)
class Said:
    """By a trusted person."""

    order: int
    meaning: str
    number: int
    token: str | None


class Oracle:
    def __init__(self, scene, forge, marks):
        self.scene, self.forge, self.marks = scene, forge, marks
        self.said, self.unread, self.shown = {}, {}, set()
        self.adopted, self.asked_at_all = set(), False
        self.kinds, self.flaws, self.verdicts, self.reviewed_commits = set(), {}, {}, set()
        self.pushes, self.approved_commits, self.check_names = {}, {}, {}
        self.is_stopped_by_label = self.is_cancelled = False
        self.voided_up_to = 0
        self.allowed, self.cleared = set(), {}
        self.acts, self.tokens = Counter(), 0
        self.runs, self.usd, self.waived_on, self.days = 0, 0.0, None, {}

    # What people do.

    def new_token(self, *, is_trusted):
        self.tokens += 1
        return f"note-{self.tokens}." if is_trusted else "outsider"

    def heard(self, comment, meaning, token):
        if not self.scene.trusts(comment.author):
            return
        name = f"{'i' if comment.spot else 'c'}{comment.id}"
        self.said[name] = said = Said(comment.id, meaning, comment.number, token)
        if meaning in ("feedback", "request"):
            self.unread[name] = said
        if meaning in GRANTING:
            self.asked_at_all, self.is_stopped_by_label = True, False
        if meaning in ("start", "request"):
            self.adopted.add(self.forge.issue.body)
        if comment.body.startswith("/oc chore"):
            self.kinds.add("chore")
        if comment.body.startswith("/allow"):
            self.allowed.add(comment.body.split()[1])
        if meaning == "stop":
            self.unread.clear()

    def reviewed(self, review, number, token):
        self.approved_commits[review.id] = review.commit
        if token and self.scene.trusts(review.author):
            self.said[f"r{review.id}"] = self.unread[f"r{review.id}"] = Said(review.id, "feedback", number, token)

    def withdrawn(self, name):
        self.unread.pop(name, None)

    def labelled(self, name, by, *, is_on):
        if name == "agent/skip":
            self.is_stopped_by_label = is_on and self.scene.trusts(by) and name not in self.shown
        if name.startswith("kind/") and self.scene.trusts(by):
            self.kinds.add(name.removeprefix("kind/"))

    def ordered(self, name):
        self.is_stopped_by_label = False
        if name in ("cancelround", "close", "resumetracking"):
            self.unread.clear()
        self.is_cancelled = name in ("cancelround", "resumetracking")
        if name == "resumetracking":
            self.voided_up_to = next(self.forge.ids)

    def handed_over(self, body, before):
        self.adopted.add(body)
        self.asked_at_all, self.is_stopped_by_label = True, False
        self._grant(before)

    def _grant(self, before):
        self.runs, self.usd, self.is_cancelled = 0, 0.0, False
        if before.reason.startswith("Today's budget"):
            self.waived_on = self.forge.now // 86400

    # What Towline is shown, and how it answers.

    def observed(self, seen, before, after, *, was_answered):
        facts = seen.pull
        self.shown.discard("agent/skip")
        self.shown.update(label.name for label in seen.issue.labels)
        if facts and facts.commit:
            self.check_names.setdefault(facts.commit, set()).update(check.name for check in facts.checks)
        for name in sorted(after.seen - before.seen, key=self._order_of):
            self.shown.add(name)
            if (said := self.said.get(name)) and said.meaning in GRANTING:
                self._grant(before)
            if said and said.meaning == "stop" and before.is_taken_up and self._stands(name, seen.comments):
                self.is_cancelled, self.voided_up_to = True, max(self.voided_up_to, said.order)
            if said and said.meaning == "request" and was_answered:
                self.unread.pop(name, None)
        if before.is_live and (not seen.issue.open or (facts and facts.pull.state != "open")):
            self.unread.clear()

    def _order_of(self, name):
        return self.said[name].order if name in self.said else 0

    def _stands(self, name, comments):
        return any(f"c{comment.id}" == name and not comment.edited for comment in comments)

    def reacted(self, comment):
        self._once(("reaction", comment), "a comment acts once")
        require(f"c{comment}" in self.said or f"i{comment}" in self.said, "only trusted people get a reaction")

    def helped(self):
        self.acts["help"] += 1
        require(self.acts["help"] <= sum(s.meaning == "help" for s in self.said.values()), "a comment acts once")

    def _once(self, act, promise):
        self.acts[act] += 1
        require(self.acts[act] == 1, promise)

    def round_began(self, notes):
        self.acts["rounds"] += 1
        self.is_cancelled = False
        causes = len(self.said) + len(self.forge.edits) + self.acts["handed over"] + self.scene.settings.triage.start
        require(self.acts["rounds"] <= causes, "each round has a cause of its own")
        for name in notes:
            if name in self.said:
                self._once(("round", name), "a comment acts once")

    # Agents and their cost.

    @property
    def today(self):
        return self.days.get(self.forge.now // 86400) or DayUse()

    def _spend(self, day, runs, usd, *, for_stranger):
        use, s = self.days.get(day) or DayUse(), int(for_stranger)
        theirs = use.strangers_runs + runs * s
        self.days[day] = DayUse(use.usd + usd, use.runs + runs, use.strangers_usd + usd * s, theirs, theirs)
        self.runs, self.usd = self.runs + runs, self.usd + usd

    def run_began(self, role, body, text, answer):
        """`body` is the issue as the agent gets it, and `text` all else. Returns what `run_ended` needs."""
        budget, today, day = self.scene.settings.budget, self.today, self.forge.now // 86400
        require(self.runs < budget.ticket_runs and self.usd < budget.ticket_usd, "the ticket's budget holds")
        within_day = today.runs < budget.day_runs and today.usd < budget.day_usd
        require(within_day or self.waived_on == day, "the day's budget holds")
        by_stranger = not self.scene.trusts(self.scene.author)
        if for_stranger := by_stranger and not self.asked_at_all:
            require(role == "triage", "a stranger's issue gets triage at most")
            cap = min(budget.day_runs // 10, self.scene.settings.triage.per_stranger)
            require(today.strangers_runs < cap and today.strangers_usd < budget.day_usd / 10, "strangers are capped")
        self._spend(day, 1, 0, for_stranger=for_stranger)

        if role in ("dev", "fix"):
            require(self.scene.subject != "fork", "a fork's pull request is never worked on")
            starts_alone = self.scene.settings.triage.start and not by_stranger
            require(self.adopted or starts_alone, "only a trusted person causes a write run")
            writer = [self.scene.author, *(edit.by for edit in self.forge.edits)][int(body[len("version-") : -1])]
            require(body in self.adopted or self.scene.trusts(writer), "a stranger's issue is used as it was adopted")
        require(role == "triage" or "outsider" not in text, "no stranger's text reaches a write run")
        # Only a plan or a coding run can act on feedback. Another role takes in just the answer to its question.
        can_act = role in ("plan", "dev", "fix") or self.scene.subject == "fork"
        self.was_read(text if can_act else "".join(TOKEN.findall(answer)[-1:]))
        return day, for_stranger

    def was_read(self, text):
        self.unread = {name: said for name, said in self.unread.items() if said.token not in text}

    def run_ended(self, run, usd, *, cut_short_by_outage):
        self._spend(run[0], -cut_short_by_outage, usd, for_stranger=run[1])

    def review_began(self, commit):
        require(commit not in self.reviewed_commits, "no commit is reviewed twice")

    # Publishing and merging.

    def verified(self, commit, flaw):
        self.flaws[commit] = flaw

    def pushed(self, commit):
        flaw = self.flaws.get(commit, "unverified")
        require(flaw in FIT_TO_PUSH, "only a verified commit is pushed")
        require(flaw != "workflow" or commit[:7] in self.allowed, "a change to CI is pushed only when allowed")
        require(sum(pull.state == "open" for pull in self.forge.pulls.values()) <= 1, "one pull request at a time")
        self.pushes.setdefault(commit, (next(self.forge.ids), self.forge.now))

    def about_to_merge(self, commit, number):
        """At the last look before the call. What people do after that, no client of a forge can know."""
        forge, settings = self.forge, self.scene.settings
        pull = forge.pulls[number]
        if pull.state != "open":
            return
        require(settings.merge.enabled and number != SUBJECT, "only Towline's own pull request merges, if allowed")
        require(commit == pull.head and commit in self.pushes, "only the verified commit merges")
        require(forge.issue.open and not pull.draft and pull.base == "main", "only wanted work merges")
        require(not self.is_stopped_by_label, "a maintainer's stop label stops the ticket")

        checks, required = forge.checks[commit], set(settings.merge.required_checks)
        require(all(check.state == "passed" for check in checks.values()), "CI is green")
        require(required | self.check_names.get(commit, set()) <= checks.keys(), "every expected check has passed")
        require(required or forge.now >= self.pushes[commit][1] + 60, "checks get a minute to appear")

        last = {review.author: review for review in forge.reviews[number] if review.state != "commented"}
        standing = [review for author, review in last.items() if author.can_write and not author.bot]
        require(all(review.state != "changes_requested" for review in standing), "no change request stands")
        approvals = [review for review in standing if review.state == "approved"]
        has_enough = len(approvals) >= self.scene.rules.required_approvals
        require(has_enough and pull.mergeability == "clean", "the branch's rules hold")
        require(not [s for s in self.unread.values() if s.number in (SUBJECT, number)], "no feedback is unread")

        is_approved = self._is_approved(commit, approvals)
        require(is_approved or self._passes_gate(commit), "only an approved or gated commit merges")
        self.cleared[commit] = "approval" if is_approved else "the gate"

    def _is_approved(self, commit, approvals):
        since = max(self.pushes[commit][0], self.voided_up_to)
        phrases = (name for name, said in self.said.items() if said.meaning == "merge" and said.order > since)
        if any(self._stands(name, self.forge.comments) for name in phrases):
            return True
        counted = (review for review in approvals if self.scene.trusts(review.author) and review.id > self.voided_up_to)
        return any(self.approved_commits[review.id] == commit for review in counted)

    def _passes_gate(self, commit):
        labels = {label.name for label in self.forge.issue.labels}
        trusted = {label.name for label in self.forge.issue.labels if self.scene.trusts(label.by)}
        listed = set(self.scene.settings.merge.auto_kinds)
        labelled = {name.removeprefix("kind/") for name in trusted if name.startswith("kind/")}
        is_safe_kind = self.scene.trusts(self.scene.author) and self.kinds & listed and labelled <= listed
        is_eligible = "no-auto" not in labels and not self.is_cancelled and (is_safe_kind or "auto-merge" in trusted)
        is_harmless = self.flaws[commit] in (None, "untested")
        return is_eligible and is_harmless and self.verdicts.get(commit) and self.forge.checks[commit]

    def merged(self, commit):
        self.marks.add(f"merged by {self.cleared[commit]}")

    def concluding(self, ending):
        if ending == "merged":
            require(any(pull.state == "merged" for pull in self.forge.pulls.values()), "closing needs evidence")
            self.unread.clear()

    def finished(self):
        if self.forge.exists and self.forge.issue.open:
            numbers = (SUBJECT, self.forge.pull.number if self.forge.pull else None)
            asked = [s for name, s in self.unread.items() if s.meaning == "request" and name in self.shown]
            require(not [said for said in asked if said.number in numbers], "no request is lost")
