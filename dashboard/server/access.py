"""The gate in front of everything that the server offers: pages, websocket, tiles, uploads and downloads."""

import asyncio
import ipaddress
import secrets
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, urlencode

from cachetools import LRUCache
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dashboard.server.accounts import Address, is_own_connection
from dashboard.state import language_of
from dashboard.state.viewers import EDITOR, ROLE_HEADER, VIEWER
from popengine.errors import PopEngineError
from popengine.messages import N_, _, language

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
HEALTH_PATH = "/_stcore/health"
SIGN_IN_PAGE = "sign-in"
"""Where a viewer can give the other password. `?next=` names the page to go on to."""
MAX_FORM_BYTES = 4096
MAX_CONNECTIONS = 256
WRONG_PASSWORD_DELAY_S = 1

OTHER_ACCOUNT = N_(
    "Another account on this computer started this PopEngine. Start your own, or enter the token that this one printed "
    "when it started."
)
LOGIN_PAGE = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>PopEngine</title><link rel="icon" href="data:,">
<body style="font: 15px system-ui, sans-serif; color: #1d2b36; background: #f3f6f8">
<form method="post" style="display: grid; gap: 12px; width: 300px; margin: 22vh auto">
<h1>PopEngine</h1><p style="margin: 0">{note}</p><label for="token">{prompt}</label>
<input id="token" name="token" type="password" required autofocus style="font: inherit; padding: 8px">
<button style="font: inherit; padding: 9px; border: 0; border-radius: 6px; color: #fff; background: #0b6e8a">
{button}</button><p role="alert" style="color: #b2182b">{fault}</p></form>"""


@dataclass(frozen=True)
class Gate:
    """Lets through requests that name this server, come from its own pages and know its password.

    With no password, the account that runs the server needs nothing, and any other needs `token`.
    """

    app: ASGIApp
    password: str | None
    viewer_password: str | None
    hosts: tuple[str, ...] | None
    """The names that browsers may call this server by; None for any."""
    public: SplitResult
    """The address that a proxy serves it at, which may be empty."""
    cookie: str
    token: str = field(default_factory=secrets.token_urlsafe)
    tickets: dict[str, str] = field(
        default_factory=lambda: {role: secrets.token_urlsafe() for role in (EDITOR, VIEWER)}
    )
    """The cookie's value for each role."""
    _one_guess_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    _own_clients: LRUCache[Address, Address] = field(default_factory=lambda: LRUCache(MAX_CONNECTIONS))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        prefix = self.public.path.rstrip("/")
        if scope["path"].startswith(f"{prefix}/"):  # some proxies take the prefix off, and some do not
            scope = {**scope, "path": scope["path"].removeprefix(prefix)}
        connection = HTTPConnection(scope)
        is_http = scope["type"] == "http"
        answer: ASGIApp
        if not self._is_ours(connection):
            answer = PlainTextResponse("Unknown host or origin. Behind a proxy, start with --public-url.", 403)
        elif is_http and scope["path"] == prefix:
            answer = RedirectResponse(f"{prefix}/")
        elif scope["path"] != f"/{SIGN_IN_PAGE}" and (role := await self._role(connection)):
            headers = [(name, value) for name, value in scope["headers"] if name != ROLE_HEADER.encode()]
            return await self.app(
                {**scope, "headers": [*headers, (ROLE_HEADER.encode(), role.encode())]}, receive, send
            )
        elif is_http:
            answer = await self._log_in(Request(scope, receive))
        return await (answer(scope, receive, send) if is_http else send({"type": "websocket.close", "code": 1008}))

    def _is_ours(self, connection: HTTPConnection) -> bool:
        host = connection.headers.get("host", "")
        origin = connection.headers.get("origin", f"//{host}").partition("//")[2]
        named = self.hosts is None or (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]") in self.hosts
        exposed = self.password is None and any(header in connection.headers for header in PROXY_HEADERS)
        return named and not exposed and origin in (host, self.public.netloc or host)

    async def _role(self, connection: HTTPConnection) -> str | None:
        if connection.scope["path"] == HEALTH_PATH:
            return VIEWER
        ticket = connection.cookies.get(self.cookie, "")
        signed_in = next((role for role, right in self.tickets.items() if _same(ticket, right)), None)
        return signed_in or (EDITOR if await self._is_owner(connection.scope) else None)

    async def _is_owner(self, scope: Scope) -> bool:
        """Asked once for each connection, whose requests share one `client` object. An equal one may not be ours."""
        client, server = scope["client"], scope["server"]
        if self.password or not (client and server):
            return False
        if self._own_clients.get(client) is not client and await asyncio.to_thread(is_own_connection, client, server):
            self._own_clients[client] = client
        return self._own_clients.get(client) is client

    async def _log_in(self, request: Request) -> Response:
        guess = request.query_params.get("token")
        if request.method == "POST" and 0 < int(request.headers.get("content-length", 0)) <= MAX_FORM_BYTES:
            guess = str((await request.form()).get("token", ""))
        if guess and (role := await self._role_of(guess)):
            response = RedirectResponse(_address_after_signing_in(request), 303)
            response.set_cookie(self.cookie, self.tickets[role], httponly=True, secure=self.public.scheme == "https")
            return response
        chosen = language.set(language_of(request.cookies.get("language") or request.headers.get("accept-language")))
        fault = _("That is not the password.") if guess else ""
        note = "" if self.password or self.viewer_password else _(OTHER_ACCOUNT)
        page = LOGIN_PAGE.format(note=note, prompt=_("Password or token"), button=_("Sign in"), fault=fault)
        language.reset(chosen)
        return HTMLResponse(page, 401)

    async def _role_of(self, guess: str) -> str | None:
        passwords = {EDITOR: self.password or self.token, VIEWER: self.viewer_password}
        async with self._one_guess_at_a_time:
            role = next((role for role, password in passwords.items() if password and _same(guess, password)), None)
            await asyncio.sleep(0 if role else WRONG_PASSWORD_DELAY_S)
        return role


def guard(
    app: ASGIApp, address: str, port: int, public: SplitResult, password: str | None, viewer_password: str | None = None
) -> Gate:
    """The gate for a listening address. Whatever others can reach gets a random token if it has no password."""
    if viewer_password and viewer_password == password:
        raise PopEngineError(_("POPENGINE_VIEWER_PASSWORD must differ from POPENGINE_PASSWORD."))
    local = ipaddress.ip_address(address).is_loopback
    password = password or (None if local and not public.netloc else secrets.token_urlsafe(24))
    hosts = (*LOOPBACK_NAMES, address, public.hostname or address) if local else None
    cookie = f"popengine-{port}"  # A host's ports share their cookies.
    return Gate(app, password, viewer_password, hosts, public, cookie)


def _address_after_signing_in(request: Request) -> str:
    """The one that was asked for, less the token. It is relative, so that it holds behind a proxy."""
    page = request.scope["path"].rpartition("/")[2]
    if page == SIGN_IN_PAGE:
        page = request.query_params.get("next", "")
    query = urlencode([item for item in request.query_params.multi_items() if item[0] not in ("token", "next")])
    return f"./{quote(page, safe='')}?{query}".removesuffix("?")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
