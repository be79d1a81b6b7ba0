"""How the daemon stands. What is stale or missing says so, and loses the colours of health."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from towline.operations import wording
from towline.operations.shapes import Runtime, TicketDetail, TicketPage, TicketRow
from towline.tui import ink
from towline.tui.repositories import job_times
from towline.tui.source import Source
from towline.tui.tickets import short

WIDTH = 32
FEW = 3


def _fact(name: object, value: object, style: str = "") -> Content:
    shown = (value if isinstance(value, Content) else ink.line(value, style)).truncate(WIDTH - 9, ellipsis=True)
    return ink.cell(ink.line(name, ink.SOFT), WIDTH - shown.cell_length - 1) + " " + shown


def _doubts(source: Source[Runtime] | Source[TicketPage]) -> Iterator[Content]:
    if source.doubt:
        yield ink.line(f"✕ {source.doubt}", "bold $error")
    if source.error:
        yield ink.line(source.error, "$error")


def _health(runtime: Runtime) -> Iterator[Content]:
    for problem in runtime["problems"][:FEW]:
        yield ink.line(f"✕ {problem}", "$error").truncate(4 * WIDTH, ellipsis=True)
    if paused := sum(repo["state"] == "paused" for repo in runtime["repositories"]):
        yield ink.line(f"▲ Paused in {paused} of {len(runtime['repositories'])} repositories", "$warning")
    elif runtime["healthy"]:
        yield ink.line("✓ Healthy", "$success")


def _readings(runtime: Runtime) -> Iterator[Content]:
    repos = runtime["repositories"]
    for host in sorted(runtime["hosts"], key=lambda host: host["state"] != "running")[:FEW]:
        slots = ink.line(f"{host['busy']} of {host['slots']} workers busy", "$primary" if host["busy"] else "")
        yield _fact(host["name"], slots if host["state"] == "running" else ink.marked(wording.said(host["state"])))
    yield _fact("Last scan", wording.when(max((repo["scanned_at"] or 0 for repo in repos), default=0)))
    left = [quota["remaining"] for repo in repos if (quota := repo["quota"]) and quota["remaining"] is not None]
    yield _fact("Forge quota", f"{min(left):,} left" if left else "unknown")
    spent, allowed = (sum(repo["spend"][name] or 0 for repo in repos) for name in ("usd", "day_usd"))
    yield _fact("Spent today", wording.money(spent) + (f" of ${allowed:,.0f}" if allowed else ""))
    yield from (ink.BLANK, ink.heading("Jobs"))
    jobs = sorted(runtime["jobs"], key=lambda job: (job["state"] == "scheduled", job["next_at"] or 0))
    # Every repository has a scan and a clean-up, so the most pressing one of each name stands for the rest.
    pressing = {job["name"]: job for job in reversed(jobs)}
    for job in [job for job in jobs if pressing[job["name"]] is job][:FEW]:
        yield _fact(
            job["name"], job_times(job) if job["state"] == "scheduled" else ink.marked(wording.said(job["state"]))
        )


def _counts(live: Sequence[TicketRow]) -> Iterator[Content]:
    for name, count in (
        ("Running", sum(ticket["status"] == "running" for ticket in live)),
        ("Queued", sum(ticket["status"] == "queued" for ticket in live)),
        ("Waiting", sum(ticket["status"] in ("waiting", "watching") for ticket in live)),
        ("Blocked or failed", sum(ticket["status"] in ("blocked", "failed") for ticket in live)),
        ("Published", sum(ticket["pr"] is not None for ticket in live)),
    ):
        yield _fact(name, f"{count:,}")
    for ticket in [ticket for ticket in live if ticket["needs_person"]][:FEW]:
        yield _fact(short(ticket["key"]), ink.marked(wording.state(ticket)))


def _one(ticket: TicketDetail) -> Iterator[Content]:
    yield from (ink.BLANK, ink.line(short(ticket["key"]), f"bold {ink.SOFT}"))
    yield _fact("Phase", wording.said(ticket["phase"]).text)
    yield _fact("Round, turn", f"{ticket['round']}, {ticket['turn']}")
    for name, value in (
        ("Session", ticket["session"]),
        ("Branch", ticket["branch"]),
        ("Base", ticket["base"]),
        ("Model", next((run["model"] for run in reversed(ticket["runs"]) if run["model"]), None)),
        ("Feedback", ticket["queued_feedback"] and f"{ticket['queued_feedback']} queued"),
        ("Failed attempts", ticket["attempts"]),
        ("Pull request", ticket["pr"] and f"#{ticket['pr']}"),
        ("Cost", wording.money(ticket["cost_usd"])),
    ):
        if value:
            yield _fact(name, value)


def _faded(parts: Iterator[Content], doubt: str | None) -> Iterator[Content]:
    return (ink.text(part.plain, f"italic {ink.SOFT}") if doubt else part for part in parts)


def sidebar(
    runtime: Source[Runtime], tickets: Source[TicketPage], live: Sequence[TicketRow], shown: TicketDetail | None
) -> Content:
    parts = [ink.heading("Runtime"), *_doubts(runtime)]
    if runtime.value:
        parts += [] if runtime.doubt else _health(runtime.value)
        parts += _faded(_readings(runtime.value), runtime.doubt)
    parts += [ink.BLANK, ink.heading("Tickets"), *_doubts(tickets)]
    if tickets.value:
        parts += _faded(_counts(live), tickets.doubt)
    return ink.lines(*parts, *(_faded(_one(shown), tickets.doubt) if shown else ()))


def top_line(is_connected: bool, doubt: str | None, runtime: Runtime | None, live: Sequence[TicketRow]) -> Content:
    """The gist, which a narrow terminal shows without the sidebar."""
    trouble = doubt or next(iter(runtime["problems"] if runtime else ()), None)
    if not is_connected:
        trouble = "not connected; what you see may be out of date"
    needy = sum(ticket["needs_person"] for ticket in live)
    parts = [
        ink.line("Towline", "bold $primary"),
        ink.line(f"✕ {trouble}", "bold $error") if trouble else ink.line("● live", "$success"),
        *([ink.line(f"▲ {needy:,} need{'s' * (needy == 1)} you", "$warning")] if needy else []),
        *([ink.line(f"{len(live):,} under way", ink.SOFT)] if live else []),
    ]
    return ink.text("    ").join(parts)
