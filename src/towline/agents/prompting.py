"""Builds each role's prompt. What is the same for every ticket comes first, so that providers can cache it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from towline.core.proof import Proof
from towline.core.steps import AgentStep, Note, role_of
from towline.core.ticket import Ticket
from towline.settings.model import Settings
from towline.text.secrets import scrub
from towline.text.shorten import one_line, shorten
from towline.text.visible import printable, visible

DISCUSSION_BYTES = 60_000
NOTE_BYTES = 12_000


@dataclass(frozen=True)
class Background:
    """What a prompt holds beside the ticket itself."""

    base: str
    default_base: str
    discussion: Sequence[Note] = ()
    instructions: Sequence[str] = ()
    house_rules: Mapping[str, str] = field(default_factory=dict)
    recent_titles: Sequence[str] = ()
    similar: Mapping[int, str] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    """Attachments that could not be fetched."""
    patch: str = ""
    patch_since_review: str = ""
    proof: Proof | None = None
    code_folder: Path | None = None
    """For work on the wiki."""


def _sealed(text: str, limit_bytes: int) -> str:
    """Data cannot close the tag that it stands in."""
    return shorten(re.sub(r"(?i)<(?=\s*/\s*data\b)", "&lt;", scrub(text)), limit_bytes).strip("\n")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("towline.agents", "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "prose": lambda text, limit=70_000: _sealed(visible(text), limit),
        "raw": lambda text, limit=200_000: _sealed(printable(text), limit),
        "line": lambda text, limit=300: one_line(_sealed(printable(text), 4 * limit), limit),
    }
    templates.tests["a"] = lambda value, name: type(value).__name__ == name
    return templates


def _latest(notes: Sequence[Note]) -> list[Note]:
    kept: list[Note] = []
    room = DISCUSSION_BYTES
    for note in reversed(notes):
        if (room := room - min(len(note.text.encode()), NOTE_BYTES) - 50) < 0:
            break
        kept.append(note)
    return kept[::-1]


def prompts(ticket: Ticket, step: AgentStep, background: Background, settings: Settings) -> tuple[str, str]:
    """The whole prompt, and the short one for a session that has already had it."""
    role = role_of(step)
    discussion = _latest(background.discussion)
    values = vars(background) | {
        "role": role,
        "ticket": ticket,
        "step": step,
        "settings": settings,
        "discussion": discussion,
        "skipped": len(background.discussion) - len(discussion),
        "note_bytes": NOTE_BYTES,
    }
    whole = _templates().get_template(f"{'dev' if role == 'fix' else role}.md").render(values)
    return whole, _templates().get_template("follow_up.md").render(values)
