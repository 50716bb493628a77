"""The dashboard's folder, what it says of a series, and its preview."""

import http.client
import re
import signal
import subprocess

import pytest
from browsers import running
from projects import ABREAST

from abreast.errors import InputError
from abreast.history.dashboard.build import build_site
from abreast.history.dashboard.server import preview_server
from abreast.verdict.policy import Policy


def test_the_preview_serves_the_dashboard_alone_on_loopback(tmp_path):
    build_site([], tmp_path, Policy(), title="t")
    (tmp_path / "notes.txt").write_text("private")
    server = preview_server(tmp_path, 0)

    def status(path, **headers):
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request("HEAD", path, headers=headers)
        found = connection.getresponse().status
        connection.close()
        return found

    with running(server):
        assert server.server_address[0] == "127.0.0.1"
        assert [status(path) for path in ("/", "/data/overview.js?1", "/notes.txt", "/data/")] == [200, 200, 404, 404]
        assert status("/", Host="elsewhere.example") == 403
        with pytest.raises(InputError, match="name another with --port"):
            preview_server(tmp_path, server.server_port)


def test_a_preview_ends_with_ctrl_c_and_leaves_nothing(tracked, tmp_path, monkeypatch):
    tracked.nights([50] * 3)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = [*ABREAST, "site", "--store", tracked.store, "--serve", "--port", "0"]
    with subprocess.Popen(command, cwd=tracked.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "Made a dashboard of 1 series from 3 runs on 1 testbed.\n"
            connection = http.client.HTTPConnection(re.search(r"//(\S+)/", process.stdout.readline())[1])
            connection.request("GET", "/badge.svg")
            assert b"too few runs" in connection.getresponse().read()
            connection.close()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ([], 2, "name a folder with --out"),
        (["--out", "public", "--port", "80"], 2, "--port goes with --serve"),
        (["--out", "../results.json"], 2, "is a file"),
        (["--out", "../results.json/public"], 2, "cannot write to"),
        (["--out", "public", "other*"], 0, "No series matches other*"),
    ],
)
def test_what_the_command_says(tracked, flags, code, words):
    tracked.nights([50])
    tracked.file(50)
    result = tracked.call("site", *flags)
    assert result.code == code
    assert words in result.err
