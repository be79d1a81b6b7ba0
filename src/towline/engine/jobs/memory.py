"""What a job remembers from one run to the next."""

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Filing(Stored):
    """An issue that has been decided on. It is saved first, so that a run after a crash files the same one."""

    key: str
    title: str
    body: str
    at: int


class Mark(Stored):
    """A place in the base branch's history. The time stands in for a commit that the history lacks."""

    commit: str | None
    at: float


class Memory(Stored):
    result: str | None = None
    """What the last run came to, for the views."""
    filing: Filing | None = None
    issue: int | None = None

    covered: Mark | None = None
    """How far the documentation is known to be up to date."""
    covering: Mark | None = None
    """How far it will be if `issue` succeeds."""
    own_pull: int | None = None
    own_paths: frozenset[str] = frozenset()
    """The last successful pass's pull request, and the files that it changed."""
