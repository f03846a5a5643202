"""Many arrows in one request."""

import os
import re

from support import ROOT
from support.control_socket import connect, frame, hello
from support.limits import row


def draw(quiver, pair, count):
    """Sends a batch as another client could, and returns the answer. `quiver apply` never sends too many."""
    requests = (ROOT / "wire/src/control.rs").read_text().split("pub enum Request {")[1]
    kind = re.findall(r"^    ([A-Z]\w+)", requests, re.MULTILINE).index("ConnectAll")
    wish = b"".join(bytes([len(name)]) + name.encode() for name in ("default", *pair)) + bytes(7)
    with connect(quiver) as client:
        client.sendall(hello(client.recv(1000)[9], "7.7.7", os.getpid()))
        client.sendall(frame(bytes([kind, count & 127 | 128, count >> 7]) + wish * count))
        return client.recv(4096)


@row("Arrows in one request")
def test_a_batch_has_a_size_and_its_folders_are_checked(quiver):
    quiver.agent()
    quiver.run("add", "note", "pad")
    assert b"at most 500 arrows" in draw(quiver, ("agent", "pad"), 501)
    assert quiver.json("status")["arrows"] == []
    draw(quiver, ("agent", "pad"), 500)
    assert len(quiver.json("status")["arrows"]) == 1

    (quiver.cwd / "gone").mkdir()
    quiver.run("add", "folder", "gone", "gone", "--yes")
    quiver.run("add", "terminal", "shell")
    (quiver.cwd / "gone").rmdir()
    assert b"deleted or moved" in draw(quiver, ("shell", "gone"), 128)
    assert len(quiver.json("status")["arrows"]) == 1
