"""`run --once`: catch up, work until everything waits, and exit."""

from collections.abc import Sequence
from pathlib import Path

from towline.cli.logging import set_up_log
from towline.engine.serverless.boot import boot, is_in_actions
from towline.engine.serverless.shift import work_until_waiting
from towline.engine.service import serving
from towline.errors import BadSetup
from towline.home import Home


async def once(files: Sequence[Path], slots: int) -> None:
    set_up_log()
    home = Home.find()
    if not is_in_actions():
        async with serving(home, files, slots=slots, polling=False) as engine:
            print(f"ready: catching up with {', '.join(engine.sites)}", flush=True)
            await work_until_waiting(engine)
    elif len(files) == 1:
        await boot(home, files[0], slots)
    else:
        raise BadSetup("In Actions a run serves one repository. Give one --config.")
