"""Judges changes to one base for weakened tests, without a workspace for each."""

from tests.workspace.project import git, write
from towline.core.proof import FileChange
from towline.workspace import weakening
from towline.workspace.diff import Edit
from towline.workspace.repository import ABSENT, Entry, Repository


class Judge:
    def __init__(self, folder, base, work):
        self.base, self.work, self.repository = base, work, Repository(folder / ".git")
        write(folder, base)
        git(folder, "init", "-q", "--template=")
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "-m", "The base")

    async def __call__(self, files):
        """None deletes a file."""
        edits = []
        for path, after in files.items():
            before = self.base.get(path)
            sides = (Entry(ABSENT if text is None else "100644", "", path) for text in (before, after))
            edits.append(Edit(*sides, before or "", after or "", FileChange(path)))
        return await weakening.find(self.repository, "HEAD", edits, self.work)
