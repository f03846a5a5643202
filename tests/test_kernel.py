"""The kernel's own life: starting, stopping, keeping its state, and supervising its cards."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest

from support import ECHO_SERVER, write


def canvas(quiver):
    status = quiver.json("status")
    cards = [
        {key: card[key] for key in ("id", "workspace", "name", "kind", "command", "tools", "hosts")}
        for card in status["cards"]
    ]
    return cards, status["arrows"], status["workspaces"]


def test_the_canvas_is_as_it_was_after_a_restart(quiver):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.run("add", "note", "заметки")
    quiver.run("add", "note", "gone")
    quiver.run("add", "site", "web", "*.web.test:8443", "--workspace", "other")
    agent = quiver.agent()
    quiver.run("connect", "agent", "echo", "--allow", "--tools", "echo", "--for", "1h")
    quiver.run("connect", "agent", "заметки")
    quiver.run("connect", "agent", "gone")
    quiver.run("rm", "gone")
    agent.builtin.text("note_write", {"text": "kept"})
    before, pid = canvas(quiver), quiver.json("status")["pid"]

    quiver.run("down")
    assert quiver.processes() == {}
    assert canvas(quiver) == before and quiver.json("status")["pid"] != pid
    assert agent.stdio.text("echo__echo", {"message": "again"}) == "again"
    assert agent.stdio.text("note_read") == "kept"


def test_a_new_card_inherits_nothing_from_its_namesake(quiver):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.sh("echo", "mkdir -p ~/a/b && touch ~/a/b/c && chmod 500 ~/a/b && chmod 0 ~/a")
    agent = quiver.agent()
    quiver.run("connect", "agent", "echo", "--allow")
    quiver.run("rm", "echo")
    assert list((quiver.state / "homes").iterdir()) == []
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    agent.third_party.refused("echo__echo", {"message": "x"})


def test_only_the_owner_can_open_the_state_and_the_socket(quiver):
    quiver.state.mkdir(mode=0o755)
    quiver.agent()
    modes = [
        stat.S_IMODE((quiver.state / name).stat().st_mode) for name in (".", "kernel.sock", "secrets.json")
    ]
    assert modes == [0o700, 0o600, 0o600]
    assert "belongs to another user" in quiver.fails("status", env={"QUIVER_HOME": "/usr/share"})


def test_no_state_is_begun_among_the_user_s_own_files(quiver):
    mine = write(quiver.state / "homes/1/plan.txt", "mine")
    quiver.state.chmod(0o755)
    for command in (["ls"], ["add", "terminal", "shell"], ["up", "--foreground"], ["restore", mine]):
        assert "other files, such as homes" in quiver.fails(*command)
    assert os.listdir(quiver.state) == ["homes"] and mine.read_text() == "mine"
    assert stat.S_IMODE(quiver.state.stat().st_mode) == 0o755


def test_commands_started_together_share_one_kernel(quiver):
    adds = [quiver.start("add", "note", f"n{n}") for n in range(8)]
    assert [(add.wait(), add.stderr.read()) for add in adds] == [(0, "")] * 8
    assert len(quiver.json("ls")) == 8
    assert len(quiver.log(op="kernel.start")) == 1


def test_a_state_folder_may_be_deep_and_have_spaces(quiver):
    quiver.state = quiver.state / ("очень глубоко " * 8)
    quiver.env["QUIVER_HOME"] = str(quiver.state)
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    assert quiver.run("call", "echo", "echo", '{"message": "deep"}').stdout == "deep\n"


def test_the_kernel_stops_when_its_state_is_deleted(quiver):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    shutil.rmtree(quiver.state, ignore_errors=True)
    quiver.wait_ended()


def test_a_newer_format_is_refused_and_left_alone(quiver):
    quiver.run("add", "note", "pad")
    quiver.run("down")

    def format_version(change=""):
        with closing(sqlite3.connect(quiver.state / "canvas.db")) as db:
            return db.execute(f"PRAGMA user_version {change}").fetchone()

    assert format_version() == (1,)
    format_version("= 2")
    assert "install a newer Quiver" in quiver.fails("ls")
    assert format_version() == (2,)
    format_version("= 1")
    assert quiver.card("pad")["kind"] == "note"


def test_a_damaged_database_is_named_and_the_log_rebuilds_the_canvas(quiver):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.agent()
    quiver.run("connect", "agent", "echo")
    before = canvas(quiver)
    quiver.run("down")
    for path in quiver.state.glob("canvas.db*"):
        path.write_text("not a database" * 1000)
    assert "canvas.db" in quiver.fails("ls")
    (quiver.state / "canvas.db").unlink()
    assert canvas(quiver) == before


@pytest.mark.parametrize("victim", ["pid", "host_pids"])
def test_a_killed_card_comes_back_and_no_other_is_touched(quiver, victim):
    for name in ("echo", "bystander"):
        quiver.run("add", "mcp", name, "--", *ECHO_SERVER)
    bystander, pid = quiver.card("bystander")["pid"], quiver.card("echo")[victim]
    os.kill(pid if victim == "pid" else pid[0], signal.SIGKILL)
    assert quiver.wait_card("echo", state="ready", restarts=1)["problem"]["reason"]
    assert quiver.run("call", "echo", "echo", '{"message": "back"}').stdout == "back\n"
    assert quiver.card("bystander")["pid"] == bystander


def test_a_server_that_cannot_start_is_given_up_until_it_gets_what_it_lacks(quiver):
    needed = quiver.cwd / "data" / "settings"
    needed.parent.mkdir()
    needed.touch()
    script = f"cat {needed} && exec {' '.join(ECHO_SERVER)}"
    refusal = quiver.fails("add", "mcp", "srv", "--read", ECHO_SERVER[1], "--", "sh", "-c", script)
    assert f"it needs {needed}" in refusal and "No such file" in refusal
    assert quiver.wait_card("srv", state="failed")["restarts"] == 4
    quiver.run("add", "folder", "data", needed.parent)
    quiver.run("connect", "srv", "data", "--read-only")
    assert quiver.wait_card("srv", state="ready")["tools"] == ["srv__echo"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["add", "note", "pad"], "already a note card named pad"),
        (["add", "note", "a b"], "cannot be a name"),
        (["add", "mcp", "a__b", "--", *ECHO_SERVER], "cannot prefix tool names"),
        (["add", "mcp", "x", "--", "no-such-program"], "no-such-program"),
        (["add", "mcp", "x", "--env", "A", "--", *ECHO_SERVER], "NAME=VALUE"),
        (["add", "mcp", "x", "--secret", "K=hunter22", "--", *ECHO_SERVER], "only the name"),
        (["add", "mcp", "x", "--secret", "K", "--", *ECHO_SERVER], "must hold the value of K"),
        (["add", "folder", "x", "../state/log"], "Quiver's own folder"),
        (["connect", "pad", "nobody"], "no card named nobody"),
        (["connect", "pad", "pad"], "two different cards"),
        (["connect", "pad", "pad", "--for", "soon"], "--for"),
        (["disconnect", "pad", "pad"], "no arrow"),
        (["rm", "nobody"], "`quiver ls`"),
        (["endpoint", "pad"], "--external"),
        (["mcp", "pad"], "only agents"),
        (["deny", "7"], "`quiver approvals`"),
        (["call", "pad", "note_write", "[]"], "one JSON object"),
        (["call", "pad", "note_write", "{}"], "missing field `text`"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(quiver, command, cause):
    quiver.run("add", "note", "pad")
    before = canvas(quiver)
    refusal = quiver.fails(*command)
    assert cause in refusal and "hunter22" not in refusal
    assert canvas(quiver) == before


def test_every_command_has_help_and_a_completion(quiver):
    listing = quiver.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines() if not line.startswith("   ")]
    assert {"up", "add", "connect", "log", "why"} <= set(commands)
    for command in set(commands) - {"help"}:
        assert not quiver.run(command, "--help").stdout.startswith("Usage"), f"{command} has no description"
    complete = 'COMP_WORDS=(quiver disc); COMP_CWORD=1; _quiver quiver disc quiver; echo "$COMPREPLY"'
    script = quiver.run("completions", "bash").stdout + complete
    assert subprocess.check_output(["bash"], input=script, text=True) == "disconnect\n"
    assert all("disconnect" in quiver.run("completions", shell).stdout for shell in ("zsh", "fish"))
    assert quiver.processes() == {}
