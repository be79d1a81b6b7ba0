"""One ticket's facts, log and diff, as lines for the terminal."""

from collections.abc import Iterator

from textual.content import Content

from towline.operations import wording
from towline.operations.shapes import Diff, TicketDetail
from towline.tui import ink

DIFF_LINES, LINE_CHARS = 3000, 2000
_DIFF_STYLES = (
    ("diff ", "bold"),
    ("+++", ink.SOFT),
    ("---", ink.SOFT),
    ("+", "$success"),
    ("-", "$error"),
    ("@@", "$primary"),
)


def summary(ticket: TicketDetail) -> Content:
    said = wording.state(ticket)
    title = ink.row(ink.line(ticket["title"], "bold"), ink.line(ticket["key"], ink.SOFT))
    question = [ink.text(ticket["question"], "$warning")] if ticket["question"] else []
    return ink.lines(title, ink.row(ink.marked(said), ink.line(ticket["reason"])), *question)


def _item(said: wording.Said, text: str, note: str = "") -> Content:
    return (
        ink.line(ink.MARKS[said.tone], ink.COLOURS[said.tone]) + " " + ink.row(ink.line(text), ink.line(note, ink.SOFT))
    )


def _checks(ticket: TicketDetail) -> Iterator[Content]:
    for check in ticket["checks"]:
        said = wording.said(check["result"])
        yield _item(said, check["command"], f"{said.text}, {check['seconds']:.1f} s")
        yield from ("    " + ink.text(line, ink.SOFT) for line in check["output"].splitlines())
    for trial in ticket["evidence"]:
        said = wording.trial(trial["name"], trial["result"])
        yield _item(said, trial["name"].capitalize(), said.text + (f" ({trial['note']})" if trial["note"] else ""))


def _review(ticket: TicketDetail) -> Iterator[Content]:
    for verdict in ticket["verdicts"][-1:]:
        yield ink.text(verdict["text"])
        for finding in verdict["findings"]:
            said, place = wording.said(finding["severity"]), filter(None, (finding["path"], finding["line"]))
            yield _item(said, f"{said.text}: {finding['text']}", ":".join(map(str, place)))


def _timeline(ticket: TicketDetail) -> Iterator[Content]:
    for entry, seconds in wording.stays(ticket["history"][-200:]):
        yield ink.row(
            ink.cell(ink.line(wording.when(entry["at"]), ink.SOFT), 10, right=True),
            ink.cell(ink.line(wording.said(entry["phase"]).text, ink.COLOURS[wording.said(entry["status"]).tone]), 12),
            ink.line(entry["reason"]),
            ink.line(wording.span(seconds) if seconds else "", ink.SOFT),
        )


def facts(ticket: TicketDetail) -> Content:
    sections = {
        "In this batch": [
            _item(wording.said(c["state"]), f"{c['name']} {c['title']}", c["note"]) for c in ticket["children"]
        ],
        "Merge gate": [_item(wording.said(item["state"]), item["text"], item["state"]) for item in ticket["gate"]],
        "Checks and evidence": list(_checks(ticket)),
        "Agent review": list(_review(ticket)),
        "Timeline": list(_timeline(ticket)),
        "Cost": [
            ink.line(f"{run['role']}: {wording.money(run['usd'])}, {run['tokens']:,} tokens {run['model'] or ''}")
            for run in ticket["runs"]
        ],
        "Links": [ink.line(url) for url in (ticket["url"], ticket["pr_url"]) if url],
    }
    return Content("\n\n").join(ink.lines(ink.heading(name), *parts) for name, parts in sections.items() if parts)


def logged(line: str) -> Content:
    stamp, text = wording.logged(line if len(line) <= LINE_CHARS else f"{line[:LINE_CHARS]}…")
    style = "bold $primary" if text.startswith("== ") else "$warning" if text.startswith("$ ") else ""
    return ink.row(ink.text(stamp.ljust(8), ink.SOFT), ink.text(text.removeprefix("== "), style))


def patch(diff: Diff) -> Content:
    lines = diff["patch"].splitlines()
    shown = [
        ink.text(line, next((style for start, style in _DIFF_STYLES if line.startswith(start)), ""))
        for line in lines[:DIFF_LINES]
    ]
    note = f"The first {DIFF_LINES:,} lines of {len(lines):,}" if lines[DIFF_LINES:] else diff["note"]
    return ink.lines(*shown, ink.line(note or "", ink.SOFT))
