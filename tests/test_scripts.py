"""The scripts that build Quiver and then run it."""

import subprocess
from pathlib import Path

import pytest

from support import ECHO_SERVER, ROOT, write
from support.web import OPENER


@pytest.fixture
def script(quiver, tmp_path):
    """Starts a script, with a cargo that talks, reads its input, and leaves the binary under test."""
    release = tmp_path / "release"
    write(release / "cargo", f"#!/bin/sh\necho Compiling\ncat >/dev/null\nln -sf {quiver.binary} {release}\n")
    write(release / "npm", "#!/bin/sh\necho Bundling\ncat >/dev/null\n")
    usual = {**quiver.env, "PATH": f"{release}:{quiver.env['PATH']}", "CARGO_TARGET_DIR": str(tmp_path)}

    def start(name, *words, **env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = quiver.mark.command(ROOT / "scripts" / name, *words)
        process = subprocess.Popen(command, env={**usual, **env}, cwd=quiver.cwd, text=True, **pipes)
        quiver.cleanup.callback(process.wait)
        quiver.cleanup.callback(process.kill)
        return process

    return start


def test_run_keeps_the_callers_folder_input_and_output(quiver, script):
    write(quiver.cwd / "my server.py", Path(ECHO_SERVER[1]).read_text())
    run = script("run", "--json", "add", "mcp", "echo", "--secret", "KEY", "--", "python3", "my server.py")
    printed, said = run.communicate("a-long-secret\n")
    assert run.returncode == 0, said
    assert printed.startswith("{") and "Compiling" in said
    assert quiver.card("echo")["secrets"] == ["KEY"]


def test_run_alone_serves_the_canvas_where_there_is_no_display(script):
    link = script("run", QUIVER_UI=str(ROOT / "ui/dist")).stdout.readline().strip()
    assert link.startswith("http://127.0.0.1:")
    with OPENER.open(link) as page:
        assert b"<title>Quiver" in page.read()


def test_run_alone_opens_the_window_with_the_quiver_that_it_built(script, tmp_path):
    write(tmp_path / "desktop/release/quiver-desktop", "#!/bin/sh\ncommand -v quiver\n")
    assert script("run", DISPLAY="unused").communicate()[0] == f"{tmp_path}/release/quiver\n"
