"""Attachments, and the signed links that lead to them and to logs."""

import uuid
from urllib.parse import quote

from towline.rehearsal.standin import attachments
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.replies import Refused, Reply, found
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.world import File


def served(file: File) -> Reply:
    return Reply(file.content, headers={"Content-Type": file.media_type})


@route("POST /_stand-in/attachments")
def upload(call: Call) -> Reply:
    """The request's body is the file."""
    media_type, name = call.headers.get("content-type", "application/octet-stream"), call.query.get("name")
    key = f"{call.world.next_id()}/{name}" if name else str(uuid.uuid4())
    call.world.attachments[key] = File(call.body, media_type, private=call.choice("private", "false", "true") == "true")
    return Reply({"url": f"{call.site}/user-attachments/{'files' if name else 'assets'}/{quote(key)}"}, 201)


@route("GET /user-attachments/assets/{ref}")
@route("GET /user-attachments/files/{ref}")
def attachment(call: Call) -> Reply:
    file = found(call.world.attachments.get(call.params["ref"]))
    if file.private and (not call.token or call.token.app or call.token.fine_grained):
        raise Refused(404, "Not Found")
    return Reply(None, 302, {"Location": attachments.sign(call, file, "signed/attachment", 300)})


@route("GET /signed/{ref}")
@route("GET /private-user-images/{ref}")
def signed(call: Call) -> Reply:
    expires, file = found(call.world.signed_links.get(call.query.get("jwt", "")))
    return served(found(file if call.now() < expires else None))
