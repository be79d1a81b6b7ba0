"""The sample project and the model's lines, from `story.toml`."""

import tomllib
from pathlib import Path

from towline.rehearsal.model import Call, Conversation, Reply

_STORY = tomllib.loads(Path(__file__).with_name("story.toml").read_text(encoding="utf-8"))
ISSUE: str = _STORY["issue"]
FILES: dict[str, str] = _STORY["files"]
CHECKS = [["python3", "-m", "unittest"]]
_MENDED = "test_shares_differ_by_a_cent_at_most"


def script(conversation: Conversation) -> Reply:
    scene = conversation.role or "dev"
    if scene == "review":
        scene = "approval" if _MENDED in conversation.prompt else "objection"
    step = dict(_STORY[scene][conversation.step])
    return str(step["say"]) if "say" in step else Call(step.pop("tool"), step)
