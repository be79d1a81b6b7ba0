"""Rulesets and classic branch protection."""

from towline.rehearsal.standin import rules
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import Json
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route

SWITCHES = (
    "enforce_admins",
    "required_linear_history",
    "allow_force_pushes",
    "allow_deletions",
    "required_conversation_resolution",
)


def insist_on_plan(call: Call) -> None:
    if call.repo.quirks.free_plan:
        raise Refused(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")


@route("GET ~/rules/branches/{ref}")
def branch_rules(call: Call) -> Reply:
    insist_on_plan(call)
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repo.full_name}
    rulesets = rules.rulesets_on(call.repo, call.params["ref"])
    rows = [rule | source | {"ruleset_id": ruleset["id"]} for ruleset in rulesets for rule in ruleset["rules"]]
    return call.page(rows, lambda call, rule: rule)


def rule_from(fields: Fields) -> Json:
    """GitHub insists on every parameter. Here those left out take the value that demands least."""
    type, given = fields.need("type", str), fields.inner("parameters")
    given.get("required_approving_review_count", int)
    given.each("allowed_merge_methods", str)
    for check in given.objects("required_status_checks"):
        check.need("context", str)
    values = LENIENT.get(type, {}) | {name: value for name, value in given.values.items() if value is not None}
    return {"type": type} | ({"parameters": values} if values else {})


LENIENT: dict[str, Json] = {
    "required_status_checks": {"required_status_checks": [], "strict_required_status_checks_policy": False},
    "pull_request": {
        "required_approving_review_count": 0,
        "dismiss_stale_reviews_on_push": False,
        "require_code_owner_review": False,
        "require_last_push_approval": False,
        "required_review_thread_resolution": False,
    },
    "merge_queue": {
        "merge_method": "MERGE",
        "grouping_strategy": "ALLGREEN",
        "check_response_timeout_minutes": 60,
        "max_entries_to_build": 5,
        "max_entries_to_merge": 5,
        "min_entries_to_merge": 1,
        "min_entries_to_merge_wait_minutes": 0,
    },
}


@route("POST ~/rulesets", "admin", "administration")
def create_ruleset(call: Call) -> Reply:
    insist_on_plan(call)
    fields, id = call.fields, call.world.next_id()
    names = fields.inner("conditions").inner("ref_name")
    call.repo.rulesets[id] = {
        "id": id,
        "name": fields.need("name", str),
        "target": "branch",
        "source_type": "Repository",
        "source": call.repo.full_name,
        "enforcement": fields.need("enforcement", str, ("active", "evaluate", "disabled")),
        "conditions": {"ref_name": {side: names.each(side, str) for side in ("include", "exclude")}},
        "rules": [rule_from(rule) for rule in fields.objects("rules")],
    }
    return Reply(call.repo.rulesets[id], 201)


@route("GET ~/rulesets")
def rulesets(call: Call) -> Reply:
    insist_on_plan(call)
    return call.page(list(call.repo.rulesets.values()), lambda call, ruleset: ruleset)


@route("DELETE ~/rulesets/{id}", "admin", "administration")
def delete_ruleset(call: Call) -> None:
    found(call.repo.rulesets.pop(call.id, None))


def classic(call: Call) -> Json:
    insist_on_plan(call)
    if not call.may("admin"):
        raise Refused(404, "Not Found")
    return found(call.repo.protection.get(call.params["ref"]), "Branch not protected")


@route("GET ~/branches/{ref}/protection", scope="administration")
def read(call: Call) -> Json:
    return classic(call)


@route("PUT ~/branches/{ref}/protection", "admin", "administration")
def protect(call: Call) -> Json:
    insist_on_plan(call)
    fields, url = call.fields, call.root + call.path
    found(call.repo.git.branches.get(call.params["ref"]), "Branch not found")
    protection: Json = {name: {"enabled": bool(fields.get(name, bool))} for name in SWITCHES}
    protection["enforce_admins"]["url"] = f"{url}/enforce_admins"
    protection |= {"url": url, "required_signatures": {"url": f"{url}/required_signatures", "enabled": False}}
    if (given := fields.inner("required_status_checks")).values:
        apps: Json = dict.fromkeys(given.each("contexts", str))
        apps |= {check.need("context", str): check.get("app_id", int) for check in given.objects("checks")}
        protection["required_status_checks"] = {
            "url": f"{url}/required_status_checks",
            "contexts_url": f"{url}/required_status_checks/contexts",
            "strict": bool(given.get("strict", bool)),
            "contexts": list(apps),
            "checks": [{"context": name, "app_id": app} for name, app in apps.items()],
        }
    if (given := fields.inner("required_pull_request_reviews")).values:
        protection["required_pull_request_reviews"] = {
            "url": f"{url}/required_pull_request_reviews",
            "required_approving_review_count": given.get("required_approving_review_count", int) or 0,
            **{name: bool(given.get(name, bool)) for name in ("dismiss_stale_reviews", "require_code_owner_reviews")},
        }
    call.repo.protection[call.params["ref"]] = protection
    return protection


@route("DELETE ~/branches/{ref}/protection", "admin", "administration")
def unprotect(call: Call) -> None:
    classic(call)
    del call.repo.protection[call.params["ref"]]


@route("POST ~/branches/{ref}/protection/required_signatures", "admin", "administration")
def require_signatures(call: Call) -> Reply:
    classic(call)["required_signatures"]["enabled"] = True
    return Reply(classic(call)["required_signatures"])
