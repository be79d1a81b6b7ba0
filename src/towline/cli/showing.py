"""Tickets, laid out for a terminal."""

from itertools import islice

from towline.cli.terminal import (
    Cell,
    Styled,
    clock,
    count,
    dim,
    heading,
    line,
    money,
    quoted,
    span,
    state,
    table,
    toned,
)
from towline.operations import wording
from towline.operations.glance import Glance
from towline.operations.shapes import TicketDetail, TicketRow

LATEST_OVER = 10
REPORT_LINES, OUTPUT_LINES, FILES = 15, 25, 20
MARKS = {"met": "✓", "unmet": "✗", "pending": "…", "waived": "~"}


def standing(ticket: TicketRow) -> Styled:
    """With the word that scripts know, where the screens say "needs you"."""
    return Styled(ticket["ending"] or ticket["status"], toned(wording.state(ticket)).style)


def show_status(found: Glance) -> None:
    tickets, total, hosts, problems, paused = found
    needy = [ticket for ticket in tickets if ticket["needs_person"]]
    going = [ticket for ticket in tickets if ticket["live"] and not ticket["needs_person"]]
    over = [ticket for ticket in tickets if not ticket["live"]]
    if hosts:
        line(Styled(f"● Running on {', '.join(hosts)}", "yellow" if problems else "green"))
    for problem in problems:
        line(Styled(f"! {problem}", "red"))
    if paused:
        line(Styled(f"! Paused in {', '.join(paused)}: new requests wait for `towline resume`", "yellow"))
    if not tickets:
        line("No tickets yet. Comment `/run` on an issue while `towline run` is up, or try `towline solve ISSUE_URL`.")
    hidden = total - len(tickets)
    for title, group, more in (("Needs you", needy, 0), ("Under way", going, 0), ("Over", over, hidden)):
        if group:
            heading(f"{title} ({len(group) + more:,})")
            table((), map(_status_row, group), right=[3], indent=2)
    if hidden:
        line(dim(f"… and {hidden:,} more, which --all shows"), indent=2)


def _status_row(ticket: TicketRow) -> list[Cell]:
    age = dim(wording.when(ticket["updated_at"]).removesuffix(" ago"))
    return [
        Styled(ticket["key"], "cyan"),
        ticket["phase"],
        standing(ticket),
        age,
        ticket["reason"],
        dim(ticket["title"]),
    ]


def show_ticket(ticket: TicketDetail) -> None:
    line(Styled(ticket["key"], "cyan"), Styled(ticket["title"], "bold"))
    line(ticket["phase"], standing(ticket), ticket["reason"])
    print()
    table((), ([dim(name), value] for name, value in _facts(ticket).items() if value), indent=2)
    if ticket["question"]:
        heading("Open question")
        quoted(ticket["question"], REPORT_LINES)
    if ticket["children"]:
        heading("Batch")
        table((), ([c["name"], state(c["state"]), c["title"], dim(c["note"])] for c in ticket["children"]), indent=2)
    if ticket["gate"] and ticket["live"]:
        heading("Gate")
        for item in ticket["gate"]:
            line(Styled(MARKS[item["state"]], state(item["state"]).style), item["text"], indent=2)
    _show_work(ticket)
    _show_review(ticket)
    heading("History")
    # Each step is queued before it runs, which is worth a line only where it still waits.
    past = [entry for entry in ticket["history"][:-1] if entry["status"] != "queued"] + ticket["history"][-1:]
    table((), ([dim(clock(e["at"])), e["phase"], state(e["status"]), e["reason"]] for e in past), indent=2)
    if offered := [action["name"] for action in ticket["actions"] if action["applies"]]:
        print()
        line(dim("You can:"), f"towline {'|'.join(offered)} {ticket['key']}")


def _facts(ticket: TicketDetail) -> dict[str, str | None]:
    progress = f"round {ticket['round']}, turn {ticket['turn']}"
    if ticket["attempts"]:
        progress += f", {count(ticket['attempts'], 'failed attempt')}"
    if ticket["queued_feedback"]:
        progress += f", {count(ticket['queued_feedback'], 'comment')} queued"
    models = ", ".join(dict.fromkeys(run["model"] for run in ticket["runs"] if run["model"]))
    cost = f"{money(ticket['cost_usd'])} in {count(ticket['agent_runs'], 'agent run')}"
    return {
        "Issue": ticket["url"],
        "Pull request": ticket["pr_url"],
        "Branch": ticket["branch"] and " → ".join(filter(None, [ticket["branch"], ticket["base"]])),
        "Job": ", ".join(filter(None, [ticket["job"], ticket["kind"], progress])),
        "Cost": f"{cost} ({models})" if models else cost,
    }


def _show_work(ticket: TicketDetail) -> None:
    if changes := ticket["changes"]:
        heading(f"Changes ({count(len(changes), 'file')})")
        sizes = ((c["path"], Styled(f"+{c['added']}", "green"), Styled(f"-{c['deleted']}", "red")) for c in changes)
        table((), islice(sizes, FILES), right=[1, 2], indent=2)
        if len(changes) > FILES:
            line(dim(f"… and {len(changes) - FILES:,} more"), indent=2)
    if ticket["checks"]:
        heading("Checks")
    for check in ticket["checks"]:
        line(state(check["result"]), check["command"], dim(span(check["seconds"])), indent=2)
        quoted(check["output"], OUTPUT_LINES, keep_end=True)
    if ticket["evidence"]:
        heading("Evidence")
        trials = (
            (each["name"], toned(wording.trial(each["name"], each["result"])), dim(each["note"]))
            for each in ticket["evidence"]
        )
        table((), trials, indent=2)


def _show_review(ticket: TicketDetail) -> None:
    for verdict in ticket["verdicts"][-1:]:
        heading(f"Review of {verdict['commit'][:7]}")
        line(Styled("approved", "green") if verdict["approved"] else Styled("changes requested", "red"), indent=2)
        quoted(verdict["text"], REPORT_LINES)
        for finding in verdict["findings"]:
            place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
            line(state(finding["severity"]), dim(place), finding["text"], indent=2)
