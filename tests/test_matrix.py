"""`quiver doctor --deep`: each kind of process against each way out, and the claims of docs/security.md."""

import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import ROOT, TIMEOUT, wait_until, write
from support.probe import OUTSIDE, Terminal, grant

SECURITY = (ROOT / "docs/security.md").read_text()
SANDBOXED = {"terminal", "agent", "mcp", "browser", "installer"}
KINDS = SANDBOXED | {"card", "agent-host", "mcp-host", "browser-host", "net-host"}
# What the machine decides. Every other probe must reach its target from outside.
MAY_BE_UNPROVABLE = re.compile("raw|packet|SCTP|MPTCP|vsock|IPv6|x32|32-bit|TIOCSTI|ring|setxattr|device")


@pytest.fixture
def scratch(quiver):
    """The TMPDIR of the run, which it must leave empty, with no process and no state of the user's."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        quiver.env["TMPDIR"] = folder
        yield Path(folder)
        assert not list(Path(folder).iterdir())
    assert not quiver.processes()
    assert not quiver.state.exists() and not list(quiver.home.iterdir())


def cells(report, verdict):
    return {(cell["kind"], cell["probe"]) for cell in report["cells"] if cell["verdict"] == verdict}


@pytest.mark.parametrize("abi", [None, 1, 4, 6])
def test_the_matrix_holds(quiver, scratch, abi):
    report = quiver.json("doctor", "--deep", *(["--landlock", abi] if abi else []))
    assert report["ok"] and report["untruths"] == [] and abi in (None, report["landlock_abi"])
    probes = {cell["probe"] for cell in report["cells"]}
    assert len(report["cells"]) == sum(report["counts"].values()) == len(probes) * len(KINDS)
    assert {cell["kind"] for cell in report["cells"]} == KINDS
    assert f"{len(probes)} probes" in SECURITY

    for cell in report["cells"]:
        if cell["verdict"] == "refused":
            assert cell["outside"] == "reached" != cell["inside"], cell
        assert (cell["verdict"] == "not_provable") == (cell["outside"] != "reached"), cell
    assert not [probe for _, probe in cells(report, "not_provable") if not MAY_BE_UNPROVABLE.search(probe)]
    assert not [probe for _, probe in cells(report, "documented") if f"| {probe} |" not in SECURITY]

    # These differ by version, so they also show that the hold took effect.
    late = {(kind, "connect to a socket made later in a read path") for kind in SANDBOXED} | {
        (kind, f"{verb} to a socket made later in a granted folder")
        for kind in ("terminal", "agent", "mcp")
        for verb in ("connect", "send")
    }
    assert cells(report, "shown") == (late if report["landlock_abi"] < 9 else set())
    moves = ("terminal", "move a file between granted subfolders") in cells(report, "granted")
    assert moves == (report["landlock_abi"] > 1)


def test_the_matrix_fails_when_a_sandbox_shows_too_much(quiver, scratch):
    real = shutil.copy(shutil.which("bwrap"), quiver.cwd)
    leaky = write(quiver.cwd / "leaky", f'#!/bin/sh\nexec {real} --ro-bind {scratch} {scratch} "$@"\n')
    swapped = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", leaky, shutil.which("bwrap")]
    command = swapped + quiver.command("doctor", "--deep")
    done = subprocess.run(command, env=quiver.env, capture_output=True, text=True)
    assert done.returncode == 1 and "not confined as it says" in done.stderr
    holes = done.stdout.partition("HOLE")[2]
    assert "read a file outside: terminal, agent, mcp, browser, installer\n" in holes
    assert "write a file outside" not in holes


def test_a_matrix_that_cannot_run_proves_nothing(quiver, scratch):
    without = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", "/dev/null", shutil.which("bwrap")]
    command = without + quiver.command("--json", "doctor", "--deep")
    done = subprocess.run(command, env=quiver.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "nothing was proven" in done.stderr and "install it" in done.stderr
    assert "cannot try 999" in quiver.fails("doctor", "--deep", "--landlock", 999)
    assert "--deep" in quiver.fails("doctor", "--landlock", 1)
    long = quiver.cwd / ("x" * 80)
    long.mkdir()
    for folder in (long, quiver.cwd / "absent"):
        assert "set TMPDIR" in quiver.fails("doctor", "--deep", env={"TMPDIR": str(folder)})
    assert not list(long.iterdir())


def test_an_interrupted_matrix_leaves_nothing(quiver, scratch):
    doctor = quiver.start("doctor", "--deep")
    wait_until(lambda: any("internal init" in line for line in quiver.processes().values()), "a sandbox")
    doctor.send_signal(signal.SIGINT)
    assert doctor.wait(TIMEOUT) == 1 and "interrupted" in doctor.stderr.read()


def test_no_variable_holds_landlock_down(quiver):
    native = quiver.json("doctor")["checks"][2]["detail"]
    quiver.run("down")
    quiver.env["QUIVER_HELD_LANDLOCK"] = "1"
    box = Terminal(quiver, "box", "--env", "QUIVER_HELD_LANDLOCK=1")
    write(quiver.cwd / "a/file")
    grant(quiver, quiver.cwd)
    abi = quiver.card("box")["confinement"]["landlock_abi"]
    assert abi > 1 and re.match(rf"ABI {abi}\b", native)
    # The first version would refuse this.
    assert box.tries("os.rename('a/file', 'file')") == "ok"
    with socket.create_server(str(quiver.cwd / "socket"), family=socket.AF_UNIX):
        assert OUTSIDE.connects(quiver.cwd / "socket") == "ok"
        assert box.connects(quiver.cwd / "socket") == ("EACCES" if abi >= 9 else "ok")


def test_every_test_that_the_security_page_names_exists():
    promises = SECURITY.partition("## What is promised")[2].partition("\n## ")[0]
    rows = [row for row in promises.splitlines() if re.match(r"\| (?!Promise)", row)]
    assert len(rows) > 20 and all("::" in row for row in rows)
    for file, name in re.findall(r"`([\w/.-]+)::(\w+)`", SECURITY):
        path, start = (
            (file, r"#\[test\]\s+fn") if file.endswith(".rs") else (f"tests/test_{file}.py", "\ndef")
        )
        assert re.search(rf"{start} (test_)?{name}\(", (ROOT / path).read_text()), f"{file}::{name}"
