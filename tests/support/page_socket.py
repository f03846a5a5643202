"""The WebSocket and the pages of `quiver web`, without a browser."""

import http.client
import json
from typing import Any
from urllib.parse import urlsplit

from .mcp_client import Connection


class PageSocket(Connection):
    def __init__(self, url: str) -> None:
        link = urlsplit(url)
        super().__init__(link.port or 80)
        fields = (
            f"Host: {link.netloc}\r\nOrigin: http://{link.netloc}\r\nConnection: Upgrade\r\n"
            "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="
        )
        self.send(f"GET /socket?{link.query} HTTP/1.1\r\n{fields}\r\n\r\n".encode())
        assert self.status == 101

    def announce(self, length: int, kind: bytes = b"\x81") -> None:
        """Starts a message, of text unless told otherwise. Its mask is zeros."""
        self.socket.sendall(kind + b"\xff" + length.to_bytes(8) + bytes(4))

    def order(self, job: int, order: Any, length: int = 0) -> None:
        text = json.dumps([job, order]).ljust(length).encode()
        self.announce(len(text))
        self.socket.sendall(text)

    def view(self, job: int, card: str) -> Any:
        """Opens a view of a card, and returns its first event."""
        self.order(job, {"View": {"workspace": "default", "name": card}})
        self.tell(job, b'{"input": ["size", 400, 300, 1]}')
        return self.event(job)

    def tell(self, job: int, message: bytes) -> None:
        self.announce(4 + len(message), b"\x82")
        self.socket.sendall(job.to_bytes(4, "little") + message)

    def event(self, job: int) -> Any:
        """The next event of one job. A binary message is given as bytes."""
        while True:
            kind, length = self.reader.read(2)
            if length > 125:
                length = int.from_bytes(self.reader.read(2 if length == 126 else 8))
            data = self.reader.read(length)
            whose, event = (
                json.loads(data) if kind == 0x81 else (int.from_bytes(data[:4], "little"), data[4:])
            )
            if whose == job:
                return event


def get(url: str, path: str, **headers: str) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()
    finally:
        connection.close()
