"""A site that names a Unix socket. Every socket here is the test's own."""

from support import TIMEOUT, wait_until
from support.unix_socket import serve_socket

CLIENT = """
import socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    for line in sys.stdin:
        server.sendall(line.encode())
        print(server.recv(100).decode().strip() or "closed", flush=True)
"""
INSIDE = "/run/quiver/sockets/db/db.sock"


def client(path=INSIDE):
    return "exec", "shell", "--", "python3", "-c", CLIENT, path


def give(quiver):
    server = serve_socket(quiver, "db.sock")
    quiver.run("add", "terminal", "shell")
    quiver.run("add", "site", "db", "--socket", quiver.home / "db.sock")
    assert "FileNotFoundError" in quiver.fails(*client())
    assert INSIDE in quiver.run("connect", "shell", "db").stdout
    return server


def test_each_connection_is_logged_and_ends_with_the_arrow(quiver):
    server = give(quiver)
    assert "FileNotFoundError" in quiver.fails(*client(quiver.home / "db.sock"))
    talking = quiver.start(*client())
    print("hello", file=talking.stdin, flush=True)
    assert talking.stdout.readline() == "HELLO\n"
    [opened] = quiver.log(op="tunnel.open", from_="shell", to="db", verdict="allow")
    assert "cannot hold a Unix socket" in quiver.run("export").stderr

    quiver.run("disconnect", "shell", "db")
    [closed] = quiver.log(op="tunnel.close", follows=opened["seq"], verdict="deny")
    assert closed["traffic"] == {"sent": 6, "received": 6}
    assert server.hung_up.wait(TIMEOUT)
    assert "AGAIN" not in quiver.run(*client(), input="again\n", check=False).stdout
    assert quiver.log(op="tunnel.open", to="db", verdict="deny", reason="there is no arrow")
    assert server.clients == 1


def test_a_socket_that_became_a_link_is_not_followed(quiver):
    give(quiver)
    other = serve_socket(quiver, "other.sock")
    assert quiver.run(*client(), input="a\n").stdout == "A\n"
    (quiver.home / "db.sock").unlink()
    (quiver.home / "db.sock").symlink_to("other.sock")
    assert "A" not in quiver.run(*client(), input="a\n", check=False).stdout
    [refusal] = wait_until(lambda: quiver.log(op="tunnel.open", verdict="deny"))
    assert "symbolic link" in refusal["reason"] and other.clients == 0


def test_what_is_refused_or_warned_of(quiver):
    serve_socket(quiver, "docker.sock")
    quiver.run("add", "terminal", "shell")
    (quiver.home / "link").symlink_to(quiver.state / "kernel.sock")
    (quiver.home / "plain").touch()
    for path, cause in (
        ("link", "Quiver's own"),
        ("plain", "not a Unix socket"),
        ("gone", "start its server"),
    ):
        assert cause in quiver.fails("--yes", "add", "site", "bad", "--socket", quiver.home / path)
    for words in (
        ("add", "site", "box", "--socket", quiver.home / "docker.sock"),
        ("connect", "shell", "box"),
    ):
        assert "the whole machine" in quiver.fails(*words)
        quiver.run("--yes", *words)
    assert "the whole machine" in quiver.run("reach", "shell").stdout
