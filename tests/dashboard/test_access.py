from urllib.parse import urlsplit

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from dashboard.server import access
from popengine import PopEngineError

PATHS = ["/", "/export", "/maps/tiles/a/1/1/1.png", "/downloads/a", "/media/a.png", "/_stcore/upload_file/a/b"]


async def greet(socket):
    await socket.accept()
    await socket.send_text("secret")


def tell_role(request):
    return PlainTextResponse(",".join(request.headers.getlist(access.ROLE_HEADER)))


def client(password=None, listening="127.0.0.1", public="", viewer_password=None):
    """A visitor to a stand-in for the dashboard, in this process."""
    echo = Route(
        "/{rest:path}", lambda request: PlainTextResponse(f"secret {request.url.path}"), methods=["GET", "PUT"]
    )
    app = Starlette(routes=[Route("/role", tell_role), echo, WebSocketRoute("/ws", greet)])
    gate = access.guard(app, listening, 8501, urlsplit(public), password, viewer_password)
    return TestClient(gate, base_url=public.removesuffix("/people") or "http://localhost:8501")


def hears(visitor, **headers):
    try:
        with visitor.websocket_connect("ws://localhost:8501/ws", headers=headers) as socket:
            return socket.receive_text() == "secret"
    except WebSocketDisconnect:
        return False


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(access, "WRONG_PASSWORD_DELAY_S", 0)


@pytest.fixture(autouse=True)
def as_the_owner(monkeypatch):
    monkeypatch.setattr(access, "is_own_connection", lambda client, server: True)


@pytest.mark.parametrize("host", ["localhost", "localhost:8501", "127.0.0.1:8501", "[::1]:8501", "[::1]"])
def test_loopback_names_need_no_password(host):
    assert client().get("/", headers={"host": host}).text == "secret /"


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:8501", "other.example:80@localhost", ""])
def test_foreign_hosts_are_refused_on_loopback(host):
    assert client().get("/", headers={"host": host}).status_code == 403
    assert not hears(client(), host=host)


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:9999", "null"])
def test_other_sites_cannot_open_the_websocket(origin):
    assert hears(client(), origin="http://localhost:8501")
    assert not hears(client(), origin=origin)


def test_a_password_guards_everything_but_the_health_check():
    visitor = client("密码 one", listening="0.0.0.0")
    assert visitor.get("/_stcore/health").status_code == 200
    assert "not the password" in visitor.post("/", data={"token": "密码 two"}).text
    assert {visitor.request(verb, path).status_code for path in PATHS for verb in ("GET", "PUT")} == {401}
    assert not hears(visitor)

    assert visitor.post("/", data={"token": "密码 one"}).text == "secret /"
    assert {visitor.request(verb, path).status_code for path in PATHS for verb in ("GET", "PUT")} == {200}
    assert hears(visitor)


@pytest.mark.parametrize("listening", ["0.0.0.0", "::", "192.0.2.7"])
@pytest.mark.parametrize("password", [None, ""])
def test_off_loopback_a_token_stands_in_for_a_password(listening, password):
    visitor = client(password, listening)
    assert visitor.get("/?token=").status_code == 401
    assert str(visitor.get("/", params={"token": visitor.app.password}).url) == "http://localhost:8501/"
    assert visitor.get("/export").text == "secret /export"


def test_a_proxy_cannot_expose_a_dashboard_that_has_no_password():
    assert client().get("/", headers={"x-forwarded-for": "192.0.2.7"}).status_code == 403
    assert client(public="https://office.example/people").get("/people/").status_code == 401


def test_a_sub_path_works_whether_or_not_the_proxy_strips_it():
    visitor = client("abc", public="https://office.example/people")
    visitor.post("/people/", data={"token": "abc"})
    assert visitor.get("/people/export").text == visitor.get("/export").text == "secret /export"
    assert str(visitor.get("/people").url) == "https://office.example/people/"


def test_another_account_on_this_computer_needs_the_token(monkeypatch):
    monkeypatch.setattr(access, "is_own_connection", lambda client, server: False)
    visitor = client()
    assert {visitor.request(verb, path).status_code for path in PATHS for verb in ("GET", "PUT")} == {401}
    assert "Another account" in visitor.get("/?token=").text
    assert not hears(visitor)
    assert visitor.post("/", data={"token": visitor.app.token}).text == "secret /"
    assert hears(visitor)


@pytest.mark.parametrize("public", ["", "https://office.example/people"])
def test_signing_in_leads_to_the_address_that_was_asked_for(public):
    asked = f"{public or 'http://localhost:8501'}/export?region=%E7%8E%89&run=2"
    assert str(client("abc", public=public).post(asked, data={"token": "abc"}).url) == asked
    assert str(client("abc", public=public).get(f"{asked}&token=abc").url) == asked


def test_each_password_gives_its_own_role_whatever_the_browser_claims():
    visitor = client("edit", "0.0.0.0", viewer_password="look")
    assert visitor.post("/role", data={"token": "look"}).text == "viewer"
    assert visitor.get("/role", headers={"X-PopEngine-Role": "editor"}).text == "viewer"
    assert visitor.post("/sign-in?next=export", data={"token": "edit"}).text == "secret /export"
    assert visitor.get("/role").text == "editor"
    with pytest.raises(PopEngineError, match="must differ"):
        client("same", viewer_password="same")
