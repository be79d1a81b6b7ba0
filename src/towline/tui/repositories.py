"""The repositories, each with its jobs."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from towline.operations import wording
from towline.operations.shapes import Job, Repository, Runtime
from towline.tui import ink
from towline.tui.listing import Listing

Item = tuple[Repository, Job | None]


def job_times(job: Job) -> str:
    is_planned = job["next_at"] and job["state"] in ("scheduled", "failing")
    return f"next {wording.when(job['next_at'])}" if is_planned else f"last {wording.when(job['last_at'])}"


class RepositoryList(Listing[Item]):
    empty = "Nothing is known of any repository."

    def name_of(self, item: Item) -> str:
        return f"{item[0]['name']} {item[1]['name'] if item[1] else ''}"

    def _columns(self, width: int, name: Content, state: Content, detail: Content) -> Content:
        return ink.row(ink.cell(name, min(30, width // 3)), ink.cell(state, 14), detail)

    def header(self, width: int) -> Content:
        return self._columns(width, *map(ink.heading, ("repository, job", "state", "detail")))

    def draw(self, item: Item, width: int) -> Content:
        repo, job = item
        if job:
            detail = (
                ink.line(job["error"], "$error")
                if job["error"]
                else ink.line(f"{job['schedule']} · {job_times(job)}", ink.SOFT)
            )
            return self._columns(width, "  " + ink.line(job["name"]), ink.marked(wording.said(job["state"])), detail)
        facts = (
            f"{repo['live']} under way · {repo['needs_person']} for you · {wording.money(repo['spend']['usd'])} today"
        )
        detail = ink.line(facts if repo["state"] == "running" else repo["reason"])
        return self._columns(width, ink.line(repo["name"], "bold"), ink.marked(wording.said(repo["state"])), detail)


class Repositories(Vertical):
    def __init__(self) -> None:
        super().__init__(id="repositories")
        self.list, self._caption = RepositoryList(), Static(classes="caption")

    def compose(self) -> ComposeResult:
        yield from (self.list, self._caption)

    def show(self, runtime: Runtime) -> None:
        self.list.show(
            [
                (repo, job)
                for repo in runtime["repositories"]
                for job in (None, *(each for each in runtime["jobs"] if each["repo"] == repo["name"]))
            ]
        )

    def on_listing_moved(self) -> None:
        if item := self.list.current:
            repo, job = item
            title = ink.row(ink.line(repo["name"], "bold"), ink.line(repo["config"], ink.SOFT))
            self._caption.update(ink.lines(title, ink.line((job and job["error"]) or repo["reason"])), layout=False)
