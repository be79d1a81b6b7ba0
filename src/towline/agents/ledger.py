"""What Towline remembers of a session. It lies beside the agent's own data, where the agent cannot reach."""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from towline.agents.protocol import Answer, FinalText, Request
from towline.core.reports import Access
from towline.errors import Refusal


@contextmanager
def claim(state: Path) -> Iterator[bool]:
    """Whether we have the session to ourselves. The kernel frees it when its holder dies."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ours = True
        except BlockingIOError:
            ours = False
        yield ours


@dataclass
class Ledger:
    """Write to it only while holding the `claim`."""

    state: Path
    answers: dict[str, Answer] = field(default_factory=dict)
    attached: set[str] = field(default_factory=set)
    """Attachments that the conversation already holds."""
    transcripts: set[str] = field(default_factory=set)
    """Attachments whose transcript was asked for."""
    acp_session: str | None = None
    acp_messages: set[str] = field(default_factory=set)
    """Messages that the ACP agent has begun to work on."""
    visited: bool = False
    """A person has opened the stopped session since the last run."""
    by_hand: str | None = None

    @classmethod
    def read(cls, state: Path) -> "Ledger":
        try:
            ledger = _adapter().validate_json((state / "ledger.json").read_bytes())
        except FileNotFoundError:
            return cls(state)
        except ValidationError:
            raise Refusal("The agent's session is damaged. Use: towline retry --restart-session") from None
        ledger.state = state
        return ledger

    def transcripts_of_ticket(self) -> set[str]:
        """Each round has a new session, and the folders of a ticket's sessions lie side by side."""
        asked = set(self.transcripts)
        for file in self.state.parent.glob("*/ledger.json"):
            with suppress(Refusal):
                asked |= Ledger.read(file.parent).transcripts
        return asked

    def save(self) -> None:
        draft = self.state / "ledger.new"
        draft.write_bytes(_adapter().dump_json(self))
        draft.replace(self.state / "ledger.json")

    def answer_to(self, request: Request) -> Answer | None:
        answer = self.answers.get(request.message)
        return None if isinstance(answer, Access) and answer in request.decided else answer

    def record(self, request: Request, answer: Answer, attached: Iterable[str]) -> None:
        self.answers[request.message] = answer
        self.attached.update(attached)
        self.save()

    def forget_visit(self) -> None:
        if self.visited:
            self.visited, self.by_hand = False, None
            self.save()

    def record_visit(self, request: Request, final_text: str | None) -> None:
        self.visited, self.by_hand = final_text is not None, final_text
        if final_text is not None:
            self.answers[request.message] = FinalText(final_text)
        self.save()


@cache
def _adapter() -> TypeAdapter[Ledger]:
    return TypeAdapter(Ledger)
