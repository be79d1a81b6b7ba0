"""What the tests of the dashboard and of the terminal UI both need."""

from dataclasses import replace

from tests.stories.puppet import act
from towline.core.proof import CheckRun
from towline.core.reports import Finding
from towline.core.stances import Asking

ODD = "<img src=x onerror=alert(1)> [b]bold[/b] [/] [@click=app.quit]x"
ESCAPED = f"\x1b[31m\x1b]0;title\x07\u202e{ODD}"
"""To be shown as ODD, letter for letter."""


def make_odd(stage):
    """Puts markup, escape codes and a script's address wherever the first ticket holds outside text."""
    ticket, url = stage.tickets[0], "javascript:alert(1)"
    proof = replace(ticket.publication.proof, checks=(CheckRun(ESCAPED, "fails_on_base", 1, ESCAPED),))
    stage.log(ticket, ESCAPED)
    return stage.change(
        ticket,
        brief=replace(ticket.brief, title=ESCAPED, url=url),
        stance=Asking(about="question", post="p", at=0, text=ESCAPED, reason=f"`{ESCAPED}`"),
        work=replace(ticket.work, branch=ESCAPED),
        publication=replace(ticket.publication, url=url, proof=proof),
        verdicts=(replace(ticket.verdicts[0], text=ESCAPED, findings=(Finding("nit", ESCAPED, ESCAPED, 1),)),),
    )


def stalled(world, then=None):
    """A blocked ticket, whose agent does its usual work, or `then`, when it is tried again."""
    stuck = act("The database is missing.", decision="blocked")
    number = world.run(dev=[stuck, then or act("Added.", {f"notes/{id(stuck)}.txt": "a new note\n"})])
    world.reaches(number, status="blocked")
    return number
