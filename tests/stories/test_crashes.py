"""The crash matrix. Each ticket is caught at a point of its own, so that one `kill -9` strikes many effects."""

import json
from collections import Counter

import pytest
from sqlalchemy import text

from tests.postgres import Postgres
from tests.stories import audit
from tests.stories.puppet import Act, Held, act
from tests.stories.world import until

# Each ticket is named for the point at which it is first caught.
CHANGES = ("prepare", "dev", "verify", "push", "pull", "review", "post", "defer", "child", "question")
OTHERS = ("plan", "triage", "label", "addendum", "probe", "close")
COMMANDS = ("setup", "check", "notice")
# Lets those be held as an agent is.
CALL = """exec 3<>/dev/tcp/127.0.0.1/{port}; echo '["{role}", "## The issue: '"{key}"'"]' >&3; read -r <&3; true"""


def start(world):
    world.start("--slots", "12", poll=1)


class Matrix:
    """A point is a request to the forge, or a run of a ticket's agent or commands."""

    def __init__(self, world):
        self.world, self.requests, self.runs, self.armed = world, [], [], {}

    def request(self, method, path, body="", **more):
        self.requests.append(point := {"method": method, "path": path, "body": body, "user": "bot", **more})
        self.arm(point)

    def wait(self):
        for id_, point in self.armed.items():
            audit.struck(self.world, id_, point)

    def clear(self):
        self.world.api("DELETE /_stand-in/faults")
        self.armed = {}


class Kills(Matrix):
    """One kill before each point takes effect, and another after it, before the daemon has heard."""

    def arm(self, point, kinds=("hold", "fail")):
        for kind in kinds:
            self.armed[self.world.api.fault(kind, times=-1, **point)] = point

    def run(self, number, role, then=None):
        self.runs.append((number, role, before := Held(then), after := Held(then)))
        self.world.agent.script(number, **{role: [before, after, then]})

    def strike(self):
        world = self.world
        self.wait()
        for _, _, before, _ in self.runs:
            before.wait()
        world.crash()
        self.clear()
        for point in self.requests:
            # A read has no "after".
            if point["method"] != "GET":
                self.arm(point, ["hold_reply"])
        start(world)
        self.wait()
        for *_, after in self.runs:
            after.wait()
        with world.database.transaction(write=True) as connection:
            # While we have the writer's turn, the daemon cannot record that the agents have finished.
            if world.database.is_shared:
                connection.execute(text("SET idle_in_transaction_session_timeout = 0"))
            for number, role, before, after in self.runs:
                answers = self._answers(number)
                before.release(), after.release()
                if role not in COMMANDS:
                    until("the agent's answer", lambda n=number, had=answers: self._answers(n) > had)
            world.crash()
        self.clear()
        self.requests, self.runs = [], []
        start(world)

    def _answers(self, number):
        files = self.world.dir.glob(f"state/repos/acme/widgets/tickets/{number}/sessions/*/ledger.json")
        return sum(len(json.loads(file.read_text())["answers"]) for file in files)


class LostReplies(Matrix):
    """The forge acts, hides what it made from the next list, and answers 502 or hangs up."""

    def arm(self, point):
        for kind in ("hide", "act_then_fail" if len(self.requests) % 2 else "drop_reply"):
            self.armed[self.world.api.fault(kind, **point)] = point

    def run(self, number, role, then=None):
        self.world.agent.script(number, **{role: then})

    def strike(self):
        self.wait()
        self.clear()


def until_published(world, matrix):
    at = {name: world.issue(title=name) for name in CHANGES + OTHERS}
    at["master"] = world.issue(f"- [ ] #{at['child']}")
    world.label(at["master"], "kind/orchestrator")
    call = CALL.format(port=world.agent.port, role="check", key=f"acme/widgets#{at['verify']}")
    files = {"wait.bash": call, "tests/wait.sh": "bash wait.bash\n"}
    world.agent.script(at["verify"], dev=act(files=files))
    finding = {"severity": "should_fix", "text": "Tidy up later.", "defer": True}
    world.agent.script(at["defer"], review=act(decision="approve", findings=[finding]))
    world.agent.script(at["question"], dev=[act(decision="ask", questions=["Which colour?"]), None])

    for name, role in ("dev", "dev"), ("review", "review"), ("triage", "triage"), ("probe", "investigate"):
        matrix.run(at[name], role)
    matrix.run(at["plan"], "plan", act("Nothing to do.", decision="ignore"))
    matrix.run(at["verify"], "check", Act())
    matrix.request("POST", f"/issues/{at['dev']}/comments$", "-status -->")
    matrix.run(at["prepare"], "setup", Act())
    matrix.request("POST", "git-receive-pack$", rf"issue-{at['push']}\b", git=True)
    matrix.request("POST", "/pulls$", rf"issue-{at['pull']}\b")
    matrix.request("POST", "/reviews$", f"towline:{at['post']}-")
    matrix.request("POST", f"/issues/{at['review']}/labels$")
    matrix.request("POST", "/issues$", "Follow-up")
    matrix.request("POST", f"/issues/{at['question']}/comments$", "Which colour")
    matrix.request("POST", f"/issues/{at['label']}/labels$", "kind/")
    matrix.request("PATCH", f"/issues/{at['addendum']}$")
    matrix.request("PATCH", f"/issues/{at['close']}$")
    matrix.request("GET", f"/issues/{at['child']}/comments$")
    commands = dict.fromkeys(("triage", "label", "addendum"), "/oc triage") | {"child": None}
    commands |= {
        "plan": "/oc thank you",
        "probe": "/oc investigate",
        "close": "/oc investigate",
        "master": "/orchestrate",
    }
    for name, number in at.items():
        if command := commands.get(name, "/run"):
            world.comment(number, command)
    matrix.strike()
    return at


def until_merged(world, matrix, at, maintainer):
    pulls = {name: world.pull(number) for name, number in at.items() if world.ticket(number).get("pr")}
    matrix.request("POST", "/reactions$")
    matrix.request("PATCH", "/issues/comments/", f"towline:{at['push']}-")
    matrix.request("DELETE", f"/issues/{at['child']}/labels/")
    matrix.request("POST", f"/issues/{at['prepare']}/comments$", "-end-")
    matrix.request("DELETE", rf"/git/refs/.*issue-{at['verify']}\b")
    matrix.request("PATCH", f"/issues/{at['master']}$")
    matrix.request("PATCH", f"/pulls/{pulls['push']['number']}$")
    matrix.request("POST", f"/pulls/{pulls['pull']['number']}/comments/\\d+/replies$")
    matrix.request("POST", f"/pulls/{pulls['review']['number']}/requested_reviewers$")
    matrix.run(at["question"], "notice", Act())
    runs = []
    for name in ("post", "defer"):
        job = {"name": "test", "status": "in_progress", "log": "1 failed"}
        runs.append(world.api("POST /_stand-in~/runs", {"head_sha": pulls[name]["head"]["sha"], "jobs": [job]})["id"])
    matrix.request("POST", f"/runs/{runs[0]}/rerun-failed-jobs$")
    matrix.request("GET", f"/jobs/{world.api(f'GET ~/actions/runs/{runs[1]}/jobs')['jobs'][0]['id']}/logs$")
    for run in runs:
        failed = {"name": "test", "conclusion": "failure", "steps": [{"name": "sh", "conclusion": "failure"}]}
        world.api(f"PATCH /_stand-in~/runs/{run}", {"jobs": [failed]})
    world.comment(pulls["prepare"]["number"], "/merge")
    for name in ("push", "pull", "review", "question"):
        note = {"path": f"notes/{at[name]}.txt", "line": 1, "body": "Reword this."}
        world.review(pulls[name], "REQUEST_CHANGES", "second", body="Not yet.", comments=[note])
    found = audit.tickets(world)
    maintainer.approve({name: found[at[name]] for name in ("prepare", "verify", "child")})
    # Merges go one at a time, so the one that is held comes last.
    matrix.wait()
    matrix.request("PUT", f"/pulls/{pulls['dev']['number']}/merge")
    maintainer.approve({"dev": found[at["dev"]]})
    matrix.strike()
    for run in runs:
        until("the re-run", lambda run=run: world.api(f"GET ~/actions/runs/{run}")["run_attempt"] == 2)
        world.api(f"PATCH /_stand-in~/runs/{run}", {"jobs": [{"name": "test", "conclusion": "success"}]})


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("kind", "store"), [(Kills, "sqlite"), (Kills, "postgresql"), (LostReplies, "sqlite")])
def test_every_ticket_ends_as_it_would_have(new_world, kind, store):
    world = new_world(config={"triage": {"addendum": True}})
    world.configure({"notice": ["bash", "-c", CALL.format(port=world.agent.port, role="notice", key="$TOWLINE_KEY")]})
    key = "acme/widgets#$(git branch --show-current | cut -d- -f2)"
    world.configure({"work": {"setup": [["bash", "-c", CALL.format(port=world.agent.port, role="setup", key=key)]]}})
    if store == "postgresql":
        world.env["TOWLINE_DATABASE_URL"] = world.enter_context(Postgres()).new_database()
        world.env["TOWLINE_LEASE_SECONDS"] = "300"
    start(world)
    matrix, maintainer = kind(world), audit.Maintainer(world)
    at = until_published(world, matrix)
    world.comment(at["question"], "Green.")
    changes = [at[name] for name in CHANGES]
    audit.wait_for_all(world, changes, audit.is_ready)
    world.settle()
    until_merged(world, matrix, at, maintainer)
    revised = [at[name] for name in ("push", "pull", "review", "question")]
    audit.wait_for_all(world, revised, lambda ticket: ticket["round"] == 2 and audit.is_ready(ticket))
    ended = maintainer.see_through([*changes, at["master"], at["probe"], at["close"], at["plan"]])

    assert {ended[number]["ending"] for number in changes} == {"merged"}
    assert [ended[at[name]]["ending"] for name in ("master", "probe", "close")] == ["completed", *["investigated"] * 2]
    assert audit.doubled(world) == [] and audit.charged_attempts(world) == []
    assert [branch["name"] for branch in world.api("GET ~/branches")] == ["main"]
    assert "Green." in world.agent.prompts(at["question"], "dev")[1]
    assert f"- [x] #{at['child']}" in world.api(f"GET ~/issues/{at['master']}")["body"]
    for number in changes:
        assert not world.is_open(number) and world.labels(number) == {"agent/done"}
        assert len(world.said(number)) == 1 + (number == at["question"])
    for name in ("triage", "label", "addendum"):
        assert len(world.said(at[name])) == 1 and "kind/chore" in world.labels(at[name])

    expected = {number: ["dev", "review"] for number in changes}
    expected |= {at[name]: ["triage"] for name in ("triage", "label", "addendum")}
    expected |= {at["probe"]: ["investigate"], at["close"]: ["investigate"], at["plan"]: ["plan"]}
    expected[at["question"]].append("dev")
    for number in revised:
        expected[number] += ["fix", "review"]
    assert {number: ended[number]["agent_runs"] for number in expected} == {n: len(r) for n, r in expected.items()}
    if kind is Kills:
        # The first kill cut these short. Those that had finished at the second did not run again.
        for name in ("dev", "review", "triage", "plan", "probe"):
            expected[at[name]].append("investigate" if name == "probe" else name)
    runs = Counter((run.number, run.role) for run in world.agent.runs if run.role not in COMMANDS)
    assert runs == Counter((number, role) for number, roles in expected.items() for role in roles)
