"""The size of each role's prompt, and how much of its start is the same for two different tickets."""

from os.path import commonprefix

from benchmarks.figures import Figure
from benchmarks.stage import HANDS_OFF
from tests.stories.puppet import act
from tests.stories.world import World

HOUSE_RULES = {"AGENTS.md": "".join(f"- Rule {n}: keep each change small, and test what it does.\n" for n in range(40))}
ISSUES = {
    "Retry-After is ignored when it is a date": "The client retries at once after a 429 with an HTTP date. " * 10,
    "Export invoices as CSV": "Accounting wants one row for each invoice, with its currency. " * 10,
}


def sizes(folder):
    with World(folder, HANDS_OFF, HOUSE_RULES) as world:
        world.start()
        for title, body in ISSUES.items():
            number = world.issue(body, title, review=[act(decision="approve")])
            world.reaches(number, "Waiting for CI")
            world.comment(number, f"Please also document this: {title}")
            world.reaches(number, "Waiting for CI", round=2)
            for command, role in (("/oc investigate", "investigate"), ("@bot please take this", "plan")):
                other = world.issue(f"{command}\n\n{body}", title, plan=act(decision="ignore"))
                assert world.reaches(other, status="finished") and role in world.agent.roles(other)
        for role in ("triage", "plan", "dev", "review", "fix", "investigate"):
            first_of_each = {run.number: run.prompt.encode() for run in reversed(world.agent.runs) if run.role == role}
            one, *_, other = first_of_each.values()
            stable = len(commonprefix([one, other]))  # noqa: RUF071
            yield Figure(f"Prompt of `{role}`", f"{len(one):,} bytes, the first {stable / len(one):.0%} stable")
