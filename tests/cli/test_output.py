import re

from rich.cells import cell_len

from tests.cli.console import as_json, towline
from tests.operations.stock import COMMIT, HOSTILE, MERGED, REPO, published
from towline.cli import watching
from towline.core import stances
from towline.core.records import GateView, Verdict
from towline.core.reports import Finding

COLOUR = re.compile(r"\x1b\[\d+m")


def test_status_groups_the_tickets_and_cuts_only_the_past(stock):
    for number in range(10, 22):
        stock.ticket(number, MERGED, "done")
    stock.ticket(1)
    stock.ticket(2, stances.Failed("All 3 attempts failed"))
    shown = towline("status")
    parts = ["not running", "Needs you (1)", "#2 ", "attempts failed", "Under way (1)", "#1 ", "Over (12)", "2 more"]
    assert sorted(parts, key=shown.index) == parts
    assert towline("status", "--all").count("Merged") == 12
    found = as_json("status")
    assert len(found["tickets"]) == 14 and not found["running"] and not found["healthy"]
    public = {"key", "job", "phase", "status", "reason", "pr", "head", "round", "turn", "agent_runs", "cost_usd"}
    assert public <= found["tickets"][0].keys() <= as_json("show", "2").keys()


def test_status_of_one_repository_counts_only_its_tickets(stock):
    stock.repository()
    for number in range(10, 22):
        stock.ticket(number, MERGED, "done")
        stock.ticket(number, repo="acme/gears")
    shown = towline("status", "--repo", " Acme/Widgets")
    assert "gears" not in shown and "Over (12)" in shown and "2 more" in shown
    assert "no repository" in towline("status", "--repo", "acme/none", code=1)


def test_other_peoples_text_stays_text(stock):
    stock.repository()
    stock.beat(REPO, error=HOSTILE)
    verdict = Verdict(COMMIT, False, HOSTILE, (Finding("nit", HOSTILE, HOSTILE, 1),))
    gate = GateView((HOSTILE,), HOSTILE, None, 0)
    fields = {"title": HOSTILE, "kind": HOSTILE, "verdicts": (verdict,), "gate": gate, "publication": published(2)}
    stock.log(stock.ticket(1, stances.Blocked(HOSTILE), **fields), f"{HOSTILE}\n")
    for words in ("status", "show 1", "logs 1", "list", "report", "show 1 --json"):
        shown = towline(*words.split())
        assert "[red]a[/red]" in shown and shown.replace("\n", "").isprintable(), words
    assert sum("c {0}" in line for line in towline("status").splitlines()) == 2
    assert as_json("show", "1")["title"] == HOSTILE


def test_a_terminal_gets_colour_and_lines_that_fit(stock, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    stock.ticket(1, stances.Failed("why " * 100), title="幅の広い題名" * 30)
    shown = towline("status", tty=True)
    assert "\x1b[31mfailed" in shown and "acme/widgets#1" in shown
    assert max(map(cell_len, COLOUR.sub("", shown).splitlines())) == 80
    assert "why " * 99 in towline("status")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in towline("status", tty=True)


def test_following_a_log_ends_with_the_ticket_and_loses_no_line(stock, monkeypatch):
    stock.log(ticket := stock.ticket(1), "early\n")

    def meanwhile(_):
        stock.log(ticket, "last\n")
        stock.ticket(1, MERGED, "done")

    monkeypatch.setattr(watching.time, "sleep", meanwhile)
    monkeypatch.setattr(watching, "TICKS_PER_LOOK", 1)
    assert towline("logs", "1", "-f") == "early\nlast\n"
    stock.ticket(2)
    assert "no log" in towline("logs", "2")


def test_a_pause_needs_no_daemon_and_can_be_for_one_repository(stock):
    def paused():
        return [(job["repo"], job["name"]) for job in as_json("jobs")["jobs"] if job["paused"]]

    stock.repository(REPO)
    stock.repository("acme/gears")
    assert "scan in acme/gears, acme/widgets" in towline("pause")
    towline("resume", " SCAN", "--repo", "Acme/Gears")
    assert paused() == [(REPO, "scan")] and "paused" in towline("jobs")
    assert f"Paused in {REPO}: new requests wait" in towline("status") and as_json("status")["paused"] == [REPO]
    assert "Paused" not in towline("status", "--repo", "acme/gears")
    assert "The jobs are" in towline("pause", "nap", code=1)
