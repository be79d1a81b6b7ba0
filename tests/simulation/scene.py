"""Who is there, and what one history starts from."""

from dataclasses import dataclass
from functools import cache
from random import Random

from towline.core.facts import BranchRules, Person
from towline.settings.model import Settings

OWNER = Person(1, "maint-a", can_write=True)
"""Towline posts from this account too."""
MAINTAINER = Person(2, "maint-b", can_write=True)
WRITER = Person(3, "writer-c", can_write=True)
"""Trusted unless `authors` narrows."""
STRANGER = Person(4, "guest-d")
BOT = Person(5, "lint[bot]", bot=True, can_write=True)
SUBJECT = 7
START = 1_000_000.0


@dataclass(frozen=True)
class Scene:
    settings: Settings
    rules: BranchRules
    ci: tuple[str, ...]
    """The checks that CI runs on each commit."""
    subject: str
    """`issue`, a person's `pull` request, or one from a `fork`."""
    author: Person
    trouble: float
    """How often steps, agents and CI go wrong."""
    bustle: float
    """How often people act."""

    def trusts(self, person):
        return person in (OWNER, MAINTAINER) or (person == WRITER and not self.settings.authors)


@cache
def _settings(variant):
    random = Random(variant)
    hands_off = random.random() < 0.5
    return Settings.model_validate(
        {
            "mention": "@bot",
            "authors": random.choice([[], ["maint-a", "maint-b"]]),
            "notice": random.choice([None, ["true"]]),
            "work": {"max_turns": random.choice([1, 3, 3]), "approve_plans": random.random() < 0.15},
            "triage": {"auto": hands_off, "start": hands_off, "per_stranger": random.choice([1, 5])},
            "merge": {
                "enabled": random.random() < 0.95,
                "auto_kinds": ["chore", "test"] if hands_off else [],
                "required_checks": random.choice([[], ["tests"]]),
            },
            "budget": {
                "ticket_runs": random.choice([3, 20, 20]),
                "ticket_usd": random.choice([2, 10, 10]),
                "day_runs": random.choice([5, 20, 200, 200, 200]),
                "day_usd": random.choice([3, 100, 100, 100]),
            },
        }
    )


def draw(random):
    settings = _settings(random.randrange(300))
    ci = random.choice([("tests",), ("lint", "tests"), ("lint", "tests"), ()])
    subject = random.choices(["issue", "pull", "fork"], [17, 2, 1])[0]
    return Scene(
        settings=settings,
        rules=BranchRules(required_approvals=int(random.random() < 0.1)),
        ci=ci or settings.merge.required_checks,
        subject=subject,
        author=STRANGER
        if subject == "fork"
        else random.choices([MAINTAINER, OWNER, WRITER, STRANGER], [4, 2, 1, 3])[0],
        trouble=random.choice([0.03, 0.1, 0.25, 0.5]),
        bustle=random.choice([0.04, 0.1, 0.25]),
    )
