import asyncio
import fcntl
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parts import need
from tests.sandbox.props import PYTHON, write
from towline.errors import Problem
from towline.sandbox import HOME, Job, Mount
from towline.sandbox.output import OUTPUT_LIMIT, Ends
from towline.sandbox.scratch import scratch_folder, sweep
from towline.sandbox.space import Space

pytestmark = pytest.mark.anyio

# Every process of this tree shares one lock, so the lock is free exactly when the last of them is gone.
STUBBORN = """
import fcntl, os, signal, sys
lock = open("lock", "w"); fcntl.flock(lock, fcntl.LOCK_EX)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
ready, tell = os.pipe()
if not os.fork():
    signal.pause()
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    os.write(tell, b"!")
    signal.pause()
os.read(ready, 1)
print("ready", flush=True)
if sys.argv[1] == "stay":
    signal.pause()
"""
DAEMON = """
import asyncio, pathlib, sys
from towline.sandbox import Job, Sandbox
from towline.settings.model import SandboxSettings
job = Job(sys.argv[2:], workspace=pathlib.Path.cwd())
sandbox = Sandbox(SandboxSettings(enabled=sys.argv[1] == "True"))
asyncio.run(sandbox.run(job, timeout=200, on_output=lambda text: print(text, flush=True)))
"""


def stubborn(workspace, then):
    return Job([PYTHON, "-c", STUBBORN, then], workspace=workspace)


def assert_all_gone(workspace, how=fcntl.LOCK_NB):
    with (workspace / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | how)


async def test_a_job_gets_its_input_and_gives_both_streams_and_its_exit_code(either):
    heard = []
    job = Job(["sh", "-c", "cat; echo oops >&2; exit 3"])
    done = await either.run(job, "é".encode() * 200_000, timeout=60, on_output=heard.append)
    assert (done.exit_code, done.stdout, done.stderr, done.ok) == (3, "é" * 200_000, "oops\n", False)
    assert "".join(heard).replace("oops\n", "") == done.stdout


async def test_merged_output_keeps_its_order(either, sh):
    done = await sh(either, "echo 1; echo 2 >&2; echo 3", merge_output=True)
    assert (done.stdout, done.stderr) == ("1\n2\n3\n", "")


async def test_input_that_is_never_read_does_no_harm(either):
    assert (await either.run(Job(["true"]), bytes(1_000_000), timeout=60)).ok


async def test_signals_work_as_in_a_shell(either, sh):
    done = await sh(either, "yes | head -n 1; kill -TERM $$")
    assert (done.exit_code, done.stdout, done.stderr, done.ended) == (143, "y\n", "", None)


async def test_a_program_that_cannot_run_is_named(either, workspace):
    write(workspace, {"notes": "text"})
    missing = await either.run(Job(["no-such-tool"]), timeout=60)
    plain = await either.run(Job(["./notes"], workspace=workspace), timeout=60)
    assert (missing.exit_code, plain.exit_code) == (127, 126)
    assert missing.stderr.startswith("no-such-tool: ") and "PATH" in missing.stderr
    assert plain.stderr == "./notes: cannot be run: Permission denied\n"


async def test_a_missing_workspace_is_named(either, tmp_path):
    with pytest.raises(Problem, match="gone is missing"):
        await either.run(Job(["true"], workspace=tmp_path / "gone"), timeout=60)


async def test_endless_output_keeps_both_ends(make, sh):
    done = await sh(make(), "echo first; head -c 30000000 /dev/zero; echo last")
    assert done.stdout.startswith("first\n") and done.stdout.endswith("last\n")
    assert "bytes left out" in done.stdout and len(done.stdout) < OUTPUT_LIMIT + 100


@given(st.lists(st.text("ab", max_size=30)))
def test_what_is_kept_does_not_depend_on_how_it_arrived(chunks):
    ends, whole = Ends(20), "".join(chunks)
    for chunk in chunks:
        ends.add(chunk.encode())
    cut = f"{whole[:5]}\n[... {len(whole) - 20} bytes left out ...]\n{whole[-15:]}"
    assert ends.text() == (whole if len(whole) <= 20 else cut)


async def test_mounts_are_where_the_sandbox_says(either, sh, tmp_path, workspace):
    data = Mount(write(tmp_path / "data", {"in": "kept"}), HOME / ".data", writable=True)
    done = await sh(either, f"cat {either.inside(data)}/in; pwd; echo new > ~/.data/out", mounts=[data])
    assert done.stdout == f"kept{either.workspace_inside(workspace)}\n"
    assert (data.source / "out").read_text() == "new\n"


async def test_a_server_inside_is_reached_through_a_socket(either, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(write(tmp_path / ("long" * 40), {"x": ""})))
    port = either.free_port()
    server = f"""
import socket
listener = socket.create_server(("127.0.0.1", {port})); print("up", flush=True)
while True:
    with listener.accept()[0] as call:
        call.sendall(call.makefile("rb").read().upper())
"""
    async with either.start(Job([PYTHON, "-c", server], inward_port=port)) as process:
        assert await process.stdout.readline() == b"up\n"
        for word in (b"one", b"two" * 100_000):
            reader, writer = await asyncio.open_unix_connection(process.socket)
            writer.write(word)
            writer.write_eof()
            assert await reader.read() == word.upper()
            writer.close()
    assert not process.socket.exists() and process.exit_code == 137


async def test_nothing_survives_success_but_a_bystander_of_the_same_name(either, workspace):
    with subprocess.Popen([PYTHON, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert (await either.run(stubborn(workspace, "exit"), timeout=60)).ok
        assert_all_gone(workspace)
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


@pytest.mark.parametrize(
    ("limits", "ending", "reason"),
    [
        ({"timeout": 0.05}, "timeout", "did not finish within 0.05 s"),
        ({"timeout": 60, "silence": 0.05}, "silence", "printed nothing for 0.05 s"),
    ],
)
async def test_nothing_survives_running_out_of_time(either, workspace, limits, ending, reason):
    async with either.start(stubborn(workspace, "stay")) as process:
        await process.stdout.readline()
        done = await process.complete(b"", **limits)
        assert_all_gone(workspace)
    assert (done.ended, done.reason, done.ok) == (ending, reason, False)


async def test_nothing_survives_cancelling_however_often(either, workspace):
    ready = asyncio.Event()
    run = asyncio.create_task(either.run(stubborn(workspace, "stay"), timeout=60, on_output=lambda _: ready.set()))
    await ready.wait()
    while run.cancel():
        await asyncio.sleep(0)
    assert run.cancelled()
    assert_all_gone(workspace)


async def test_cancelling_at_any_step_of_the_start_leaves_no_descriptor(either):
    await either.probe()
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    for steps in range(1, 12):
        run = asyncio.create_task(either.run(Job(["sleep", "200"], inward_port=5000), timeout=200))
        for _ in range(steps):
            await asyncio.sleep(0)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208


async def test_leaving_a_job_whose_output_is_unread_ends_it(either):
    async with either.start(Job(["yes"])) as process:
        await process.stdout.readline()
    assert process.exit_code is not None


def test_nothing_survives_a_killed_daemon(either, workspace):
    argv = [sys.executable, "-c", DAEMON, str(either.confined), *stubborn(workspace, "stay").argv]
    with subprocess.Popen(argv, cwd=workspace, stdout=subprocess.PIPE) as daemon:
        assert daemon.stdout.readline().startswith(b"ready")
        with pytest.raises(BlockingIOError):
            assert_all_gone(workspace)
        daemon.kill()
    assert_all_gone(workspace, how=0)


def test_sweeping_takes_only_abandoned_folders(tmp_path, monkeypatch):
    monkeypatch.setattr("towline.sandbox.scratch.PLACE", tmp_path)
    abandoned = write(tmp_path / "towline-job-old", {"job/inward": ""})
    with scratch_folder() as in_use:
        sweep()
        assert in_use.exists() and not abandoned.exists()


@pytest.mark.parametrize("enabled", [True, False])
async def test_too_much_memory_ends_a_job(make, enabled):
    job = Job([PYTHON, "-c", "import signal; held = b'x' * 100_000_000; signal.pause()"])
    done = await make(memory_mb=64, enabled=enabled).run(job, timeout=60)
    assert (done.ended, done.reason) == ("memory", "used more than 64 MB of memory (sandbox.memory_mb)")


async def test_files_in_memory_count_as_memory(make, sh):
    script = "for place in /tmp /dev/shm ~; do head -c 25000000 /dev/zero > $place/f; done; sleep 100"
    assert (await sh(make(memory_mb=64), script)).ended == "memory"


async def test_writing_too_much_ends_a_job(make, sh, tmp_path):
    # It keeps writing, because room that others free at the same moment hides a write from the quick measure.
    script = "for n in $(seq 60); do head -c 4000000 /dev/urandom | tee /cache/$n > $n; sleep 0.2; done"
    done = await sh(make(disk_mb=10), script, cache=tmp_path / "cache")
    assert (done.ended, done.reason) == ("disk", "wrote more than 10 MB to disk (sandbox.disk_mb)")


def test_what_others_write_is_not_a_jobs_until_the_disk_is_nearly_full(workspace, monkeypatch):
    free_mb = iter([5000, 1000, 100, 100])
    monkeypatch.setattr(Space, "_free_now", lambda _: next(free_mb) << 20)
    space = Space(10, [workspace])
    assert space.excess() is None
    assert "less than 128 MB free" in space.excess()[1]
    assert space.excess() is None, "on a disk that is already full, a job that adds nothing may run"


async def test_pages_shared_by_forks_count_once(make):
    script = "import os, time; held = b'x' * 40_000_000; os.fork(); os.fork(); time.sleep(100)"
    assert (await make(memory_mb=100).run(Job([PYTHON, "-c", script]), timeout=0.8)).ended == "timeout"


@pytest.mark.parametrize("enabled", [True, False])
async def test_too_many_processes_end_a_job(make, sh, enabled):
    done = await sh(make(processes=10, enabled=enabled), "for n in $(seq 12); do sleep 100 & done; wait")
    assert (done.ended, done.reason) == ("processes", "ran more than 10 processes (sandbox.processes)")


@pytest.mark.parametrize(
    "argv",
    [["node", "-e", "new WebAssembly.Memory({initial: 1})"], ["java", "-version"], ["opencode", "--version"]],
    ids=lambda argv: argv[0],
)
async def test_tight_bounds_leave_runtimes_that_reserve_much_alone(make, argv):
    program = os.path.realpath(need(argv[0]))
    done = await make(memory_mb=400, processes=5, read=[program]).run(Job([program, *argv[1:]]), timeout=60)
    assert done.ok, done
