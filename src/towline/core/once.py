"""The names in a ticket's `once` set. They are stored, so a name's text cannot change."""

from collections.abc import Iterable
from math import inf

UNHEARD = "unheard"
"""Something was said while the ticket was finishing, and is heard once it has."""
WATCHING = "watching"
"""The round was cancelled. The ticket may plan or merge meanwhile, but has started no other."""
RIVALS = "rivals"
"""People were told that another pull request closes the issue."""
DEMONSTRATE = "demonstrate"
"""The agent was asked for a test that shows the bug."""
ADOPTED = "adopted"
"""A maintainer has taken up the brief, and the work waits for its turn in a batch."""
EDITED_BY_STRANGER = "edited-by-stranger"


# What people did.


def reacted(utterance: str) -> str:
    return f"react:{utterance}"


def stop_label(name: str) -> str:
    """The label has stopped the ticket, or a command has overridden it."""
    return f"label:{name}"


_STOPPED = "stopped:"


def stopped(at: float) -> str:
    """A maintainer said stop at that time, by the forge's clock."""
    return f"{_STOPPED}{at}"


def last_stop(names: Iterable[str]) -> float:
    return max((float(name.removeprefix(_STOPPED)) for name in names if name.startswith(_STOPPED)), default=-inf)


def ignored_edit(fingerprint: str) -> str:
    return f"edit:{fingerprint}"


def push_allowed(commit: str) -> str:
    return f"allowed:{commit}"


# What was done about a published commit.


def summoned(commit: str) -> str:
    return f"summon:{commit}"


def told(commit: str, reason: str) -> str:
    return f"told:{commit}:{reason}"


def reminded(commit: str) -> str:
    return f"remind:{commit}"


def merge_declined(commit: str) -> str:
    return f"declined:{commit}"


def ci_rerun(commit: str) -> str:
    return f"rerun:{commit}"


def base_mended(commit: str) -> str:
    return f"base-mended:{commit}"


# What a master did about its children.

BATCH = "batch:"


def child_claimed(key: str) -> str:
    return f"{BATCH}claim:{key}"


def child_started(key: str) -> str:
    return f"{BATCH}start:{key}"


def child_ticked(key: str) -> str:
    return f"{BATCH}tick:{key}"


def child_problem(key: str, why: str) -> str:
    return f"{BATCH}{key}:{why}"


def children_left(names: Iterable[str]) -> str:
    return f"{BATCH}left:{' '.join(names)}"
