"""Measures Towline beside its baselines and prints a Markdown table. It exits with 1 if a row could not be run."""

import argparse
import os
import platform
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

from benchmarks.figures import ONLY_WAITING, Figure, table
from benchmarks.rows import idling, interfaces, prompts, replying, throughput, tickets, wide, workspaces

# Rows that go on in the background come first, and the next one mostly waits too.
ROWS = {
    "idle": idling.one_large_repository,
    "polling": replying.by_polling,
    "slow-agents": tickets.with_slow_agents,
    "batch": throughput.batch,
    "webhook": replying.by_webhook,
    "run": tickets.with_a_command,
    "opencode": tickets.with_opencode,
    "hands-off": tickets.hands_off,
    "workspace": workspaces.large_checkout,
    "repositories": idling.many_repositories,
    "slots": throughput.many_agents,
    "interfaces": interfaces.with_many_tickets,
    "thread": wide.thread,
    "diff": wide.diff,
    "log": wide.log,
    "children": wide.children,
    "history": wide.history,
    "prompts": prompts.sizes,
}


def collect(name, row, figures):
    """Runs a row until it ends or begins only to wait."""
    began = time.monotonic()
    try:
        for figure in takewhile(lambda each: each is not ONLY_WAITING, row):
            figures.append(figure)
            print(figure.line(name), file=sys.stderr)
    except Exception:
        traceback.print_exc()
        figures.append(Figure("The rest of this row could not be run", "", broken=True))
    print(f"{name}: {time.monotonic() - began:.0f} s, load {os.getloadavg()[0]:.1f}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; default: all")
    wanted = [name.lower() for name in parser.parse_args().rows] or list(ROWS)
    if unknown := [name for name in wanted if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    # So that the daemons and stand-ins end too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results = {name: [] for name in ROWS if name in wanted}
    began, load = time.monotonic(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch, ThreadPoolExecutor(len(ROWS)) as background:
        for name, figures in results.items():
            row = ROWS[name](Path(scratch, name))
            collect(name, row, figures)
            if row.gi_frame:
                background.submit(collect, name, row, figures)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    print(
        f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, {memory:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}. The load average was {load:.1f} before the run and "
        f"{os.getloadavg()[0]:.1f} after it. It took {(time.monotonic() - began) / 60:.1f} minutes.\n"
    )
    print(table(results))
    return any(figure.broken for figures in results.values() for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
