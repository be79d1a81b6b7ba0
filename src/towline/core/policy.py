"""The settings and the few facts about a repository that every decision needs, and whom they make trusted."""

from dataclasses import dataclass

from towline.core.facts import Label, Person
from towline.settings.model import Settings
from towline.text import markers


@dataclass(frozen=True)
class Policy:
    settings: Settings
    me: int = 0
    """The id of the account that Towline posts as."""
    horizon: float = 0
    """Towline's first start on this repository. What was written before is history, and asks for nothing."""

    def trusts(self, person: Person | None) -> bool:
        if person is None or person.bot or not person.can_write:
            return False
        return not self.settings.authors or person.login.lower() in self.settings.authors

    def listens_to(self, author: Person, body: str) -> bool:
        """Towline may share a trusted person's account, so a marked text is nobody's word."""
        return self.trusts(author) and markers.key_of(body) is None

    def own_key(self, author: Person, body: str) -> str | None:
        """Anyone can copy a marker, so it counts only on Towline's own account."""
        return markers.key_of(body) if author.id == self.me else None

    def trusted_labels(self, labels: tuple[Label, ...]) -> set[str]:
        return {label.name for label in labels if self.trusts(label.by)}
