"""Two versions at one state, and the kernel in the foreground."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support import ECHO_SERVER, TIMEOUT, wait_until
from support.page_socket import PageSocket
from support.small_cli import install, starts


def version_of(binary):
    return subprocess.check_output([binary, "--version"], text=True).split()[1]


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    """The same program with the same protocol, whose version starts with a 9."""
    ours, copy = Path(os.environ["QUIVER_BIN"]), tmp_path_factory.mktemp("newer") / "quiver"
    version = version_of(ours).encode()
    copy.write_bytes(ours.read_bytes().replace(version, b"9" + version[1:]))
    copy.chmod(0o755)
    assert version_of(copy).encode() == b"9" + version[1:]
    yield str(copy)
    copy.unlink()


def test_an_upgrade_under_a_running_kernel_is_noticed_and_agents_resume(quiver, newer):
    old, new = version_of(quiver.binary), version_of(newer)
    os.link(quiver.binary, quiver.home / "quiver")
    quiver.binary = str(quiver.home / "quiver")
    install(quiver)
    quiver.run("add", "agent", "a", "--cli", "small")
    page = PageSocket(json.loads(quiver.start("web", "--json").stdout.readline())["url"])
    before = quiver.json("status")
    os.link(newer, quiver.home / "unpacked")
    os.replace(quiver.home / "unpacked", quiver.binary)

    done = quiver.run("status", "--json")
    assert json.loads(done.stdout)["version"] == old
    [note] = done.stderr.splitlines()
    assert old in note and new in note and "quiver up --upgrade" in note
    # The old kernel still hears hooks, and starts hosts and sandboxes from its own program.
    assert quiver.run("send", "a", "hello", "--wait").stderr.count("--upgrade") == 1
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    assert quiver.sh("echo", "/run/quiver/bin/quiver --version").stdout.split()[1] == old
    page.order(1, {"Run": {"workspace": None, "arguments": ["up"], "input": ""}})
    ran = wait_until(lambda: isinstance(event := page.event(1), dict) and event)["Ran"]
    assert json.loads(ran["stdout"])["pid"] == before["pid"]

    upgraded = quiver.json("up", "--upgrade")
    assert (upgraded["replaced"], upgraded["version"]) == (old, new) and upgraded["pid"] != before["pid"]
    assert quiver.run("send", "a", "again", "--wait").stderr == ""
    assert [start["args"][1:] for start in starts(quiver, "a")] == [[], ["--resume", "talk-1"]]
    assert quiver.json("up", "--upgrade") == {**upgraded, "replaced": None}
    assert [record["reason"] for record in quiver.log(op="kernel.start")] == [old, new]
    quiver.run("log", "verify")
    page.close()


def test_an_older_version_takes_over_only_when_told_to(quiver, newer):
    older, quiver.binary = quiver.binary, newer
    quiver.run("add", "note", "pad")
    pid, quiver.binary = quiver.json("up")["pid"], older
    assert "use the newer" in quiver.run("ls").stderr
    assert "--downgrade" in quiver.fails("up", "--upgrade", "--yes")
    assert quiver.json("up")["pid"] == pid
    quiver.run("down")
    for command in (["ls"], ["up", "--upgrade"], ["up", "--foreground"]):
        assert "--downgrade" in quiver.fails(*command)
    assert quiver.processes() == {}
    assert quiver.json("up", "--downgrade")["version"] == version_of(older)
    quiver.run("down")
    assert quiver.card("pad")["kind"] == "note"


def test_a_newer_format_is_left_alone_with_its_kernel(quiver, newer):
    older, quiver.binary = quiver.binary, newer
    pid, quiver.binary = quiver.json("up")["pid"], older
    with closing(sqlite3.connect(quiver.state / "canvas.db", TIMEOUT)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format 99" in quiver.fails("up", "--downgrade")
    assert quiver.json("up")["pid"] == pid
    assert (quiver.state / "kernel.lock").read_text() == version_of(newer)


def test_a_newer_version_s_backup_or_earlier_state_is_taken_only_when_told_to(quiver, newer, make_quiver):
    other, quiver.binary = make_quiver(), newer
    quiver.run("add", "note", "pad")
    archive = quiver.cwd / "state.tar"
    quiver.run("backup", archive)
    refusal = other.fails("restore", archive, "--yes")
    assert version_of(newer) in refusal and "--downgrade" in refusal
    assert not (other.state / "canvas.db").exists()
    other.run("restore", archive, "--downgrade")
    assert other.card("pad")["kind"] == "note"

    earlier = quiver.json("restore", archive, "--yes")["earlier"]
    assert "--downgrade" in other.fails("ls", env={"QUIVER_HOME": earlier})

    # A restored state is of the version that restored it, whichever had the folder before.
    other.run("backup", "older.tar")
    other.run("down")
    other.binary, quiver.binary = newer, other.binary
    other.run("restore", archive, "--yes")
    assert "--downgrade" in quiver.fails("ls", env={"QUIVER_HOME": str(other.state)})
    quiver.run("restore", other.cwd / "older.tar", "--yes")
    assert quiver.card("pad")["kind"] == "note"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_kernel_in_the_foreground_runs_until_it_is_told_to_stop(quiver, ending):
    kernel = quiver.start("up", "--foreground", "--json", env={**quiver.env, "QUIVER_HOME": "../state"})
    assert json.loads(kernel.stdout.readline())["pid"] == kernel.pid
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    assert f"running already (pid {kernel.pid})" in quiver.run("up", "--foreground").stdout
    kernel.send_signal(ending)
    assert (kernel.wait(TIMEOUT), kernel.stderr.read(), quiver.processes()) == (0, "", {})
    assert len(quiver.log(op="kernel.stop")) == 1


def test_a_kernel_in_the_foreground_fails_with_the_cause(quiver):
    quiver.state.mkdir()
    (quiver.state / "canvas.db").write_text("not a database" * 1000)
    assert "canvas.db" in quiver.fails("up", "--foreground")
