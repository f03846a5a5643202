"""The limits on what agents and servers send."""

import json
import os
import select
from urllib.parse import urlsplit

import pytest

from support import TIMEOUT, Agent, Http, in_background, wait_until
from support.limits import KIB, MIB, NESTED, listing_server, row
from support.mcp_client import Connection
from support.quirks import QUIRKS_SERVER, add_quirks
from support.remote import Issuer, Remote

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture(scope="module")
def agent(shared):
    agent = shared.agent(protocol="2025-03-26")
    add_quirks(shared)
    for kind in ("note", "todo", "kanban", "sticky"):
        shared.run("add", kind, kind)
        shared.run("connect", "agent", kind)
    return agent


def answer(agent, message):
    return json.loads(agent.builtin.wire.send("POST", json.dumps(message).encode()).body())


def tool(name, depth=2):
    """It nests `depth` levels, with its own."""
    more = "[" * (depth - 1) + "]" * (depth - 1)
    return f'{{"name":"{name}","inputSchema":{{"type":"object"}},"more":{more}}}'


@row("A request other than a tool call", "A request id or progress token", "Messages in a batch")
def test_requests_are_taken_up_to_their_limit(quiver, agent):
    for most, message, named in [
        (MIB - 100, lambda n: {**PING, "params": {"_meta": {"x": "x" * n}}}, "1 MiB"),
        (KIB - 2, lambda n: {**PING, "id": "x" * n}, "1 KiB"),
        (64, lambda n: [{**PING, "id": number} for number in range(n)], "64 messages"),
    ]:
        assert "error" not in json.dumps(answer(agent, message(most)))
        for past in (most + most // 1000 + 1, 10 * most):
            error = answer(agent, message(past))["error"]
            assert error["code"] == -32600 and named in error["message"]


@row("One progress notice", "A request id or progress token")
def test_progress_past_a_limit_is_dropped_and_the_call_goes_on(quiver, agent):
    client = agent.third_party
    for token, size, notices in [("t", 63 * KIB, 1), ("t", 64 * KIB, 0), ("t" * KIB, 1, 0)]:
        client.wire.notifications.clear()
        assert not client.call("q__echo", {"message": "x" * size, "steps": 1}, token).get("isError")
        assert len(client.notified("notifications/progress")) == notices


@row("One request or reply")
def test_a_body_far_past_the_limit_is_never_held(quiver, agent):
    connection = Connection(urlsplit(agent.url).port)
    quiver.cleanup.callback(connection.close)
    connection.socket.sendall(head(agent, 512 * MIB))
    for _ in range(512):
        connection.socket.sendall(bytes(MIB))
    connection.send(b"")
    assert connection.status == 413 and b"16 MiB" in connection.body()
    assert quiver.card("agent")["restarts"] == 0


def head(agent, length):
    fields = f"Host: localhost\r\nAuthorization: Bearer {agent.token}\r\nContent-Type: application/json"
    return f"POST /mcp HTTP/1.1\r\n{fields}\r\nContent-Length: {length}\r\n\r\n".encode()


@row("Bodies over 256 KiB")
def test_a_fifth_large_body_waits_and_a_small_one_does_not(quiver, agent):
    unfinished = [Connection(urlsplit(agent.url).port) for _ in range(4)]
    for connection in unfinished:
        quiver.cleanup.callback(connection.close)
        # More than the sockets hold, so it is being read when this returns.
        connection.socket.sendall(head(agent, 16 * MIB) + bytes(16 * MIB - 1))
    large = in_background(lambda: answer(agent, {**PING, "params": {"_meta": {"x": "x" * 300 * KIB}}}))
    assert all("result" in answer(agent, PING) for _ in range(100)) and not large.done()
    unfinished[0].close()
    assert "result" in large.result(TIMEOUT)
    for connection in unfinished:
        connection.close()


@row("Unanswered requests on one `quiver mcp`")
def test_a_client_that_reads_no_answers_cannot_send_without_end(quiver, agent):
    client = quiver.start("mcp", "agent", text=False)
    line, sent = json.dumps({**PING, "id": "x" * 1000}).encode() + b"\n", 0
    while select.select([], [client.stdin], [], 1 if sent > 256 else TIMEOUT)[1]:
        os.write(client.stdin.fileno(), line)
        sent += 1
        assert sent < 5000, "256, and what the pipes and sockets on the way hold"
    assert sent > 256 and len(client.communicate(timeout=TIMEOUT)[0].splitlines()) == sent


@row("Ended sessions that get 404")
def test_only_the_last_ended_sessions_are_remembered(quiver, agent):
    wire = Http(agent.url, agent.token)
    quiver.cleanup.callback(wire.close)

    def status(verb, session):
        connection = wire.send(
            verb, json.dumps(PING).encode() * (verb == "POST"), {"Mcp-Session-Id": session}
        )
        connection.body()
        connection.close()
        return connection.status

    assert {status("DELETE", f"s{number}") for number in range(257)} == {200}
    assert [status("POST", session) for session in ("s0", "s1", "s256")] == [200, 404, 404]


@row("A tool's name at its server", "Depth of a tool's definition")
def test_a_tool_past_a_limit_is_left_out_and_named(quiver):
    tools = [tool("n" * 512), tool("m" * 513), tool("deep", 100), tool("deeper", 101), tool("abyss", 100_000)]
    quiver.run("add", "mcp", "odd", "--", *listing_server(quiver.cwd / "odd.py", *tools))
    card = quiver.card("odd")
    assert sorted(name[:9] for name in card["tools"]) == ["odd__deep", "odd__nnnn"]
    assert ["512 bytes" in card["remarks"][0], *("100 levels" in it for it in card["remarks"][1:])] == [
        True
    ] * 3


@row("Remarks on a server's stray output", "Standard error and remarks in `status`")
def test_of_a_noisy_server_only_so_much_is_shown(quiver):
    script = f"seq 100000 >&2; seq 1000; exec {' '.join(QUIRKS_SERVER)}"
    quiver.run("add", "mcp", "noisy", "--read", QUIRKS_SERVER[1], "--", "/bin/sh", "-c", script)
    card = wait_until(lambda: it if (it := quiver.card("noisy"))["stderr"].endswith("100000\n") else None)
    assert len(card["stderr"]) == 4 * KIB
    assert [remark.split()[-1] for remark in card["remarks"]] == [str(n) for n in range(1, 11)]


@row("Arguments of one card's calls that wait for approval")
def test_calls_that_wait_for_the_user_hold_only_so_much(quiver, agent):
    client = quiver.agent("asker").third_party
    quiver.run("connect", "asker", "q")
    waiting = client.start("q__echo", {"message": "x" * 9 * MIB})
    wait_until(lambda: quiver.log(op="approval.ask", from_="asker"), "the question")
    assert "limit of 16 MiB" in client.refused("q__echo", {"message": "x" * 8 * MIB})
    quiver.run("disconnect", "asker", "q")
    assert waiting.result(TIMEOUT)["isError"]


@row("A note", "An item's text, or a sticky's", "Columns on a board", "Values in the arguments")
def test_a_built_in_card_takes_up_to_its_limit(quiver, agent):
    client = agent.builtin

    def columns(*names):
        return {"columns": [{"name": name, "items": []} for name in names]}

    for name, most, far, arguments, named in [
        ("note_write", MIB, 4 * MIB, lambda n: {"text": "," * n}, "1 MiB"),
        ("note_write", 9, 7 * MIB, lambda n: {"text": "\n" * n, "base": "old"}, "1 MiB"),
        ("sticky_write", 4 * KIB, MIB, lambda n: {"text": "x" * n}, "4 KiB"),
        ("kanban_write", 20, 2000, lambda n: columns(*map(str, range(n))), "20 columns"),
        ("kanban_write", 64, MIB, lambda n: columns("x" * n), "64 characters"),
    ]:
        client.text("note_write", {"text": "new"})
        client.text(name, arguments(most))
        for past in (most + 1, far) if most > 9 else (far,):
            assert named in client.refused(name, arguments(past)), name
    client.text("note_write", {"text": "ours", "base": "\n" * 7 * MIB})
    assert client.text("note_read") == "ours\nnew"

    client.text("todo_write", {"items": [], "unknown": [0] * 9999})
    for items in ([0] * 10_001, [[0] * 1_000_000]):
        assert "10000 values" in client.refused("todo_write", {"items": items})
    assert "recursion limit" in quiver.fails("call", "todo", "todo_write", "-", input=f'{{"items":{NESTED}}}')


@row("Arguments of a canvas tool", "Pending requests of one agent")
def test_an_agent_asks_for_only_so_much(quiver):
    quiver.agent("lead")
    quiver.run("set", "lead", "--canvas-mode", "on")
    client = Agent(quiver, "lead").builtin
    assert "is empty" in client.refused("canvas_search", {"catalog": "mcp", "query": "x" * 16_000})
    assert "16 KiB" in client.refused("canvas_search", {"catalog": "mcp", "query": "x" * 16 * KIB})
    for number in range(16):
        assert "pending" in client.text("canvas_equip", {"kind": "skill", "source": f"ann/skills/s{number}"})
    assert "16 requests" in client.refused("canvas_equip", {"kind": "skill", "source": "ann/skills/more"})


@row("A remote server's redirects")
def test_a_remote_server_redirects_only_so_often(quiver, agent):
    remote = Remote().start(quiver)
    quiver.run("add", "mcp", "far", "--url", remote.url)
    quiver.run("connect", "agent", "far", "--allow", "--yes")
    remote.fail("tools/call", 307, times=5, Location="/mcp")
    agent.third_party.text("far__token")
    remote.fail("tools/call", 307, times=6, Location="/mcp")
    assert "more than 5 times" in agent.third_party.refused("far__token")


@row("One step of an OAuth login")
def test_a_huge_answer_ends_a_login(quiver):
    issuer = Issuer().start(quiver)
    issuer.metadata["more"] = "x" * 256 * KIB
    quiver.run("add", "mcp", "guarded", "--url", Remote(issuer).start(quiver).url, check=False)
    assert "256 KiB" in quiver.fails("login", "guarded", "--yes")


@row("Further rounds of hosts that a login may ask for")
@pytest.mark.parametrize("rounds", [4, 5])
def test_a_login_is_led_to_further_hosts_only_so_often(fresh, rounds):
    issuers = [Issuer().start(fresh) for _ in range(rounds)]
    remote = Remote(issuers[-1]).start(fresh)
    fresh.run("add", "mcp", "moving", "--url", remote.url, check=False)
    # The server names another issuer each time that it is asked, and then stays with the last.
    for issuer in issuers:
        remote.fail("/about", 200, {**remote.about, "authorization_servers": [issuer.issuer]})
    if rounds == 4:
        link = json.loads(fresh.start("--json", "login", "moving", "--yes").stdout.readline())["login_url"]
        assert link.startswith(f"{issuers[-1].origin}/")
    else:
        assert "ever more hosts" in fresh.fails("login", "moving", "--yes")
        assert not any(issuer.seen for issuer in issuers)
    assert sum(card["name"].startswith("moving-login") for card in fresh.json("ls")) == 4
