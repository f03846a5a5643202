"""The limits that take long to wait for, or much to reach. Only scripts/limits runs these."""

import fcntl
import json
import os
import signal
import socket
import time
from functools import partial
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from support import PYTHON, Quiver, in_background, small_cli, wait_until, write
from support.browser import serve
from support.community import DRIVE, Driver, add_card
from support.fake_agent import FakeAgent
from support.limits import GIB, MIB, Capped, listing_server, row, sparse
from support.long_log import lengthen
from support.mcp_client import Connection
from support.mirror import driver, inside, png, run
from support.page_socket import PageSocket
from support.quirks import add_quirks
from support.remote import Issuer, Remote
from support.ssh_agent import give_key
from support.web import Web, give_browser, give_site

pytestmark = pytest.mark.timeout(1200)
PATIENCE = 900
WAITS = {}


def waits(seconds):
    """The function gives up on something. It cannot end sooner than this, and may take any time longer."""

    def register(function):
        WAITS[function.__name__] = function, seconds
        return function

    return register


def silent_port(quiver):
    """It takes connections, and says nothing."""
    return quiver.cleanup.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]


@row("Time for a proxy to confirm")
@waits(2)
def a_proxy_that_does_not_confirm_is_killed(quiver):
    web = Web().start(quiver)
    quiver.run("add", "terminal", "shell")
    give_site(quiver, f"127.0.0.1:{web.port}")
    quiver.start("exec", "shell", "--", "curl", "-s", f"http://127.0.0.1:{web.port}/events")
    wait_until(lambda: web.seen, "the request")
    [proxy] = [pid for pid, words in quiver.processes().items() if "host net" in words.lower()]
    os.kill(proxy, signal.SIGSTOP)
    quiver.run("disconnect", "shell", "web")
    assert proxy not in quiver.processes()


@row("Time for a request's body")
@waits(60)
def a_body_that_never_comes_gets_408(quiver):
    agent = quiver.agent()
    connection = Connection(urlsplit(agent.url).port)
    connection.socket.settimeout(PATIENCE)
    fields = f"Host: localhost\r\nAuthorization: Bearer {agent.token}\r\nContent-Type: application/json"
    connection.send(f"POST /mcp HTTP/1.1\r\n{fields}\r\nContent-Length: 9\r\n\r\n{{".encode())
    assert connection.status == 408


@row("Connecting to a remote server")
@waits(20)
def a_remote_server_that_never_shakes_hands_is_given_up(quiver):
    assert "no answer in time" in quiver.fails(
        "add",
        "mcp",
        "far",
        "--url",
        f"https://localhost:{silent_port(quiver)}/mcp",
        "--yes",
        timeout=PATIENCE,
    )


@row("Time for you to log in")
@waits(600)
def a_login_that_nobody_finishes_ends(quiver):
    quiver.run("add", "mcp", "far", "--url", Remote(Issuer().start(quiver)).start(quiver).url, check=False)
    assert "within 10 minutes" in quiver.fails("login", "far", "--yes", timeout=PATIENCE)


@row("Time for a head or a SOCKS5 request")
@waits(30)
def the_proxy_closes_a_request_that_never_ends(quiver):
    quiver.run("add", "terminal", "shell")
    script = """
import contextlib, socket
begun = [socket.create_connection(("127.0.0.1", 23128)) for _ in range(3)]
for proxy, start in zip(begun, (b"", b"GET http://", bytes([5]))): proxy.sendall(start)
for proxy in begun:
    with contextlib.suppress(ConnectionResetError): proxy.makefile("rb").read()
"""
    quiver.run("exec", "shell", "--", PYTHON, "-c", script, timeout=PATIENCE)


@row("Time to resolve and connect")
@waits(30)
def a_connection_that_is_never_made_gets_502(quiver):
    quiver.env["all_proxy"] = f"http://127.0.0.1:{silent_port(quiver)}"
    quiver.run("add", "terminal", "shell")
    give_site(quiver, "one.test")
    assert "502" in quiver.sh("shell", "curl -sS https://one.test/", check=False, timeout=PATIENCE).stderr


@row("One answer from npm, pip or cargo")
@waits(30)
def a_tool_that_never_answers_is_named(quiver):
    npm = write(quiver.home / "bin/npm", "#!/bin/sh\nexec sleep 9999\n")
    env = {"PATH": f"{npm.parent}:{quiver.env['PATH']}"}
    assert "did not finish in 30 s" in quiver.fails(
        "add", "site", "npm", "--ready", "npm", env=env, timeout=PATIENCE
    )


@row("Time for your ssh-agent to answer")
@waits(60)
def a_signature_that_never_comes_fails(quiver):
    give_key(quiver).signature = b""
    assert quiver.sh(
        "shell", "ssh-add -L > k.pub; ssh-add -T k.pub", check=False, timeout=PATIENCE
    ).returncode
    assert "did not answer" in quiver.run("status", "shell").stdout


@row("Time for the shell's first prompt")
@waits(15)
def a_shell_without_a_prompt_is_ready_with_a_remark(quiver):
    quiver.run("add", "terminal", "shell")
    quiver.sh("shell", "echo sleep 9999 > ~/.bashrc")
    quiver.run("restart", "shell")
    assert "no prompt" in str(quiver.wait_card("shell", state="ready")["remarks"])


@row("A CLI's answer to `--version`")
@waits(20)
def a_cli_that_never_says_its_version_is_listed_without_one(quiver):
    small_cli.install(quiver)
    write(quiver.home / "tools/bin/small", "#!/bin/sh\nexec sleep 9999\n")
    [small] = [cli for cli in quiver.json("clis") if cli["id"] == "small"]
    assert small["version"] is None and small["error"] is None


@row("Time for a CLI to show a prompt")
@waits(30)
def a_prompt_that_is_never_confirmed_fails(quiver):
    fake = FakeAgent(quiver)
    program = quiver.home / "bin/fake-cli"
    write(program, program.read_text().replace('hook("Submit")', 'return ""'))
    fake.add()
    said = quiver.fails("send", "fake", "hello", timeout=PATIENCE)
    assert "typed" in said and "did not confirm" in said


@row("Time for an export's download to start")
@waits(30)
def an_export_that_is_not_fetched_loses_its_link(quiver):
    url = serve(quiver)
    page = PageSocket(url)
    page.order(1, {"Export": {"query": {}, "csv": False}})
    link = page.event(1)["Link"]
    assert "Failed" in page.event(1)
    with pytest.raises(HTTPError):
        urlopen(f"http://{urlsplit(url).netloc}{link}")


@row("A call's wait for a card that has not connected")
@waits(10)
def a_call_to_a_card_that_never_connects_fails(quiver):
    add_card(quiver, "mute", "", tools=[DRIVE])
    done = quiver.run("call", "mute", "drive", check=False)
    assert done.returncode == 1 and "connect" in done.stdout + done.stderr


@row("Time that pruning waits")
@waits(10 + 450)
def a_pruning_that_a_reader_holds_up_is_tried_again_later(quiver):
    quiver.run("log", "retention", "--size", "1M", "--yes")
    lengthen(quiver, 4500, segment_bytes=500_000)
    # This is how a query or a backup holds the log.
    reader = os.open(quiver.state / "log", os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_SH)
    quiver.run("up")
    wait_until(
        lambda: "still reading it" in quiver.run("log", "retention", check=False).stderr, "the failure"
    )
    os.close(reader)
    # The pause starts with the next record.
    quiver.run("add", "note", "pad")
    wait_until((quiver.state / "log/000000000000.jsonl").exists, "the pruning", PATIENCE)
    wait_until(lambda: quiver.run("log", "retention", check=False).returncode == 0, "the failure to go")
    assert quiver.json("log", "retention")["bytes"] <= MIB


@pytest.fixture(scope="module", autouse=True)
def waiting(request, tmp_path_factory):
    """Starts each chosen wait in an installation of its own, so that all pass side by side."""

    def timed(name, folder):
        with Capped(folder) as quiver:
            start = time.monotonic()
            WAITS[name][0](quiver)
            quiver.run("status")
            return time.monotonic() - start

    chosen = [name for name in WAITS if any(name in item.name for item in request.session.items)]
    return {name: in_background(partial(timed, name, tmp_path_factory.mktemp("q"))) for name in chosen}


@row("Cards in all workspaces")
def test_there_are_only_so_many_cards(fresh):
    cards = "".join(f'[[card]]\nname = "n{number}"\nkind = "sticky"\n' for number in range(10_000))
    fresh.run("apply", write(fresh.cwd / "many.toml", "format = 1\n" + cards), "--yes", timeout=PATIENCE)
    assert "10000 cards" in fresh.fails("add", "note", "more")
    assert len(fresh.json("ls")) == 10_000


@row("Muted hosts of one card")
def test_only_so_many_hosts_are_muted(fresh):
    quiver = fresh
    quiver.run("add", "terminal", "shell")
    for start in range(0, 256, 32):
        quiver.sh("shell", f"curl -s 'http://h[{start}-{start + 31}].test/'")
        for question in quiver.json("approvals"):
            quiver.run("deny", question["id"], "--mute")
    quiver.sh("shell", "curl -s http://more.test/")
    assert "256 muted hosts" in quiver.fails("deny", quiver.json("approvals")[0]["id"], "--mute")


@row("A file to import, unpacked")
def test_an_import_without_end_imports_nothing(quiver):
    assert "2 GiB" in quiver.endless("catalog", "import", "mcp", "-")


@row("A bundle's archive")
def test_a_huge_bundle_is_refused(quiver):
    file = sparse(quiver.cwd / "huge.mcpb", 64 * GIB)
    assert "1 GiB" in quiver.fails("--yes", "add", "mcp", "huge", "--", file, timeout=PATIENCE)


@row("Entries of its folder", "Entries of a folder that is thrown away", "One look")
def test_a_folder_of_too_many_entries_is_refused_or_looked_at_in_part(quiver):
    many = write(quiver.cwd / "project/many/SKILL.md", "Steep.").parent
    for number in range(100_000):
        (many / str(number)).symlink_to("SKILL.md")
    assert "50000 entries" in quiver.fails("check", many)
    card = Driver(quiver, "filer", "--folder", many.parent, permissions=["fs.write"])
    assert card.error("fs.trash", {"path": "many"})["code"] == "FS_DENIED" and many.exists()
    quiver.run("add", "agent", "cat", "--in", many.parent, "--yes", "--", "/bin/cat")
    quiver.sh("cat", "mkdir later; touch later/file")
    wait_until(lambda: "100000 entries" in str(quiver.log(op="observed.gap")), "the gap")


@row("Open connections of one `forward`")
def test_a_forward_has_only_so_many_connections(quiver):
    server = """
import select, socket
listener, held = socket.create_server(("127.0.0.1", 8000), backlog=512), []
print("listening", flush=True)
while True:
    for ready in select.select([listener, *held], [], [])[0]:
        if ready is listener: held.append(listener.accept()[0]); held[-1].send(b"!")
        else: held.remove(ready); ready.close()
"""
    quiver.run("add", "terminal", "dev")
    assert quiver.start("exec", "dev", "--", PYTHON, "-c", server).stdout.readline()
    port = json.loads(quiver.start("--json", "forward", "dev", "8000", "--to", "0").stdout.readline())["port"]
    held = [quiver.cleanup.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(256)]
    assert all(connection.recv(1) for connection in held)
    with socket.create_connection(("127.0.0.1", port), 2) as extra:
        with pytest.raises(TimeoutError):
            extra.recv(1)
        for connection in held:
            connection.close()
        extra.settimeout(60)
        assert extra.recv(1)


@row("Things shown in the inbox", "Arguments with a row each")
def test_the_inbox_shows_only_so_much(fresh, open_canvas):
    quiver = fresh
    client = quiver.agent().third_party
    add_quirks(quiver)
    quiver.run("connect", "agent", "q", "--ask")
    for count in [51] * 25 + [50] + [51] * 25:
        before = len(quiver.json("approvals"))
        client.start("q__echo", {f"key{number}": 0 for number in range(count)})
        wait_until(lambda before=before: len(quiver.json("approvals")) > before, "the question")
    page = open_canvas(serve(quiver)).page
    page.get_by_role("navigation").get_by_role("button", name="Inbox").click()
    expect(page.locator(".inbox-item")).to_have_count(50)
    expect(page.locator(".inbox-item dt")).to_have_count(50)


@row("Images and fonts")
def test_a_card_with_too_many_images_is_no_longer_drawn(fresh, open_canvas):
    image = png(1, 1).ljust(8 * MIB + 500_000, b"\0")
    card = driver(fresh, body="<main>Kept</main>", files={f"{n}.png": image for n in range(4)})
    canvas = open_canvas(serve(fresh))
    for number in range(4):
        expect(inside(canvas).locator("main")).to_have_text("Kept")
        expect(inside(canvas).locator("img")).to_have_count(number)
        run(card, f"$('main').innerHTML += '<img src={number}.png>'")
    expect(canvas.card("demo").locator(".mirror-notices")).to_contain_text("images are too large")


@row("Elements whose size or sight is observed")
def test_a_card_that_observes_too_much_is_no_longer_drawn(fresh, open_canvas):
    card = driver(fresh, body="<main>Kept</main>")
    canvas = open_canvas(serve(fresh))
    expect(inside(canvas).locator("main")).to_have_text("Kept")
    run(card, "for (let n = 0; n < 5001; n++) new ResizeObserver(() => {}).observe($('main'))")
    expect(canvas.card("demo").locator(".mirror-notices")).to_contain_text("no longer drawn")


@row("One file of the log")
def test_a_full_file_of_the_log_is_followed_by_another(fresh):
    client = fresh.agent().third_party
    add_quirks(fresh)
    for _ in range(8000):
        client.text("q__echo", {"message": "x" * 4096})
    first, _ = sorted(fresh.state.glob("log/*.jsonl"))
    assert abs(first.stat().st_size + first.with_suffix(".content").stat().st_size - 64 * MIB) < 16 << 10
    fresh.run("log", "verify")


@row("One message from Chromium", "Waiting for a load", "A page that does not answer", "Tabs")
def test_a_browser_outlasts_a_page_that_floods_never_loads_hangs_or_multiplies(tmp_path):
    """Chromium reserves more than the cap, so this runs without it."""
    with Quiver(tmp_path) as quiver:
        web = Web().start(quiver)
        web.files["/flood/"] = b"<script>console.log('x'.repeat(%d)); console.log('after')</script>" % (
            33 * MIB
        )
        web.files["/loading/"] = b"<p>So far</p><img src=/events>"
        web.files["/open/"] = b"<button onclick='window.open(location)'>Open</button>"
        web.files["/hang/"] = b"<button onclick='for (;;);'>Hang</button>"
        client = give_browser(quiver, web)

        def visit(name):
            return client.text("browser_navigate", {"url": f"http://127.0.0.1:{web.port}/{name}/"})

        visit("flood")
        console = client.text("browser_console")
        assert "after" in console and "xxx" not in console
        assert "So far" in visit("loading")
        button = visit("hang").partition("[ref=")[2].partition("]")[0]
        assert "the tab hung and was closed" in client.refused("browser_click", {"ref": button})
        page = visit("open")
        for tabs in range(2, 8):
            page = client.text("browser_click", {"ref": page.partition("[ref=")[2].partition("]")[0]})
            assert ("There can be 6 tabs" in page) == (tabs > 6)


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_ends_and_not_too_soon(waiting, name):
    assert waiting[name].result(PATIENCE) >= WAITS[name][1]


@row("All tool lists of one agent")
def test_an_agent_that_is_not_shown_a_server_s_tools_says_so(make_quiver):
    quiver = make_quiver()
    tool = {"name": "t", "inputSchema": {"type": "object"}, "description": "x" * int(3.6 * MIB)}
    command = listing_server(quiver.cwd / "large.py", json.dumps(tool))
    quiver.agent()
    for number in range(9):
        quiver.run("add", "mcp", f"s{number}", "--", *command)
    for number in range(9):
        assert quiver.card("agent")["remarks"] == []
        quiver.run("connect", "agent", f"s{number}", "--allow")
    assert (
        "not shown the tools of s8, as its tool lists are over the limit of 32 MiB"
        in quiver.run("status").stdout
    )
    quiver.run("disconnect", "agent", "s0")
    assert quiver.card("agent")["remarks"] == []


FLIP = """
import http.client, os, time
connection = http.client.HTTPConnection(os.environ["QUIVER_URL"].removeprefix("http://"))
token = {"authorization": "Bearer " + os.environ["QUIVER_TOKEN"]}
for event in ["Submit", "Stop"] * 100:
    connection.request("POST", "/hook/" + event, "{}", token)
    connection.getresponse().read()
    time.sleep(0.011)  # Keeps under the limit on hooks.
"""


@row("Changes of status that a card remembers")
def test_a_card_remembers_only_an_agents_last_changes_of_status(fresh):
    FakeAgent(fresh).add()
    card = Driver(fresh, "meter", permissions=["agents.read", "usage.read"])
    fresh.run("connect", "meter", "fake", "--allow", "--yes")
    agent = {"agentId": str(fresh.card("fake")["id"])}
    card.call("agents.get", agent)
    card.call("events.subscribe", {"topics": ["agents.status"]})

    def told():
        return [(it["status"], it["at"]) for it in card.events("agents.status")]

    def remembered():
        return [
            (it["status"], it["from"])
            for it in card.call("agents.timeline", {**agent, "since": 0})["statuses"]
        ]

    def flip_past(count):
        wait_until(
            lambda: fresh.run("exec", "fake", "--", PYTHON, "-c", FLIP) and len(told()) > count,
            timeout=PATIENCE,
        )

    [first] = remembered()
    flip_past(0)
    wait_until(lambda: remembered() == [first, *told()], "every change")
    flip_past(1000)
    wait_until(lambda: remembered() == told()[-1000:], "the last changes alone")
