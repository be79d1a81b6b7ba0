import pytest
from hypothesis import given

from tests.text.samples import INTRICATE, markdown
from towline.core.tasklist import MAX_BODY_CHARS, MAX_DEPTH, MAX_TASKS, Task, read_tasks, tick
from towline.errors import Refusal

REPO = "Acme/Widgets"


def key(number):
    return f"acme/widgets#{number}"


def order(body):
    tasks = read_tasks(body, REPO)
    return {int(task.key.split("#")[1]): [int(k.split("#")[1]) for k in task.after] for task in tasks}


@pytest.mark.parametrize(
    "line",
    [
        "- [ ] #12",
        "\ufeff*   [ ]   #12  \r\n",
        "+ [] **#12** see #13",
        "1) [ ] Fix the footer (#12).",
        "- [ ] https://github.com/ACME/widgets/issues/12#issuecomment-5",
        "- [ ] [Like #3](https://git.example.com/sub/acme/widgets/issues/12)",
        "- [ ] acme/widgets#12",
        "- [ ] `#1` <!-- #2 --> GH-12",
        "- Group\n\t- [ ] #12",
    ],
)
def test_a_task_as_people_type_it(line):
    assert read_tasks(line, REPO) == (Task(key(12), False, ()),)


@pytest.mark.parametrize(
    "body",
    ["- #1", "[ ] #1", "- [ ] docs", "- [ ] docs after #1", "- [ ] #12ab", "> - [ ] #1", "```\n- [ ] #1\n```",
     "    - [ ] #1", "<!--\n- [ ] #1\n-->", "- [x](u) #1"],
)  # fmt: skip
def test_not_a_task(body):
    assert read_tasks(body, REPO) == ()


def test_another_repository_keeps_its_name():
    assert read_tasks("- [X] Other/Repo#3", REPO) == (Task("other/repo#3", True, ()),)


def test_a_numbered_list_chains_and_nesting_does_not():
    body = "1. [ ] #1\n   - [ ] #2\n     - [ ] #3\n2. a note\n3. [ ] #4\n\nNext\n\n1. [ ] #5"
    assert order(body) == {1: [], 2: [], 3: [], 4: [1], 5: []}


def test_a_ticked_task_does_not_break_the_chain():
    assert order("1. [ ] #1\n2. [x] #2\n3. [x] #3\n4. [ ] #4")[4] == [1, 3]


def test_after():
    body = "- [ ] #4 (After #1, #2 and #3), see #9\n- [ ] after #4: #5\n- [ ] #6 depends on #6\n- [ ] #7\n  after #5"
    assert order(body) == {4: [1, 2, 3], 5: [4], 6: [6], 7: [5]}


def test_an_issue_listed_twice_is_one_task():
    assert read_tasks("1. [x] #1\n2. [ ] #1 after #2", REPO) == (Task(key(1), False, (key(2),)),)


def test_tick_leaves_a_task_that_has_no_box_as_it_is():
    body = "1. #1 accept int[] too"
    assert (order(body), tick(body, REPO, [key(1)])) == ({1: []}, body)


def test_tick_changes_only_those_boxes():
    body = "Plan [ ]\r\n\r\n- [{}] #1 [ ]\r\n- [ ] #11 after #1\r\n\r\n```\r\n- [ ] #1\r\n```"
    assert tick(body.format(" "), REPO, [key(1).upper()]) == body.format("x")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("x" * (MAX_BODY_CHARS + 1), "characters"),
        ("".join(f"- [ ] #{n + 1}\n" for n in range(MAX_TASKS + 1)), "issues"),
        ("".join(f"{'  ' * n}- [ ] #1\n" for n in range(MAX_DEPTH + 1)), "nested"),
        (INTRICATE["quotes"], "too intricate"),
    ],
    ids=["size", "tasks", "depth", "steps"],
)
def test_limits(body, cause):
    with pytest.raises(Refusal, match=cause):
        read_tasks(body, REPO)


@given(markdown("\n- [ ] #1", "\n1. [ ] #2", "\r  * [x] #3", " after #1"))
def test_ticking_ticks_what_was_asked_and_nothing_else(body):
    ticked = tick(body, REPO, [key(1)])
    assert ticked.replace("[x]", "[ ]") == body.replace("[x]", "[ ]")
    expected = [(task.key, task.ticked or task.key == key(1)) for task in read_tasks(body, REPO)]
    assert [(task.key, task.ticked) for task in read_tasks(ticked, REPO)] == expected
