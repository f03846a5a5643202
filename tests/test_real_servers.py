"""The official MCP clients use real servers through Quiver, and only while an arrow allows it."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support import (
    HANDSHAKE,
    MODERN,
    NODE_BIN,
    PYTHON_BIN,
    ROOT,
    TIMEOUT,
    in_background,
    text_of,
    wait_until,
)

CLIENTS = {
    "python": [PYTHON_BIN / "python", ROOT / "tests/clients/python_client.py"],
    "typescript": ["node", ROOT / "tests/clients/typescript_client.mjs"],
}
SERVERS = {
    "everything": ["--", NODE_BIN / "mcp-server-everything", "stdio"],
    "memory": [
        "--env",
        "MEMORY_FILE_PATH=/run/quiver/home/memory.jsonl",
        "--",
        NODE_BIN / "mcp-server-memory",
    ],
    "time": ["--", PYTHON_BIN / "mcp-server-time"],
}
ENTITY = {"name": "Quiver", "entityType": "program", "observations": ["has arrows"]}
NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
# Card, tool, arguments, and a part of the right answer.
CALLS = [
    ("everything", "get-sum", {"a": 19, "b": 23}, "is 42"),
    ("memory", "create_entities", {"entities": [ENTITY]}, "has arrows"),
    ("time", "convert_time", NOON, "T21:00:00+09:00"),
]


class Official:
    """One of the programs in tests/clients."""

    def __init__(self, agent, language, transport, protocol):
        quiver = agent.quiver
        http = {"url": agent.third_party_url, "token": agent.token}
        way = http if transport == "http" else {"command": quiver.command("mcp", agent.name)}
        command = quiver.mark.command(*CLIENTS[language], json.dumps({"modern": protocol == MODERN, **way}))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, env=quiver.env, **pipes)
        quiver.cleanup.callback(self.process.kill)
        self.said = []
        self.reading = in_background(lambda: [self.said.append(json.loads(s)) for s in self.process.stdout])
        assert self.answer(0, "protocol") == {"protocol": protocol}

    def answer(self, start, *keys):
        def found():
            assert not self.reading.done(), f"the client ended, having said {self.said}"
            return next((line for line in self.said[start:] if line.keys() & keys), None)

        return wait_until(found, f"the client to say one of {keys}")

    def ask(self, **request):
        start = len(self.said)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return self.answer(start, "tools", "result", "error")

    def offered(self):
        """The cards whose tools it sees."""
        return {name.split("__")[0] for name in self.ask()["tools"] if "__" in name}

    def close(self):
        self.process.stdin.close()
        assert self.process.wait(TIMEOUT) == 0


def agent_with(quiver, *servers):
    agent = quiver.agent()
    for name in servers:
        quiver.run("add", "mcp", name, *SERVERS[name])
        quiver.run("connect", agent.name, name, "--allow")
    return agent


@pytest.mark.parametrize("protocol", [HANDSHAKE, MODERN])
@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("language", CLIENTS)
def test_an_official_client_uses_real_servers_until_the_arrows_go(quiver, language, transport, protocol):
    client = Official(agent_with(quiver, *SERVERS), language, transport, protocol)
    assert client.offered() == set(SERVERS)
    for card, tool, arguments, wanted in CALLS:
        result = client.ask(name=f"{card}__{tool}", arguments=arguments)["result"]
        assert wanted in text_of(result) and not result.get("isError")

    # A client may drop the last notice, which comes right before the result.
    client.ask(name="everything__trigger-long-running-operation", arguments={"duration": 1.5, "steps": 3})
    assert [line["progress"] for line in client.said if "progress" in line][:2] == [[1, 3], [2, 3]]

    for card, tool, arguments, _ in CALLS:
        start = len(client.said)
        quiver.run("disconnect", "agent", card)
        client.answer(start, "changed")
        assert card not in client.offered()
        answer = client.ask(name=f"{card}__{tool}", arguments=arguments)
        assert "error" in answer or answer["result"]["isError"]
    client.close()

    for card, tool, _, _ in CALLS:
        calls = [r for r in quiver.log(op="call", from_="agent", to=card) if r["tool"].endswith(tool)]
        assert [record["verdict"] for record in calls] == ["allow", "deny"]
        assert quiver.log(op="reply", from_=card, to="agent", follows=calls[0]["seq"], verdict="allow")
    assert len(quiver.log(op="progress", from_="everything", to="agent")) == 3
    assert quiver.json("log", "verify")["ok"]


def test_a_servers_data_lasts_through_restarts(quiver):
    agent = agent_with(quiver, "memory")
    agent.third_party.text("memory__create_entities", {"entities": [ENTITY]})
    first = quiver.card("memory")["pid"]

    quiver.run("restart", "memory")
    assert quiver.card("memory")["pid"] != first
    assert json.loads(agent.third_party.text("memory__read_graph"))["entities"] == [ENTITY]

    quiver.run("down")
    quiver.wait_card("memory", state="ready")
    assert json.loads(agent.stdio.text("memory__read_graph"))["entities"] == [ENTITY]


def test_a_server_shows_no_outer_variable_and_no_secret(quiver):
    secret = "s3cret-5d1c09e7"
    quiver.env["OUTER"] = "outer-77aa31"
    quiver.run(
        "add", "mcp", "everything", "--env=GIVEN=1", "--secret=KEY", *SERVERS["everything"], input=secret
    )
    agent = quiver.agent()
    quiver.run("connect", "agent", "everything", "--allow")

    shown = agent.third_party.text("everything__get-env")
    variables = json.loads(shown)
    assert variables["GIVEN"] == "1" and "KEY" in variables
    assert variables["HOME"] != str(quiver.home)
    assert "outer-77aa31" not in shown and secret not in shown
    assert secret not in quiver.run("--json", "log", "--content").stdout


def test_the_example_shows_a_call_a_refusal_and_the_log(quiver):
    path = f"{Path(quiver.binary).parent}:{PYTHON_BIN}:{quiver.env['PATH']}"
    env = {**quiver.env, "PATH": path, "TMPDIR": str(quiver.cwd)}
    command = quiver.mark.command(ROOT / "examples/first-arrow.sh")
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    _, _, allowed, refused, log, _ = done.stdout.split("\n# ")
    assert '"datetime"' in allowed and '"datetime"' not in refused
    assert re.findall(r"(allow|DENY) .* call get_current_time", log) == ["allow", "DENY"]
    assert not quiver.processes() and not list(quiver.cwd.iterdir()) and not quiver.state.exists()


def test_the_benchmark_times_calls_during_each_flood(quiver):
    # It marks its own processes, and a mark cannot be raised under another.
    command = ["/usr/bin/python3", "-m", "benchmark", "floods", "--rounds=1", "--size=0.1", "--json"]
    env = {**quiver.env, "QUIVER_BIN": quiver.binary, "PYTHONPATH": f"{ROOT}/tests:{ROOT}/scripts"}
    rows = json.loads(subprocess.check_output(command, env=env))
    assert [(len(row["ours"]), len(row["theirs"])) for row in rows] == [(1, 1)] * 4
