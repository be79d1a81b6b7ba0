"""A forge with one subject on it, and its CI."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from tests.simulation.scene import OWNER, START, SUBJECT
from towline.core.events import Observed, PullFacts
from towline.core.facts import Check, Comment, Edit, Issue, Label, Pull, Review


class Forge:
    def __init__(self, scene):
        self.scene, self.now, self.ids = scene, START, count(100)
        is_pull = scene.subject != "issue"
        self.issue = Issue(SUBJECT, "Footer", "version-0.", scene.author, START, START, is_pull=is_pull)
        self.exists = True
        self.comments, self.edits = [], ()
        self.pulls, self.branches = {}, {}
        self.reviews, self.checks = defaultdict(list), defaultdict(dict)
        self.pull = None
        """The newest pull request, which is the one that people act on."""
        if is_pull:
            self.branches["theirs"] = head = self.new_commit()
            self.save(Pull(SUBJECT, "", "", scene.author, head, "theirs", "main", from_fork=scene.subject == "fork"))

    def new_commit(self):
        return f"{next(self.ids):07x}".ljust(40, "0")

    def save(self, pull, **changes):
        self.pulls[pull.number] = replace(pull, **changes) if changes else pull
        self.pull = self.pulls[max(self.pulls)]
        if pull.number == SUBJECT:
            self.issue = replace(self.issue, open=self.pull.state == "open")

    def open_pull_from(self, branch):
        return next((p for p in self.pulls.values() if p.branch == branch and p.state == "open"), None)

    def open_pull(self, branch):
        self.save(Pull(SUBJECT + 1 + len(self.pulls), "", "", OWNER, self.branches[branch], branch, "main"))
        return self.pull

    def push(self, branch, commit):
        self.branches[branch] = commit
        if (pull := self.open_pull_from(branch)) and pull.head != commit:
            self.save(pull, head=commit, mergeability="unknown")

    def merge(self, pull):
        self.save(pull, state="merged")
        self.issue = replace(self.issue, open=False)

    def comment(self, number, author, body, spot=None):
        self.comments.append(Comment(next(self.ids), number, author, body, int(self.now), spot=spot))
        return self.comments[-1]

    def review(self, author, state, body=""):
        review = Review(next(self.ids), author, state, self.pull.head, body, int(self.now))
        self.reviews[self.pull.number].append(review)
        return review

    def edit(self, editor, body):
        self.issue = replace(self.issue, body=body, updated_at=int(self.now))
        self.edits += (Edit(editor, int(self.now)),)

    def toggle_label(self, name, by):
        """Returns whether the label is now on."""
        others = tuple(label for label in self.issue.labels if label.name != name)
        is_on = others == self.issue.labels
        self.issue = replace(self.issue, labels=(*others, Label(name, by, int(self.now))) if is_on else others)
        return is_on

    def run_ci(self, random, trouble):
        """One check moves on. One that is run again is missing from the list for a while."""
        if self.pull.mergeability == "unknown":
            self.save(self.pull, mergeability="clean")
        if not self.scene.ci:
            return
        checks, name = self.checks[self.pull.head], random.choice(self.scene.ci)
        state = checks[name].state if name in checks else None
        if state is None and random.random() < 0.5:
            checks[name] = Check(str(next(self.ids)), name, "pending")
        elif state in (None, "pending"):
            checks[name] = Check(str(next(self.ids)), name, "failed" if random.random() < 2 * trouble else "passed")
        elif random.random() < trouble / 3:
            del checks[name]

    def observe(self, ticket):
        """What `effects.observing` would read for the ticket as it stands now."""
        publication, facts = ticket.publication, None
        number = publication.pull if publication else SUBJECT
        if number in self.pulls:
            commit = publication.commit if publication and ticket.is_live else None
            checks = tuple(self.checks[commit].values())
            facts = PullFacts(self.pulls[number], tuple(self.reviews[number]), checks, commit, self.scene.rules)
        comments = tuple([comment for comment in self.comments if comment.number in (SUBJECT, number)])
        return Observed(self.issue, comments, facts, self.edits)
