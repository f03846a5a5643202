"""Quiver on another machine, through a real sshd that the tests start. See docs/server.md."""

import json
import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from support import ECHO_SERVER, TIMEOUT, Client, Stdio, wait_until
from support.openssh import serve_ssh
from support.page_socket import get
from support.tmux import Tmux
from support.web import free_port


@pytest.fixture
def ssh(quiver):
    return serve_ssh(quiver)


def remotely(ssh, *words, input=""):
    line = shlex.join(["quiver", *words])
    return subprocess.run([ssh, "server", line], input=input, capture_output=True, text=True, timeout=TIMEOUT)


def is_running(quiver, words):
    return any(words in line for line in quiver.processes().values())


def test_the_kernel_outlives_the_session_that_started_it_and_commands_pass_through(quiver, ssh):
    started = json.loads(remotely(ssh, "up", "--json").stdout)["pid"]
    assert remotely(ssh, "add", "terminal", "dev").returncode == 0
    ran = remotely(ssh, "exec", "dev", "--", "sh", "-c", "cat; echo $QUIVER_CARD; exit 7", input="piped to ")
    assert (ran.stdout, ran.returncode) == ("piped to dev\n", 7)
    assert "there is no card named gone" in remotely(ssh, "restart", "gone").stderr
    assert quiver.json("status")["pid"] == started
    assert remotely(ssh, "down").returncode == 0
    quiver.wait_ended()


def test_attach_works_and_a_lost_connection_ends_neither_the_card_nor_the_kernel(quiver, ssh):
    terminal = Tmux(quiver)
    # The kernel starts on this session's terminal, which is then hung up.
    terminal.enter(f"{ssh} -t server 'quiver add terminal dev && quiver attach dev'; echo exit=$?")
    terminal.wait_for("detaches")
    terminal.enter("kept=$((6 * 7)); echo set-$kept")
    terminal.wait_for("set-42")
    terminal.type("~.")
    terminal.wait_for("exit=255")
    wait_until(lambda: not is_running(quiver, "quiver attach"), "attach to end")

    terminal.enter(f"clear; {ssh} -t server quiver attach dev; echo exit=$?")
    terminal.wait_for("detaches")
    terminal.enter("echo still-$kept; stty size")
    terminal.wait_for("still-42\n24 80")
    terminal.press("C-]")
    terminal.wait_for("exit=0")
    assert len(quiver.log(op="kernel.start")) == 1


def test_a_client_calls_tools_through_quiver_mcp(quiver, ssh):
    quiver.run("add", "agent", "me", "--external")
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.run("connect", "me", "echo", "--allow")
    wire = Stdio([ssh, "server", "quiver", "mcp", "me"], quiver.env)
    quiver.cleanup.callback(wire.close)
    client = Client(wire).open()
    assert client.text("echo__echo", {"message": "from afar"}) == "from afar"
    assert len(quiver.log(op="call", from_="me", to="echo", verdict="allow")) == 1
    wire.close()
    wait_until(lambda: not is_running(quiver, "quiver mcp"), "quiver mcp to end")


def test_the_canvas_works_through_a_tunnel_on_another_port_and_ends_with_it(quiver, ssh, open_canvas):
    far, near = free_port(), free_port()
    session = subprocess.Popen(
        [ssh, "-tt", "-L", f"{near}:127.0.0.1:{far}", "server", f"quiver web --json --port {far}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    )
    quiver.cleanup.callback(session.wait)
    quiver.cleanup.callback(session.kill)
    link = json.loads(session.stdout.readline())["url"].replace(f":{far}/", f":{near}/")
    canvas = open_canvas(link)
    quiver.run("add", "note", "plan")
    quiver.run("call", "plan", "note_write", '{"text": "seen from afar"}')
    expect(canvas.card("plan")).to_contain_text("seen from afar")
    canvas.page.goto("about:blank")

    path = link[link.index("/?") :]
    assert get(link, path, Host=f"localhost:{near}").status == 200
    assert get(link, path, Host=f"server:{near}").status == 403
    for origin in (f"http://127.0.0.1:{far}", f"https://127.0.0.1:{near}"):
        assert get(link, path, Origin=origin).status == 403
    session.kill()
    wait_until(lambda: not is_running(quiver, "quiver web"), "quiver web to end")
    assert len(quiver.log(op="kernel.start")) == 1
