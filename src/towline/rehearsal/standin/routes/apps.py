"""GitHub Apps: their JWTs, installations and short-lived tokens."""

import contextlib
import dataclasses
import json
import secrets
import time

from towline.rehearsal.standin import access
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import App, Json
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import accounts
from towline.rehearsal.standin.world import Token

USUAL_PERMISSIONS = dict.fromkeys(("contents", "issues", "pull_requests", "actions"), "write") | dict.fromkeys(
    ("checks", "statuses", "metadata"), "read"
)


@route("POST /_stand-in/apps")
def register(call: Call) -> Reply:
    # Imported here because most stand-ins have no App, and all should start fast.
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    fields, key = call.fields, rsa.generate_private_key(65537, 2048)
    app = call.world.app(fields.need("slug", str))
    app.public_key = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    app.permissions = fields.get("permissions", dict) or USUAL_PERMISSIONS
    app.repositories = [name.lower() for name in fields.each("repositories", str)] if "repositories" in fields else None
    app.token_seconds = fields.get("token_seconds", float) or 3600
    app.installation, app.bot.role = call.world.next_id(), "write"
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
    return Reply(accounts.app(call, app) | {"pem": pem, "installation_id": app.installation}, 201)


@route("DELETE /_stand-in/installation-tokens")
def expire_tokens(call: Call) -> None:
    call.world.tokens = {secret: token for secret, token in call.world.tokens.items() if not token.app}


def signer(call: Call) -> App:
    import jwt

    for app in call.world.apps.values():
        with contextlib.suppress(jwt.PyJWTError, ValueError):
            claims = Fields(json.loads(jwt.PyJWS().decode(access.secret(call), app.public_key, ["RS256"])))
            if str(claims.values.get("iss")) not in (str(app.id), f"Iv{app.id}"):
                continue
            # By the machine's clock, so that moving the stand-in's own expires tokens without locking the App out.
            issued, expires, now = claims.get("iat", int), claims.get("exp", int), time.time()
            if not (issued and expires and issued <= now < expires <= now + 600):
                raise Refused(401, "The JWT's 'iat' must be in the past, and its 'exp' within the next ten minutes")
            return app
    raise Refused(401, "A JSON web token could not be decoded")


@route("GET /app")
def read(call: Call) -> Json:
    return accounts.app(call, signer(call))


@route("GET ~/installation")
def installation(call: Call) -> Json:
    app, owner = signer(call), call.repo.owner
    if not access.covers(Token(app.bot, repositories=app.repositories), call.repo):
        raise Refused(404, "Not Found")
    return {
        "id": app.installation,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": accounts.user(call, owner),
        "target_id": owner.id,
        "target_type": owner.type,
        "repository_selection": "all" if app.repositories is None else "selected",
        "access_tokens_url": f"{call.root}/app/installations/{app.installation}/access_tokens",
        "repositories_url": f"{call.root}/installation/repositories",
        "html_url": f"{call.site}/settings/installations/{app.installation}",
        "permissions": app.permissions,
        "events": [],
        **dict.fromkeys(("created_at", "updated_at"), accounts.stamp(0)),
        **dict.fromkeys(("single_file_name", "suspended_by", "suspended_at")),
    }


@route("POST /app/installations/{id}/access_tokens")
def mint(call: Call) -> Reply:
    app = signer(call)
    found(app if app.installation == call.id else None)
    whole = Token(app.bot, app=app, permissions=app.permissions, repositories=app.repositories)
    permissions = call.fields.get("permissions", dict) or app.permissions
    if not all(access.grants(whole, name, write=level == "write") for name, level in permissions.items()):
        raise Refused(422, "The permissions requested are not granted to this installation.")
    reachable = [repo for repo in call.world.repos.values() if access.covers(whole, repo)]
    asked = {
        *(name.lower() for name in call.fields.each("repositories", str)),
        *call.fields.each("repository_ids", int),
    }
    if asked - {key for repo in reachable for key in (repo.name.lower(), repo.id)}:
        raise Refused(
            422, "There is at least one repository that does not exist or is not accessible to the installation."
        )
    chosen = [repo.full_name.lower() for repo in reachable if {repo.name.lower(), repo.id} & asked] or app.repositories
    secret = f"ghs_{app.id}_" + ".".join(secrets.token_urlsafe(n) for n in (27, 90, 64))
    expires = call.now() + app.token_seconds
    token = dataclasses.replace(whole, permissions=permissions, repositories=chosen, expires=expires)
    call.world.tokens[secret] = token
    about = {"permissions": permissions, "repository_selection": "all" if chosen is None else "selected"}
    return Reply({"token": secret, "expires_at": accounts.stamp(expires)} | about, 201)
