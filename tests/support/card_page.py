"""Plays the page that shows a community card, over the socket of `quiver web`, without a browser."""

import json
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from .quiver import Json, Quiver
from .waiting import in_background, wait_until

JOB = 1
TEXT, BINARY = 1, 2


class CardPage:
    """`url` is what `support.browser.serve` returns."""

    def __init__(self, quiver: Quiver, url: str, card: str) -> None:
        address = urlsplit(url)
        self.socket = socket.create_connection(("127.0.0.1", address.port or 80))
        quiver.cleanup.callback(self.close)
        self.socket.sendall(
            f"GET /socket?{address.query} HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: Upgrade\r\n"
            "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        self.reader = self.socket.makefile("rb")
        assert b" 101 " in self.reader.readline()
        while self.reader.readline().strip():
            pass
        self.card = {"workspace": "default", "name": card}
        self.unread: list[Json] = []
        self.events: list[Any] = []
        in_background(self.listen)
        self.write(TEXT, json.dumps([JOB, {"View": self.card}]).encode())

    def write(self, kind: int, data: bytes) -> None:
        length = bytes([0x80 | len(data)]) if len(data) < 126 else b"\xfe" + len(data).to_bytes(2)
        # A mask of zeros changes nothing.
        self.socket.sendall(bytes([0x80 | kind]) + length + bytes(4) + data)

    def listen(self) -> None:
        while head := self.reader.read(2):
            wide = {126: 2, 127: 8}.get(head[1])
            data = self.reader.read(int.from_bytes(self.reader.read(wide)) if wide else head[1])
            if head[0] & 15 == TEXT:
                self.events.append(json.loads(data)[1])
            elif data[4:].startswith(b'{"app"'):
                self.unread.append(json.loads(data[4:])["app"])

    def send(self, type: str, **fields: Any) -> None:
        self.write(BINARY, JOB.to_bytes(4, "little") + json.dumps({"app": {"type": type, **fields}}).encode())

    def take(self, type: str) -> Json:
        """The oldest message of this type that has not been taken, once there is one."""
        message = wait_until(lambda: next((m for m in self.unread if m["type"] == type), None), type)
        self.unread.remove(message)
        return message

    def console(self) -> Any:
        """The card's console lines, once there are any."""
        request = {"Call": {"card": self.card, "tool": "user.console"}}
        self.events.clear()
        self.write(TEXT, json.dumps([JOB + 1, {"Ask": {"request": request, "payload": "{}"}}]).encode())
        answers = wait_until(lambda: [event for event in self.events if "Response" in event], "the console")
        return json.loads(answers[0]["Response"]["payload"])

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
