"""Schedules, and the table through which hosts and operators share jobs."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import update

from tests.postgres import Postgres
from towline.engine.jobs.schedule import of_task, retry_wait
from towline.errors import Outage, Problem, Refusal
from towline.settings.model import TaskSettings
from towline.store import hosts, jobs, repositories, tables
from towline.store.database import Database
from towline.store.migrating import migrate

REPO = "acme/widgets"


def test_the_documentation_pass_is_on_sunday_morning():
    monday = datetime(2027, 1, 4, tzinfo=UTC).timestamp()
    assert of_task(TaskSettings(name="docs")).after(monday) == datetime(2027, 1, 10, 6, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("seconds", "text"), [(90, "90s"), (0.5, "0.5s"), (5400, "90m"), (604800, "7d")])
def test_an_interval_is_shown_in_its_largest_unit(seconds, text):
    schedule = of_task(TaskSettings(name="docs", interval=seconds))
    assert (schedule.text, schedule.after(10)) == (f"every {text}", 10 + seconds)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(1e9, 3e9))
def test_a_cron_job_never_runs_twice_for_one_time(now):
    schedule = of_task(TaskSettings(name="docs", cron="*/5 * * * *"))
    assert 0 < (first := schedule.after(now)) - now <= 300 and schedule.after(first) == first + 300


def test_retries_start_at_five_seconds_and_double_up_to_an_hour():
    assert [retry_wait(failures, Problem()) for failures in (0, 1, 2, 5000)] == [5, 10, 20, 3600]
    assert retry_wait(0, Outage("limit", retry_after=900)) == 900


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def ask(request, tmp_path):
    """Runs a query on a store with the hosts a to d, and a job `tidy` that is due."""
    is_file = request.param == "sqlite"
    database = Database(f"sqlite:///{tmp_path}/db" if is_file else request.getfixturevalue("postgres").new_database())
    migrate(database)

    def ask(query, *args, **kwargs):
        with database.transaction(write=True) as connection:
            return query(connection, *args, **kwargs)

    ask(repositories.register, REPO, Path("towline.toml"))
    for host in "abcd":
        ask(hosts.join, host, host, host, 30)
        ask(beat, host, time.time())
    ask(jobs.define, REPO, {"tidy": ("every 1h", 100)})
    yield ask
    database.engine.dispose()


def beat(connection, host, at):
    connection.execute(update(tables.host).where(tables.host.c.id == host).values(heartbeat=at))


def claim(ask, host):
    return ask(jobs.claim, REPO, "tidy", host, time.time()) is not None


def tidy(ask):
    return next(job for job in ask(jobs.listing) if job["name"] == "tidy")


def test_one_host_gets_a_job_and_keeps_it_only_while_it_lives(ask):
    with ThreadPoolExecutor(4) as pool:
        (winner,) = [host for host, won in zip("abcd", pool.map(claim, [ask] * 4, "abcd"), strict=True) if won]
    other = min(set("abcd") - {winner})
    ask(jobs.trigger, "tidy")
    assert tidy(ask)["state"] == "running" and not claim(ask, other)
    assert ask(jobs.notable, other, time.time(), 0) == []

    ask(beat, winner, time.time() - 31)
    assert [row.due for row in ask(jobs.notable, other, time.time(), 0)] == [True]
    assert claim(ask, other)
    assert not ask(jobs.note, REPO, "tidy", winner, host=None)
    assert ask(jobs.note, REPO, "tidy", other, host=None, next_at=time.time() + 3600)
    assert not claim(ask, other)


def test_a_paused_job_runs_only_when_triggered_and_then_once(ask):
    assert ask(jobs.pause, " Tidy ", "Acme/Widgets") == [REPO]
    assert not claim(ask, "a") and (tidy(ask)["state"], tidy(ask)["next_at"]) == ("paused", None)
    ask(jobs.trigger, "tidy")
    assert claim(ask, "a")
    assert claim(ask, "a"), "a host that crashed takes its run up again"
    ask(jobs.note, REPO, "tidy", "a", host=None)
    assert not claim(ask, "a")
    ask(jobs.resume, "tidy")
    assert claim(ask, "a")


def test_only_a_changed_schedule_moves_the_next_run(ask):
    ask(jobs.define, REPO, {"tidy": ("every 1h", 200)})
    assert tidy(ask)["next_at"] == 100
    ask(jobs.define, REPO, {"tidy": ("every 2h", 200)})
    assert tidy(ask)["next_at"] == 200
    with pytest.raises(Refusal, match=r"no job 'tidi'\. The jobs are clean-up, scan, tidy"):
        ask(jobs.pause, "tidi")
    with pytest.raises(Refusal, match="not registered"):
        ask(jobs.pause, "tidy", "acme/other")
    ask(jobs.define, REPO, {})
    assert ask(jobs.listing) == []
