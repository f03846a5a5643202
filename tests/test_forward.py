"""A dev server in a terminal card: its port shows on the card, and `quiver forward` publishes it."""

import json
import random
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest

from support import TIMEOUT
from support.web import free_port

ECHO = """
import socket
server = socket.create_server(("::1", 7000), family=socket.AF_INET6)
connection = server.accept()[0]
connection.sendall(connection.makefile("rb").read()[::-1])
"""


@pytest.fixture(autouse=True)
def term(quiver):
    quiver.run("add", "terminal", "term")


def serve(quiver, port):
    command = f"cd && echo hello > page && exec python3 -m http.server --bind 127.0.0.1 {port}"
    quiver.run("call", "term", "terminal_run", json.dumps({"command": command, "timeout_seconds": 0}))
    quiver.wait_card("term", ports=[port])


def forward(quiver, *args):
    process = quiver.start("--json", "forward", "term", *args)
    return process, json.loads(process.stdout.readline())


def page(address):
    with urlopen(address["url"] + "page", timeout=TIMEOUT) as response:
        return response.read()


def test_a_dev_server_shows_on_its_card_and_is_reached_only_through_forward(quiver):
    port = free_port()
    assert quiver.card("term")["ports"] == []
    serve(quiver, port)
    with socket.socket() as ours:
        # The port is free out here, so the server is not on this loopback.
        ours.bind(("127.0.0.1", port))
    process, address = forward(quiver, port)
    assert address == {"url": f"http://127.0.0.1:{port}/", "port": port}
    assert page(address) == b"hello\n"
    assert len(quiver.log(op="forward")) == 1
    listening = subprocess.check_output(["ss", "-Hltn", f"sport = :{port}"], text=True)
    assert [line.split()[3] for line in listening.splitlines()] == [f"127.0.0.1:{port}"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(page, [address] * 40)) == {b"hello\n"}
    assert process.poll() is None


def test_any_bytes_and_a_half_close_pass_to_a_server_on_the_ipv6_loopback(quiver):
    quiver.start("exec", "term", "--", "python3", "-c", ECHO)
    quiver.wait_card("term", ports=[7000])
    _, address = forward(quiver, 7000, "--to", 0)
    data = random.Random(1).randbytes(4 << 20)
    with socket.create_connection(("127.0.0.1", address["port"]), TIMEOUT) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == data[::-1]


def test_it_says_when_nothing_listens_and_survives_the_cards_restart(quiver):
    process, address = forward(quiver, 8000, "--to", 0)
    assert "Nothing listens on port 8000" in process.stderr.readline()
    with pytest.raises(OSError):
        page(address)
    assert "8000" in process.stderr.readline()
    for _ in range(2):
        serve(quiver, 8000)
        assert page(address) == b"hello\n"
        quiver.run("restart", "term")


def test_it_ends_with_the_kernel(quiver):
    process, _ = forward(quiver, 8000, "--to", 0)
    quiver.run("down")
    assert process.wait(TIMEOUT) == 1
    assert "kernel" in process.stderr.read()


def test_a_taken_port_and_a_wrong_card_are_explained(quiver):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = quiver.fails("forward", "term", 8000, "--to", taken.getsockname()[1])
    assert "taken" in said and "--to 0" in said
    assert "nowhere" in quiver.fails("forward", "nowhere", 8000)
    quiver.run("add", "note", "memo")
    assert "no ports" in quiver.fails("forward", "memo", 8000)
