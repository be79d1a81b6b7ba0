"""What a demo runs on: the sample project with the scripted model, or the user's own project and model."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from towline.errors import BadSetup
from towline.operations.setup.detection import detect
from towline.operations.setup.document import Document
from towline.rehearsal.demo import maintainer, story
from towline.rehearsal.model import ScriptedModel
from towline.settings.load import FILE_NAME
from towline.settings.remote import checkout_root

MAX_ISSUE_CHARS = 65_536
MAX_TITLE_CHARS = 120
# Whatever else the file holds is about the real forge, or would act outside the rehearsal.
_REHEARSED: dict[str, Any] = {"agent": True, "budget": True, "sandbox": True, "work": True}
_NOT_REHEARSED = {"work": {"base", "signing_key"}}


@dataclass(frozen=True)
class Cast:
    name: str
    project: Path | Mapping[str, str]
    issue: str
    settings: dict[str, Any]

    @property
    def is_scripted(self) -> bool:
        return not isinstance(self.project, Path)

    @property
    def title(self) -> str:
        return self.issue.splitlines()[0][:MAX_TITLE_CHARS]

    def config(self, repo: str, api_url: str) -> dict[str, Any]:
        forge = {"api_url": api_url, "pace": False}
        return {"repo": repo, "forge": forge, "merge": {"required_checks": [maintainer.CI]}, **self.settings}

    @contextmanager
    def environment(self, scratch: Path) -> Iterator[dict[str, str]]:
        """The daemon's variables. None of them leads to the user's real forge, home or database."""
        ours = {"TOWLINE_HOME": str(scratch / "state"), "TOWLINE_TOKEN": maintainer.BOT_TOKEN}
        if isinstance(self.project, Path):
            # A real run hides the checkout, and with it an activated environment that points at the old code.
            outside = [folder for folder in os.get_exec_path() if not Path(folder).is_relative_to(self.project)]
            theirs = {name: value for name, value in os.environ.items() if not name.startswith("TOWLINE_")}
            yield theirs | ours | {"PATH": os.pathsep.join(outside)}
            return
        (scratch / "home").mkdir()
        path = os.pathsep.join([str(Path(sys.executable).resolve().parent), os.environ["PATH"]])
        clean = {"PATH": path, "HOME": str(scratch / "home"), "LANG": "C.UTF-8"}
        with ScriptedModel(story.script) as model:
            yield clean | model.environment(scratch / "opencode") | ours


def sample() -> Cast:
    return Cast("bills", story.FILES, story.ISSUE.strip(), {"work": {"checks": story.CHECKS}})


def own(folder: Path, issue: str, model: str | None) -> Cast:
    if not 0 < len(issue := issue.strip()) <= MAX_ISSUE_CHARS:
        raise BadSetup(f"--issue should say what to do, in at most {MAX_ISSUE_CHARS:,} characters.")
    if not (root := checkout_root(folder.expanduser())):
        raise BadSetup(f"{folder} is not a git checkout of this user. Give --repo the folder of one.")
    if subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=root, capture_output=True).returncode:
        raise BadSetup(f"{root} has no commit, and the demo works on a copy of the last one. Commit first.")
    document = Document(root / FILE_NAME)
    if not document.has("work.checks"):
        document.offer(detect(root).values)
    settings = document.settings().model_dump(
        mode="json", include=_REHEARSED, exclude=_NOT_REHEARSED, exclude_unset=True
    )
    if model:
        settings.setdefault("agent", {})["model"] = model
    name = re.sub(r"[^a-z0-9]+", "-", root.name.lower()).strip("-")[:60] or "project"
    return Cast(name, root, issue, settings)
