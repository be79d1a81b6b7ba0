"""Plays the people around the demo's one ticket, and shows what happens."""

import asyncio
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from towline.core import stances, steps
from towline.core.proof import Proof
from towline.core.ticket import Ticket
from towline.engine.loop import Engine
from towline.errors import Refusal
from towline.operations import activity, wording
from towline.operations.setup.casting import Cast
from towline.rehearsal.demo.maintainer import Maintainer
from towline.rehearsal.demo.screen import Screen

LOOK_SECONDS = 0.1


@dataclass
class Play:
    cast: Cast
    engine: Engine
    maintainer: Maintainer
    screen: Screen
    has_merged: bool = False
    _read: int = 0
    _said: str = ""
    _verdicts: int = 0
    _proved: str = ""
    _is_agent_at_work: bool = False
    _approved: str = ""

    async def perform(self) -> None:
        """Returns once the pull request is merged and shown. Raises `Refusal` if the ticket stops short of that."""
        changes: asyncio.Queue[Ticket] = asyncio.Queue()
        self.engine.listeners.add(changes.put_nowait)
        number = self.maintainer.open_issue(self.cast.title, self.cast.issue.removeprefix(self.cast.title).strip())
        self.screen.event("maintainer", f"Opens #{number}, “{self.cast.title}”, and comments /run")
        self.maintainer.comment(number, "/run")
        while True:
            with self.screen.live():
                ticket = await self._follow(changes, number)
            if isinstance(ticket.stance, stances.Finished) and ticket.stance.ending == "merged":
                self.has_merged = True
                return self._show_the_result(ticket)
            await self._answer(ticket)

    async def _follow(self, changes: asyncio.Queue[Ticket], number: int) -> Ticket:
        """Until the ticket ends, or needs more from a person than an approval."""
        while True:
            ticket = None
            with suppress(TimeoutError):
                ticket = await asyncio.wait_for(changes.get(), LOOK_SECONDS)
            self._show_activity(f"{self.maintainer.repo}#{number}")
            if ticket is None or ticket.number != number or ticket.status in ("idle", "queued"):
                continue
            self._show(ticket)
            if ticket.phase == "human_review" and ticket.status == "waiting":
                self._approve(ticket)
            elif ticket.needs_person or not ticket.is_live or ticket.status == "watching":
                return ticket

    def _show_activity(self, key: str) -> None:
        while (found := activity.read(self.engine.home, key, self._read))["lines"]:
            self._read = found["end"]
            for line in found["lines"]:
                text = wording.logged(line)[1].partition("```json")[0].strip()
                if text.startswith("== "):
                    self._is_agent_at_work = not text.endswith(steps.describe(steps.Verify())[1])
                elif text:
                    # What checks print is long, and some of their runs are meant to fail. The results are told later.
                    self.screen.detail(text, keep=self._is_agent_at_work)

    def _show(self, ticket: Ticket) -> None:
        for verdict in ticket.verdicts[self._verdicts :]:
            opinion = "Approves" if verdict.approved else "Requests changes"
            self.screen.event("reviewer", "\n• ".join([opinion, *(finding.text for finding in verdict.findings)]))
        self._verdicts = len(ticket.verdicts)
        if isinstance(ticket.step, steps.Publish) and ticket.step.proof.commit != self._proved:
            self._proved = ticket.step.proof.commit
            self._show_proof(ticket.step.proof)
        # Once it is approved, what a ticket waits for passes within a poll.
        if ticket.reason != self._said and not (ticket.phase == "human_review" and self._approved):
            self._said = ticket.reason
            self.screen.step(ticket.phase, ticket.reason)

    def _show_proof(self, proof: Proof) -> None:
        for check in proof.checks:
            self.screen.detail(f"{check.command}: {check.result.replace('_', ' ')}")
        if proof.evidence and proof.evidence.new_tests_on_old_code.result == "failed":
            self.screen.detail("the new tests fail on the old code, as they should")

    def _approve(self, ticket: Ticket) -> None:
        assert ticket.publication
        if (commit := ticket.publication.commit) != self._approved:
            self._approved = commit
            self.screen.event("CI", f"Passes on {commit[:7]}")
            self.maintainer.pass_ci(commit)
            self.screen.event("maintainer", f"Approves {commit[:7]}")
            self.maintainer.approve(ticket.publication.pull, commit)

    async def _answer(self, ticket: Ticket) -> None:
        await self.engine.drain(ticket.key)
        self.screen.panel(f"Towline on #{ticket.number}", self.maintainer.last_comment(ticket.number))
        if not (isinstance(ticket.stance, stances.Asking) and sys.stdin.isatty()):
            raise Refusal(f"The demo ends here, as the ticket is {ticket.status}: {ticket.reason}")
        self.screen.say("Your answer, on one line:", "bold")
        typed, loop = asyncio.Event(), asyncio.get_running_loop()
        # A thread that waits for input would keep Ctrl-C from ending the demo.
        loop.add_reader(sys.stdin, typed.set)
        try:
            await typed.wait()
        finally:
            loop.remove_reader(sys.stdin)
        if not (answer := sys.stdin.readline().strip()):
            raise Refusal("The demo ends here, as the question got no answer.")
        self.maintainer.comment(ticket.number, answer)

    def _show_the_result(self, ticket: Ticket) -> None:
        assert ticket.publication
        pull, patch = self.maintainer.pull(ticket.publication.pull), self.maintainer.merged_diff()
        self.screen.say("")
        self.screen.panel(f"Pull request #{pull['number']}: {pull['title']}", pull["body"])
        self.screen.diff(patch.decode(errors="replace"))
        summary = f"Merged in {self.screen.seconds:.1f} s, with {ticket.spend.runs} agent runs"
        if self.cast.is_scripted:
            self.screen.say(f"{summary} on a scripted model.", "bold green")
            self.screen.say('Next: towline demo --repo . --issue "what to do", or towline init.')
            return
        with tempfile.NamedTemporaryFile(prefix="towline-", suffix=".patch", delete=False) as file:
            file.write(patch)
        self.screen.say(f"{summary} for ${ticket.spend.usd:.2f}.", "bold green")
        self.screen.say(f"To keep the change: git apply {file.name}")
