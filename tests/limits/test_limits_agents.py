"""The limits on an agent's hooks, its files, its clone and its logs."""

import json
import socket
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from support import PYTHON, TIMEOUT, small_cli, wait_until, write
from support.community import Driver
from support.fake_agent import FakeAgent
from support.git_server import GIT_ENV
from support.limits import KIB, MIB, NESTED, row, sparse
from support.web import free_port

DEEDS = '\n[status.deeds]\nprompts = { Told = "prompt" }\n[state]\ntranscripts = ["talks"]\n'
FLOOD = """
import http.client, os
connection = http.client.HTTPConnection(os.environ["QUIVER_URL"].removeprefix("http://"))
for number in range(100000):
    connection.request("POST", "/hook/Other", "", {"authorization": "Bearer " + os.environ["QUIVER_TOKEN"]})
    response = connection.getresponse()
    if body := response.read():
        break
print(number, response.status, body.decode())
"""


@pytest.fixture(scope="module")
def fake(shared):
    return FakeAgent(shared, status=DEEDS).add()


def hook(quiver, event, text):
    quiver.sh("fake", f"quiver hook {event}", input=text)


@row("A question or an answer in a hook", "A prompt, command or argument")
def test_what_a_hook_says_is_cut(quiver, fake):
    hook(quiver, "Submit", NESTED)
    hook(quiver, "Stop", json.dumps({"said": "x" * 200 * KIB}))
    assert 63 * KIB < quiver.run("call", "fake", "agent_wait").stdout.count("x") <= 64 * KIB
    hook(quiver, "Told", json.dumps({"prompt": "y" * 50_000}))
    [record] = wait_until(lambda: quiver.log("--content", op="reported.prompt"), "the record")
    assert (record["size"], record["content"]) == (50_000, "y" * 4 * KIB)


@row("An agent's wait in `agent_send`")
def test_an_agent_waits_an_hour_at_most(quiver, fake):
    quiver.run("call", "fake", "agent_wait", '{"timeout_seconds": 3600}')
    done = quiver.run("call", "fake", "agent_wait", '{"timeout_seconds": 3601}', check=False)
    assert done.returncode == 1 and "3600 seconds" in done.stdout + done.stderr


@row("Transcripts", "Transcripts copied at a time")
def test_transcripts_past_a_limit_leave_a_gap(quiver, fake):
    def gaps(about):
        return wait_until(lambda: about in str(quiver.log(op="transcript.gap")), about)

    quiver.sh("fake", "mkdir ~/talks; truncate -s 64G ~/talks/huge.jsonl")
    gaps("64 MiB")
    quiver.sh("fake", "mkdir ~/new; for n in $(seq 40); do echo $n > ~/new/$n.json; done; mv ~/new ~/talks")
    gaps("8 more changed files")


@row("Hooks of one agent")
def test_a_flood_of_hooks_is_turned_away(quiver, fake):
    taken, status, said = quiver.run("exec", "fake", "--", PYTHON, "-c", FLOOD).stdout.split(maxsplit=2)
    assert int(taken) >= 190 and status == "429" and "200 in 2 seconds" in said


@row("A settings file that a start merges into", "Folders that `--my-settings` copies")
def test_an_agent_starts_whatever_its_settings_are(quiver):
    small_cli.install(quiver)
    for depth in (12, 13):
        write(quiver.home.joinpath(".small/commands", *"d" * (depth - 1), f"at{depth}"))
    quiver.run("add", "agent", "small", "--cli", "small", "--my-settings")
    state = small_cli.home_of(quiver, "small") / ".small"
    assert [path.name for path in state.rglob("at*")] == ["at12"]
    for plant in (sparse, lambda path: write(path, NESTED)):
        size = plant(state / "settings.json").stat().st_size
        quiver.run("restart", "small")
        wait_until(lambda size=size: any(it.stat().st_size == size for it in state.glob("*.broken")))


@row("How late a request may appear", "A line of a CLI's log", "Models of one agent", "`prices.toml`")
@row("Requests in `agents.timeline`")
def test_usage_is_counted_within_its_limits(quiver):
    def line(model, tokens, days=0, **more):
        time = (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")
        message = {"id": model, "model": model, "usage": {"input_tokens": tokens}, **more}
        return (
            json.dumps({"type": "assistant", "sessionId": "s", "timestamp": time, "message": message}) + "\n"
        )

    small_cli.install(quiver).rename(quiver.state / "adapters/claude-code.toml")
    quiver.run("add", "agent", "counted", "--cli", "claude-code", "--yes")
    lines = [line("old", 1_000_000, 91), line("m" * 500, 1000, 89), line("long", 10**7, text="x" * 16 * MIB)]
    lines += [line(f"model-{number}", 1) for number in range(100)]
    log = write(small_cli.home_of(quiver, "counted") / ".claude/projects/p/s.jsonl", "".join(lines))
    sparse(quiver.state / "prices.toml")
    done = quiver.run("--json", "usage", "counted")
    report = json.loads(done.stdout)
    assert report["total"]["all"]["total_tokens"] == 1100 and "1 MiB" in done.stdout + done.stderr
    assert '"other"' in done.stdout and "m" * 90 in done.stdout and "m" * 101 not in done.stdout
    assert sum(f'"model-{number}"' in done.stdout for number in range(100)) in (62, 63)

    write(log, "".join(line(f"later-{number}", 1, number / 86400) for number in range(2001)))
    card = Driver(quiver, "meter", permissions=["usage.read"])
    quiver.run("connect", "meter", "counted", "--allow", "--yes")
    timeline = card.call("agents.timeline", {"agentId": str(quiver.card("counted")["id"]), "since": 0})
    assert len(timeline["requests"]) == 2000 and timeline["truncated"]


COMMITS = r"""
for n in $(seq 501); do
  printf 'commit refs/heads/%s\ncommitter A <a@a.test> 1 +0000\ndata 1\nx\n' "$(git branch --show-current)"
  [ $n != 1 ] || echo "from $(git rev-parse HEAD)"
done | git fast-import --quiet
yes "$(seq 100)" | head -c 8388609 > large
"""


@row("Commits, and files, in a diff", "A file that is compared as text", "A repository's `info/exclude`")
@row("Branches, tags and stashes")
def test_a_clone_is_looked_at_within_its_limits(quiver):
    top = write(quiver.cwd / "repo/readme").parent
    subprocess.run(
        "git init -q; git add .; git commit -qm first", shell=True, check=True, cwd=top, env=GIT_ENV
    )
    adding = ("add", "agent", "clone", "--in", top, "--worktree", "--", "/bin/cat")
    sparse(top / ".git/info/exclude", 48 * KIB + 1, "#")
    assert "48 KiB" in quiver.fails(*adding)
    write(top / ".git/info/exclude", "#" * 48 * KIB)
    quiver.run(*adding)
    quiver.sh("clone", COMMITS)
    diff = quiver.json("diff", "clone")
    assert len(diff["commits"]) == 500 and diff["truncated"] and diff["uncommitted"][0]["binary"]
    quiver.sh("clone", "seq -f 'create refs/tags/t%g HEAD' 501 | git update-ref --stdin; git reset -q HEAD~")
    assert "500 branches" in quiver.fails("rm", "clone", "--yes")


LISTENING_FLOW = """#!/usr/bin/python3
import pathlib, select, socket, sys
listeners = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[2:]]
while sys.stdin not in (ready := select.select([sys.stdin, *listeners], [], [])[0]):
    with ready[0].accept()[0] as caller:
        caller.send(b"!")
(pathlib.Path.home() / ".small").mkdir(exist_ok=True)
(pathlib.Path.home() / ".small/auth.json").write_text("token")
"""


@row("Callback ports of a login flow")
def test_only_so_many_ports_of_a_login_are_forwarded(fresh):
    small_cli.install(fresh)
    write(fresh.home / "tools/bin/small", LISTENING_FLOW)
    ports = [free_port() for _ in range(9)]
    flow = fresh.start("login", "small", "--", *ports)

    def answers(port):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port), TIMEOUT) as near:
            return near.recv(1) == b"!"
        return False

    wait_until(lambda: sum(map(answers, ports)) >= 8, "the ports")
    assert sum(map(answers, ports)) == 8
    said = flow.communicate(timeout=TIMEOUT)
    assert flow.returncode == 0, said
