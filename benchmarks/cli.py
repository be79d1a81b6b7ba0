"""CPU time of the quick commands with 10,000 tickets stored: `python -m benchmarks.cli`."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.seeding import seed
from towline.home import Home

TICKETS, RUNS = 10_000, 7


def cpu_seconds(words: str, env: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "towline", *words.split()], env=env, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


with tempfile.TemporaryDirectory() as folder:
    os.environ.pop("TOWLINE_DATABASE_URL", None)
    seed(Home(Path(folder, "home")), TICKETS)
    # An installed Towline has its bytecode cached. The first run of each command fills the cache, and is left out.
    env = {"TOWLINE_HOME": f"{folder}/home", "PYTHONPYCACHEPREFIX": f"{folder}/cache"}
    for words in ("--help", "status", "status --json"):
        times = [cpu_seconds(words, env) for _ in range(RUNS + 1)][1:]
        print(f"towline {words:<14} {median(times) * 1000:4.0f} ms")
