"""One ticket from the request to the merge: its time beside the floor's, and what it asks of the forge."""

import re
from contextlib import ExitStack
from statistics import median

from benchmarks.figures import DELAYS, ONLY_WAITING, Figure, at_most, beside, count
from benchmarks.floor import Floor
from benchmarks.stage import CHANGE, HANDS_OFF, Stage, agent, until
from tests.stories.scripts import final
from towline.rehearsal.model import Shell


def _scripted(conversation):
    if conversation.role == "review":
        return final("Right.", decision="approve")
    number = re.search(r"^## The issue: \S+#(\d+)", conversation.prompt, re.MULTILINE)[1]
    return [Shell(f"n={number}; {CHANGE}"), final("Done.", decision="done", title="Add a part")][conversation.step]


def _took(stage, user, request):
    """From the person's request to the merge, both by the stand-in's clock."""
    asked = next(row for row in stage.traffic("maint") if row["path"].endswith(request))
    return next(row for row in stage.traffic(user) if row["path"].endswith("/merge"))["at"] - asked["at"]


def _by_the_floor(stage, floor, hands_off):
    stage.forget_traffic()
    floor.take(stage.issue() if hands_off else stage.run(), hands_off=hands_off)
    return stage.counts("floor") | {"seconds": _took(stage, "floor", "/issues" if hands_off else "/comments")}


def _by_towline(stage, hands_off):
    number = None if hands_off else stage.issue()
    stage.forget_traffic()
    if number:
        stage.comment(number, "/run")
    stage.wait_for(number := number or stage.issue(), "closed")
    stage.wait_until_over(number)
    until("the last status", lambda: not stage.ticket(number)["unshown"])
    took = _took(stage, stage.account, "/issues" if hands_off else "/comments")
    return stage.counts() | {"seconds": took, "runs": stage.ticket(number)["agent_runs"]}


def _medians(ticket, stage, times):
    """For each delay. The first ticket, which fills the mirror and the caches, does not count."""
    ticket()
    found = {}
    for delay in DELAYS:
        stage.slow_down(delay)
        samples = [ticket() for _ in range(times if delay == 0 else (times + 1) // 2)]
        found[delay] = {name: median(sample[name] for sample in samples) for name in samples[0]}
    stage.slow_down(0)
    return found


def _compare(folder, times, hands_off=False, **setting):
    with Stage(folder, HANDS_OFF if hands_off else None, webhook=True, **setting) as stage:
        floor = Floor(stage.play_people(approve=not hands_off))
        floors = _medians(lambda: _by_the_floor(stage, floor, hands_off), stage, times)
        ours = _medians(lambda: _by_towline(stage, hands_off), stage.start(), times)
    return [(delay, ours[delay], floors[delay]) for delay in DELAYS]


def _counted(measure, name, limit, delay, ours, floor):
    return at_most(measure, ours[name], limit, count, baseline=f"floor: {floor[name]:.0f}", delay=delay)


def _quota(ticket, spent, **more):
    return Figure(f"Requests that cost quota, {ticket}", count(spent), "30; ≤ 40", spent <= 40, **more)


def with_a_command(folder):
    for delay, ours, floor in _compare(folder, 5):
        yield beside("`/run` to merged, `command`", ours["seconds"], "floor", floor["seconds"], 2, delay=delay)
        if not delay:
            yield at_most("`/run` to merged, `command`", ours["seconds"], 3, delay=delay)
        yield _counted("Writes for a `/run` ticket", "writes", 15, delay, ours, floor)


def with_opencode(folder):
    for delay, ours, floor in _compare(folder, 3, model=_scripted):
        yield beside("`/run` to merged, OpenCode", ours["seconds"], "floor", floor["seconds"], 2, delay=delay)


def hands_off(folder):
    for delay, ours, floor in _compare(folder, 5, hands_off=True):
        measure = "Issue opened to merged, hands-off"
        if delay:
            yield beside(measure, ours["seconds"], "floor", floor["seconds"], 2, delay=delay)
        else:
            yield at_most(measure, ours["seconds"], 3, baseline=f"floor: {floor['seconds']:.2f} s", delay=delay)
            yield at_most("Model runs, hands-off", ours["runs"], 3, count)
        yield _quota("hands-off", ours["quota"], baseline=f"floor: {floor['quota']:.0f}", delay=delay)
        yield _counted("Writes, hands-off", "writes", 18, delay, ours, floor)


def with_slow_agents(folder):
    """States that last are shown in the status comment, which those of an instant agent never are."""
    checks = {"work": {"checks": [["sh", "-c", "sleep 2; sh check.sh"]]}}
    with ExitStack() as stack:
        stages = {}
        for is_auto, seconds in ((False, 5), (True, 5), (True, 60)):
            config = agent(seconds) | checks | (HANDS_OFF if is_auto else {})
            stage = stack.enter_context(Stage(folder / f"{is_auto}-{seconds}", config, webhook=True))
            stages[is_auto, seconds] = stage.play_people(approve=not is_auto).start()
        yield ONLY_WAITING
        for (is_auto, seconds), stage in stages.items():
            spent, name = _by_towline(stage, is_auto), f"{'hands-off' if is_auto else '`/run`'}, {seconds} s agents"
            yield at_most(f"Writes, {name}", spent["writes"], 18 if is_auto else 15, count)
            if is_auto:
                yield _quota(name, spent["quota"])
            else:
                yield at_most(f"Requests that cost quota, {name}", spent["quota"], None, count)
