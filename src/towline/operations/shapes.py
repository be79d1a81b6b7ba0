"""What the views return. The same shapes are the API's replies and the output of `--json`. Times are Unix seconds."""

from typing import Literal

from typing_extensions import TypedDict


class TicketRow(TypedDict):
    key: str
    repo: str
    number: int
    job: str
    phase: str
    status: str
    reason: str
    title: str
    url: str
    kind: str | None
    ending: str | None
    pr: int | None
    head: str | None
    round: int
    turn: int
    agent_runs: int
    cost_usd: float
    live: bool
    needs_person: bool
    started_at: float | None
    updated_at: float | None
    host: str | None


class TicketPage(TypedDict):
    tickets: list[TicketRow]
    total: int
    offset: int


class Counts(TypedDict):
    total: int
    live: int
    needs_person: int
    by_status: dict[str, int]


class Entry(TypedDict):
    at: float
    event: str
    phase: str
    status: str
    reason: str


class GateItem(TypedDict):
    state: Literal["met", "unmet", "pending", "waived"]
    text: str


class Check(TypedDict):
    command: str
    result: str
    seconds: float
    output: str


class Trial(TypedDict):
    name: str
    result: str
    seconds: float
    note: str


class Change(TypedDict):
    path: str
    old_path: str | None
    added: int
    deleted: int
    special: str | None


class Finding(TypedDict):
    severity: str
    text: str
    path: str | None
    line: int | None
    defer: bool


class Verdict(TypedDict):
    commit: str
    approved: bool
    text: str
    findings: list[Finding]


class Child(TypedDict):
    name: str
    title: str
    state: str
    note: str


class Run(TypedDict):
    at: float
    role: str
    model: str | None
    usd: float
    tokens: int


class Action(TypedDict):
    name: str
    applies: bool
    why_not: str | None


class TicketDetail(TicketRow):
    pr_url: str | None
    branch: str | None
    base: str | None
    session: str | None
    attempts: int
    question: str | None
    queued_feedback: int
    gate: list[GateItem]
    checks: list[Check]
    evidence: list[Trial]
    changes: list[Change]
    verdicts: list[Verdict]
    children: list[Child]
    runs: list[Run]
    actions: list[Action]
    history: list[Entry]


class Activity(TypedDict):
    """Whole lines of a ticket's log, from byte `start` up to byte `end`."""

    key: str
    lines: list[str]
    start: int
    end: int


class Diff(TypedDict):
    """`note` says why the patch is empty."""

    base: str | None
    commit: str | None
    patch: str
    note: str | None


class Quota(TypedDict):
    remaining: int | None
    reset_at: float | None
    requests: int
    charged: int


class Spend(TypedDict):
    """Today's, by UTC. The budgets are known only while a daemon serves the repository."""

    usd: float
    runs: int
    day_usd: float | None
    day_runs: int | None


SwitchVerb = Literal["pause", "resume", "trigger"]


class Job(TypedDict):
    repo: str
    name: str
    schedule: str
    state: Literal["scheduled", "triggered", "running", "paused", "failing", "not_running"]
    paused: bool
    triggered: bool
    running: bool
    result: str | None
    next_at: float | None
    last_at: float | None
    failures: int
    error: str | None


class Host(TypedDict):
    id: str
    name: str
    state: Literal["running", "stale", "not_running"]
    heartbeat: float | None
    slots: int
    busy: int


RepositoryState = Literal["running", "paused", "error", "not_running", "stale", "missing", "unconfigured"]


class Repository(TypedDict):
    name: str
    config: str
    state: RepositoryState
    reason: str
    scanned_at: float | None
    quota: Quota | None
    spend: Spend
    live: int
    needs_person: int


class Runtime(TypedDict):
    at: float
    healthy: bool
    problems: list[str]
    counts: Counts
    hosts: list[Host]
    repositories: list[Repository]
    jobs: list[Job]


class Outcomes(TypedDict):
    name: str
    tickets: int
    merged: int
    rejected: int
    other: int
    open: int
    mean_turns: float | None
    median_seconds_to_merge: float | None
    cost_usd: float
    cost_per_merge_usd: float | None


class Day(TypedDict):
    date: str
    merged: int
    usd: float
    runs: int


class PhaseTime(TypedDict):
    phase: str
    tickets: int
    mean_seconds: float


class Report(TypedDict):
    days: int
    total: Outcomes
    by_repository: list[Outcomes]
    by_kind: list[Outcomes]
    by_model: list[Outcomes]
    per_day: list[Day]
    phases: list[PhaseTime]
