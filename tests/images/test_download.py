"""Against a server on loopback."""

import contextlib
import http.server
import threading
import time
import traceback

import pytest

from covey import quantize
from tests.pictures import png
from tests.samples import closed_port

IMAGE, SECRET = png(1, 1, 8, 2, [b"abc"]), "hunter2"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        route = self.path.partition("?")[0]
        self.server.logins[route] = self.headers["Authorization"]
        if route == "/silent":
            time.sleep(0.6)
            return
        self.send_response({"/moved": 302, "/missing": 404}.get(route, 200))
        self.send_header("Location", f"http://localhost:{self.server.server_port}/image")
        if length := {"/huge": 10**10, "/cut": 999}.get(route):
            self.send_header("Content-Length", length)
        self.end_headers()
        with contextlib.suppress(OSError):
            while route == "/endless":
                self.wfile.write(bytes(4096))
            while route == "/trickle":
                self.wfile.write(b"x")
                time.sleep(0.02)
            self.wfile.write(b"<html>" if route == "/page" else IMAGE)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.logins, running.url = {}, f"http://me:{SECRET}@127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.05]).start()
        yield running
        running.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def test_a_redirect_to_another_host_is_followed_without_the_password(server):
    assert quantize(f"{server.url}/moved").hex == ["#616263"]
    assert (server.logins["/moved"], server.logins["/image"]) == ("Basic bWU6aHVudGVyMg==", None)


def test_a_name_may_have_spaces_and_accents(server):
    assert quantize(f"{server.url}/my café%21.png").hex == ["#616263"]
    assert "/my%20caf%C3%A9%21.png" in server.logins


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ("missing", "404 Not Found"),
        ("page", "not an image"),
        ("cut", "cut short"),
        ("huge", "over the limit"),
        ("endless", "over the limit"),
        ("silent", "too slow"),
        ("trickle", "too slow"),
    ],
)
def test_failures_name_the_cause_and_no_secret(server, monkeypatch, route, cause):
    monkeypatch.setattr("covey.images.download.MOST_BYTES", 10**5)
    if cause == "too slow":
        monkeypatch.setattr("covey.images.download.PATIENCE_SECONDS", 0.2)
    with pytest.raises((OSError, ValueError), match=f"/{route}.*{cause}") as caught:
        quantize(f"{server.url}/{route}?token={SECRET}")
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_closed_port_and_bad_urls():
    with closed_port() as port, pytest.raises(OSError, match="refused"):
        quantize(f"http://127.0.0.1:{port}/a.png")
    with pytest.raises(OSError, match="not a valid URL"):
        quantize("http://127.0.0.1:port/a.png")
    with pytest.raises(ValueError, match="only http"):
        quantize("file:///a.png")
