"""Each kind of large input, at a usual size and at ten times that, through every interface."""

from unittest import mock

from benchmarks import viewing
from benchmarks.figures import Figure, count, megabytes, seconds, timed
from benchmarks.rows import throughput
from benchmarks.stage import Stage, agent
from tests import seeding

MEMORY, REQUESTS = "daemon's peak memory", "requests"
REMARK = "I see this too on {n}, with `--quiet`. The log is at https://example.com/logs/{n}.\n\n> It fails.\n" * 3


def _grown(what, sizes, measure):
    usual, large = map(measure, sizes)
    for through in usual:
        unit, growth = {MEMORY: megabytes, REQUESTS: count}.get(through, seconds), large[through] / usual[through]
        shown, baseline = f"{unit(large[through])} ({growth:.1f}x)", f"a tenth: {unit(usual[through])}"
        yield Figure(f"{what}: {through}", shown, "≤ 10x", growth <= 10, baseline)


def _views(stage, number, command="show", route="", part="Activity", text="passed"):
    key, path = f"acme/widgets#{number}", f"/tickets/acme/widgets/{number}"
    return {
        REQUESTS: stage.counts()["requests"],
        f"`{command}`": viewing.command(stage, command, key, times=1),
        "API": viewing.page(stage, f"/api{path}{route}"),
        "dashboard": viewing.page(stage, path + route * (route == "/diff")),
        "terminal UI": viewing.tab(stage, key, part, text),
        MEMORY: stage.memory("VmHWM"),
    }


def _once(stage, number, command):
    stage.stop()
    stage.comment(number, command)
    return {"`run --once`": timed(lambda: stage.cli("run", "--once"))}


def _to_review(stage, first, second, **view):
    """One issue goes through the daemon and the other through `run --once`, each until it waits for a person."""
    stage.play_people(approve=False).start()
    took = timed(lambda: (stage.comment(first, "/run"), stage.wait_for(first, "review_requested")))
    found = {"`/run` until review": took} | _views(stage, first, **view) | _once(stage, second, "/run")
    assert stage.ticket(second)["phase"] == "human_review", stage.ticket(second)
    return found


def thread(folder):
    def measure(size):
        with Stage(folder / str(size), webhook=True) as stage:
            numbers, people = stage.seed_issues(2), [f"person{n}" for n in range(size // 10)]
            for person in people:
                stage.api(f"PUT /_stand-in/users/{person}", {"permission": "read"})
            for number in numbers:
                for user, many in (*((person, 9) for person in people), ("second", len(people))):
                    comments = {"count": many, "user": user, "body": REMARK, "age_seconds": 3600}
                    stage.api(f"POST /_stand-in~/issues/{number}/comments", comments)
            return _to_review(stage, *numbers)

    yield from _grown("3,000 comments by 300 people", (300, 3000), measure)


def diff(folder):
    def measure(size):
        change = f"mkdir parts; for i in $(seq {size}); do printf 'part = %s\\n' $i $n 1 2 3 > parts/$i.cfg; done"
        with Stage(folder / str(size), agent(change=change), webhook=True) as stage:
            return _to_review(stage, *stage.seed_issues(2), route="/diff", part="Diff", text="parts/1.cfg")

    yield from _grown("3,000 files changed", (300, 3000), measure)


def log(folder):
    def measure(size):
        noisy = f"seq -f 'tests/test_parts.py::test_part[%g] PASSED in 0.01s' inf | head -c {size}000000"
        config = agent(change="echo $n > NOTES.md") | {"work": {"checks": [["sh", "-c", noisy]]}}
        with Stage(folder / str(size), config, webhook=True) as stage:
            return _to_review(stage, *stage.seed_issues(2), command="logs", route="/activity")

    yield from _grown("100 MB check log", (10, 100), measure)


def children(folder):
    def measure(size):
        config = agent(change="echo $n > $n.md") | throughput.UNATTENDED
        with Stage(folder / str(size), config, webhook=True) as stage:
            master = stage.issue(throughput.checklist(throughput.children(stage, size)))
            first, *rest = throughput.children(stage, size)
            chained = stage.issue("\n".join([f"- [ ] #{first}", *(f"- [ ] #{each} after #{first}" for each in rest)]))
            stage.play_people(approve=False).start()
            took = timed(lambda: (stage.comment(master, "/orchestrate"), stage.wait_until_over(master)))
            found = {"`/orchestrate` until all are merged": took} | _views(stage, master, text="Finishing")
            found |= _once(stage, chained, "/orchestrate")
            assert stage.ticket(chained)["status"] == "finished", stage.ticket(chained)
            return found

    yield from _grown("100 children", (10, 100), measure)


def history(folder):
    def measure(size):
        with Stage(folder / str(size), webhook=True) as stage:
            with mock.patch.object(seeding, "DAYS", 365 * size / 10_000):
                seeding.seed(viewing.home_of(stage), size, live=0, repos=("acme/billing",))
            found = _to_review(stage, *stage.seed_issues(2))
            stage.start()
            report = {"report in the API": "/api/report?days=365", "report page": "/report?days=365"}
            found["`status --all`"] = viewing.command(stage, "status", "--all", times=1)
            return found | {name: viewing.page(stage, path) for name, path in report.items()}

    yield from _grown("A year of 10,000 tickets", (1000, 10_000), measure)
