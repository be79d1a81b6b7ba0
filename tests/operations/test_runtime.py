import shutil
import subprocess
import sys

import pytest

from tests.operations.stock import REPO
from towline.operations import runtime
from towline.store import jobs, tables


def states(stock):
    return {each["name"]: each["state"] for each in stock.read(runtime.repositories, stock.home)}


def test_every_state_is_told_apart_and_one_bad_record_hides_no_other(stock):
    wanted = ("running", "paused", "error", "stale", "not_running", "missing", "unconfigured")
    configs = {name: stock.repository(f"acme/{name}") for name in wanted}
    stock.repository("acme/garbled", "repo = [")
    stock.beat("acme/running", "acme/paused")
    stock.beat("acme/error", host="second", error="The token has expired")
    stock.beat("acme/stale", host="third", age=60)
    stock.write(jobs.pause, "scan", "acme/paused")
    shutil.rmtree(configs["missing"].parent)
    configs["unconfigured"].unlink()
    assert states(stock) == {f"acme/{name}": name for name in wanted} | {"acme/garbled": "error"}


def test_a_daemon_that_died_is_not_running_though_its_heartbeat_is_fresh(stock):
    stock.repository()
    (ended := subprocess.Popen([sys.executable, "-S", "-c", ""])).wait()
    stock.beat(REPO, pid=ended.pid)
    assert states(stock) == {REPO: "not_running"}
    stock.beat(REPO, pid=ended.pid, host="on another machine")
    assert states(stock) == {REPO: "running"}


@pytest.mark.parametrize(
    ("beat", "problem"),
    [
        (None, "not running"),
        ({"age": 20}, "has not reported"),
        ({"report": "[1"}, "has not"),
        ({"error": "401"}, "401"),
    ],
)
def test_what_is_missing_stale_or_failing_is_never_healthy(stock, beat, problem):
    stock.repository()
    if beat:
        stock.beat(REPO, **beat)
    found = stock.read(runtime.runtime, stock.home)
    assert not found["healthy"] and problem in found["problems"][0]
    assert found["repositories"][0]["state"] != "running"


def test_spend_stands_against_the_budget_and_a_failing_job_is_a_problem(stock):
    stock.repository()
    stock.beat(REPO, budget={"day_usd": 50.0, "day_runs": 9})
    stock.run(1, "dev", 1.5)
    stock.run(1, "fix", 7, at=86400)
    stock.write(jobs.resume, "scan")
    found = stock.read(runtime.runtime, stock.home)
    assert found["healthy"]
    assert found["repositories"][0]["spend"] == {"usd": 1.5, "runs": 1, "day_usd": 50.0, "day_runs": 9}

    failing = tables.job.update().where(tables.job.c.name == "clean-up").values(error="Disk fault", failures=1)
    stock.write(lambda connection: connection.execute(failing))
    assert "Disk fault" in stock.read(runtime.runtime, stock.home)["problems"][0]
    assert states(stock) == {REPO: "error"}
