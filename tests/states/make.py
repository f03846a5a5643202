"""Makes a state folder for tests/test_states.py, and a record of what commands print of it.

    QUIVER_BIN=target/debug/quiver /usr/bin/python3 tests/states/make.py NAME

Run it for each release that stores something new. What is committed is never made again.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from support import PYTHON, Quiver, write  # noqa: E402
from support.community import add_card  # noqa: E402

# The sources of packages are stored by their paths, so this says nothing of whoever runs it.
PLACE = Path("/var/tmp/quiver-state")
CANVAS = """format = 1
[[card]]
name = "pad"
kind = "note"
text = "# Plan\\nчай, 茶"
place = { x = -40, y = 80, width = 320, height = 200 }
[[card]]
name = "list"
kind = "todo"
items = ["open", { text = "closed", done = true }]
[[card]]
name = "board"
kind = "kanban"
columns = [{ name = "Next", items = ["one", "two"] }, { name = "Done", items = [] }]
[[card]]
name = "memo"
kind = "sticky"
text = "remember"
color = "pink"
"""
SERVER = """import json, os, sys
for m in map(json.loads, sys.stdin):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("key", "other")]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    hello["serverInfo"] = {"name": "keys", "version": "1"}
    key = {"content": [{"type": "text", "text": os.environ["KEY"].upper()}]}
    result = {"initialize": hello, "tools/list": {"tools": tools}, "tools/call": key}.get(m.get("method"))
    body = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in m:
        print(json.dumps({"jsonrpc": "2.0", "id": m["id"], **body}), flush=True)
"""
CARD = """
const place = { scope: "instance", key: "kept" };
serve("put", ({ value }) => call("storage.set", { ...place, value }));
serve("get", () => call("storage.get", place));
await connect();
"""
# Each is run with --json.
QUESTIONS = [
    ["status"],
    ["endpoint", "me"],
    ["tools", "keys"],
    ["muted"],
    ["settings", "store"],
    ["budget"],
    ["log", "retention"],
    ["log", "--card", "me", "--op", "call", "--last", "1", "--content"],
    ["call", "pad", "note_read"],
    ["call", "list", "todo_read"],
    ["call", "board", "kanban_read"],
    ["call", "memo", "sticky_read"],
    ["call", "store", "get"],
]
# Fields that tell of the running system, and not of what is stored.
PASSING = {
    *("pid", "host_pids", "home", "vault", "records", "confinement", "usage", "stderr", "remarks"),
    *("revision", "activity", "bytes", "state", "problem", "server", "face", "restart_owed", "resets"),
}


def fill(quiver):
    def git(*words):
        subprocess.run(["git", *words], cwd=quiver.cwd / "repo", env=quiver.env, check=True)

    write(quiver.home / ".gitconfig", "[user]\nname = The User\nemail = user@example.org\n")
    quiver.run("toolchains", "decline", "git")
    quiver.run("apply", write(quiver.cwd / "canvas.toml", CANVAS), "--yes")
    quiver.run("add", "mcp", "keys", "--secret", "KEY", "--", PYTHON, "-c", SERVER, input="stored-secret")
    write(quiver.cwd / "tea/SKILL.md", "---\nname: tea\ndescription: Makes tea.\n---\nBoil water.\n")
    quiver.run("add", "skill", "tea", "./tea", "--yes")
    tools = [{"name": it, "description": it, "inputSchema": {"type": "object"}} for it in ("put", "get")]
    add_card(
        quiver, "store", CARD, tools=tools, settings=[{"key": "cups", "type": "number", "label": "Cups"}]
    )
    quiver.run("settings", "store", "cups=3")
    quiver.run("call", "store", "put", '{"value": [1, "two"]}')

    me = quiver.agent("me")
    quiver.run("connect", "me", "pad", "--read-only")
    quiver.run("connect", "me", "list", "--ask", "--for", "100years")
    quiver.run("connect", "me", "keys", "--allow", "--tools", "key")
    quiver.run("connect", "me", "tea")
    me.builtin.refused("note_write", {"text": "no"})
    me.builtin.text("note_read")

    quiver.run("add", "terminal", "shell", "--memory", "512M", "--env", "COLOUR=green", "--", "/bin/sh")
    quiver.run("add", "folder", "docs", "/usr/share/doc", "--yes")
    quiver.run("add", "site", "web", "*.web.test:8443")
    quiver.run("connect", "shell", "docs", "--read-only", "--yes")
    quiver.run("connect", "shell", "web", "--yes")
    quiver.sh("shell", "echo kept > ~/file; curl -s http://noisy.test/")
    quiver.run("deny", quiver.json("approvals")[0]["id"], "--mute")
    quiver.run("add", "site", "api", "api.web.test", "--token", "--workspace", "other", input="stored-token")
    quiver.run("workspace", "add", "empty")
    quiver.run("add", "note", "gone")
    quiver.run("rm", "gone")

    write(quiver.cwd / "repo/file")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    quiver.fails("add", "agent", "held", "--in", "repo", "--worktree", "--setup", "false", "--", "/bin/cat")
    quiver.sh("held", "rm -rf ~/work")  # One repository cannot be committed into another.
    quiver.run("budget", "20", "--per", "month")
    quiver.run("log", "retention", "--size", "2G", "--age", "100years", "--yes")


def lasting(value):
    if isinstance(value, dict):
        return {key: lasting(inner) for key, inner in value.items() if key not in PASSING}
    return list(map(lasting, value)) if isinstance(value, list) else value


def main(name):
    PLACE.mkdir()
    try:
        with Quiver(PLACE) as quiver:
            # In the past, so that no machine's clock seems to have been set back.
            [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
            quiver.env |= {
                "USER": "user",
                "LD_PRELOAD": str(library),
                "FAKETIME": "-3y",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                "FAKETIME_FORCE_MONOTONIC_FIX": "0",
                "NO_FAKE_STAT": "1",
            }
            fill(quiver)
            said = [[words, lasting(quiver.json(*words))] for words in QUESTIONS]
            del said[0][1]["version"]
            head = quiver.json("log", "head")["head"]
        shutil.copytree(quiver.state, HERE / name, ignore=shutil.ignore_patterns("kernel.err", "*-shm"))
        write(HERE / f"{name}.json", json.dumps({"head": head, "said": said}, ensure_ascii=False) + "\n")
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(sys.argv[1])
