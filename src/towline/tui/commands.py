"""What the person can ask for, by key, by menu or through the command palette. Each is a call of the API."""

import os
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported, SystemCommand
from textual.content import Content

from towline.errors import Problem
from towline.operations import wording
from towline.operations.shapes import TicketRow
from towline.operations.wording import ORDERS, OrderWords
from towline.tui import ink
from towline.tui.dialogs import Choice, Reading
from towline.tui.repositories import job_times

if TYPE_CHECKING:
    from towline.tui.app import Towline

Entry = tuple[Content, Callable[[], object]]
JOB_VERBS = {"pause": "Pause", "resume": "Resume", "trigger": "Run now"}


def _ticket_line(ticket: TicketRow) -> Content:
    return ink.row(
        ink.cell(ink.marked(wording.state(ticket)), 12), ink.line(ticket["key"], ink.SOFT), ink.line(ticket["title"])
    )


def _option(label: str, effect: str) -> Content:
    return ink.row(ink.cell(ink.line(label), 22), ink.line(effect, ink.SOFT))


class Commands:
    def __init__(self, app: "Towline") -> None:
        self._app, self._client = app, app.client

    def palette(self) -> Iterator[SystemCommand]:
        """Names and help are read as markup, so no outside text may go into them."""
        yield SystemCommand("/bot", "Choose a ticket and what to do with it", self.bot)
        yield SystemCommand("/botstatus", "Every ticket under way, and every job", self.botstatus)
        for words in ORDERS:
            name = f"/{words.name}{' --restart-session' if words.restart_session else ''}"
            yield SystemCommand(name, words.effect, partial(self.order, words))
        yield SystemCommand("/attach", "Opens the ticket's session in OpenCode", self.attach)
        yield SystemCommand("/scan", "Reads the forge now", partial(self._ask, "Scan", self._client.scan))
        for verb, effect in (
            ("pause", "New requests wait; accepted work goes on"),
            ("resume", "Takes new requests again"),
        ):
            yield SystemCommand(f"/{verb}", effect, partial(self._switch, verb, "scan", None))

    def _ask(self, what: str, call: Callable[[], Awaitable[object]]) -> None:
        async def ask() -> None:
            try:
                await call()
            except Problem as problem:
                return self._app.tell(what, str(problem), "bad")
            self._app.tell(what, "Accepted", "good")
            return self._app.read_soon()

        self._app.run_worker(ask())

    def _choose(self, question: Content, entries: list[Entry]) -> None:
        def chosen(index: int | None) -> None:
            if index is not None:
                entries[index][1]()

        self._app.push_screen(Choice(question, [label for label, _ in entries]), chosen)

    def _with_ticket(self, key: str | None, then: Callable[[str], object]) -> None:
        """The one that is given, or else in view, or else chosen."""
        if key := key or self._app.key_in_view:
            then(key)
        elif live := self._app.newsroom.live:
            self._choose(ink.line("Which ticket?", "bold"), [(_ticket_line(t), partial(then, t["key"])) for t in live])
        else:
            self._app.tell("No ticket", "Nothing is under way.", "quiet")

    def order(self, words: OrderWords, key: str | None = None) -> None:
        self._with_ticket(key, partial(self._order, words))

    def _order(self, words: OrderWords, key: str) -> None:
        call = partial(self._client.order, key, words.name, restart_session=words.restart_session)
        give = partial(self._ask, f"{words.label}: {key}", call)
        if not words.asks_first:
            return give()
        question = ink.lines(ink.line(f"{words.label}: {key}?", "bold"), ink.line(words.effect, ink.SOFT))
        return self._choose(question, [(ink.line("Leave it"), lambda: None), (ink.line(words.label, "$error"), give)])

    def menu(self, key: str | None = None) -> None:
        self._with_ticket(key, lambda key: self._app.run_worker(self._menu(key), group="menu", exclusive=True))

    async def _menu(self, key: str) -> None:
        try:
            ticket = await self._client.ticket(key)
        except Problem as problem:
            return self._app.tell(key, str(problem), "bad")
        applies = {action["name"] for action in ticket["actions"] if action["applies"]}
        entries: list[Entry] = [
            (_option("Open session", "Its live activity."), partial(self._app.open_tab, key)),
            (_option("Show details", "The gate, checks and timeline."), partial(self._app.open_tab, key, "Details")),
            *((_option(w.label, w.effect), partial(self._order, w, key)) for w in ORDERS if w.name in applies),
        ]
        if ticket["session"]:
            entries.append((_option("Attach", "Opens the session in OpenCode."), partial(self.attach, key)))
        if self._app.tabs.has(key):
            entries.append((_option("Close its tab", "The history is kept."), partial(self._app.tabs.close, key)))
        return self._choose(ink.lines(_ticket_line(ticket), ink.line(ticket["reason"], ink.SOFT)), entries)

    def attach(self, key: str | None = None) -> None:
        self._with_ticket(key, self._attach)

    def _attach(self, key: str) -> None:
        command = [sys.executable, "-P", "-m", "towline", "attach", key]
        env = os.environ | {"TOWLINE_HOME": str(self._app.home.path)}
        try:
            with self._app.suspend():
                done = subprocess.run(
                    command, env=env, stderr=subprocess.PIPE, text=True, errors="replace", check=False
                )
        except SuspendNotSupported:
            return self._app.tell(key, f"This terminal cannot be handed over. Run `towline attach {key}`.", "bad")
        if done.returncode:
            self._app.tell(f"Attach: {key}", done.stderr[-500:], "bad")
        return None

    def _switch(self, verb: str, job: str, repo: str | None) -> None:
        self._ask(
            f"{JOB_VERBS[verb]}: {job} in {repo or 'every repository'}", partial(self._client.switch, verb, job, repo)
        )

    def job_menu(self) -> None:
        if item := self._app.repositories.list.current:
            repo, job = item[0]["name"], item[1]["name"] if item[1] else "scan"
            entries: list[Entry] = [
                (ink.line(label), partial(self._switch, verb, job, repo)) for verb, label in JOB_VERBS.items()
            ]
            self._choose(ink.line(f"The job {job} in {repo}", "bold"), entries)

    def bot(self) -> None:
        entries: list[Entry] = [(_ticket_line(t), partial(self.menu, t["key"])) for t in self._app.newsroom.live]
        entries.append((ink.line("Repositories"), partial(self._app.tabs.turn_to, "repositories")))
        self._choose(ink.line("Tickets under way", "bold"), entries)

    def botstatus(self) -> None:
        app = self._app
        parts = [ink.line(f"✕ {source.doubt}", "$error") for source in (app.runtime, app.under_way) if source.doubt]
        parts += [
            ink.line(f"✕ {problem}", "$error")
            for problem in (app.runtime.value["problems"] if app.runtime.value else ())
        ]
        parts.append(ink.heading("Jobs"))
        for job in app.runtime.value["jobs"] if app.runtime.value else ():
            said, note = ink.cell(ink.marked(wording.said(job["state"])), 12), job["error"] or job_times(job)
            parts.append(
                ink.row(said, ink.line(job["repo"], ink.SOFT), ink.line(job["name"]), ink.line(note, ink.SOFT))
            )
        parts += [ink.BLANK, ink.heading("Tickets under way")]
        for ticket in app.newsroom.live:
            parts += [_ticket_line(ticket), " " * 14 + ink.line(f"{ticket['phase']}: {ticket['reason']}", ink.SOFT)]
        app.push_screen(Reading("Status", ink.lines(*parts)))
