"""Links that work without a token for a short while, and the `body_html` that holds them."""

import re
import secrets

from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.world import File

ASSET = re.compile(r"https?://[^/\s\"]+/user-attachments/assets/([0-9a-f-]{36})")


def sign(call: Call, file: File, name: str, seconds: float) -> str:
    signature = secrets.token_urlsafe(18)
    call.world.signed_links[signature] = (call.now() + seconds, file)
    return f"{call.site}/{name}?jwt={signature}"


def render(call: Call, body: str) -> str:
    from markdown_it import MarkdownIt

    def signed(link: re.Match[str]) -> str:
        if not (file := call.world.attachments.get(link[1])):
            return link[0]
        # The link expires, so the reply that holds it must never be vouched for by a 304.
        call.world.version += 1
        return sign(call, file, f"private-user-images/1/2-{link[1]}.{file.media_type.partition('/')[2]}", 300)

    return ASSET.sub(signed, MarkdownIt().render(body))
