"""The limits of `quiver web`."""

from urllib.parse import urlsplit

import pytest

from support import TIMEOUT, in_background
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
