"""Input past each stated limit, and what Towline takes on when it has no sandbox."""

import re

import httpx2

from tests.stories.puppet import Held, act
from tests.stories.world import until

WORLD = {"webhook": True}


def test_a_webhook_body(world):
    reply = httpx2.post(f"http://127.0.0.1:{world.port}/webhook", content=bytes(25 * 2**20 + 1), trust_env=False)
    assert reply.status_code == 413 and "25 MB" in reply.text


def test_commands_in_one_comment(world):
    world.says(number := world.run("/run\n" * 51), "over 50 commands")
    assert world.agent.roles(number) == []


def test_a_long_thread_and_a_large_attachment_are_cut_and_the_agent_is_told(world):
    upload = world.api.http.post("/_stand-in/attachments?name=huge.log", content=bytes(10_000_001))
    number = world.issue(f"See [huge.log]({upload.json()['url']})", dev=(dev := Held()))
    for serial in range(10):
        world.comment(number, f"Remark {serial}. " + "word " * 13_000)
    world.comment(number, "/run")
    dev.wait()
    [prompt] = world.agent.prompts(number, "dev")
    assert "huge.log was left out: it is larger than 10 MB" in prompt
    assert "earlier comments left out" in prompt and "Remark 9" in prompt and "Remark 0" not in prompt
    assert len(prompt) < 80_000
    dev.release()


def test_the_files_in_a_change(world):
    number = world.run(dev=act(shell="mkdir many && cd many && seq 20001 | xargs touch"))
    world.reaches(number, "20001 files and 0 MB; the limits are 20000 files and 512 MB", status="blocked")
    assert world.pulls(number) == []


def test_the_bytes_in_a_change(world):
    world.reaches(world.run(dev=act(shell="truncate -s 600M large")), "600 MB; the limits are", status="blocked")


def test_a_checks_output(world):
    flood = "yes $(seq 100) | head -c 6000000; echo 'error: the end'; exit 1\n"
    number = world.run(dev=act(files={"tests/flood.sh": flood}), fix=(fix := Held(act(shell="rm tests/flood.sh"))))
    fix.wait()
    [prompt] = world.agent.prompts(number, "fix")
    assert "error: the end" in prompt and len(prompt) < 20_000
    fix.release()


def test_a_batchs_size_and_nesting(world):
    wide = world.run("/orchestrate", body="".join(f"- [ ] #{9000 + child}\n" for child in range(501)))
    deep = world.run("/orchestrate", body="".join(f"{'  ' * level}- [ ] #{9000 + level}\n" for level in range(17)))
    until("an answer", lambda: world.said(wide) or "more than 500 issues" in world.log())
    assert not re.search(r"500 issues.*will try again", world.log()), "a refusal is final"
    world.says(wide, "more than 500 issues")
    world.says(deep, "more than 16 levels")


def test_unconfined_no_strangers_text_or_code_is_taken(new_world):
    ran = (world := new_world(config={"sandbox": {"enabled": False}, "triage": {"auto": True}})).dir / "ran"
    world.configure({"work": {"setup": [["sh", "-c", f"test ! -e forked.txt || touch {ran}"]]}})
    world.start().api("POST ~/forks", user="guest")
    world.api.push("fork", {"forked.txt": "x\n"}, onto=world.api.fetch("main"), user="guest", repo="guest/widgets")
    fork = world.api("POST ~/pulls", {"title": "Fork", "head": "guest:fork", "base": "main"}, "guest")["number"]
    world.comment(fork, "/oc review")
    world.issue(user="guest")
    adopted, ours = world.run(user="guest"), world.issue()
    world.comment(ours, "A stranger's remark", user="guest")
    for number in (fork, adopted):
        world.reaches(number, "Without a sandbox", status="blocked")
    world.says(ours, "## Triage")
    world.comment(ours, "/run")
    world.ready(ours)
    assert {run.number for run in world.agent.runs} == {ours}
    assert not any("stranger's remark" in run.prompt for run in world.agent.runs) and not ran.exists()
