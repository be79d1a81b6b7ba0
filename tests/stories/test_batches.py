"""A master issue and its children."""

import threading

import pytest

from tests.stories.puppet import Act, Held, act
from tests.stories.world import until

WORLD = {"config": {"merge": {"auto_kinds": ["chore"]}}}


@pytest.fixture
def green_ci():
    """Passes every open pull request's head until the story ends."""
    over, threads = threading.Event(), []

    def play(world):
        passed = set()
        while not over.wait(0.2):
            for pull in world.api("GET ~/pulls?per_page=100"):
                if pull["head"]["sha"] not in passed:
                    passed.add(pull["head"]["sha"])
                    world.ci(pull)

    def start(world):
        threads.append(threading.Thread(target=play, args=(world,)))
        threads[-1].start()

    yield start
    over.set()
    for thread in threads:
        thread.join()


def child(world, **script):
    world.label(number := world.issue(**script), "kind/chore")
    return number


def test_twelve_children_with_an_order_a_failure_a_conflict_and_a_crash(new_world, green_ci):
    world = new_world(**WORLD).start()
    green_ci(world)
    both = threading.Barrier(2, timeout=60)

    def clashing(text):
        def dev(run):
            if len(world.agent.prompts(run.number, "dev")) == 1:
                both.wait()
            return act(files={"shared.txt": text})

        return child(world, dev=dev, fix=act(files={"shared.txt": "both\n"}))

    left, right = clashing("left\n"), clashing("right\n")
    first = child(world)
    second = child(world, dev=[held := Held(), act(shell=f"cp notes/{first}.txt second.txt")])
    failing = child(world, dev=[*[Act(exit=1)] * 3, None])
    dependant, ticked, closed, *plain = (child(world) for _ in range(7))
    world.api(f"PATCH ~/issues/{closed}", {"state": "closed"})
    lines = [
        "My own words.\r\n",
        *(f"- [ ] #{number}" for number in (left, right, failing, closed)),
        f"  * [ ] #{dependant} after #{failing}",
        f"- [x] #{ticked}",
        *(f"- [ ] {world.url}/acme/widgets/issues/{number}" for number in plain),
        f"\r\nThen:\r\n\r\n1. [ ] #{first}\r\n2. [ ] #{second}",
    ]
    master = world.run("/orchestrate", body="\r\n".join(lines))
    held.wait()
    world.crash()
    world.start()

    left_over = world.says(master, "can go no further")
    assert f"#{failing}" in left_over and f"#{dependant}: after #{failing}" in left_over
    assert "10 of 12" in world.shown(master) and world.is_open(master)
    assert world.file("main", "shared.txt") == "both" and world.file("main", "second.txt") == "first"
    world.comment(dependant, "/run")
    world.says(dependant, f"batch #{master}")
    world.comment(failing, "/run")
    world.reaches(master, ending="completed")
    world.settle()
    body = world.api(f"GET ~/issues/{master}")["body"]
    assert body.startswith("My own words.\r\n") and body.count("[ ]") == 1 and not world.is_open(master)
    assert not world.agent.roles(ticked) and not world.agent.roles(closed)
    assert all(len(world.pulls(number)) == 1 for number in (left, right, first, second, failing, dependant, *plain))


def test_children_that_cannot_start_are_named(world):
    one, two, taken = world.issue(), world.issue(), world.issue()
    world.reaches(other := world.run("/orchestrate", body=f"- [ ] #{taken}"), job="batch")
    world.ready(taken)
    body = f"- [ ] #{one} after #{two}\n- [ ] #{two} after #{one}\n- [ ] #9999\n- [ ] acme/other#1\n- [ ] #{taken}"
    message = world.says(master := world.run("/orchestrate", body=body), "cannot start these")
    for part in ("cycle", "#9999: there is no such issue", "acme/other#1: it is another", f"batch #{other} too"):
        assert part in message
    world.comment(master, "/run")
    world.says(master, "is a batch")


def test_sub_issues_wait_for_their_blockers_and_a_strangers_for_adoption(world, green_ci):
    green_ci(world)
    master, strangers, blocked = world.issue(), world.issue(user="guest"), child(world)

    def identity(number):
        return world.api(f"GET ~/issues/{number}")["id"]

    for number in (strangers, blocked):
        world.api(f"POST ~/issues/{master}/sub_issues", {"sub_issue_id": identity(number)})
    world.api(f"POST ~/issues/{blocked}/dependencies/blocked_by", {"issue_id": identity(strangers)})
    world.comment(master, "/orchestrate")
    assert "stranger's issue" in world.says(master, "can go no further")
    late = child(world)
    world.api(f"PATCH ~/issues/{master}", {"body": f"- [ ] #{late}"})
    world.reaches(late, ending="merged")
    assert not world.agent.roles(strangers) and not world.agent.roles(blocked)
    world.comment(strangers, "/run")
    world.land(strangers)
    until("the master to close", lambda: not world.is_open(master))


def test_order_holds_across_a_closed_child_and_for_an_adopted_one(world, green_ci):
    green_ci(world)
    first, closed, strangers = child(world, dev=(dev := Held())), world.issue(), world.issue(user="guest")
    world.api(f"PATCH ~/issues/{closed}", {"state": "closed"})
    master = world.run("/orchestrate", body=f"1. #{first}\n2. [ ] #{closed}\n3. [ ] #{strangers}", user="guest")
    dev.wait()
    world.comment(strangers, "/run")
    world.says(strangers, "Adopted")
    world.api(f"PATCH ~/issues/{strangers}", {"body": "CANARY"}, "guest")
    world.api(f"PATCH ~/issues/{master}", {"body": f"- [ ] #{(smuggled := world.issue())}"}, "guest")
    world.settle()
    assert not world.agent.roles(strangers)
    dev.release()
    world.land(strangers)
    world.reaches(master, ending="completed")
    assert "CANARY" not in world.agent.prompts(strangers, "dev")[0] and not world.agent.roles(smuggled)
