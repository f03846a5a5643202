"""Measures two long streams: a download from inside a card, and a flood of text in an attached terminal.

The download is 1 GiB, which a server on the loopback sends from memory with `sendfile`. curl takes it outside
any card, and inside one by each of net-host's ways; the speed is curl's own figure. The log must have counted
every byte.

The flood is `cat` of 100 MB in bash, on a terminal of 50 rows and 200 columns with 2,000 lines of scrollback.
`quiver attach` and `tmux` each draw on a pseudo-terminal that is read as fast as it fills. The time is from
the Enter key until a word that is printed after the file arrives there. Both skip what a viewer could not
have read, and both must then hold the file's last lines. Coloured text is slower in both, so there is less.
"""

import json
import os
import random
import select
import shlex
import socketserver
import subprocess
import termios
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from support import TIMEOUT, Quiver, wait_until

from .rows import Row
from .setting import Setting, installation

CARD = "shell"
BLOCK = 4 << 20
BLOCKS = 256
PROXY = ["--noproxy", "", "--proxy", "http://127.0.0.1:23128"]
DIRECT = ["--noproxy", "*"]
WAYS = {
    "A download through net-host, by CONNECT": [*PROXY, "--proxytunnel"],
    "The same, as plain HTTP": PROXY,
    "The same, from a loopback port": DIRECT,
}

ROWS, COLUMNS, SCROLLBACK = 50, 200, 2000
TEXTS = {
    "`cat` of 100 MB in an attached terminal": ("plain.txt", 100_000_000, "passed"),
    "20 MB, with colour and Unicode in each line": ("colour.txt", 20_000_000, "\x1b[1;32m✓ готово\x1b[m"),
}


@contextmanager
def file_server(blocks: int) -> Iterator[str]:
    """Answers any request with so many blocks. Yields its address."""
    block = os.memfd_create("block")
    os.write(block, os.urandom(BLOCK))

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (blocks * BLOCK))
            sent = 0
            while sent < blocks * BLOCK:
                sent += os.sendfile(self.connection.fileno(), block, sent % BLOCK, BLOCK)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
            os.close(block)


def downloads(setting: Setting, quiver: Quiver) -> list[Row]:
    blocks = setting.scaled(BLOCKS)
    with file_server(blocks) as address:
        quiver.run("add", "site", "server", address)
        quiver.run("connect", CARD, "server")

        def download(prefix: list[str], way: list[str]) -> float:
            curl = ["curl", "-fsS", "-o", "/dev/null", "-w", "%{size_download} %{speed_download}"]
            command = [*prefix, *curl, *way, f"http://{address}/"]
            said = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=quiver.env, timeout=TIMEOUT)
            size, speed = map(float, said.split())
            if size != blocks * BLOCK:
                raise RuntimeError(f"curl got {size:.0f} of {blocks * BLOCK} bytes")
            return speed / 1e6

        inside = quiver.command("exec", CARD, "--")
        rivals = [partial(download, [], DIRECT), *(partial(download, inside, way) for way in WAYS.values())]
        direct, *ours = setting.in_turns(*rivals)

    def all_counted() -> bool:
        closed = quiver.log("--op", "tunnel.close")
        return (
            sum(record["traffic"]["received"] > blocks * BLOCK for record in closed)
            == len(WAYS) * setting.rounds
        )

    wait_until(all_counted, "the log to count each download")
    return [
        Row(title, "MB/s", 0.5, 0.8, speeds, "direct", direct, more_is_better=True)
        for title, speeds in zip(WAYS, ours, strict=True)
    ]


class Viewer:
    """A program on a pseudo-terminal, which shows a shell."""

    def __init__(self, stack: ExitStack, quiver: Quiver, command: list[str]) -> None:
        self.master, slave = os.openpty()
        stack.callback(os.close, self.master)
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        tty.setraw(slave)
        process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, env=quiver.env
        )
        os.close(slave)
        stack.callback(process.wait)
        stack.callback(process.kill)
        self.commands = 0
        self.read_until(b"$" if os.geteuid() else b"#")
        self.run("true")

    def read_until(self, word: bytes) -> None:
        seen = b""
        while word not in seen:
            if not select.select([self.master], [], [], TIMEOUT)[0]:
                raise RuntimeError(f"the terminal fell silent before {word!r}, after {seen[-200:]!r}")
            seen = seen[-200:] + os.read(self.master, 1 << 16)

    def run(self, command: str) -> float:
        """The seconds until its end is drawn."""
        self.commands += 1
        began = time.perf_counter()
        os.write(self.master, f"{command}; echo end''ed-{self.commands}.\r".encode())
        self.read_until(f"ended-{self.commands}.".encode())
        return time.perf_counter() - began


def write_text(path: Path, size: int, word: str) -> None:
    """Lines of 30 to 130 characters, like those of a build."""
    chance = random.Random(1)
    words = "kernel policy wire host card arrow log index store test build src lib main debug".split()
    lines = [
        f"{word} {number:05} {'/'.join(chance.choices(words, k=chance.randint(3, 18)))}\n"
        for number in range(10_000)
    ]
    block = "".join(lines).encode()
    whole, rest = divmod(size, len(block))
    path.write_bytes(block * whole + block[: block.rfind(b"\n", 0, rest) + 1])


def floods(setting: Setting, quiver: Quiver, stack: ExitStack) -> list[Row]:
    settings = quiver.home / "tmux.conf"
    settings.write_text(f"set -g status off\nset -g history-limit {SCROLLBACK}\n")
    tmux = ["tmux", "-u", "-S", str(quiver.home / "tmux.sock"), "-f", str(settings)]
    theirs = Viewer(stack, quiver, [*tmux, "new-session", "bash --norc"])
    stack.callback(subprocess.run, [*tmux, "kill-server"], env=quiver.env)
    ours = Viewer(stack, quiver, quiver.command("attach", CARD))

    rows = []
    for title, (name, size, word) in TEXTS.items():
        path = quiver.cwd / name
        write_text(path, setting.scaled(size), word)
        cat = f"cat {shlex.quote(str(path))}"
        our_times, their_times = setting.in_turns(partial(ours.run, cat), partial(theirs.run, cat))
        rows.append(Row(title, "s", 1.0, 0.5, our_times, "tmux", their_times))

        end = path.read_bytes()[-100_000:].decode(errors="ignore")
        last = [line.split()[-1] for line in end.splitlines()[-500:]]
        for kept in (
            quiver.run("call", CARD, "terminal_read", json.dumps({"lines": SCROLLBACK})).stdout,
            subprocess.check_output([*tmux, "capture-pane", "-p", "-S", "-"], env=quiver.env, text=True),
        ):
            if "\n".join(last) not in "\n".join(line.rpartition(" ")[2] for line in kept.splitlines()):
                raise RuntimeError(f"the scrollback lacks the end of {name}")
    return rows


def measure(setting: Setting) -> list[Row]:
    with installation() as quiver, ExitStack() as stack:
        quiver.run("add", "terminal", CARD, "--in", quiver.cwd, "--yes")
        return downloads(setting, quiver) + floods(setting, quiver, stack)
