import asyncio
import threading

import pytest

from tests.agents.bench import until
from tests.parts import need
from towline.agents.opencode.api import connect
from towline.agents.protocol import FinalText
from towline.errors import Outage, Problem, Refusal
from towline.rehearsal.model import Failure, steps

pytestmark = pytest.mark.anyio


async def test_a_running_session_can_be_watched_and_goes_on_afterwards(bench):
    need("opencode")
    left = threading.Event()
    bench.model.script = lambda said: "Done." if left.wait(60) else "Never released."
    run = asyncio.create_task(bench.run())
    await until(lambda: bench.model.requests or run.done())
    async with bench.agents.attach(bench.request(), bench.sandbox) as door, connect(door.url, door.password) as api:
        assert door.running
        assert list(await api.get("session/active")) == [door.session]
    left.set()
    assert await run == FinalText("Done.")
    assert await bench.agents.finished_by_hand(bench.request(), bench.sandbox) is None


async def test_a_stopped_session_can_be_finished_by_hand(bench):
    need("opencode")
    request, sandbox = bench.request(), bench.sandbox
    bench.model.script = steps(Failure(400))
    with pytest.raises(Problem, match="rejected the request"):
        await bench.run()
    bench.model.script = steps("Finished together.")
    async with bench.agents.attach(request, sandbox) as door, connect(door.url, door.password) as api:
        await api.call("POST", f"session/{door.session}/prompt", {"text": "Try it this way."})
        await api.call("POST", f"experimental/session/{door.session}/wait")
        assert await bench.agents.finished_by_hand(request, sandbox) is None
        with pytest.raises(Outage, match="attached"):
            await bench.run()
    assert await bench.agents.finished_by_hand(request, sandbox) == FinalText("Finished together.")
    assert await bench.agents.finished_by_hand(request, sandbox) == await bench.run()
    assert (len(bench.model.requests), len(bench.charges)) == (2, 1)


async def test_there_must_be_an_opencode_session(bench):
    with pytest.raises(Refusal, match="no session"):
        await bench.agents.attach(bench.request(), bench.sandbox).__aenter__()
    bench.choose(driver="command", command=("true",))
    with pytest.raises(Refusal, match="Only OpenCode"):
        await bench.agents.attach(bench.request(), bench.sandbox).__aenter__()
