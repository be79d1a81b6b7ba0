"""A decision while it is being made, and the few ways in which a rule can move a ticket."""

from copy import copy
from dataclasses import dataclass, replace

from towline.core import once
from towline.core.effects import Alert, Dequeue, Effect, Errand, Say, Topic
from towline.core.policy import Policy
from towline.core.stances import (
    Blocked,
    Closed,
    Failed,
    Finished,
    Halted,
    Retrying,
    Stopping,
    Waiting,
    Watching,
    Working,
)
from towline.core.steps import ActiveStep, Merge, Phase, Rest, SlotStep
from towline.core.ticket import Ticket


@dataclass(frozen=True)
class Decision:
    ticket: Ticket
    effects: tuple[tuple[int, Effect], ...] = ()
    """Each with its serial number."""
    look: bool = False
    """The ticket needs fresh facts at once."""
    refusal: str | None = None
    """Why an order was not carried out."""


def _is_queueing(ticket: Ticket) -> bool:
    """A merge queue would go on to merge what Towline no longer stands behind."""
    return (
        isinstance(ticket.step, Merge)
        and ticket.step.queue
        and isinstance(ticket.stance, Working | Retrying | Stopping)
    )


def _outranks(earlier: Halted, later: Halted) -> bool:
    """Nothing undoes the operator's `close`, and only that undoes an ending."""
    return isinstance(earlier, Closed) or (isinstance(earlier, Finished) and not isinstance(later, Closed))


class Move:
    def __init__(self, ticket: Ticket, policy: Policy, now: float) -> None:
        self.before = ticket
        self.ticket = copy(ticket)
        self.policy = policy
        self.settings = policy.settings
        self.now = now
        self.wants_look = False
        self.refusal: str | None = None
        self._errands: list[tuple[int, Effect]] = []

    def decision(self) -> Decision:
        ticket = self.ticket
        if self.settings.notice and ticket.needs_person and not self.before.needs_person:
            self.send(Alert(ticket.reason))
        if self.before.pull and _is_queueing(self.before) and not _is_queueing(ticket) and not ticket.is_concluding:
            self.send(Dequeue(self.before.pull))
        effects = self._errands
        # Only the step that the ticket ends on is issued, so a later rule can still overrule an earlier one.
        if isinstance(ticket.stance, Working) and ticket.stance.effect > self.before.serial:
            assert not isinstance(ticket.step, Rest)
            effects = [*effects, (ticket.stance.effect, ticket.step)]
        return Decision(ticket, tuple(effects), self.wants_look, self.refusal)

    def _serial(self) -> int:
        self.ticket.serial += 1
        return self.ticket.serial

    def new_session(self) -> str:
        return self.ticket.post_key(self._serial())

    def remember(self, *names: str) -> None:
        self.ticket.once |= set(names)

    def forget(self, *names: str) -> None:
        self.ticket.once -= set(names)

    def first_time(self, name: str) -> bool:
        is_new = name not in self.ticket.once
        self.remember(name)
        return is_new

    def send(self, errand: Errand) -> str:
        """Returns the key that the errand's post will carry."""
        self._errands.append((serial := self._serial(), errand))
        return self.ticket.post_key(serial)

    @property
    def venue(self) -> int:
        return self.ticket.venue or self.ticket.number

    @property
    def responsible(self) -> str | None:
        """Whom to call on when the ticket needs a person."""
        brief = self.ticket.brief
        person = brief.requester or (None if brief.from_stranger else brief.author)
        return person.login if person else None

    def tell(self, text: str, number: int | None = None, topic: Topic = "note") -> None:
        self.send(Say(number or self.ticket.number, topic, text))

    def notify(self, text: str, number: int | None = None, items: tuple[str, ...] = ()) -> None:
        """As `tell`, but it mentions whoever is responsible."""
        self.send(Say(number or self.ticket.number, "note", text, items=items, to=self.responsible))

    def start(self, step: ActiveStep) -> None:
        self.ticket.attempts = 0
        self.repeat(step)

    def repeat(self, step: ActiveStep) -> None:
        """As `start`, but the attempts so far still count."""
        self.ticket.step = step
        self.ticket.stance = Working(self._serial(), began=not isinstance(step, SlotStep))
        self.ticket.wake_at = None

    def wait(self, phase: Phase, reason: str, *, on_person: bool = False, until: float | None = None) -> None:
        self.ticket.step = Rest(phase)
        self.ticket.stance = Waiting(reason, on_person)
        self.ticket.attempts = 0
        self.ticket.wake_at = until

    def look_again(self, phase: Phase) -> None:
        self.wait(phase, "Reading the latest state of the pull request")
        self.wants_look = True

    def block(self, reason: str, detail: str = "", *, over_budget: bool = False) -> None:
        self.ticket.stance = Blocked(reason, over_budget)
        self.send(Say(self.ticket.number, "blocked", reason, detail, to=self.responsible))

    def fail(self, reason: str, detail: str = "") -> None:
        self.ticket.stance = Failed(reason)
        self.send(Say(self.ticket.number, "failed", reason, detail, code=self.ticket.phase, to=self.responsible))

    def halt(self, then: Halted) -> None:
        """Come to `then`, once whatever is running has ended."""
        ticket = self.ticket
        match ticket.stance:
            case Working(effect, began=True) if effect <= self.before.serial:
                ticket.stance = Stopping(effect, then)
            case Stopping(effect, earlier):
                ticket.stance = Stopping(effect, earlier if _outranks(earlier, then) else then)
            case _:
                self.come_to(then)

    def come_to(self, then: Halted) -> None:
        ticket = self.ticket
        ticket.stance, ticket.wake_at = then, None
        if isinstance(then, Finished):
            ticket.step = Rest("done")
            self.wants_look |= once.UNHEARD in ticket.once
            self.forget(once.UNHEARD)
        if isinstance(then, Watching):
            ticket.work = replace(ticket.work, workspace=ticket.work.workspace + 1, threads=())
            ticket.step = Rest("human_review" if ticket.publication else ticket.phase)
            self.wants_look = True
