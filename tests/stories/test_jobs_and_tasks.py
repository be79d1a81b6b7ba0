"""Scheduled jobs through the real daemon: scans, housekeeping, recurring tasks and the documentation pass."""

from pathlib import Path

from sqlalchemy import update

from tests.stories.puppet import Held, act
from tests.stories.world import until
from towline.store import jobs, tables

LINKS = {"name": "links", "cron": "0 6 1 1 *", "prompt": "Repair broken links. Closes #1 @guest"}
WORLD = {"config": {"task": [LINKS, {"name": "docs"}], "work": {"keep_days": 0}}}


def ask(world, query, *args):
    with world.database.transaction(write=True) as connection:
        return query(connection, *args)


def job(world, name):
    return next((row for row in ask(world, jobs.listing) if row["name"] == name), {})


def trigger(world, name):
    """The job as it is after the run."""
    ask(world, jobs.trigger, name)
    return until(name, lambda: not (row := job(world, name))["triggered"] and not row["running"] and row)


def issues(world):
    return world.api("GET ~/issues?state=all&per_page=100")


def script_next(world, **roles):
    world.agent.script(number := len(issues(world)) + 1, **roles)
    return number


def test_a_task_files_one_issue_through_a_lost_reply_and_never_overlaps(world):
    number = script_next(world, dev=(dev := Held(act("Every link works."))))
    world.api.fault("act_then_fail", method="POST", path="/issues$")
    failed = trigger(world, "links")
    assert (failed["state"], failed["failures"]) == ("failing", 1)
    assert round(failed["next_at"] - failed["last_at"]) == 5

    mended = trigger(world, "links")
    assert (mended["result"], mended["failures"], mended["error"]) == (f"Opened #{number}", 0, None)
    dev.wait()
    assert "Repair broken links." in world.agent.prompts(number, "dev")[0]
    assert trigger(world, "links")["result"] == f"Skipped, as #{number} is unfinished"
    dev.release()
    world.reaches(number, status="finished", ending="completed", kind="chore")
    assert len(issues(world)) == number and not world.is_open(number)
    assert "Closes #1" not in world.api(f"GET ~/issues/{number}")["body"]


def test_the_documentation_pass_covers_each_commit_until_a_pass_succeeds(world):
    def run_pass(dev):
        number = script_next(world, dev=dev)
        assert trigger(world, "docs")["result"] == f"Opened #{number}"
        return number, world.api(f"GET ~/issues/{number}")["body"]

    def push(message):
        world.api.push("main", {"code.txt": message}, onto=world.api.fetch("main"), message=message)

    push("Add sprockets")
    number, body = run_pass(act("I will not.", decision="refuse"))
    assert "Add sprockets" in body
    world.reaches(number, ending="refused", kind="wiki")

    push("Add flanges")
    number, body = run_pass(act("Described both.", {"docs/parts.md": "Sprockets and flanges.\n"}))
    assert "Add sprockets" in body and "Add flanges" in body
    world.land(number)

    runs, count = len(world.agent.runs), len(issues(world))
    assert trigger(world, "docs")["result"] == "No new commits, so nothing to do"
    assert (len(world.agent.runs), len(issues(world))) == (runs, count)

    push("Tidy a comment")
    number, body = run_pass(act("Nothing needed changing."))
    assert body.count("\n- ") == 5 and "Tidy a comment" in body and "flanges" not in body
    world.reaches(number, ending="completed")
    assert trigger(world, "docs")["result"] == "No new commits, so nothing to do"


def test_tasks_follow_the_settings_and_come_due_by_themselves(world):
    number = script_next(world, dev=(dev := Held()))
    world.configure({"task": [{"name": "often", "interval": 0.5, "prompt": "Add a note."}]})
    dev.wait()
    until("a skipped run", lambda: "Skipped" in (job(world, "often")["result"] or ""))
    assert [row["name"] for row in ask(world, jobs.listing)] == ["clean-up", "often", "scan"]
    assert len(issues(world)) == number
    ask(world, jobs.pause, "often")
    until("the last run to end", lambda: not job(world, "often")["running"])


def test_clean_up_takes_finished_workspaces_and_keeps_unpushed_and_live_work(world):
    litter = "mkdir -p out/deep && head -c 5000000 /dev/zero > out/deep/big && chmod -R a-w out"
    files = {".gitignore": "out/\n", "draft.txt": "precious\n"}
    dropped, live = (world.run(dev=act("Which?", files, litter, decision="ask", questions=["Which?"])) for _ in "ab")
    for number in (dropped, live):
        world.reaches(number, "answer")
    world.api(f"PATCH ~/issues/{dropped}", {"state": "closed"})
    world.reaches(dropped, status="finished")
    folder = world.dir / "state/repos/acme/widgets/tickets"

    def dated(connection, at):
        connection.execute(update(tables.ticket).where(tables.ticket.c.number == dropped).values(updated_at=at))

    ask(world, dated, 1e11)
    assert trigger(world, "clean-up")["error"] is None and list(folder.glob(f"{dropped}/workspace-*"))
    # This is all that a host sees of a clean-up that another host has run.
    ask(world, dated, 1)
    another = update(tables.job).where(tables.job.c.name == "clean-up").values(last_at=tables.job.c.last_at + 1)
    ask(world, lambda connection: connection.execute(another))
    until("the clean-up", lambda: [path.name for path in folder.glob(f"{dropped}/*")] == ["kept.txt"])

    commit, mirror = (folder / f"{dropped}/kept.txt").read_text().strip().split(" ", 1)
    assert world.api.git(f"--git-dir={Path(mirror)}", "show", f"refs/kept/{commit}:draft.txt") == "precious"
    assert list(folder.glob(f"{live}/workspace-*/tree/draft.txt")) and (folder / f"{live}/activity.log").exists()


def test_a_pause_survives_a_restart_and_leaves_accepted_work_running(world):
    accepted = world.run(dev=(dev := Held()))
    dev.wait()
    ask(world, jobs.pause, "scan")
    world.crash()
    new = world.run()
    world.start()
    dev.release()
    world.ready(accepted)
    assert not world.ticket(new) and job(world, "scan")["state"] == "paused"

    fault = world.api.fault("fail", path="/issues/comments", status=401, times=-1)
    assert trigger(world, "scan")["error"]
    world.api(f"DELETE /_stand-in/faults/{fault}")
    scanned = trigger(world, "scan")
    assert scanned["paused"] and scanned["last_at"] and not scanned["error"]
    until("the new ticket", lambda: world.ticket(new))
    ask(world, jobs.resume, "scan")
    later = world.run()
    until("polling to go on", lambda: world.ticket(later))
