"""The simulation is worth only as much as it catches."""

from dataclasses import replace

import pytest

from tests.simulation.history import History
from tests.simulation.oracle import Broken
from towline.core import (
    approval,
    budget,
    ci,
    gate,
    holds,
    listening,
    move,
    once,
    reviewing,
    starting,
    triaging,
    verifying,
    weighing,
)
from towline.core.policy import Policy
from towline.core.ticket import Ticket

MOST_HISTORIES = 4000
trusts, judge, approver, verified = Policy.trusts, ci.judge, approval.approver, verifying.verified
spent, objections = budget.spent, weighing._objections


def nothing(*arguments, **options):
    return None


def approving_any_commit(ticket, publication, *facts):
    return approver(ticket, replace(publication, after_comment=0), *facts)


def ignoring_pending_checks(checks, required, record, *times):
    return judge(
        tuple(replace(c, state="passed") if c.state == "pending" else c for c in checks), required, record, *times
    )


def forgetting_the_day(ticket, today, *others):
    return spent(ticket, replace(today, usd=0, runs=0), *others)


def overlooking_a_stop(*arguments):
    return tuple(objection for objection in objections(*arguments) if "cancelled" not in objection)


def halting_at_once(self, then):
    self.come_to(then)


def looking_for_ever(move, seen):
    move.wants_look = True


BUGS = {
    "an old /merge approves a new commit": (approval, "approver", approving_any_commit, "approved or gated"),
    "a stop leaves approvals standing": (once, "last_stop", lambda _: 0, "approved or gated"),
    "a stopped round merges unattended": (weighing, "_objections", overlooking_a_stop, "approved or gated"),
    "the forge's own rules are overlooked": (holds, "RULES", holds.RULES[:-1], "the branch's rules hold"),
    "the gate has no size limit": (gate, "too_large", lambda *_: (), "approved or gated"),
    "a must-fix finding does not block": (reviewing, "blocks", nothing, "approved or gated"),
    "a change request is overlooked": (approval, "objectors", lambda _: [], "no change request stands"),
    "a pending check counts as passed": (ci, "judge", ignoring_pending_checks, "CI is green"),
    "checks get no time to appear": (ci, "SETTLING_SECONDS", 0, "a minute to appear"),
    "a failing commit is published": (
        verifying,
        "verified",
        lambda move, proof: verified(move, replace(proof, checks=())),
        "only a verified commit",
    ),
    "bots are trusted": (
        Policy,
        "trusts",
        lambda self, person: trusts(self, person and replace(person, bot=False)),
        "trusted|stranger",
    ),
    "Towline obeys its own posts": (
        Policy,
        "listens_to",
        lambda self, author, _: self.trusts(author),
        "merge|cause|cooperate",
    ),
    "a stranger's issue starts by itself": (triaging, "_obstacle", nothing, "stranger|trusted"),
    "an edit after adoption is taken": (starting, "changed_by_stranger_since", nothing, "as it was adopted"),
    "feedback is dropped": (listening, "_queue", nothing, "unread|lost"),
    "runs are not counted": (budget, "out_of_runs", nothing, "budget holds|capped"),
    "money is not counted": (budget, "out_of_money", nothing, "budget holds|capped"),
    "the day's budget is not counted": (budget, "spent", forgetting_the_day, "the day's budget holds"),
    "a stop does not wait for the step": (move.Move, "halt", halting_at_once, "one step at a time"),
    "verdicts are forgotten": (Ticket, "verdict_on", nothing, "reviewed twice"),
    "each look asks for another": (weighing, "weigh", looking_for_ever, "comes to rest"),
    "a published commit is never weighed": (weighing, "weigh", nothing, "a wait is named"),
    "the input is changed in place": (move, "copy", lambda ticket: ticket, "leaves its input"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_simulation_notices_that(bug, monkeypatch):
    *planted, promise = BUGS[bug]
    monkeypatch.setattr(*planted)
    with pytest.raises(Broken, match=promise):
        for seed in range(MOST_HISTORIES):
            History(seed).play()
