"""For stories with many tickets: a maintainer who approves whatever is ready, and a search for doubled work."""

import re
import time
from collections import Counter

from sqlalchemy import select

from tests.stories.world import PATIENCE, until
from towline.store import tables

MARKER = re.compile(r"<!-- towline:(\S+) -->")


def tickets(world):
    table = tables.ticket
    columns = [column for column in table.c if column.name != "state"]
    return {row["number"]: row for row in world.rows(select(*columns).where(table.c.status != "idle"))}


def is_ready(ticket):
    return (ticket.get("phase"), ticket.get("status"), ticket.get("needs_person")) == ("human_review", "waiting", True)


def is_finished(ticket):
    return ticket.get("status") == "finished" and not ticket["unshown"]


def wait_for_all(world, numbers, test, meanwhile=lambda tickets: None):
    """Gives up once none of the tickets has moved for that long."""
    last, moved_at = None, 0
    while True:
        found = tickets(world)
        if not (left := {n: found.get(n, {}).get("reason") for n in numbers if not test(found.get(n, {}))}):
            return found
        if left != last:
            last, moved_at = left, time.monotonic()
        assert time.monotonic() - moved_at < PATIENCE, f"stuck: {left}\n{world.log()[-3000:]}"
        meanwhile(found)
        time.sleep(0.2)


def struck(world, fault, what="the fault"):
    until(
        lambda: f"{what}\n{world.log()[-3000:]}",
        lambda: world.api(f"GET /_stand-in/faults/{fault}?hits=1&seconds=2")["hits"],
    )


class Maintainer:
    def __init__(self, world):
        self._world, self._approved = world, set()

    def approve(self, tickets):
        for ticket in tickets.values():
            if is_ready(ticket) and ticket["head"] not in self._approved:
                self._approved.add(ticket["head"])
                pull = {"number": ticket["pr"], "head": {"sha": ticket["head"]}}
                self._world.ci(pull)
                self._world.review(pull, user="second")

    def see_through(self, numbers):
        return wait_for_all(self._world, numbers, is_finished, self.approve)


def everything(world, path):
    rows, page, start = [], 1, f"GET ~/{path}{'&' if '?' in path else '?'}per_page=100"
    while more := world.api(f"{start}&page={page}"):
        rows, page = rows + more, page + 1
    return rows


def doubled(world):
    """The marker of each post, and the ticket of each pull request, that the forge has more than once."""
    pulls = everything(world, "pulls?state=all")
    posts = [*everything(world, "issues/comments"), *everything(world, "pulls/comments")]
    posts += [issue for issue in everything(world, "issues?state=all") if "pull_request" not in issue]
    posts += [review for pull in pulls for review in world.api(f"GET ~/pulls/{pull['number']}/reviews")]
    names = [found[1] for post in posts if (found := MARKER.match(post["body"] or ""))]
    names += [re.match(r"towline/issue-\d+", pull["head"]["ref"])[0] for pull in pulls]
    return sorted(name for name, times in Counter(names).items() if times > 1)


def charged_attempts(world):
    history = tables.history
    return world.rows(select(history.c.key, history.c.reason).where(history.c.event.in_(["Mishap", "Refused"])))


def report(world, numbers):
    """Prints what a benchmark should know of tickets that were all meant to merge. True if none went wrong."""
    found = tickets(world)
    files = world.api.git("ls-tree", "-r", "--name-only", world.api.fetch("main")).split()
    stuck = {n: found[n]["reason"] for n in numbers if n in found and found[n]["status"] != "finished"}
    lost = [n for n in numbers if n not in stuck and f"notes/{n}.txt" not in files]
    faults = {"lost": lost, "doubled": doubled(world), "stuck": stuck}
    for name, which in (faults | {"attempts charged": charged_attempts(world)}).items():
        print(f"{name}: {len(which)}", which or "")
    print("unexpected errors:", world.log().count("unexpected error"))
    return not any(faults.values())
