"""One port for the pages, the map's tiles and the downloads."""

import ipaddress
import os
import socket
import tomllib
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import streamlit as st
import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from streamlit.web.bootstrap import load_config_options

from dashboard import app
from dashboard.server.access import guard
from dashboard.server.read_only import protect
from dashboard.state import WORKSPACE_VARIABLE, language_of
from dashboard.state.viewers import VIEWER_PASSWORD_VARIABLE, is_viewer
from dashboard.widgets.display import explained
from popengine.errors import PopEngineError
from popengine.messages import _, language

DEFAULT_PORT = 8501


def serve(workspace: Path, host: str, port: int | None, public_url: str, *, open_browser: bool) -> None:
    """Run until interrupted."""
    public = urlsplit(public_url)
    if public_url and not (public.scheme in ("http", "https") and public.hostname):
        raise PopEngineError(_("--public-url must be a whole address, such as https://example.org/popengine."))
    listener = _listen(host, port)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a small tile waits 40 ms for an ACK
    address, port = listener.getsockname()[:2]
    os.environ[WORKSPACE_VARIABLE] = str(workspace)
    password = os.environ.get("POPENGINE_PASSWORD")
    viewer_password = os.environ.get(VIEWER_PASSWORD_VARIABLE)
    if viewer_password:
        protect(workspace, is_viewer)
    gate = guard(
        _application([f"{public.scheme}://{public.netloc}"] if public_url else []),
        address,
        port,
        public,
        password,
        viewer_password,
    )

    name = "localhost" if ipaddress.ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
    url = (public_url or f"http://{name}:{port}").rstrip("/") + "/"
    url += f"?token={gate.password}" if gate.password and not password else ""
    print(_("PopEngine is at {url}", url=url), _("Its files are in {folder}", folder=workspace), sep="\n", flush=True)
    if not gate.password:
        print(_("From another account on this computer, sign in with the token {token}", token=gate.token), flush=True)
    if open_browser:
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    config = uvicorn.Config(gate, log_level="warning", timeout_graceful_shutdown=2, ws_per_message_deflate=False)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        message = _("Cannot listen on {host}: {cause}. Choose another --port or --host.", host=host, cause=error)
        raise PopEngineError(message) from error


def _application(origins: list[str]) -> st.App:
    options = tomllib.loads((app.THEME / "streamlit.toml").read_text(encoding="utf-8"))
    load_config_options({**options, "server.corsAllowedOrigins": origins})
    return st.App(
        app.main,
        routes=app.routes(),
        on_script_error=app.show_error,
        exception_handlers=dict.fromkeys((PopEngineError, OSError, Exception), _refuse),
    )


def _refuse(request: Request, error: Exception) -> PlainTextResponse:
    language.set(language_of(request.cookies.get("language")))
    return PlainTextResponse(explained(error), 422 if isinstance(error, PopEngineError) else 500)
