"""Branches, refs and commits."""

from urllib.parse import quote

from towline.rehearsal.standin import pushes, rules
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.records import Json, Repo
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts, pulls


def tip_of(call: Call, branch: str) -> str:
    return found(call.repo.git.branches.get(branch), "Branch not found")


def is_protected(repo: Repo, branch: str) -> bool:
    return branch in repo.protection or any(rules.rulesets_on(repo, branch))


def listed(call: Call, branch: str) -> Json:
    sha = tip_of(call, branch)
    commit = {"sha": sha, "url": f"{accounts.api_url(call, call.repo)}/commits/{sha}"}
    return {"name": branch, "commit": commit, "protected": is_protected(call.repo, branch)}


@route("GET ~/branches", scope="contents")
def every(call: Call) -> Reply:
    return call.page(list(call.repo.git.branches), listed)


@route("GET ~/branches/{ref}", scope="contents")
def read(call: Call) -> Json:
    branch = call.params["ref"]
    url = f"{accounts.api_url(call, call.repo)}/branches/{quote(branch)}"
    classic = call.repo.protection.get(branch, {})
    required = classic.get("required_status_checks", {})
    level = "everyone" if classic.get("enforce_admins", {}).get("enabled") else "non_admins"
    # This summary is all that a writer may see of classic protection: not `strict`, and not the approvals.
    summary = {name: required.get(name, []) for name in ("contexts", "checks")}
    return listed(call, branch) | {
        "commit": pulls.commit(call, found(call.repo.git.commit(tip_of(call, branch)))),
        "_links": {"self": url, "html": f"{accounts.web_url(call, call.repo)}/tree/{quote(branch)}"},
        "protection": {
            "enabled": bool(classic),
            "required_status_checks": summary | {"enforcement_level": level if required else "off"},
        },
        "protection_url": f"{url}/protection",
    }


@route("GET ~/commits/{ref}", scope="contents")
def commit(call: Call) -> Json:
    return pulls.commit(call, found(call.repo.git.commit(call.commit(call.params["ref"]))))


def ref_shape(call: Call, branch: str) -> Json:
    root, sha = f"{accounts.api_url(call, call.repo)}/git", found(call.repo.git.branches.get(branch))
    target = {"type": "commit", "sha": sha, "url": f"{root}/commits/{sha}"}
    return {
        "ref": f"refs/heads/{branch}",
        "node_id": f"REF_{sha}",
        "url": f"{root}/refs/heads/{quote(branch)}",
        "object": target,
    }


def branch_in(ref: str) -> str:
    return found(ref.removeprefix("heads/") if ref.startswith("heads/") else None)


@route("GET ~/git/ref/{ref}", scope="contents")
def read_ref(call: Call) -> Json:
    return ref_shape(call, branch_in(call.params["ref"]))


def move(call: Call, branch: str, commit: str | None) -> None:
    if refusal := rules.push_refusal(call, branch, existed=commit is None, remains=commit is not None):
        raise Refused(422, refusal)
    if "\0" in branch or not call.repo.git.move(branch, commit):
        raise Refused(422, "Reference update failed")
    pushes.absorb(call, call.repo)


@route("POST ~/git/refs", "write", "contents")
def create_ref(call: Call) -> Reply:
    branch = branch_in(call.fields.need("ref", str).removeprefix("refs/"))
    if branch in call.repo.git.branches:
        raise Refused(422, "Reference already exists")
    move(call, branch, call.commit(call.fields.need("sha", str)))
    return Reply(ref_shape(call, branch), 201)


@route("DELETE ~/git/refs/{ref}", "write", "contents")
def delete_ref(call: Call) -> None:
    if (branch := branch_in(call.params["ref"])) not in call.repo.git.branches:
        raise Refused(422, "Reference does not exist")
    move(call, branch, None)
