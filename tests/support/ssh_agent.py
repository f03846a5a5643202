"""A stand-in for the user's ssh-agent, whose answer to a request for a signature a test chooses."""

import base64
import socketserver

from .paths import write
from .quiver import Quiver
from .waiting import in_background


def field(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


class SshAgent(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    key = field(b"ssh-ed25519") + field(bytes(32))
    # Sent as it is, with its length.
    signature = field(b"\x0e" + field(b"signed"))


class Asking(socketserver.StreamRequestHandler):
    server: SshAgent

    def handle(self) -> None:
        keys = field(b"\x0c" + (1).to_bytes(4) + field(self.server.key) + field(b""))
        while request := self.rfile.read(int.from_bytes(self.rfile.read(4))):
            self.wfile.write(keys if request == b"\x0b" else self.server.signature)


def give_key(quiver: Quiver) -> SshAgent:
    """Adds the terminal `shell`, with an arrow to the agent's key."""
    quiver.env["SSH_AUTH_SOCK"] = str(quiver.home / "a")
    agent = SshAgent(quiver.env["SSH_AUTH_SOCK"], Asking)
    in_background(lambda: agent.serve_forever(0.05))
    quiver.cleanup.callback(agent.server_close)
    quiver.cleanup.callback(agent.shutdown)
    file = write(quiver.home / "key.pub", f"ssh-ed25519 {base64.b64encode(agent.key).decode()}\n")
    quiver.run("add", "key", "key", file)
    quiver.run("add", "terminal", "shell")
    quiver.run("connect", "shell", "key", "--yes")
    return agent
