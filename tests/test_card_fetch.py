"""A community card's `net.*`: it reaches only hosts that both a permission and an arrow give it."""

import base64
import json

import pytest

from support import TIMEOUT, Quiver, wait_until
from support.community import Driver
from support.web import Authority, Web, serve_every_name

KEY = "sk-card/0123456789"
SECRET = {"key": "key", "type": "secret", "label": "Key"}
WITH_KEY = {"x-key": "{{secret:key}}"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A card that may fetch one.test and two.test, both of which lead to the same site."""
    with Quiver(tmp_path_factory.mktemp("q")) as quiver:
        authority = Authority(quiver.cwd / "ca", "one.test", "two.test", "three.test")
        quiver.env["SSL_CERT_FILE"] = str(authority.certificate)
        web, _ = serve_every_name(quiver, authority)
        network = {"id": "network", "hosts": ["one.test", "two.test", "untrusted.test"]}
        card = Driver(quiver, "fetcher", permissions=[network], settings=[SECRET])
        yield quiver, web, card


def fetch(card, url, **options):
    return card.call("net.fetch", {"url": url, **options})


def refusal(card, url, **options):
    return card.error("net.fetch", {"url": url, **options})["code"]


def chunks(card, name):
    return [chunk for chunk in card.events("net.chunk") if chunk["requestId"] == name]


def test_a_fetch_is_answered_in_each_form_and_logged_without_its_query(world):
    quiver, web, card = world
    got = fetch(
        card,
        "https://one.test/a/b?token=unlogged#x",
        headers={"X-Mine": "1"},
        responseType="json",
        requestId="r",
    )
    assert (got["requestId"], got["status"], got["statusText"]) == ("r", 200, "OK")
    assert (
        got["url"] == "https://one.test/a/b?token=unlogged"
        and "x-echo" in got["headers"]
        and "body" not in got
    )
    assert got["json"]["headers"]["x-mine"] == "1" and got["json"]["headers"]["user-agent"].startswith(
        "quiver/"
    )
    (record,) = [r for r in quiver.log(op="tunnel.open", from_="fetcher") if "/a/b" in r["reason"]]
    assert (record["reason"], record["to"]) == ("GET /a/b to one.test:443", "fetcher-hosts")

    assert fetch(card, "https://one.test/body", method="POST", body="привет")["body"] == "привет"
    data = base64.b64encode(bytes(range(256))).decode()
    sent = {"method": "PUT", "body": data, "bodyEncoding": "base64", "responseType": "base64"}
    assert fetch(card, "https://one.test/body", **sent)["body"] == data
    assert fetch(card, "https://one.test/body", method="POST", responseType="json")["json"] is None
    assert (
        refusal(card, "https://one.test/body", method="POST", body="<", responseType="json")
        == "NETWORK_ERROR"
    )
    assert fetch(card, "https://one.test/", method="DELETE")["status"] == 501

    web.files["/long"] = b"a" * (11 << 20)
    long = "async ({call}) => { const r = await call('net.fetch', {url: 'https://one.test/long'}); "
    assert card.run(long + "return [r.body.length, r.truncated]; }") == [10 << 20, True]
    many = "({call}) => Promise.all([...Array(8)].map(() => call('net.fetch', {url: 'https://two.test/'})))"
    assert [answer["status"] for answer in card.run(many)] == [200] * 8


def test_what_breaks_a_rule_is_never_sent(world):
    quiver, web, card = world
    before = len(web.seen)
    for url in (
        "https://three.test/",
        "https://one.test:8443/",
        "http://one.test/",
        "https://me:x@one.test/",
    ):
        assert refusal(card, url) == "HOST_NOT_ALLOWED", url
    assert refusal(card, "https://untrusted.test/") == "NETWORK_ERROR"
    for headers in (
        {"Host": "x"},
        {"COOKIE": "x"},
        {"sec-x": "1"},
        {"a b": "1"},
        {"a": "1\r\nb: 2"},
        {"a": "{{secret:no}}"},
    ):
        assert refusal(card, "https://one.test/", headers=headers) == "INVALID_PARAMS", headers
    big = "async ({post}) => (await post('net.fetch', {url: 'https://one.test/', method: 'POST', body: "
    assert card.run(big + "'x'.repeat(5 * 2 ** 20 + 1)})).error.code") == "TOO_LARGE"
    assert len(web.seen) == before
    assert refusal(card, "https://one.test/redirect?to=https://three.test/") == "HOST_NOT_ALLOWED"
    assert refusal(card, "https://one.test/redirect?to=%23again") == "NETWORK_ERROR"
    assert {request["headers"]["host"] for request in web.seen[before:]} == {"one.test"}
    assert len(quiver.log(op="tunnel.open", to="three.test:443", verdict="deny")) == 2


def test_a_secret_goes_to_the_named_host_alone_and_never_comes_back(world):
    quiver, web, card = world
    assert refusal(card, "https://one.test/", headers=WITH_KEY) == "INVALID_PARAMS"
    for key in (KEY, KEY + "-changed"):
        quiver.run("settings", "fetcher", "--secret", "key", input=key)
        echo = fetch(card, "https://one.test/redirect?to=/echo", headers=WITH_KEY)
        assert web.seen[-1]["headers"]["x-key"] == key
        assert echo["headers"]["x-echo"] == json.loads(echo["body"])["headers"]["x-key"] == "{{secret:key}}"
        assert "0123456789" not in json.dumps(echo)
    moved = fetch(card, "https://one.test/redirect?to=https://two.test/", headers=WITH_KEY)
    assert moved["url"] == "https://two.test/" and "x-key" not in web.seen[-1]["headers"]
    assert refusal(card, "https://one.test/gzip", headers=WITH_KEY) == "NETWORK_ERROR"

    head = fetch(card, "https://one.test/events", headers=WITH_KEY, responseType="stream", requestId="s")
    assert "body" not in head and card.wait_event("net.chunk", requestId="s")["chunk"].startswith(
        "data: first"
    )
    web.go.set()
    assert "error" not in card.wait_event("net.chunk", requestId="s", done=True)
    assert "".join(chunk["chunk"] for chunk in chunks(card, "s")) == "data: first\n\ndata: {{secret:key}}\n\n"
    assert "0123456789" not in quiver.run("--json", "log", "--content").stdout
    assert quiver.card("fetcher")["restarts"] == 0


def test_a_local_port_needs_its_permission_and_its_arrow_and_a_stream_ends_with_either(quiver):
    web, other = Web().start(quiver), Web().start(quiver)
    card = Driver(quiver, "local", permissions=[{"id": "network.local", "optional": True}])
    url, site = f"http://127.0.0.1:{web.port}", f"port-{web.port}"
    assert refusal(card, url) == card.error("net.abort", {"requestId": "a"})["code"] == "PERMISSION_DENIED"
    quiver.run("grant", "local", "network.local", "--port", web.port, "--yes")
    assert fetch(card, f"http://app.localhost:{web.port}/", responseType="json")["json"]["headers"][
        "host"
    ].startswith("app.")
    assert refusal(card, f"http://127.0.0.1:{other.port}/") == "HOST_NOT_ALLOWED" and not other.seen
    assert refusal(card, f"{url}/events", timeoutMs=1000) == "TIMEOUT"

    waiting = card.start("net.fetch", {"url": f"{url}/events?w", "requestId": "w"})
    wait_until(lambda: any(request["path"] == "/events?w" for request in web.seen))
    card.call("net.abort", {"requestId": "w"})
    assert waiting.result(TIMEOUT)["error"]["code"] == "USER_CANCELLED"
    fetch(card, f"{url}/events", responseType="stream", requestId="e")
    card.call("net.abort", {"requestId": "e"})
    assert "aborted" in card.wait_event("net.chunk", requestId="e", done=True)["error"]
    wait_until(lambda: len(quiver.log(op="tunnel.close")) == 4, "each connection so far to be closed")
    web.files["/bytes"] = bytes(range(256))
    fetch(card, f"{url}/bytes", responseType="stream", requestId="bytes")
    assert card.wait_event("net.chunk", requestId="bytes", done=True)["encoding"] == "base64"
    assert b"".join(base64.b64decode(it["chunk"]) for it in chunks(card, "bytes")) == web.files["/bytes"]

    for name in "abcd":
        fetch(card, f"{url}/events", responseType="stream", requestId=name)
    assert refusal(card, f"{url}/events", responseType="stream") == "QUOTA_EXCEEDED"
    quiver.run("disconnect", "local", site)
    assert all(card.wait_event("net.chunk", requestId=name, done=True)["error"] for name in "abcd")
    assert refusal(card, url) == "HOST_NOT_ALLOWED"

    quiver.run("connect", "local", site, "--yes")
    fetch(card, f"{url}/events", responseType="stream", requestId="last")
    assert len(quiver.card("local")["host_pids"]) == 2
    quiver.run("revoke", "local", "network.local")
    assert len(quiver.card("local")["host_pids"]) == 1
    assert card.wait_event("net.chunk", requestId="last", done=True)["error"]
    assert refusal(card, url) == "PERMISSION_DENIED"
    assert len(quiver.log(op="card.start", to="local")) == 1
