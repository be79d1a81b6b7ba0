"""Pull requests: opening, reading and editing them."""

from towline.rehearsal.standin import lifecycle, pushes, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.feeds import arranged, in_state
from towline.rehearsal.standin.records import Json, Pull, Repo
from towline.rehearsal.standin.replies import Refused, Reply, invalid
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts, pulls

SCOPE = "pull_requests"


@route("GET ~/pulls", scope=SCOPE)
def feed(call: Call) -> Reply:
    rows = call.repo.pulls
    # GitHub ignores a `head` that names no owner, and so lists everything.
    owner, colon, branch = call.query.get("head", "").partition(":")
    if colon:
        rows = [pull for pull in rows if pull.branch == branch and pull.source.owner.login.lower() == owner.lower()]
    if base := call.query.get("base"):
        rows = [pull for pull in rows if pull.base == base]
    direction = "asc" if call.query.get("sort") == "updated" else "desc"
    ordered = arranged(call, in_state(call, (pull.issue for pull in rows)), direction)
    return call.page([issue.pull for issue in ordered if issue.pull], pulls.listed)


def source_of(call: Call, owner: str) -> Repo | None:
    network = (repo for repo in call.world.repos.values() if call.repo in (repo, repo.parent))
    return next((repo for repo in network if repo.owner.login.lower() == owner.lower()), None)


def refuse_duplicate(call: Call, source: Repo, branch: str, base: str) -> None:
    if any((pull.source, pull.branch, pull.base) == (source, branch, base) for pull in call.repo.open_pulls()):
        raise invalid("PullRequest", "", "custom", f"A pull request already exists for {source.owner.login}:{branch}.")


@route("POST ~/pulls", scope=SCOPE)
def create(call: Call) -> Reply:
    repo, fields = call.repo, call.fields
    title, body, base = lifecycle.title_from(fields), fields.text("Issue"), fields.need("base", str)
    draft, modifiable = bool(fields.get("draft", bool)), fields.get("maintainer_can_modify", bool) is not False
    owner, _, branch = fields.need("head", str).rpartition(":")
    source = source_of(call, owner) if owner else repo
    if not source or not (head := source.git.branches.get(branch)):
        raise invalid("PullRequest", "head")
    if not (tip := repo.git.branches.get(base)):
        raise invalid("PullRequest", "base")
    if draft and repo.quirks.free_plan:
        raise invalid("PullRequest", "", "custom", "Draft pull requests are not supported in this repository.")
    refuse_duplicate(call, source, branch, base)
    if source is not repo:
        repo.git.run("fetch", str(source.git.path), head)
    if repo.git.contains(tip, head):
        raise invalid("PullRequest", "", "custom", f"No commits between {base} and {branch}")
    issue = lifecycle.new_issue(call.world, repo, call.user, title, body, call.now())
    pull = Pull(id=call.world.next_id(), issue=issue, source=source, branch=branch, head=head, base=base, base_sha=tip)
    issue.pull, pull.draft, pull.maintainer_can_modify = pull, draft, modifiable and source is not repo
    repo.pulls.append(pull)
    pushes.keep_head(pull)
    webhooks.about_pull(call, pull, "opened")
    return Reply(pulls.full(call, pull), 201)


@route("GET ~/pulls/{number}", scope=SCOPE)
def read(call: Call) -> Json:
    return pulls.full(call, call.pull)


def set_state(call: Call, pull: Pull, state: str | None) -> None:
    if state == "closed":
        lifecycle.close(call, pull.issue)
    elif state == "open" and pull.issue.state == "closed":
        head = pull.source.git.branches.get(pull.branch)
        if pull.merged_by or not head or pull.base not in call.repo.git.branches:
            raise invalid(
                "PullRequest", "state", "custom", "state cannot be changed. It was merged, or a branch is gone."
            )
        refuse_duplicate(call, pull.source, pull.branch, pull.base)
        pull.head = head
        pushes.keep_head(pull)
        lifecycle.reopen(call, pull.issue)


@route("PATCH ~/pulls/{number}", scope=SCOPE)
def edit(call: Call) -> Json:
    pull, base = call.pull, call.fields.get("base", str)
    call.require("write", unless=pull.issue.user)
    state = call.fields.get("state", str, ("open", "closed"))
    if base and base != pull.base:
        if base not in call.repo.git.branches or pull.issue.state != "open":
            raise invalid("PullRequest", "base")
        refuse_duplicate(call, pull.source, pull.branch, base)
        changes, pull.base = {"base": {"ref": {"from": pull.base}, "sha": {"from": pull.base_sha}}}, base
        pushes.keep_head(pull)
        lifecycle.record(call, pull.issue, "base_ref_changed")
        webhooks.about_pull(call, pull, "edited", changes=changes)
    lifecycle.rewrite(call, pull.issue)
    set_state(call, pull, state)
    return pulls.full(call, pull)


@route("GET ~/pulls/{number}/files", scope=SCOPE)
def files(call: Call) -> Reply:
    return call.page(pulls.changes(call.pull)[:3000], pulls.file)


@route("GET ~/pulls/{number}/commits", scope=SCOPE)
def commits(call: Call) -> Reply:
    return call.page(call.repo.git.commits(call.pull.base_sha, call.pull.head)[:250], pulls.commit)


@route("GET ~/pulls/{number}/requested_reviewers", scope=SCOPE)
def reviewers(call: Call) -> Json:
    return {"users": [accounts.user(call, user) for user in call.pull.reviewers], "teams": []}


@route("POST ~/pulls/{number}/requested_reviewers", "triage", SCOPE)
@route("DELETE ~/pulls/{number}/requested_reviewers", "triage", SCOPE)
def request_reviewers(call: Call) -> Reply:
    pull, adding = call.pull, call.method == "POST"
    people = [call.world.users.get(login.lower()) for login in call.fields.each("reviewers", str)]
    if pull.issue.user in people:
        raise Refused(422, "Review cannot be requested from pull request author.")
    if not all(user and user.type == "User" and call.repo.allows(user, "triage") for user in people):
        raise Refused(422, "Reviews may only be requested from collaborators.")
    for user in filter(None, people):
        if (user in pull.reviewers) != adding:
            (pull.reviewers.append if adding else pull.reviewers.remove)(user)
            action, asked = "review_requested" if adding else "review_request_removed", accounts.user(call, user)
            lifecycle.record(
                call, pull.issue, action, requested_reviewer=asked, review_requester=accounts.user(call, call.user)
            )
            webhooks.about_pull(call, pull, action, requested_reviewer=asked)
    return Reply(pulls.listed(call, pull), 201 if adding else 200)
