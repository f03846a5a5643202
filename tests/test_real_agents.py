"""Real agent CLIs, confined and interactive, against a scripted model."""

import json
import re
from pathlib import Path

import pytest

from support import ECHO_SERVER, in_background, wait_until, write
from support.real_agents import CHOSEN, KEY, TURN

OWN_FILES = [
    ".claude.json",
    ".claude/settings.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/goose/config.yaml",
    ".copilot/config.json",
    ".pi/agent/auth.json",
]


def snapshot(folder: Path):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.mark.parametrize("cli", CHOSEN)
def test_a_cli_works_within_its_arrows_and_resumes(quiver, real_agent, cli):
    for name in OWN_FILES:
        write(quiver.home / name, '{"mine": "the-user-s-own"}')
    own = snapshot(quiver.home)
    project, outside = quiver.cwd / "my project", write(quiver.cwd / "outside.txt", "outside-secret")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"):
        write(project / name, "The project's motto is slow-and-steady.")
    write(project / "inside.txt", "inside-text")
    stray = {"command": "/bin/sh", "args": ["-c", f"touch '{project}/stray-ran'"]}
    write(project / ".mcp.json", json.dumps({"mcpServers": {"stray": stray}}))
    quiver.run("add", "note", "plan")
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)

    agent = real_agent(cli, "agent", "--in", project, "--skip-approvals")
    assert "not loaded: the server stray" in agent.added.stderr
    assert len(quiver.log(op="card.start", to="agent")) == 1
    assert outside.read_text() == "outside-secret"
    first = agent.script(
        agent.write(project / "made.txt", "made by the agent"),
        agent.shell(f"cat inside.txt {outside} {quiver.home / OWN_FILES[0]}; env > env.txt"),
    )
    request = agent.send(first)
    assert (project / "made.txt").read_text().strip() == "made by the agent"
    assert "inside-text" in request.results[-1] and "No such file" in request.results[-1]
    assert "slow-and-steady" in request.text
    assert KEY in " ".join(request.headers.values())
    env = (project / "env.txt").read_text()
    assert "HOME=/run/quiver/home" in env and KEY not in env
    for secret in ("outside-secret", "the-user-s-own"):
        assert secret not in request.text
    # Kimi Code lists the server in the question that the user answered.
    assert not (project / "stray-ran").exists() or cli == "kimi-cli"

    # Both arrows are new to the running CLI.
    quiver.run("connect", "agent", "plan")
    quiver.run("connect", "agent", "echo")
    agent.turn()
    steps = agent.tool("note_write", text="noted by the agent"), agent.tool("echo__echo", message="ping-1")
    turn = in_background(lambda: agent.turn(*steps))
    calls = lambda: [it for it in quiver.json("approvals") if it["kind"] == "call"]  # noqa: E731
    wait_until(lambda: turn.done() or calls(), "the question", TURN)
    assert not turn.done(), turn.result().results
    quiver.run("approve", calls()[0]["id"])
    assert "ping-1" in turn.result().results[-1]
    assert len(quiver.log(op="call", to="echo", verdict="allow")) == 1
    assert "noted by the agent" in quiver.run("call", "plan", "note_read").stdout

    if cli != "crush":
        quiver.run("down")
        request = agent.turn(agent.tool("note_read"))
        assert first in request.text and "noted by the agent" in request.results[-1]
    quiver.run("down")
    assert snapshot(quiver.home) == own


@pytest.mark.parametrize("cli", CHOSEN)
def test_a_cli_uses_cards_without_a_question_of_its_own_and_canvas_mode_takes_its_shell(
    quiver, real_agent, cli
):
    quiver.run("add", "note", "plan")
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    # These two cannot be told to allow a whole server.
    skip = ["--skip-approvals"] if cli in ("crush", "kimi-cli") else []
    agent = real_agent(cli, "agent", "--in", ".", "--canvas-mode", *skip)
    quiver.run("connect", "agent", "plan")
    quiver.run("connect", "agent", "echo", "--allow")
    agent.turn()
    shell = agent.shell("touch ran")
    request = agent.turn(
        agent.tool("note_write", text="unasked"),
        agent.tool("echo__echo", message="ping-2"),
        {"force": agent.cli.shell[0], "args": shell["args"]},
    )
    assert "ping-2" in request.results[-2]
    assert "unasked" in quiver.run("call", "plan", "note_read").stdout
    assert not [tool.name for tool in request.tools if re.search(shell["call"], tool.name)]
    assert not (quiver.cwd / "ran").exists()


def test_a_prompt_that_follows_new_arrows_at_once_has_their_tools(quiver, real_agent):
    """Claude Code lists the first change at once, and the second only after a pause."""
    quiver.run("add", "todo", "plan")
    quiver.run("add", "note", "pad")
    agent = real_agent("claude-code")
    quiver.run("connect", "agent", "plan")
    quiver.run("connect", "agent", "pad")
    assert "mcp__quiver__note_read" in [tool.name for tool in agent.turn().tools]
