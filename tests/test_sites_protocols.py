"""The proxy carries what programs send, whole."""

import hashlib
import json
import socket

import pytest

from support import PYTHON, TIMEOUT, wait_until
from support.web import BLOCK, WAYS, Web, curl, give_site, serve_every_name

PRELUDE = """
import socket, sys
def dial(port=23128):
    return socket.create_connection(("127.0.0.1", port), 60)
def exchange(data, port=23128):
    with dial(port) as proxy:
        proxy.sendall(data)
        return proxy.makefile("rb").read()
"""


@pytest.fixture
def web(quiver):
    web, _ = serve_every_name(quiver)
    quiver.run("add", "terminal", "shell")
    give_site(quiver, "one.test", "two.test", f"127.0.0.1:{web.port}")
    return web


def python(quiver, script):
    return quiver.run("exec", "shell", "--", PYTHON, "-c", PRELUDE + script).stdout


def test_large_bodies_arrive_whole_in_both_directions(quiver, web):
    url, digest = f"http://127.0.0.1:{web.port}", hashlib.sha256(BLOCK * 200).hexdigest()
    for options in WAYS.values():
        fetch = "curl -sSf " + " ".join(f"'{word}'" for word in options)
        script = f"{fetch} {url}/blocks?count=200 | {fetch} -T - {url}/body | sha256sum"
        assert quiver.sh("shell", script).stdout.split()[0] == digest, options


def test_slow_readers_get_all_their_bytes_and_nobody_elses(quiver, web):
    # More of them than the relay has pipes, all stalled at once.
    for number in range(8):
        web.files[f"/{number}"] = bytes([number]) * (8 << 20)
    python(quiver, f"""
readers = []
for number in range(8):
    proxy = number >= 6
    reader = dial() if proxy else dial({web.port})
    base = "http://127.0.0.1:{web.port}" if proxy else ""
    reader.sendall(f"GET {{base}}/{{number}} HTTP/1.1\\r\\nConnection: close\\r\\n\\r\\n".encode())
    reader.recv(1)
    readers.append(reader)
for number, reader in reversed(list(enumerate(readers))):
    assert reader.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2] == bytes([number]) * (8 << 20)
""")  # fmt: skip


def test_a_download_ends_at_its_length_and_carries_nothing_back(quiver, web):
    web.files["/large"] = large = BLOCK * 80 + b"odd"
    request = f"GET http://127.0.0.1:{web.port}/large HTTP/1.1\r\n\r\n"
    said = python(quiver, f"""
import hashlib
proxy = dial()
proxy.sendall({request.encode()})
answer = proxy.makefile("rb")
assert answer.readline() == b"HTTP/1.1 200 OK\\r\\n"
proxy.sendall(b"GET /smuggled HTTP/1.1\\r\\nHost: three.test\\r\\n\\r\\n")
head, _, body = answer.read().partition(b"\\r\\n\\r\\n")
print(head.decode().lower(), hashlib.sha256(body).hexdigest())
""")  # fmt: skip
    assert said.split()[-1] == hashlib.sha256(large).hexdigest()
    assert "connection: close" in said and f"content-length: {len(large)}" in said and "octet-stream" in said
    assert [request["path"] for request in web.seen] == ["/large"]
    (closed,) = wait_until(lambda: quiver.log(op="tunnel.close"), "the tunnel to close")
    assert len(large) < closed["traffic"]["received"] < len(large) + 1000


def test_a_download_stops_when_its_arrow_goes(quiver, web):
    web.files["/large"] = BLOCK * 1000
    slowly = ["curl", "-s", "--limit-rate", "2M", "-o", "/dev/null", *WAYS["http"], "http://one.test/large"]
    download = quiver.start("exec", "shell", "--", *slowly)
    wait_until(lambda: web.seen, "the request")
    (arrow,) = quiver.json("status")["arrows"]
    quiver.run("disconnect", arrow["from"], arrow["to"])
    assert download.wait(TIMEOUT) == 56, "the connection is reset"


def test_each_host_on_a_kept_connection_is_checked(quiver, web):
    script = """
import http.client
proxy = http.client.HTTPConnection("127.0.0.1", 23128)
proxy.connect()
proxy.auto_open = 0
for host in "one", "one", "two", "three":
    proxy.request("GET", f"http://{host}.test/", headers={"Host": "one.test"})
    answer = proxy.getresponse()
    answer.read()
    print(answer.status)
"""
    assert python(quiver, script).split() == ["200", "200", "200", "403"]
    assert [request["headers"]["host"] for request in web.seen] == ["one.test", "one.test", "two.test"]
    assert len(quiver.log(op="tunnel.open", verdict="allow")) == 2


def test_headers_for_one_hop_go_no_further(quiver, web):
    fields = ["Connection: x-hop", "X-Hop: 1", "Proxy-Authorization: Basic eDp5", "X-Kept: 1"]
    words = [word for field in fields for word in ("-H", field)]
    head, _, body = curl(
        quiver, "-i", *words, *WAYS["http"], f"http://127.0.0.1:{web.port}/a?b"
    ).stdout.partition("\n\n")
    request = json.loads(body)
    assert request["path"] == "/a?b"
    assert set(request["headers"]) == {"host", "user-agent", "accept", "x-kept"}
    assert "X-Echo" in head and "Keep-Alive" not in head


def test_an_upgrade_and_a_tunnel_keep_early_bytes_and_a_half_close(quiver, web):
    upgrade = "GET {}/upgrade HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: shout\r\n\r\nearly "
    place = f"127.0.0.1:{web.port}"
    for opening in (
        upgrade.format(f"http://{place}"),
        f"CONNECT {place} HTTP/1.0\r\n\r\n" + upgrade.format(""),
    ):
        said = python(quiver, f"""
proxy = dial()
proxy.sendall({opening.encode()})
heard = b""
while not heard.endswith(b"READY "):
    heard += proxy.recv(1) or sys.exit(repr(heard))
proxy.sendall(b"late")
proxy.shutdown(socket.SHUT_WR)
print(proxy.makefile().read())
""")  # fmt: skip
        assert said == "EARLY LATE\n"


def test_bad_requests_get_an_answer_and_harm_nothing(quiver, web):
    script = r"""
for request in (
    b"nonsense\r\n\r\n",
    b"GET / HTTP/1.1\r\nHost: one.test\r\n\r\n",
    b"GET https://one.test/ HTTP/1.1\r\n\r\n",
    b"CONNECT one.test HTTP/1.1\r\n\r\n",
    b"GET http://one.test/ HTTP/1.1\r\nX: " + b"x" * 70000 + b"\r\n\r\n",
):
    print(exchange(request).split()[1].decode())
print(exchange(b"\5\1\2").hex())
print(exchange(b"\5\1\0" + b"\5\3\0\3\x08one.test\0\x50")[:4].hex())
print(exchange(b"\5\1\0" + b"\5\1\0\3\x03a b\0\x50")[:4].hex())
"""
    assert python(quiver, script).split() == ["400"] * 4 + ["431", "05ff", "05000507", "05000508"]
    assert not web.seen
    curl(quiver, "--fail", "http://one.test/")


def test_connections_past_the_limit_are_turned_away_until_some_close(quiver, web):
    script = """
held = [dial() for _ in range(512)]
print(exchange(b"").decode())
for connection in held:
    connection.shutdown(socket.SHUT_WR)
    connection.recv(1)
"""
    assert "503 Quiver: this card has 512 connections open" in python(quiver, script)
    curl(quiver, "--fail", "--retry", "5", "http://one.test/")


def test_a_site_that_is_down_is_a_502_with_the_cause(quiver):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        quiver.run("add", "terminal", "shell")
        give_site(quiver, place)
        answer = curl(quiver, "-i", *WAYS["http"], f"http://{place}/").stdout
    assert answer.startswith(f"HTTP/1.1 502 Quiver: cannot reach {place}: Connection refused")


def test_localhost_is_a_literal_address(quiver):
    web = Web().start(quiver)
    quiver.run("add", "terminal", "shell")
    give_site(quiver, f"localhost:{web.port}")
    curl(quiver, "--fail", f"http://localhost:{web.port}/", f"http://127.0.0.1:{web.port}/")
    assert len(web.seen) == 2
