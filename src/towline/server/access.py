"""Who may use the API and the dashboard: the holder of the token, and a browser that followed a one-time link."""

import hmac
import secrets
import time
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import APIRouter, Request
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

LINK_SECONDS = 300
SESSION_SECONDS = 7 * 86400
PUBLIC = ("/healthz", "/webhook")
"""They arrive through tunnels under any name. The one tells nothing, and the other checks a signature."""
SIGN_IN = "/sign-in"


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


class Access:
    def __init__(self, token: str, url: str, names: Collection[str] = ()) -> None:
        """`names` are those, besides `localhost`, under which the daemon is reached."""
        self._token, self._url = token, url
        self._names = {"localhost", *(name.strip().lower() for name in names)}
        self._links: dict[str, float] = {}
        # Browsers share cookies among all ports of a host, and two homes must not sign each other out.
        self.cookie = f"towline-{self._signed('cookie')[:8]}"

    def _signed(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    def new_link(self) -> str:
        now, code = time.time(), secrets.token_urlsafe(24)
        self._links = {each: until for each, until in self._links.items() if until > now} | {code: now + LINK_SECONDS}
        return f"{self._url}{SIGN_IN}?code={code}"

    def redeem(self, code: str) -> str | None:
        """A session, which proves that a link was followed and gives the token away to nobody."""
        if self._links.pop(code, 0) < time.time():
            return None
        until = str(int(time.time()) + SESSION_SECONDS)
        return f"{until}.{self._signed(until)}"

    def _is_our_name(self, host: str) -> bool:
        """A page that points its own name at this machine still sends that name. An address cannot be so misused."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        except ValueError:
            return False

    def _is_session(self, value: str) -> bool:
        until, _, signature = value.partition(".")
        return _same(signature, self._signed(until)) and until.isdigit() and int(until) > time.time()

    def objection(self, request: HTTPConnection) -> tuple[int, str] | None:
        path, headers = request.scope["path"], request.headers
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if path in PUBLIC:
            return None
        if not self._is_our_name(host):
            return 403, "Towline does not answer under this name. Use its address, or start it with --host-name."
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Requests from other sites' pages are refused."
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if path == SIGN_IN or (scheme.lower() == "bearer" and _same(token.strip(), self._token)):
            return None
        if not self._is_session(request.cookies.get(self.cookie, "")):
            return 401, "Sign in with `towline web`, or send the token in the home's `token` file as a Bearer token."
        # SameSite does not tell this machine's ports apart, so a change must name the page that asks for it.
        if origin is None and request.scope.get("method") not in ("GET", "HEAD"):
            return 403, "A signed-in browser must send its Origin."
        return None


class Guard:
    """Stands before every route, so that none can be added without it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, app = HTTPConnection(scope), self._app
        if objection := self._access.objection(request):
            status, message = objection
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            is_browser = "text/html" in request.headers.get("accept", "")
            app = (
                PlainTextResponse(message, status, headers)
                if is_browser
                else JSONResponse({"error": message}, status, headers)
            )
        await app(scope, receive, send)


def routes(access: Access) -> APIRouter:
    router = APIRouter()

    @router.get(SIGN_IN, include_in_schema=False)
    async def sign_in(request: Request, code: str = "") -> Response:
        if (session := access.redeem(code)) is None:
            return PlainTextResponse("This link is used up or too old. `towline web` makes a new one.", 401)
        reply = RedirectResponse("/", 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})
        is_secure = request.url.scheme == "https"
        reply.set_cookie(access.cookie, session, SESSION_SECONDS, httponly=True, samesite="lax", secure=is_secure)
        return reply

    @router.post("/api/sign-in-links", tags=["actions"])
    async def new_sign_in_link() -> dict[str, str]:
        """A `url` that signs one browser in to the dashboard, within five minutes."""
        return {"url": access.new_link()}

    return router
