"""What a site's arrow gives, and that it ends with the arrow."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

from support import TIMEOUT, wait_until
from support.web import BLOCK, PROXY, WAYS, Web, curl, give_site, serve_every_name

# curl's exit codes for a closed port, a 403, a refused CONNECT and a SOCKS error.
REFUSED = (7, 22, 56, 97)


@pytest.fixture
def web(quiver):
    web, _ = serve_every_name(quiver)
    quiver.run("add", "terminal", "shell")
    return web


def statuses(quiver, *urls, card="shell"):
    words = [word for url in urls for word in ("-o", "/dev/null", url)]
    return [int(code) for code in curl(quiver, "-w", "%{http_code} ", *words, card=card).stdout.split()]


@pytest.mark.parametrize("way", WAYS)
def test_adding_and_removing_a_site_takes_effect_at_once(quiver, web, way):
    fetch = ["--fail", *WAYS[way], f"http://127.0.0.1:{web.port}/hello"]
    quiver.run("add", "site", "web", f"127.0.0.1:{web.port}")
    assert curl(quiver, *fetch, check=False).returncode in REFUSED
    assert not web.seen
    quiver.run("connect", "shell", "web")
    assert json.loads(curl(quiver, *fetch).stdout)["path"] == "/hello"
    quiver.run("disconnect", "shell", "web")
    assert curl(quiver, *fetch, check=False).returncode in REFUSED
    assert len(web.seen) == 1


def test_a_site_covers_its_names_and_ports_and_no_others(quiver, web):
    give_site(quiver, "exact.test", "*.wild.test", "port.test:8080")
    covered = [
        "exact.test",
        "exact.test:443",
        "EXACT.test.",
        "a.wild.test",
        "a.b.wild.test",
        "port.test:8080",
    ]
    others = [
        "a.exact.test",
        "exact.test:8080",
        "wild.test",
        "notwild.test",
        "port.test",
        "exact.test.x.test",
    ]
    assert statuses(quiver, *(f"http://{host}/" for host in covered)) == [200] * len(covered)
    assert statuses(quiver, *(f"http://{host}/" for host in others)) == [403] * len(others)
    assert len(web.seen) == len(covered)


def test_a_site_may_be_typed_as_a_url_in_capitals_or_with_a_final_dot(quiver, web):
    give_site(quiver, "https://url.test/some/page?x=1", "CAPITALS.Test", "dot.test.")
    assert statuses(quiver, "http://url.test/", "http://capitals.test/", "http://dot.test/") == [200] * 3
    assert "0x7f000001" in quiver.fails("add", "site", "bad", "0x7f000001")


def test_a_refusal_names_the_arrow_is_listed_once_and_one_command_grants_it(quiver, web):
    plain = curl(quiver, "-i", "http://wanted.test/").stdout
    tunnel = curl(quiver, "-v", "--proxytunnel", "http://wanted.test/", check=False).stderr
    socks = curl(quiver, "--proxy", f"socks5h://{PROXY}", "http://wanted.test/", check=False).stderr
    [approval] = quiver.json("approvals")
    assert (approval["kind"], approval["from"]) == ("site", "shell")
    status_line, *_, body = plain.strip().splitlines()
    assert status_line.startswith("HTTP/1.1 403 ")
    for text in (status_line, body, tunnel):
        assert "wanted.test" in text and "arrow" in text and f"quiver approve {approval['id']}" in text
    assert "(2)" in socks
    assert not web.seen

    quiver.run("approve", approval["id"])
    assert statuses(quiver, "http://wanted.test/") == [200]
    assert quiver.json("approvals") == []


def test_an_approved_host_outlasts_another_commands_card_for_that_host(quiver, web):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        fetch = quiver.start("check", f"http://{host}/repo.git")
        silent.settimeout(TIMEOUT)
        with silent.accept()[0]:
            [passing] = [card for card in quiver.json("status")["cards"] if card["hosts"] == [host]]
            assert passing["temporary"]
            curl(quiver, "--noproxy", "", f"http://{host}/")
            [approval] = quiver.json("approvals")
            quiver.run("approve", approval["id"])
    assert fetch.wait(TIMEOUT) != 0
    [site] = [card for card in quiver.json("status")["cards"] if card["hosts"] == [host]]
    assert site["name"] in quiver.run("reach", "shell").stdout


def test_two_cards_do_not_share_a_site(quiver, web):
    quiver.run("add", "terminal", "other")
    give_site(quiver, "site.test", f"127.0.0.1:{web.port}")
    assert statuses(quiver, "http://site.test/", f"http://127.0.0.1:{web.port}/") == [200, 200]
    assert statuses(quiver, "http://site.test/", card="other") == [403]
    assert curl(quiver, f"http://127.0.0.1:{web.port}/", card="other", check=False).returncode == 7
    assert len(web.seen) == 2


def test_a_name_that_leads_to_the_loopback_works_only_if_the_address_is_listed(quiver):
    web = Web().start(quiver)
    quiver.run("add", "terminal", "shell")
    # A further name of this machine's loopback, so that the system's resolver is used too.
    lines = [line.partition("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines()]
    aliases = [name for line in lines if line[:1] in (["127.0.0.1"], ["::1"]) for name in line[1:]]
    names = ["app.localhost", *[name for name in aliases if name != "localhost"][:1]]
    give_site(quiver, *(f"{name}:{web.port}" for name in names))
    for name in names:
        refusal = curl(quiver, "-i", "--noproxy", "", f"http://{name}:{web.port}/").stdout
        assert refusal.startswith("HTTP/1.1 403 ") and "a loopback address" in refusal
        assert f":{web.port} to the site" in refusal
    assert not web.seen
    wait_until(lambda: any("a loopback address" in r["reason"] for r in quiver.log("--denied")), "the record")

    give_site(quiver, f"app.localhost:{web.port}", f"127.0.0.1:{web.port}", name="literal")
    curl(quiver, "--fail", "--noproxy", "", f"http://app.localhost:{web.port}/")


def start_download(quiver, web, way):
    """A download of unknown length, so that only a reset can show curl that it failed."""
    url = f"http://127.0.0.1:{web.port}/endless"
    words = ["-sS", "--http1.0", "--limit-rate", "4M", "-o", "/dev/null", *WAYS[way], url]
    download = quiver.start("exec", "shell", "--", "curl", *words)
    wait_until(lambda: web.seen, "the download")
    return download


def assert_cut(download, web):
    assert download.wait(TIMEOUT) == 56, download.stderr.read()
    assert web.hung_up.wait(TIMEOUT)


@pytest.mark.parametrize("way", WAYS)
def test_a_download_fails_when_its_arrow_goes(quiver, web, way):
    give_site(quiver, f"127.0.0.1:{web.port}")
    download = start_download(quiver, web, way)
    quiver.run("disconnect", "shell", "web")
    assert len(quiver.log(op="tunnel.close")) == 1
    assert_cut(download, web)


def test_a_download_fails_when_its_arrow_expires(quiver, web):
    give_site(quiver, f"127.0.0.1:{web.port}")
    download = start_download(quiver, web, "connect")
    quiver.run("connect", "shell", "web", "--for", "1s")
    assert_cut(download, web)
    assert quiver.log(op="arrow.expire")


def test_a_download_fails_when_the_proxy_dies(quiver, web):
    give_site(quiver, f"127.0.0.1:{web.port}")
    download = start_download(quiver, web, "connect")
    [proxy] = [pid for pid, command in quiver.processes().items() if command.endswith("internal host net")]
    os.kill(proxy, signal.SIGKILL)
    assert download.wait(TIMEOUT) != 0
    assert web.hung_up.wait(TIMEOUT)
    url = f"http://127.0.0.1:{web.port}/"
    wait_until(lambda: curl(quiver, "--fail", url, check=False).returncode == 0, "a new proxy")


def test_the_log_has_each_opening_closing_and_refusal_but_no_query(quiver, web):
    give_site(quiver, "site.test")
    curl(quiver, "-o", "/dev/null", "http://site.test/blocks?count=3&token=in-the-query")
    curl(quiver, "http://other.test/?token=in-the-query")
    [closed] = wait_until(lambda: quiver.log(op="tunnel.close"), "the closing")
    opened, refused = quiver.log(op="tunnel.open", from_="shell")
    assert (opened["to"], opened["verdict"]) == ("web", "allow")
    assert (refused["to"], refused["verdict"]) == ("other.test:80", "deny")
    assert (closed["from"], closed["to"]) == ("shell", "web")
    assert 0 < closed["traffic"]["sent"] < 1000
    assert 0 < closed["traffic"]["received"] - 3 * len(BLOCK) < 1000
    assert "GET /blocks" in opened["reason"]
    # The user's own command line is logged as it was typed.
    assert "in-the-query" not in str([record for record in quiver.log("--content") if record["op"] != "exec"])
