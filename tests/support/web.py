"""Loopback stand-ins for the network: a web site, the user's proxy, and a certificate authority."""

import base64
import gzip
import itertools
import json
import os
import socket
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, build_opener

from .mcp_client import Client
from .quiver import Quiver
from .waiting import TIMEOUT, in_background

BLOCK = bytes(range(256)) * 256
PROXY = "127.0.0.1:23128"
# Each way out of a sandbox, as curl's options for a URL on the loopback.
WAYS = {
    "http": ["--noproxy", ""],
    "connect": ["--noproxy", "", "--proxytunnel"],
    "socks": ["--noproxy", "", "--proxy", f"socks5h://{PROXY}"],
    "loopback": [],
}
# Opens a URL from outside, through no proxy.
OPENER = build_opener(ProxyHandler({}))
PORTS_GIVEN = itertools.count(os.getpid())


def free_port() -> int:
    """One that stays free: no other worker gets it, and neither Linux nor Quiver picks from its range."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    for _ in range(100):
        port = 12_000 + 100 * (worker % 100) + next(PORTS_GIVEN) % 100
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("all of this worker's ports are taken")


class Server(socketserver.ThreadingTCPServer):
    """Serves on a free loopback port until the test's installation goes."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, handler: Callable[..., socketserver.BaseRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.port: int = self.server_address[1]

    def start(self, quiver: Quiver) -> Self:
        in_background(lambda: self.serve_forever(0.05))
        quiver.cleanup.callback(self.server_close)
        quiver.cleanup.callback(self.shutdown)
        return self


class Authority:
    """A CA, and a certificate that it has signed for `names`."""

    def __init__(self, folder: Path, *names: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.certificate, self.key = folder / "ca.pem", folder / "ca.key"
        new = "openssl req -x509 -noenc -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        alternatives = ",".join(f"DNS:{name}" for name in names)
        for rest in (
            "-subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
            "-subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key"
            f" -addext basicConstraints=CA:FALSE -addext subjectAltName={alternatives}",
        ):
            subprocess.run(f"{new} {rest}".split(), cwd=folder, check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(folder / "site.pem", folder / "site.key")


class Web(Server):
    """A site. A path that is neither in `files` nor one of `Page`'s gets its request back, as JSON."""

    def __init__(self, authority: Authority | None = None) -> None:
        super().__init__(Page)
        self.files: dict[str, bytes] = {}
        self.seen: list[dict[str, Any]] = []
        # Lets /events go on after its first event.
        self.go = threading.Event()
        # An endless answer could not be written any more.
        self.hung_up = threading.Event()
        if authority:
            self.socket = authority.context.wrap_socket(self.socket, True, do_handshake_on_connect=False)


class Page(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Web

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def body(self) -> bytes:
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, body: bytes | None, status: int = 200, reason: str | None = None, **fields: str) -> None:
        """Without a body, the answer lasts until the connection closes."""
        self.send_response(status, reason)
        framing = {"Connection": "close"} if body is None else {"Content-Length": str(len(body))}
        for name, value in {**framing, **fields}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if body and self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self) -> None:
        url, body = urlsplit(self.path), self.body()
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = {"method": self.command, "path": self.path, "query": query, "headers": headers}
        self.server.seen.append(request)
        key = headers.get("x-key", "")
        match url.path:
            case path if path in self.server.files:
                kind = "text/html" if path.endswith("/") else "application/octet-stream"
                self.answer(self.server.files[path], Content_Type=kind)
            case "/body":
                self.answer(body)
            case "/blocks":
                self.answer(None)
                for _ in range(int(query["count"])):
                    self.wfile.write(BLOCK)
            case "/endless":
                self.answer(None)
                try:
                    while True:
                        self.wfile.write(BLOCK)
                finally:
                    self.server.hung_up.set()
            case "/events":
                # The second event starts in one write and ends in another, in the middle of the key.
                self.answer(None, Content_Type="text/event-stream")
                self.wfile.write(f"data: first\n\ndata: {key[:5]}".encode())
                self.server.go.wait(2 * TIMEOUT)
                self.wfile.write(f"{key[5:]}\n\n".encode())
            case "/redirect":
                self.answer(b"", 302, Location=query["to"])
            case "/gzip":
                self.answer(gzip.compress(key.encode()), Content_Encoding="gzip")
            case "/upgrade":
                self.wfile.write(b"HTTP/1.1 101 Yes\r\nConnection: upgrade\r\nUpgrade: shout\r\n\r\nREADY ")
                self.wfile.write(self.rfile.read().upper())
                self.close_connection = True
            case _:
                self.answer(json.dumps(request).encode(), reason=f"OK {key}", X_Echo=key, Keep_Alive="max=9")

    do_HEAD = do_POST = do_PUT = do_GET


class Upstream(Server):
    """The user's own proxy, for HTTP and SOCKS5. Whatever it is asked for, it connects to one local port."""

    def __init__(self, to: int, login: str | None = None) -> None:
        super().__init__(Hop)
        self.to, self.login = to, login
        # Each connection, as "CONNECT host:port", "GET url" or "SOCKS5 host:port".
        self.asked: list[str] = []
        self.url = f"http://127.0.0.1:{self.port}"


class Hop(socketserver.StreamRequestHandler):
    rbufsize = 0
    server: Upstream

    def handle(self) -> None:
        with suppress(OSError):
            is_socks = self.connection.recv(1, socket.MSG_PEEK) == b"\5"
            first = self.socks() if is_socks else self.http()
            if first is None:
                return
            with socket.create_connection(("127.0.0.1", self.server.to)) as site:
                site.sendall(first)
                sending = in_background(lambda: carry(self.connection, site))
                carry(site, self.connection)
                sending.result()

    def take(self, count: int) -> bytes:
        data: bytes = self.connection.recv(count, socket.MSG_WAITALL) if count else b""
        return data

    def counted(self) -> bytes:
        return self.take(self.take(1)[0])

    def socks(self) -> bytes | None:
        self.take(1)
        self.counted()
        self.wfile.write(b"\5\2" if self.server.login else b"\5\0")
        if self.server.login:
            self.take(1)
            is_right = (self.counted() + b":" + self.counted()).decode() == self.server.login
            self.wfile.write(b"\1\0" if is_right else b"\1\1")
            if not is_right:
                return None
        host = self.counted().decode() if self.take(4)[3] == 3 else socket.inet_ntoa(self.take(4))
        self.server.asked.append(f"SOCKS5 {host}:{int.from_bytes(self.take(2))}")
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return b""

    def http(self) -> bytes | None:
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        if self.server.login and base64.b64encode(self.server.login.encode()) not in head:
            self.wfile.write(b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n")
            return None
        self.server.asked.append(" ".join(head.decode().split()[:2]))
        if not head.startswith(b"CONNECT"):
            return head + b"\r\n"
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return b""


def carry(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def serve_every_name(quiver: Quiver, authority: Authority | None = None) -> tuple[Web, Upstream]:
    """Makes made-up names such as site.test lead to one site. Call it before the kernel starts."""
    web = Web(authority).start(quiver)
    upstream = Upstream(web.port).start(quiver)
    quiver.env["all_proxy"] = upstream.url
    return web, upstream


def give_site(quiver: Quiver, *hosts: str, name: str = "web", card: str = "shell") -> None:
    quiver.run("add", "site", name, *hosts)
    quiver.run("connect", card, name, "--yes")


def give_browser(quiver: Quiver, web: Web) -> Client:
    """Returns the client of an agent whose card `browser` reaches this site."""
    quiver.run("add", "browser", "browser")
    give_site(quiver, f"127.0.0.1:{web.port}", card="browser")
    client = quiver.agent().builtin
    quiver.run("connect", "agent", "browser", "--yes")
    return client


def curl(
    quiver: Quiver, *words: str, card: str = "shell", check: bool = True
) -> subprocess.CompletedProcess[str]:
    return quiver.run("exec", card, "--", "curl", "-sS", *words, check=check)
