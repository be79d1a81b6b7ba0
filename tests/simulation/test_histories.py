from collections import Counter
from typing import get_args

import pytest

from tests.simulation.history import History
from towline.core import stances, steps

HISTORIES = 1000


@pytest.fixture(scope="module")
def reached():
    return Counter(mark for seed in range(HISTORIES) for mark in History(seed).play())


def test_every_history_keeps_every_promise_and_comes_to_an_end(reached):
    assert sum(count for mark, count in reached.items() if mark.startswith("ends ")) == HISTORIES


def test_the_histories_reach_every_step_and_stance(reached):
    marks = [f"step {step.__name__}" for step in get_args(steps.ActiveStep)]
    marks += [f"stance {stance.__name__}" for stance in get_args(get_args(stances.Stance)[0])]
    assert [mark for mark in marks if reached[mark] < 5] == []


@pytest.mark.parametrize(
    ("mark", "share"),
    [("merged by approval", 0.3), ("merged by the gate", 0.03), ("a later round", 0.2), ("a spent budget", 0.1)],
)
def test_the_promises_are_often_at_stake(reached, mark, share):
    assert reached[mark] >= share * HISTORIES


def test_a_seed_always_gives_the_same_history():
    first, second = History(11), History(11)
    first.play()
    second.play()
    assert first.log == second.log
