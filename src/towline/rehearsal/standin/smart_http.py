"""Git's smart HTTP protocol, for repositories and their wikis."""

import gzip
import re
from importlib.resources import files

from towline.rehearsal.standin import access, pushes, rules
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.git import Bare
from towline.rehearsal.standin.replies import Reply

PATH = re.compile(r"/([^/]+/[^/]+?)(\.wiki)?(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
COMMAND = re.compile(rb"([0-9a-f]{40}) ([0-9a-f]{40}) refs/heads/([^\0\n]+)")


def plain(status: int, text: str) -> Reply:
    challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'} if status == 401 else {}
    return Reply(f"{text}\n".encode(), status, {"Content-Type": "text/plain; charset=utf-8"} | challenge)


def respond(call: Call) -> Reply:
    name, wiki, action = PATH.findall(call.path)[0]
    service = call.query.get("service", "") if action == "info/refs" else action
    if service not in ("git-upload-pack", "git-receive-pack"):
        return plain(403, "Only git's smart HTTP protocol is served.")
    pushing, repo = service == "git-receive-pack", call.world.repo_names.get(name.lower())
    visible = repo and access.can_see(call.token, repo)
    if not call.token and (pushing or access.secret(call) or not visible):
        return plain(401, "Invalid username or token.")
    if not repo or not visible or (wiki and not (repo.settings["has_wiki"] and (repo.wiki or pushing))):
        return plain(404, "Repository not found.")
    call.target = repo
    if pushing and not may_push(call):
        return plain(403, f"Permission to {repo.full_name}.git denied to {call.login}.")
    if wiki and not repo.wiki:
        repo.wiki = Bare(repo.git.path.with_suffix(".wiki.git"))
    git = repo.wiki if wiki and repo.wiki else repo.git
    if action == "info/refs":
        return advertise(call, git, service)
    data = gzip.decompress(call.body) if call.headers.get("content-encoding") == "gzip" else call.body
    output = transfer(call, git, service, data=data, guards=guards(call, data) if pushing and not wiki else {})
    if pushing and wiki:
        pushes.absorb_wiki(git)
    elif pushing:
        pushes.absorb(call, repo)
    return Reply(output, headers={"Content-Type": f"application/x-{service}-result"})


def may_push(call: Call) -> bool:
    token, repo = call.token, call.repo
    if not token or repo.settings["archived"] or not access.grants(token, "contents", write=True):
        return False
    return call.may("write") and access.covers(token, repo)


def advertise(call: Call, git: Bare, service: str) -> Reply:
    headers = {"Content-Type": f"application/x-{service}-advertisement"}
    if service == "git-upload-pack" and "version=2" in call.headers.get("git-protocol", ""):
        return Reply(git.capabilities, headers=headers)
    banner = f"{len(service) + 15:04x}# service={service}\n0000".encode()
    return Reply(banner + transfer(call, git, service, "--advertise-refs", guards={}), headers=headers)


def transfer(call: Call, git: Bare, service: str, *flags: str, guards: dict[str, str], data: bytes = b"") -> bytes:
    hook = git.path / "hooks" / "pre-receive"
    if guards and not hook.exists():
        hook.parent.mkdir()
        hook.write_bytes(files(__package__).joinpath("pre-receive").read_bytes())
        hook.chmod(0o755)
    words = (service.removeprefix("git-"), "--stateless-rpc", *flags, ".")
    # A transfer can be long, and needs nothing that the lock guards.
    call.world.lock.release()
    try:
        return git.pipe(*words, data=data, GIT_PROTOCOL=call.headers.get("git-protocol", ""), **guards).stdout
    finally:
        call.world.lock.acquire()


def updates(data: bytes) -> list[tuple[str, bool, bool]]:
    """Each branch that a push names, and whether it exists before and after."""
    named, start = [], 0
    while re.fullmatch(rb"[0-9a-f]{4}", data[start : start + 4]) and (length := int(data[start : start + 4], 16)):
        if match := COMMAND.match(data, start + 4, start + length):
            named.append((match[3].decode(errors="replace"), bool(int(match[1], 16)), bool(int(match[2], 16))))
        start += length
    return named


def guards(call: Call, data: bytes) -> dict[str, str]:
    """The environment that tells the pre-receive hook what to turn down."""
    named = updates(data)
    refusals = (
        rules.push_refusal(call, branch, existed=existed, remains=remains) for branch, existed, remains in named
    )
    lacks_scope = call.token and not access.grants(call.token, "workflows", write=True)
    settings = {
        "REFUSAL": next(filter(None, refusals), ""),
        "NO_FORCE": " ".join(
            f"refs/heads/{name}" for name, *_ in named if rules.binding(call, name, "non_fast_forward")
        ),
        "NO_WORKFLOWS": "yes" if lacks_scope or call.repo.quirks.refuse_workflows else "",
    }
    return {name: value for name, value in settings.items() if value}
