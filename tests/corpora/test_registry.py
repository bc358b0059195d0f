import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab import load_corpus
from sentilab.corpora import download
from sentilab.corpora.registry import File
from sentilab.errors import InputError

CONTENT = b"fine\t1\nawful\t0\n"
CHECKSUM = "sha256:" + hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTILAB_CORPORA", str(tmp_path / "corpora"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tmp_path / "corpora" / "toy"


class ScriptedHandler(BaseHTTPRequestHandler):
    """Gives the server's responses in turn, and repeats the last: a status, a body, or a fault."""

    def do_GET(self):
        responses = self.server.responses
        response = responses.pop(0) if len(responses) > 1 else responses[0]
        if response == "silence":
            self.rfile.read()  # until the client hangs up
        elif isinstance(response, int):
            self.send_error(response)
        else:
            body = CONTENT if response == "cut off" else response
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:3] if response == "cut off" else body)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler) as http_server:
        http_server.responses = [CONTENT]
        threading.Thread(target=http_server.serve_forever, args=(0.01,)).start()
        yield http_server
        http_server.shutdown()


def build_file(server, **extra):
    url = f"http://127.0.0.1:{server.server_port}/served.txt"
    return File(path="toy/toy.txt", url=url, checksum=CHECKSUM, **extra)


def test_fetch_repeated_call_downloads_once_with_progress(directory, server, capsys):
    server.responses = [CONTENT, 404]
    assert build_file(server).fetch().read_bytes() == CONTENT
    assert "100%" in capsys.readouterr().err
    assert build_file(server).fetch() == directory / "toy.txt"


@pytest.mark.parametrize("fault", [503, 429, "cut off", b"<html>Busy</html>"])
def test_fetch_transient_error_is_retried(fault, directory, server):
    server.responses = [fault, fault, CONTENT]
    assert build_file(server).fetch().read_bytes() == CONTENT
    assert [path.name for path in directory.iterdir()] == ["toy.txt"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (404, "HTTP 404 Not Found"),
        (503, "HTTP 503 Service Unavailable"),
        ("cut off", "connection failed|checksum"),  # only urllib3 2 counts the bytes
        (CONTENT[:-3], "checksum"),
        (CONTENT.replace(b"1", b"0"), "checksum"),
    ],
)
def test_fetch_failed_download_names_cause_and_leaves_no_file(response, cause, directory, server):
    server.responses = [response]
    with pytest.raises(InputError, match=cause) as caught:
        build_file(server).fetch()
    for part in ("toy.txt", build_file(server).url, str(directory)):
        assert part in str(caught.value)
    assert not list(directory.iterdir())


def test_fetch_unresponsive_server_times_out(directory, server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", 0.1)
    server.responses = ["silence"]
    with pytest.raises(InputError, match="silent for 0.1 s"):
        build_file(server).fetch()


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_fetch_download_respects_umask(umask, mode, directory, server):
    before = os.umask(umask)
    try:
        path = build_file(server).fetch()
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == mode


def test_fetch_altered_local_file_raises_and_keeps_file(directory, server):
    directory.mkdir(parents=True)
    (directory / "toy.txt").write_bytes(b"mine")
    with pytest.raises(InputError, match="fails its checksum"):
        build_file(server).fetch()
    assert (directory / "toy.txt").read_bytes() == b"mine"


def test_fetch_repacked_checksum_applies_only_locally(directory, server):
    file = build_file(server, repacked="md5:" + hashlib.md5(b"repacked").hexdigest())
    server.responses = [b"repacked"]
    with pytest.raises(InputError, match="checksum"):
        file.fetch()
    (directory / "toy.txt").write_bytes(b"repacked")
    assert file.fetch() == directory / "toy.txt"


def test_fetch_missing_package_names_install_command():
    with pytest.raises(InputError, match="pip install absent-reviews"):
        File(path="a.csv", package="absent-reviews", checksum=CHECKSUM).fetch()


@given(st.binary(), st.binary())
def test_provide_existing_copy_is_not_replaced(tmp_path_factory, content, other):
    checksum = "sha256:" + hashlib.sha256(content).hexdigest()
    file = File(path="data/a.csv", package="absent-reviews", checksum=checksum)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTILAB_CORPORA", str(tmp_path_factory.mktemp("worker")))
        file.provide(content)
        file.provide(other)
        assert file.fetch().read_bytes() == content


def test_load_corpus_misspelt_name_suggests_nearest():
    with pytest.raises(InputError, match="Did you mean 'yelp-sentences'"):
        load_corpus("yelp-sentence")
