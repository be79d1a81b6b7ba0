"""Scripts for the scripted model."""

import json

from towline.rehearsal.model import Call, Shell


def final(text, **result):
    return f"{text}\n\n```json\n{json.dumps(result)}\n```"


def playing(dev, fix=None, review=None):
    """Each role's function gives the replies to a prompt, in order."""
    usual = {
        "triage": lambda _: [Call("read", {"path": "greeting.txt"}), final("A typo.", decision="ready", kind="chore")],
        "plan": lambda _: [final("I will correct it.", decision="proceed")],
        "review": lambda _: [Shell("sh check.sh"), final("Right.", decision="approve")],
    }
    roles = usual | {"dev": dev, "fix": fix, "review": review or usual["review"]}

    def script(conversation):
        # An agent's own requests, such as for a title, have no role.
        return roles[conversation.role](conversation.prompt)[conversation.step] if conversation.role else "A title"

    return script


def writing(text):
    return [Shell(f"echo {text} > greeting.txt"), final(f"It says {text}.", decision="done", title="Greet")]
