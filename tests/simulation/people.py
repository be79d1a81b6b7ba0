"""What people, bots and the operator do: at random, and then helpfully."""

from dataclasses import replace

from tests.simulation.scene import BOT, MAINTAINER, OWNER, STRANGER, SUBJECT, WRITER
from towline.core.events import Assigned, FinishedByHand, Order
from towline.core.facts import Check, Spot
from towline.core.reports import WorkReport

# Each text with what its writer means by it, so that the oracle never has to parse one.
TEXTS = (
    *[("/run", "start")] * 3, ("/run --turns 2", "start"), ("/run --reset", "start"), ("/oc retry", "start"),
    *[("/oc fix {}", "request")] * 2, ("@bot please see to {}", "request"), ("/oc chore {}", "request"),
    ("/oc investigate {}", "errand"), ("/oc review", "errand"), ("/oc triage", "errand"),
    *[("Please change {}", "feedback")] * 4, *[("/merge", "merge")] * 3, ("LGTM, merge!", "merge"),
    ("/oc stop", "stop"), ("/oc help", "help"), ("Thanks!", "nothing"), ("> /merge\n\nThanks!", "nothing"),
    ("/rnu", "nothing"), ("/allow 0000000", "nothing"),
)  # fmt: skip
LABELS = ("auto-merge", "auto-merge", "no-auto", "agent/skip", "kind/chore", "kind/bug")
ORDERS = ("retry", "retry", "restartworkflow", "cancelround", "close", "resumetracking")


class People:
    def __init__(self, history):
        self.history, self.random = history, history.random
        self.forge, self.oracle, self.scene = history.forge, history.oracle, history.scene
        anywhere = [self.help] * 9 + [self.speak] * 12 + [self.label] * 3 + [self.order] * 2
        self._anywhere = [*anywhere, self.edit_issue, self.tamper, self.hand_over, self.close_issue]
        self._on_pull = self._anywhere + [self.review] * 12 + [self.alter_pull] * 7 + [self.amend_review] * 2
        self._on_pull += [self.think_again] * 2

    def act(self):
        self.random.choice(self._on_pull if self.forge.pull else self._anywhere)()

    def anyone(self):
        return self.random.choice((OWNER, OWNER, MAINTAINER, MAINTAINER, MAINTAINER, WRITER, STRANGER, STRANGER, BOT))

    def token(self, author):
        return self.oracle.new_token(is_trusted=self.scene.trusts(author))

    def say(self, author, text, meaning, number=SUBJECT, spot=None):
        token = self.token(author) if "{}" in text else None
        self.oracle.heard(self.forge.comment(number, author, text.format(token), spot), meaning, token)

    def speak(self):
        pull = self.forge.pull
        number = pull.number if pull and self.random.random() < 0.5 else SUBJECT
        self.say(self.anyone(), *self.random.choice(TEXTS), number)

    def review(self):
        author, forge = self.anyone(), self.forge
        state = self.random.choice(("approved", "approved", "changes_requested", "changes_requested", "commented"))
        token = self.token(author) if state == "changes_requested" else None
        review = forge.review(author, state, f"Please change {token}" if token else "")
        self.oracle.reviewed(review, forge.pull.number, token)
        if state == "commented":
            self.say(author, "Please change {}", "feedback", forge.pull.number, Spot("a.py", 1, review.id, review.id))

    def think_again(self):
        if self.random.random() < 0.5:
            self.oracle.reviewed(self.forge.review(MAINTAINER, "approved"), self.forge.pull.number, None)
        self.say(MAINTAINER, "/oc stop", "stop")

    def dismiss(self, reviews, at):
        reviews[at] = replace(reviews[at], state="dismissed")
        self.oracle.withdrawn(f"r{reviews[at].id}")

    def amend_review(self):
        """It is dismissed, or the forge begins to show it on the newest commit."""
        if reviews := self.forge.reviews[self.forge.pull.number]:
            at = self.random.randrange(len(reviews))
            if self.random.random() < 0.5:
                self.dismiss(reviews, at)
            elif f"r{reviews[at].id}" in self.oracle.shown:
                reviews[at] = replace(reviews[at], commit=self.forge.pull.head)

    def tamper(self):
        """A comment is deleted, Towline's own ones too, or is edited into an approval."""
        if comments := self.forge.comments:
            at = self.random.randrange(len(comments))
            self.oracle.withdrawn(f"{'i' if comments[at].spot else 'c'}{comments[at].id}")
            if self.random.random() < 0.5 or comments[at].body.startswith("<!--"):
                del comments[at]
            else:
                comments[at] = replace(comments[at], body="/merge", edited=True)

    def label(self, name=None):
        name, by = name or self.random.choice(LABELS), self.anyone()
        # A forge tells time in seconds, and within one it cannot say whether a label or a command came first.
        self.forge.now += 1
        self.oracle.labelled(name, by, is_on=self.forge.toggle_label(name, by))

    def edit_issue(self):
        editor = BOT if self.random.random() < 0.3 else self.scene.author
        self.forge.edit(editor, f"version-{len(self.forge.edits) + 1}.")

    def close_issue(self):
        forge = self.forge
        if self.random.random() < 0.1:
            forge.exists = False
        elif not forge.issue.is_pull:
            forge.issue = replace(forge.issue, open=not forge.issue.open)

    def alter_pull(self):
        forge, pull, roll = self.forge, self.forge.pull, self.random.random()
        if pull.state != "open":
            return
        if roll < 0.35:
            forge.push(pull.branch, forge.new_commit())
        elif roll < 0.65:
            forge.save(pull, mergeability=self.random.choice(("conflict", "behind", "blocked")))
        elif roll < 0.75:
            forge.save(pull, draft=not pull.draft)
        elif roll < 0.82:
            forge.save(pull, base="release")
        elif roll < 0.94:
            forge.save(pull, state="closed")
        else:
            forge.merge(pull)

    def order(self, name=None):
        name, history = name or self.random.choice(ORDERS), self.history
        seen = self.forge.observe(history.ticket) if name == "resumetracking" else None
        history.apply(Order(name, restart_session=self.random.random() < 0.2, observed=seen))

    def hand_over(self):
        history, roll = self.history, self.random.random()
        if roll < 0.4 and history.coding_session:
            history.apply(FinishedByHand(history.coding_session, WorkReport("done", "By hand.")))
        elif roll < 0.7:
            history.lose_workspace()
        elif self.scene.subject == "issue" and self.forge.exists:
            history.apply(Assigned(self.forge.observe(history.ticket), requester=MAINTAINER))

    def help(self):
        """A maintainer reads the status and does what it asks for."""
        ticket, forge = self.history.ticket, self.forge
        reason = ticket.reason
        if ticket.status == "closed":
            self.order("resumetracking")
        elif "`/allow " in reason:
            verb = "deny" if self.random.random() < self.history.trouble else "allow"
            self.say(MAINTAINER, f"/{verb} {reason.partition('`/allow ')[2].partition('`')[0]}", "nothing")
        elif "answer on #" in reason:
            self.say(MAINTAINER, "Use {}", "feedback")
        elif not ticket.is_taken_up and ticket.status not in ("queued", "running"):
            self.ask_for_work()
        elif ticket.status in ("blocked", "failed", "watching"):
            self.say(MAINTAINER, "/run", "start")
        elif ticket.status == "waiting" and forge.pull and ticket.publication:
            if forge.scene.rules.required_approvals or self.random.random() < 0.5:
                self.oracle.reviewed(forge.review(MAINTAINER, "approved"), forge.pull.number, None)
            else:
                self.say(OWNER, "/merge", "merge", forge.pull.number)

    def ask_for_work(self):
        if self.scene.subject == "fork":
            self.say(MAINTAINER, "/oc review", "errand")
        elif self.scene.subject == "pull" or self.random.random() < 0.4:
            self.say(MAINTAINER, "/oc chore {}", "request")
        else:
            self.say(MAINTAINER, "/run", "start")
        if self.random.random() < self.history.trouble / 2:
            self.edit_issue()

    def clear_the_way(self, thoroughness):
        """Each thing on the forge that stands against a merge is put right, with that likelihood."""
        forge, pull, roll = self.forge, self.forge.pull, self.random.random
        if pull is None or pull.state != "open" or pull.number == SUBJECT:
            return
        state = pull.mergeability if pull.mergeability in ("conflict", "behind") else "clean"
        forge.save(pull, mergeability=state)
        if roll() < thoroughness:
            forge.save(forge.pull, draft=False, base="main")
        checks = forge.checks[pull.head]
        for name in self.scene.ci:
            if name not in checks or checks[name].state != "passed":
                checks[name] = Check(str(next(forge.ids)), name, "passed" if roll() < thoroughness else "pending")
        reviews = forge.reviews[pull.number]
        for at, review in enumerate(reviews):
            if review.state == "changes_requested" and roll() < thoroughness**3:
                self.dismiss(reviews, at)
        if "merging is turned off" in self.history.ticket.reason:
            forge.merge(forge.pull)
