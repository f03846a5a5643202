"""Canvas mode: what an agent can do to the canvas unasked, and what it must ask for."""

import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import ECHO_SERVER, in_background, wait_until
from support.fake_agent import FakeAgent
from support.lead import Lead

CANVAS_TOOLS = {
    "canvas_spawn_card",
    "canvas_list",
    "canvas_connect",
    "canvas_disconnect",
    "canvas_remove_card",
}


@pytest.fixture
def lead(quiver):
    (quiver.cwd / "file").write_text("shared")
    quiver.run("add", "folder", "work", ".")
    quiver.run("add", "agent", "lead", "--canvas-mode", "--in", ".", "--yes", "--", "/bin/cat")
    return Lead(quiver)


def arrows(quiver):
    return {(arrow["from"], arrow["to"]): arrow for arrow in quiver.json("status")["arrows"]}


def reads(quiver, card, path):
    return quiver.run("exec", card, "--", "/bin/cat", path, check=False).stdout


def spawn(client, kind, name):
    return json.loads(client.text("canvas_spawn_card", {"kind": kind, "name": name}))


def test_the_switch_changes_tools_and_instructions_at_once(quiver, agent):
    client = agent.builtin
    assert not CANVAS_TOOLS & set(client.names())
    quiver.run("set", "agent", "--canvas-mode", "on")
    wait_until(lambda: CANVAS_TOOLS <= set(client.names()), "the canvas tools")
    assert (
        "journal"
        in next(tool for tool in client.tools() if tool["name"] == "canvas_spawn_card")["description"]
    )
    assert spawn(client, "note", "My journal") == {"status": "done", "name": "My-journal"}
    client.text("note_append", {"card": "My-journal", "text": "began"})
    assert spawn(client, "note", "My journal")["name"] == "My-journal-2"
    assert quiver.card("My-journal")["maker"] == "agent"
    assert len(quiver.log(from_="agent", op="card.add", verdict="allow")) == 2

    quiver.run("set", "agent", "--canvas-mode", "off")
    wait_until(lambda: not CANVAS_TOOLS & set(client.names()), "the canvas tools to go")
    assert "no arrow gives" in client.refused("canvas_spawn_card", {"kind": "note"})
    assert "began" in client.text("note_read", {"card": "My-journal"})
    assert "only agents" in quiver.fails("set", "My-journal", "--canvas-mode", "on")


def test_a_spawned_terminal_has_the_agents_folders_and_sites_or_fewer_and_loses_them_with_it(quiver, lead):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(204)
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    quiver.cleanup.callback(server.shutdown)
    quiver.run("add", "site", "web", f"127.0.0.1:{server.server_port}")
    quiver.run("connect", "lead", "web")
    fetch = f"curl -s -o /dev/null -w %{{http_code}} http://127.0.0.1:{server.server_port}/ || true"
    file = quiver.cwd / "file"

    lead.spawn("agent", "helper", canvas_mode=True)
    Lead(quiver, "helper").spawn("terminal", "deep")
    lead.spawn("terminal", "bare", share=[])
    assert (reads(quiver, "deep", file), quiver.sh("deep", fetch).stdout) == ("shared", "204")
    assert (reads(quiver, "bare", file), quiver.sh("bare", fetch).stdout) == ("", "000")
    assert "holds no folder or site" in lead.refused("canvas_spawn_card", kind="terminal", share=["helper"])
    assert lead.connect("bare", "work", read_only=True)["status"] == "done"
    assert "shared" in lead.call("terminal_run", card="bare", command=f"cat {file}")

    quiver.sh("deep", f"touch {quiver.cwd}/written")
    quiver.run("connect", "lead", "work", "--read-only")
    assert quiver.sh("deep", f"touch {quiver.cwd}/again", check=False).returncode != 0
    quiver.run("disconnect", "lead", "work")
    quiver.run("disconnect", "lead", "web")
    assert (reads(quiver, "deep", file), quiver.sh("deep", fetch).stdout) == ("", "000")
    assert set(arrows(quiver)) == {("lead", "helper"), ("helper", "deep"), ("lead", "bare")}
    assert len(quiver.log(from_="@quiver", to="deep", op="arrow.remove")) == 2


def test_what_is_not_held_becomes_a_request_that_shows_what_it_would_open(quiver, lead, tmp_path):
    (tmp_path / "key").write_text("private")
    quiver.run("add", "terminal", "mine", "--in", tmp_path, "--yes")
    quiver.run("add", "note", "plan")
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.run("connect", "lead", "plan", "--read-only")
    quiver.run("connect", "lead", "echo")
    lead.spawn("agent", "helper")
    helper = Lead(quiver, "helper")
    assert "no arrow gives" in helper.refused("note_read")

    assert [lead.connect("helper", card)["status"] for card in ["plan", "echo"]] == ["done", "done"]
    helper.call("note_read")
    assert "no arrow gives" in helper.refused("note_write", text="x")
    assert arrows(quiver)["helper", "echo"]["terms"]["ask"]

    pending = lead.connect("helper", "mine")
    assert pending["status"] == "pending" and str(tmp_path) not in json.dumps(
        [pending, lead.call("canvas_list")]
    )
    assert lead.connect("helper", "mine")["request"] == pending["request"]
    [request] = quiver.json("approvals")
    assert any(str(tmp_path) in step["gives"] for step in request["opens"])
    assert str(tmp_path) in quiver.run("approvals").stdout
    assert "no arrow gives" in helper.refused("terminal_run", command="true")
    quiver.run("approve", request["id"])
    assert "private" in helper.call("terminal_run", command="cat key")
    assert "did not draw" in lead.refused("canvas_disconnect", **{"from": "helper", "to": "mine"})

    folder = next(to for (card, to) in arrows(quiver) if card == "mine")
    quiver.run("deny", lead.connect("lead", folder)["request"])
    assert reads(quiver, "lead", tmp_path / "key") == ""
    quiver.run("approve", lead.connect("lead", folder)["request"], "--yes")
    assert reads(quiver, "lead", tmp_path / "key") == "private" and not quiver.card("lead")["restart_owed"]


def test_an_agent_removes_only_what_it_made(quiver, lead):
    quiver.run("add", "note", "users")
    quiver.run("connect", "lead", "users")
    lead.spawn("agent", "helper", canvas_mode=True)
    Lead(quiver, "helper").spawn("todo", "steps")
    lead.spawn("note", "taken")
    quiver.run("disconnect", "lead", "taken")
    assert "did not spawn" in lead.refused("canvas_remove_card", name="users")
    assert "did not spawn" in Lead(quiver, "helper").refused("canvas_remove_card", name="lead")
    assert "no longer held" in lead.refused("canvas_remove_card", name="taken")
    assert lead.connect("lead", "taken")["status"] == "pending"
    assert "only the user adds a folder" in lead.refused("canvas_spawn_card", kind="folder", name="root")
    lead.call("canvas_remove_card", name="helper")
    assert {card["name"] for card in quiver.json("status")["cards"]} == {"work", "lead", "users", "taken"}
    assert len(quiver.log(from_="lead", op="card.remove", verdict="deny")) == 2
    assert len(quiver.log(from_="lead", op="card.add", verdict="deny")) == 1


def test_the_mode_goes_off_for_the_whole_team_and_a_dead_helper_is_a_tool_error(quiver, lead):
    lead.spawn("agent", "one", canvas_mode=True)
    Lead(quiver, "one").spawn("agent", "two", canvas_mode=True)
    Lead(quiver, "two").spawn("agent", "three", canvas_mode=True)
    assert "3 levels" in Lead(quiver, "three").refused("canvas_spawn_card", kind="note")
    quiver.run("set", "lead", "--canvas-mode", "off")
    assert not any(card["canvas_mode"] for card in quiver.json("status")["cards"])

    FakeAgent(quiver).add()
    quiver.run("connect", "lead", "fake")
    waiting = in_background(lambda: lead.refused("agent_send", card="fake", text="slow", wait=True))
    wait_until(lambda: quiver.card("fake")["activity"]["status"] == "working", "the turn")
    os.kill(quiver.card("fake")["host_pids"][0], signal.SIGKILL)
    assert "stopped before it answered" in waiting.result(60)


def test_derived_arrows_and_their_sources_outlive_a_restart(quiver, lead):
    lead.spawn("terminal", "shell")
    quiver.run("down")
    assert reads(quiver, "shell", quiver.cwd / "file") == "shared"
    quiver.run("connect", "lead", "work", "--for", "1s")
    wait_until(lambda: set(arrows(quiver)) == {("lead", "shell")}, "both arrows to expire")


def test_spawning_without_end_meets_a_limit_and_tells_the_user(quiver, agent):
    quiver.run("set", "agent", "--canvas-mode", "on")
    client = agent.builtin
    for _ in range(24):
        spawn(client, "sticky", "one")
    assert "24 spawned cards" in client.refused("canvas_spawn_card", {"kind": "sticky"})
    for _ in range(47):
        client.text("canvas_remove_card", {"name": "one"})
        spawn(client, "sticky", "one")
    client.text("canvas_remove_card", {"name": "one"})
    assert "limit of 120 changes" in client.refused("canvas_spawn_card", {"kind": "sticky"})
    notices = quiver.json("approvals")
    assert [notice["kind"] for notice in notices] == ["notice", "notice"]
    quiver.run("approve", notices[0]["id"])
    assert len(quiver.json("approvals")) == 1


def test_a_loop_of_prompts_waits_for_the_user(quiver, agent):
    fake = FakeAgent(quiver).add()
    quiver.run("connect", "agent", "fake")
    for number in range(40):
        agent.builtin.text("agent_send", {"text": f"round {number}", "wait": True})
    held = agent.builtin.start("agent_send", {"text": "once more", "wait": True})
    [question] = wait_until(lambda: quiver.json("approvals"), "the question")
    assert "may be a loop" in question["summary"] and len(fake.taken()) == 40
    quiver.run("approve", question["id"])
    assert not held.result(60).get("isError")
    agent.builtin.text("agent_send", {"text": "and on", "wait": True})


def test_pause_stops_a_card_with_its_team_where_it_stands(quiver, lead):
    def count(card):
        return len((quiver.cwd / card).read_text())

    def ticks(card):
        before = count(card)
        wait_until(lambda: count(card) > before + 5, f"{card} to count")

    lead.spawn("terminal", "team")
    quiver.run("add", "terminal", "apart", "--in", ".", "--yes")
    for card in ["team", "apart"]:
        (quiver.cwd / card).touch()
        command = f"sh -c 'while :; do echo >> {card}; sleep 0.02; done'"
        quiver.run("call", card, "terminal_run", json.dumps({"command": command, "timeout_seconds": 1}))
    pid = quiver.card("team")["pid"]

    assert quiver.run("pause", "lead").stdout.split("\n")[:2] == ["paused lead", "paused team"]
    stood = count("team")
    ticks("apart")
    assert count("team") == stood
    assert "is paused" in quiver.fails("call", "team", "terminal_read")
    assert "is paused" in lead.refused("canvas_spawn_card", kind="note")
    quiver.run("resume", "lead")
    ticks("team")
    assert "Stopped" not in quiver.run("call", "team", "terminal_read").stdout
    assert (quiver.card("team")["pid"], quiver.card("team")["restart_owed"]) == (pid, False)

    quiver.run("pause")
    quiver.run("down")
    assert quiver.wait_card("apart", state="failed")["paused"]
    quiver.run("resume")
    quiver.wait_card("apart", state="ready")


def test_the_gate_of_a_cli_closes_at_once(quiver):
    quiver.run("add", "agent", "cli", "--yes", "--", "/bin/cat")
    assert quiver.sh("cli", "quiver gate").stdout == "{}\n"
    quiver.run("set", "cli", "--canvas-mode", "on")
    refused = quiver.sh("cli", "quiver gate", check=False)
    assert refused.returncode == 2 and "terminal or browser card" in refused.stderr
    wait_until(lambda: quiver.log("--denied", from_="cli"), "its record")
