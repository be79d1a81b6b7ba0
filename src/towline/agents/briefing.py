"""The words and attachments that a run sends, fitted to what its model can take and its session already holds."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace
from hashlib import sha256
from importlib.resources import files
from string import Template

from towline.agents import skills
from towline.agents.ledger import Ledger
from towline.agents.protocol import Media, Questions, Request, Stopped
from towline.text.layout import fenced
from towline.text.secrets import scrub
from towline.text.shorten import excerpt, one_line
from towline.text.visible import printable

INLINE_BYTES = 200_000
"""Shared among a run's text attachments."""
MEDIA_KINDS = ("image", "audio", "video", "pdf")
_ROLES_THAT_ASK = ("dev", "fix", "investigate")


def note(template: str, /, **values: str) -> str:
    return Template((files(__package__) / "notes" / f"{template}.md").read_text()).substitute(values).strip()


def digest(media: Media) -> str:
    return sha256(media.content).hexdigest()[:24]


def name_of(media: Media) -> str:
    return f"`{one_line(printable(media.name), 100).replace('`', '')}`"


def kind_of(media: Media) -> str:
    """One of `MEDIA_KINDS`, `text` or `binary`."""
    family, _, detail = media.media_type.partition(";")[0].strip().lower().partition("/")
    if detail == "pdf":
        return "pdf"
    if family in MEDIA_KINDS and detail != "svg+xml":
        return family
    return "binary" if b"\0" in media.content else "text"


def description_request(request: Request, media: Media) -> Request:
    prompt = note("describe", name=name_of(media))
    return replace(
        request,
        role="plan",
        session="media",
        message="describe",
        prompt=prompt,
        follow_up=prompt,
        workspace=None,
        readable=(),
        cache=None,
        repository_files={},
        media=(media,),
        media_model=None,
    )


def _quoted(template: str, media: Media, text: str) -> str:
    return note(template, name=name_of(media), quoted=fenced(text.rstrip()))


@dataclass(frozen=True)
class Words:
    text: str
    media: tuple[Media, ...] = ()


class Briefing:
    def __init__(self, request: Request, ledger: Ledger, describe: Callable[[Media], Awaitable[str | None]]) -> None:
        self.request = request
        self.ledger = ledger
        self.attached: list[str] = []
        """What `words` has put into the conversation."""
        self._describe = describe
        self._skills: list[str] = []

    def offer_skills(self) -> None:
        """For an agent that would load skills only together with the checkout's hooks and settings."""
        request, found = self.request, skills.skills_in(self.request.repository_files)
        if request.workspace and (listed := skills.listing(found)):
            skills.write_folder(folder := request.state / "skills", found)
            self.request = replace(request, readable=(*request.readable, folder))
            self._skills = [note("skills", folder=str(folder), listing=scrub(listed))]

    async def words(self, takes: Collection[str], history: bool) -> Words:
        """`takes` holds the kinds of media that the model can take. May end the run to ask for a transcript."""
        request = self.request
        fresh = [media for media in request.media if not (history and digest(media) in self.ledger.attached)]
        share = INLINE_BYTES // max(1, sum(kind_of(media) == "text" for media in fresh))
        sections = [(request.follow_up if history else "") or request.prompt, *([] if history else self._skills)]
        passed, unseen = [], []
        for media in fresh:
            kind = kind_of(media)
            if kind == "text":
                sections.append(_quoted("text", media, excerpt(media.content.decode(errors="replace"), share)))
            elif kind in takes:
                passed.append(media)
            elif kind != "binary" and (description := await self._describe(media)):
                sections.append(_quoted("described", media, scrub(printable(description))))
            else:
                sections.append(note("unreadable", name=name_of(media)))
                unseen += [media] if kind != "binary" else []
        self._ask_for_transcripts(unseen)
        self.attached = [digest(media) for media in fresh]
        return Words("\n\n".join(sections), tuple(passed))

    def _ask_for_transcripts(self, unseen: list[Media]) -> None:
        # Once only: the reply is the transcript, and the attachment is still there when it comes.
        new = [media for media in unseen if digest(media) not in self.ledger.transcripts_of_ticket()]
        if new and self.request.role in _ROLES_THAT_ASK:
            self.ledger.transcripts.update(map(digest, new))
            raise Stopped(Questions(tuple(note("transcript", name=name_of(media)) for media in new)))
