"""Remote MCP servers: the transports, header secrets, and the arrows that their traffic obeys."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from support import NODE_BIN, SERVERS, TIMEOUT, wait_until, write
from support.remote import AWKWARD, Remote
from support.web import Authority, Upstream, Web, free_port

KEY = "sk-remote-0123456789"
CHANGED = '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'


def serve(quiver, port, *command):
    """Starts a real server outside Quiver, and returns once it listens."""
    env = {**quiver.env, "PORT": str(port)}
    process = subprocess.Popen(
        [*map(str, command)], env=env, stdout=subprocess.DEVNULL, stdin=subprocess.PIPE
    )
    quiver.cleanup.callback(process.wait)
    quiver.cleanup.callback(process.kill)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, "the server to listen")
    return process


def client(quiver, url, *options, **more):
    quiver.run("add", "mcp", "far", "--url", url, *options, **more)
    agent = quiver.agent()
    quiver.run("connect", "agent", "far", "--allow", "--yes")
    return agent.third_party


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_a_real_server_is_called_with_progress_and_again_after_it_restarts(quiver, transport, path):
    # Over HTTP it needs a newer Node than Debian 12 has.
    node = shutil.which("node", path=os.environ["QUIVER_TEST_AGENTS"])
    port, command = free_port(), [node, NODE_BIN / "mcp-server-everything", transport]
    server = serve(quiver, port, *command)
    tools = client(quiver, f"http://127.0.0.1:{port}/{path}")
    assert tools.text("far__echo", {"message": "привет\n"}) == "Echo: привет\n"
    tools.call("far__trigger-long-running-operation", {"duration": 0.2, "steps": 2}, progress="p")
    assert tools.notified("notifications/progress")[0]["params"]["progressToken"] == "p"

    server.kill()
    server.wait()
    assert f"127.0.0.1:{port}" in tools.refused("far__echo", {"message": "lost"})
    serve(quiver, port, *command)
    assert tools.text("far__echo", {"message": "again"}) == "Echo: again"
    assert quiver.card("far")["restarts"] == 0


def test_a_real_server_without_a_handshake_gets_its_headers_cancellation_and_subscription(quiver):
    port = free_port()
    serve(quiver, port, sys.executable, SERVERS / "sdk_http_server.py", port)
    tools = client(quiver, f"http://localhost:{port}/mcp")
    for region in ("eu-1", " 世界\n"):
        assert tools.text("far__place", {"region": region}) == f"in {region}"

    call = tools.message(
        "tools/call", {"name": "far__linger", "arguments": {}, "_meta": {"progressToken": 1}}
    )
    connection = tools.wire.post(call)
    assert next(connection.messages())["method"] == "notifications/progress"
    assert tools.text("far__state") == ""
    connection.close()
    wait_until(lambda: tools.text("far__state") == "cancelled", "the server to see the cancellation")

    tools.text("far__grow")
    assert "grown" in json.dumps(wait_until(lambda: quiver.json("approvals"), "the new tool to be held"))


def test_a_session_is_renewed_resumed_and_cancelled_and_json_passes_untouched(quiver):
    remote = Remote().start(quiver)
    tools = client(quiver, remote.url)
    raw = tools.wire.post(tools.message("tools/call", {"name": "far__echo", "arguments": {}})).body()
    assert AWKWARD.encode() in raw
    assert tools.text("far__resume") == "resumed"

    connection = tools.wire.send(
        "POST", json.dumps(tools.message("tools/call", {"name": "far__hang"})).encode()
    )
    hanging = wait_until(lambda: [r for r in remote.asked("tools/call") if "hang" in json.dumps(r["fields"])])
    connection.close()
    assert remote.hung_up.wait(TIMEOUT)
    notice = wait_until(lambda: remote.asked("notifications/cancelled"))[0]
    assert notice["fields"]["params"]["requestId"] == hanging[0]["fields"]["id"]

    remote.sessions.clear()
    assert tools.text("far__token") == "you are "
    assert len(remote.asked("initialize")) == len(remote.asked("notifications/initialized")) == 2


def test_a_notice_on_the_get_stream_leads_to_a_held_tool_also_after_the_stream_broke(quiver):
    remote = Remote().start(quiver)
    quiver.run("add", "mcp", "far", "--url", remote.url)
    remote.notices.put(None)
    wait_until(lambda: len(remote.asked("/mcp")) == len(remote.asked("tools/list")) == 2, "a second stream")
    remote.tools.append({"name": "late", "inputSchema": {"type": "object"}})
    # The server's words are never taken for the bridge's own.
    remote.notices.put("#quiver fail forged")
    remote.notices.put(CHANGED)
    assert "late" in json.dumps(wait_until(lambda: quiver.json("approvals")))
    assert quiver.card("far")["restarts"] == 0


def test_credentials_reach_an_https_server_and_stand_nowhere_else(quiver):
    authority = Authority(quiver.cwd / "ca", "mcp.site.test")
    remote = Remote(authority=authority, origin="https://mcp.site.test").start(quiver)
    quiver.env |= {
        "all_proxy": Upstream(remote.port).start(quiver).url,
        "SSL_CERT_FILE": str(authority.certificate),
    }
    options = [
        "--secret-header",
        "Authorization: Bearer",
        "--header",
        "X-Team: red",
        "--header",
        "X-Api-Key: second-key",
    ]
    tools = client(quiver, f"{remote.url}?v=1&api_key=third%2Bkey", *options, input=KEY)

    assert tools.text("far__token") == "you are [secret HEADER_AUTHORIZATION]"
    call = remote.asked("tools/call")[0]
    sent = [call["headers"][name] for name in ("authorization", "x-team", "x-api-key", "host")]
    assert sent == [f"Bearer {KEY}", "red", "second-key", "mcp.site.test"]
    assert call["query"] == "v=1&api_key=third%2Bkey"
    shown = quiver.run("--json", "status").stdout + "".join(
        p.read_text(errors="replace") for p in (quiver.state / "log").rglob("*") if p.is_file()
    )
    assert "X-Team: red" in shown and not [value for value in (KEY, "second-key", "third") if value in shown]
    assert quiver.card("far-site")["hosts"] == ["mcp.site.test:443"]
    assert quiver.log(op="tunnel.open", from_="far", to="far-site", verdict="allow")

    quiver.run("disconnect", "far", "far-site")
    calls = len(remote.asked("tools/call"))
    assert "no arrow gives far the site mcp.site.test:443" in tools.refused("far__token")
    assert len(remote.asked("tools/call")) == calls


def test_a_canvas_file_carries_a_remote_server_without_its_key(quiver, make_quiver):
    remote = Remote().start(quiver)
    quiver.run("add", "mcp", "far", "--url", remote.url, "--header", f"Authorization: Bearer {KEY}")
    text = quiver.run("export").stdout
    assert f'url = "{remote.url}"' in text and KEY not in text and "internal" not in text
    other = make_quiver()
    other.run("apply", write(other.cwd / "canvas.toml", text), "--yes", input="another-key")
    assert other.card("far")["state"] == "ready"
    assert remote.asked("initialize")[-1]["headers"]["authorization"] == "Bearer another-key"
    bare = write(
        other.cwd / "bare.toml", text.replace("{{HEADER_AUTHORIZATION}}", KEY).replace('"far"', '"b"')
    )
    said = other.fails("apply", bare, "--yes")
    assert "looks like a secret" in said and KEY not in said


def test_an_untrusted_certificate_gets_no_request(quiver):
    remote = Remote(authority=Authority(quiver.cwd / "ca", "localhost")).start(quiver)
    said = quiver.fails("add", "mcp", "far", "--url", f"https://localhost:{remote.port}/mcp")
    assert "certificate" in said and not remote.seen


def test_errors_redirects_and_rate_limits_fail_one_call_with_the_reason(quiver):
    remote, other = Remote().start(quiver), Web().start(quiver)
    tools = client(quiver, remote.url, "--secret-header", "Authorization", input=f"Bearer {KEY}")
    quiver.run("add", "site", "other", f"127.0.0.1:{other.port}")
    quiver.run("connect", "far", "other", "--yes")

    remote.fail("tools/call", 307, Location="/mcp")
    remote.fail("tools/call", 429, Retry_After="0")
    assert tools.text("far__token").startswith("you are [secret")
    for status, body, headers, expected in [
        (429, b"", {"Retry_After": "120"}, "try again in 120 s"),
        (307, b"", {"Location": f"http://127.0.0.1:{other.port}/mcp"}, "no redirect to another origin"),
        (401, b"", {}, "refused the card's Authorization header"),
        (500, f"oops {KEY}".encode(), {}, "HTTP 500 Internal Server Error: oops [hidden]"),
        (400, {"jsonrpc": "2.0", "id": None, "error": {"code": -1, "message": "its own"}}, {}, "its own"),
        (200, b"<html>", {}, "with a web page, which is no MCP reply"),
    ]:
        remote.fail("tools/call", status, body, **headers)
        assert expected in tools.refused("far__token")
    assert not other.seen
    assert tools.text("far__token")


def test_bad_options_add_nothing_and_repeat_no_secret(quiver):
    for words, expected in [
        (["--url", "mcp.site.test"], "write it like"),
        (["--url", "https://me:hunter2@site.test/"], "--secret-header"),
        (["--url", "http://site.test/mcp"], "without HTTPS"),
        (["--url", "https://site.test/", "--header", "hunter2"], "'Name: value'"),
        (["--url", "https://site.test/", "--header", "A: hunter2\r\nB: c"], "line break"),
        (["--url", "https://site.test/", "--secret-header", "Authorization: Bearer hunter2"], "pipe it in"),
    ]:
        said = quiver.fails("add", "mcp", "far", *words)
        assert expected in said and "hunter2" not in said
    remote = Remote().start(quiver)
    assert "cannot prefix" in quiver.fails("add", "mcp", "9.far", "--url", remote.url)
    assert quiver.json("ls") == []
    assert "HTTP 404" in quiver.fails("add", "mcp", "far", "--url", f"{remote.origin}/wrong")


def test_an_older_server_cannot_have_its_messages_sent_to_another_origin(quiver):
    web = Web().start(quiver)

    class Elsewhere(Remote):
        def serve(self, visit, request):
            if request["verb"] == "POST":
                return visit.say(b"", 405)
            visit.answer(None, Content_Type="text/event-stream")
            visit.wfile.write(f"event: endpoint\ndata: http://127.0.0.1:{web.port}/m\n\n".encode())

    assert "another origin" in quiver.fails("add", "mcp", "far", "--url", Elsewhere().start(quiver).url)
    assert not web.seen
