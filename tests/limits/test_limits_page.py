"""The limits of `quiver web`."""

import os
import signal
from urllib.parse import urlsplit

import pytest

from support import TIMEOUT, in_background, wait_until, write
from support.browser import serve
from support.community import add_card
from support.limits import GIB, MIB, row
from support.mcp_client import Connection
from support.page_socket import PageSocket


@pytest.fixture(scope="module")
def url(shared):
    return serve(shared)


@pytest.fixture
def page(quiver, url):
    page = PageSocket(url)
    yield page
    page.close()


@row("One message from the page")
@pytest.mark.parametrize("past", [32 * MIB + 1, 64 * GIB])
def test_a_page_that_sends_too_much_is_disconnected(page, past):
    page.order(1, {"Warnings": "/tmp"}, length=32 * MIB)
    assert "Warnings" in page.event(1)
    page.announce(past)
    assert len(page.reader.read()) < 100


@row("Folders that the picker lists")
def test_the_picker_lists_only_so_many_folders(quiver, page):
    for job, count in enumerate((500, 501)):
        for number in range(count):
            (quiver.cwd / f"many/{number}").mkdir(parents=True, exist_ok=True)
        page.order(job, {"Folder": str(quiver.cwd / "many")})
        listed = page.event(job)["Folder"]
        assert (len(listed["inside"]), listed["is_cut"]) == (500, count > 500)


@row("Views of one card")
def test_a_card_has_only_so_many_views(quiver, page):
    add_card(quiver, "shown", "await connect();", body="<p>Here</p>")
    for job in range(17):
        assert isinstance(page.view(job, "shown"), bytes) == (job < 16)


@row("Requests and terminals that one page has open")
def test_a_page_has_only_so_many_requests_open(page):
    for job in range(257):
        page.order(job, "Live")
    assert "256 requests" in page.event(256)["Failed"]


@row("Connections to `quiver web`")
def test_past_so_many_silent_connections_the_next_waits_and_a_page_does_not(quiver, url, page):
    silent = [Connection(urlsplit(url).port) for _ in range(128)]
    late = in_background(lambda: PageSocket(url))
    for job in range(50):
        page.order(job, {"Warnings": "/tmp"})
        assert "Warnings" in page.event(job)
    assert not late.done()
    for connection in silent:
        connection.close()
    late.result(TIMEOUT).close()


@row("Lines of progress from one command that the page runs")
def test_past_so_many_lines_of_progress_the_rest_come_at_the_end(quiver, page):
    cards = ""
    for number in range(2010):
        (folder := quiver.home / f".ssh/{number}").mkdir(parents=True)
        cards += f'[[card]]\nname = "f{number}"\nkind = "folder"\npath = "{folder}"\n'
    file = write(quiver.cwd / "warned.toml", "format = 1\n" + cards)
    page.order(1, {"Run": {"arguments": ["apply", str(file), "--dry-run"], "input": ""}})
    early = []
    while isinstance(event := page.event(1), bytes):
        early.append(event[1:].decode())
    lines = event["Ran"]["stderr"].splitlines(keepends=True)
    assert len(lines) >= 2010 and early == lines[:2000]


@row("Different pulses in one update")
def test_an_update_has_only_so_many_pulses_and_the_log_has_all(fresh):
    fresh.run("add", "terminal", "shell")
    page, updates = PageSocket(serve(fresh)), []
    fresh.cleanup.callback(page.socket.close)
    [server] = [pid for pid, words in fresh.processes().items() if " web " in words]

    def listen():
        while True:
            updates.append([pulse["to"] for pulse in page.event(1).get("Pulses", [])])

    def refuse(hosts):
        fresh.sh("shell", f"curl -s 'http://{hosts}.test/'")

    def catch_up(host):
        wait_until(lambda: refuse(host) or any(f"{host}.test:80" in it for it in updates), host)

    page.order(1, "Live")
    in_background(listen)
    catch_up("before")
    # So it finds them all at once, however slowly they are made.
    os.kill(server, signal.SIGSTOP)
    try:
        refuse("h[1-1000]")
    finally:
        os.kill(server, signal.SIGCONT)
    catch_up("after")
    hosts = {f"h{number}.test:80" for number in range(1, 1001)}
    assert max(map(len, updates)) == 256 and hosts.difference(*updates)
    assert hosts <= {record["to"] for record in fresh.log("--denied")}
