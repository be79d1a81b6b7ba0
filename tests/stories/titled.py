"""A script for the scripted model that lets several stories share it."""

import re

from tests.stories.scripts import final

_TITLE = re.compile(r"^## The issue: \S+\s+<data>\n([\w-]+)", re.MULTILINE)


def by_title(scripts):
    """`scripts` holds, by the first word of an issue's title, each role's replies. The last one repeats."""

    def script(conversation):
        title = _TITLE.search("\n".join(conversation.texts("user")))[1]
        replies = ({"plan": [final("I will.", decision="proceed")]} | scripts[title])[conversation.role]
        reply = replies[min(conversation.step, len(replies) - 1)]
        return reply() if callable(reply) else reply

    return script
