"""HTTP's answers, from a server on loopback, and the secrets in URLs."""

import contextlib
import http.server
import io
import threading
import traceback
import zipfile
from pathlib import Path

import pytest

from covey.cli.main import run
from covey.tables.read.locations import naming_read_failures, secrets_in
from covey.tables.read.table import open_table
from covey.tables.store.origins import Input
from covey.wording import redacted, without_credentials

SECRET = "hunter2"
CSV = ("a,b\n" + "".join(f"{n % 7}.5,{n * n % 31}.25\n" for n in range(40))).encode()
SIGNED = "/blob?name=attachment%3B+filename*%3DUTF-8%27%27a.csv&Credential=K%2F2026&Signature=x"
ANSWERS = {
    "/signed": (302, {"Location": SIGNED}),
    "/careless": (302, {"Location": "/my file.csv"}),
    "/long-header": (200, {"Content-Security-Policy": "a" * 9000}),
    "/loop": (302, {"Location": "/loop"}),
    "/nowhere": (302, {}),
    "/to-missing": (302, {"Location": f"/missing?{SECRET}"}),
    "/missing": (404, {}),
    "/accepted": (202, {}),
    "/busy": (503, {"Retry-After": "0"}),
    "/busy-once": (429, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
    "/busy-all-day": (503, {"Retry-After": "86400"}),
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers = ANSWERS.get(self.path.partition("?")[0], (200, {}))
        if self.path == "/busy-once" and self.path in self.server.asked:
            status = 200
        self.server.asked.append(self.path)
        self.send_response(status)
        for name, value in {"Content-Length": len(CSV), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(CSV if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.host = [], f"127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(
    "asked",
    [
        ["/signed", SIGNED],
        ["/careless", "/my%20file.csv"],
        ["/long-header"],
        ["/a.csv?$select=x::number"],
        ["/busy-once", "/busy-once"],
    ],
)
def test_what_other_clients_read_is_read(server, asked):
    assert open_table(f"http://{server.host}{asked[0]}").schema.names == ["a", "b"]
    assert server.asked == asked


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_a_cache_before_a_web_address(server, cache):
    table = open_table(f"{cache}::http://{server.host}/a.csv?token={SECRET}")
    assert table.name == f"{cache}::http://{server.host}/a.csv"
    assert sum(map(len, table.batches())) == 40


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ("loop", "redirects too many times"),
        ("nowhere", "302 Found"),
        ("to-missing", "404 Not Found"),
        ("accepted", "202 Accepted"),
        ("busy", "503 Service Unavailable"),
        ("busy-all-day", "503 Service Unavailable"),
    ],
)
def test_a_failure_gives_its_cause(server, route, cause):
    with pytest.raises(OSError, match=f"/{route}: the server .*{cause}"):
        open_table(f"http://{server.host}/{route}")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://host:81/a.csv?user=ann@corp.example&token=S", "https://host:81/a.csv"),
        ("https://ann:p@S@host/a.csv", "https://host/a.csv"),
        ("HTTPS://S@host/my file.csv?S", "HTTPS://host/my file.csv"),
        ("https://host/a.csv#access_token=S", "https://host/a.csv"),
        ("https://host/a.csv?x=y::s3://S", "https://host/a.csv"),
        ("https://ann:S@[::1]:81/a@b.csv", "https://[::1]:81/a@b.csv"),
        ("s3://key:S/S@bucket/a.csv", "s3://..."),
        ("https://ann:[S@host/a.csv", "https://..."),
        ("abfs://sales@account/a.csv?sv=1&sig=S", "abfs://sales@account/a.csv"),
        ("abfs://sales:S@account/a.csv", "abfs://account/a.csv"),
        ("zip://?.csv::filecache::sftp://ann:S@host/a", "zip://?.csv::filecache::sftp://host/a"),
        ("simplecache::https://host/a.csv?S", "simplecache::https://host/a.csv"),
        ("s3://bucket/year=202?/month=1/#1.csv", None),
        ("file:///data/a@b.csv", None),
        ("data/why?x=1#2@3.csv", None),
    ],
)
def test_what_is_shown_of_a_url(url, shown):
    assert without_credentials(url) == (shown or url)


def test_a_message_keeps_all_but_its_secrets():
    said = "http://host:81/a.csv has no column 'a@b?'. Nor has s3://key:S@bucket/b.csv"
    assert redacted(said) == said.replace("key:S@", "")


@pytest.mark.parametrize(
    ("url", "options"),
    [
        (f"s3://key:{SECRET}/more@bucket/a.csv", {}),
        (f"https://host/a.csv?{SECRET}", {}),
        ("https://host/a.csv#token=hunter%32", {}),
        ("s3://bucket/a", {"AWS_SECRET_ACCESS_KEY": SECRET}),
        ("filecache::s3://bucket/a", {"s3": {"client_kwargs": {"aws_session_token": SECRET}}}),
        ("https://host/a.csv", {"headers": {"X-Login": SECRET}}),
    ],
)
def test_a_librarys_error_is_passed_on_without_secrets(url, options):
    with (
        pytest.raises(OSError, match=r"'\*\*\*' is wrong"),
        naming_read_failures("a.csv", secrets_in(url, options)),
    ):
        raise RuntimeError(f"{SECRET!r} is wrong")


@pytest.mark.parametrize("form", ["http://ann:{}/x@HOST/a.csv", "http://ann:{}@HOST/missing"])
@pytest.mark.parametrize("given_as", [str, Path, "simplecache::{}".format])
def test_a_traceback_holds_no_secret(server, form, given_as):
    url = given_as(form.format(SECRET).replace("HOST", server.host))
    with pytest.raises((OSError, ValueError)) as caught:
        open_table(url)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_no_output_holds_a_secret(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    url = f"http://ann:p@{SECRET}@{server.host}/export.csv?{SECRET}&user=a@{SECRET}#{SECRET}"
    assert run(["cluster", url, "-k2"]) == 0
    assert run(["predict", url, url]) == 1  # A model cannot be a URL.
    assert [path.name for path in tmp_path.iterdir()] == ["export-groups"]
    written = [path.read_bytes() for path in Path("export-groups").iterdir()]
    with zipfile.ZipFile(io.BytesIO(Path("export-groups/profile.xlsx").read_bytes())) as workbook:
        written += map(workbook.read, workbook.namelist())
    assert SECRET.encode() not in b"".join([*written, "".join(capsys.readouterr()).encode()])


def test_an_origin_follows_the_place_and_not_the_login(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(CSV)

    def origin(url):
        return Input.of([url], open_table(path)).origin(tmp_path)

    assert origin("abfs://sales@account/a.csv") != origin("abfs://staff@account/a.csv")
    assert origin("https://host/a?id=1") != origin("https://host/a?id=2")
    assert origin("https://ann:x@host/a?id=1&sig=x") == origin("https://host/a?id=1&sig=y#z")
