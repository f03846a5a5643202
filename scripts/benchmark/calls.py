"""tools/call on a minimal echo server, over HTTP through Quiver and through the mcp-proxy crate.

Each client is a process with one connection and one call in flight. Every call carries a message of its own,
which the reply must hold. For a large result the server pads it, since mcp-proxy refuses a request of that
size. Afterwards Quiver's log must have two records for each call.
"""

import json
import math
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from support import ECHO_SERVER, TIMEOUT, Client, Http, Quiver, wait_until
from support.web import free_port

from .rows import Row
from .setting import Setting, installation

CLIENTS = 8
CALLS = 3000
SMALL = 64
LARGE = 4 << 20
LARGE_CALLS = 7
PEER = "mcp-proxy"


@dataclass(frozen=True)
class Route:
    """One way to the server."""

    name: str
    url: str
    token: str | None = None


@dataclass(frozen=True)
class Run:
    seconds: list[float]
    start: float
    end: float


# Set in each client's process: returns when all clients have warmed up.
all_ready: Callable[[float], object]


def share(wait: Callable[[float], object]) -> None:
    global all_ready
    all_ready = wait


def one_client(route: Route, calls: int, size: int) -> Run:
    wire = Http(route.url, route.token)
    client = Client(wire).open()
    tool = next(name for name in client.names() if name.endswith("echo"))

    def call(number: int) -> float:
        message = f"<{os.getpid()}:{number}>".ljust(SMALL, "x")
        arguments = {"message": message, **({"padded": size} if size > SMALL else {})}
        began = time.perf_counter()
        text = client.text(tool, arguments)
        took = time.perf_counter() - began
        if text != message.ljust(size, "x"):
            raise RuntimeError(f"{route.name} gave a wrong reply: {text[:200]}")
        return took

    for number in range(calls // 10 + 1):
        call(-1 - number)
    all_ready(TIMEOUT)
    start = time.monotonic()
    run = Run([call(number) for number in range(calls)], start, time.monotonic())
    wire.close()
    return run


def load(route: Route, clients: int, calls: int, size: int = SMALL) -> list[Run]:
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(clients, context, share, (context.Barrier(clients).wait,)) as pool:
        runs = [pool.submit(one_client, route, calls, size) for _ in range(clients)]
        return [run.result() for run in runs]


def p99(seconds: list[float]) -> float:
    return sorted(seconds)[math.ceil(0.99 * len(seconds)) - 1]


def one_round(route: Route, calls: int) -> tuple[float, float, float, float]:
    alone = load(route, 1, calls)[0].seconds
    together = load(route, CLIENTS, calls // 3 + 1)
    span = max(run.end for run in together) - min(run.start for run in together)
    rate = sum(len(run.seconds) for run in together) / span
    large = load(route, 1, LARGE_CALLS, LARGE)[0].seconds
    return statistics.median(alone) * 1e6, p99(alone) * 1e6, rate, statistics.median(large) * 1e3


def through_quiver(quiver: Quiver, agent_name: str = "agent", server: str = "echo") -> Route:
    """Adds an agent, a confined echo server and the arrow between them."""
    quiver.run("add", "mcp", server, "--", *ECHO_SERVER)
    agent = quiver.agent(agent_name)
    quiver.run("connect", agent.name, server, "--allow")
    return Route("Quiver", agent.third_party_url, agent.token)


@contextmanager
def through_peer(folder: Path) -> Iterator[Route]:
    port = free_port()
    settings = folder / "proxy.toml"
    settings.write_text(
        f'[proxy]\nname = "bench"\n[proxy.listen]\nhost = "127.0.0.1"\nport = {port}\n'
        '[observability]\nlog_level = "error"\n'
        '[[backends]]\nname = "echo"\ntransport = "stdio"\n'
        f"command = {json.dumps(ECHO_SERVER[0])}\nargs = {json.dumps(ECHO_SERVER[1:])}\n"
    )
    with subprocess.Popen([PEER, "--config", settings], stdout=subprocess.DEVNULL) as peer:

        def listens() -> bool:
            if peer.poll() is not None:
                sys.exit(f"{PEER} ended at its start; is it the Rust crate, version 0.6.0?")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(listens, f"{PEER} to listen")
            yield Route(PEER, f"http://127.0.0.1:{port}/")
        finally:
            peer.kill()


def measure(setting: Setting) -> list[Row]:
    calls = setting.scaled(CALLS)
    with installation() as quiver, through_peer(quiver.cwd) as peer:
        routes = through_quiver(quiver), peer
        rounds = setting.in_turns(*(partial(one_round, route, calls) for route in routes))
        timed = setting.rounds * (calls + CLIENTS * (calls // 3 + 1) + LARGE_CALLS)
        if (records := quiver.json("status")["records"]) < 2 * timed:
            raise RuntimeError(f"the log has {records} records for {timed} calls")
    ours, theirs = ([list(figures) for figures in zip(*its, strict=True)] for its in rounds)
    return [
        Row("Tool call over HTTP, median", "µs", 1.1, 0.8, ours[0], PEER, theirs[0]),
        Row("The same, p99", "µs", 1.3, 0.8, ours[1], PEER, theirs[1]),
        Row(
            f"Calls a second, {CLIENTS} clients", "", 1.0, 1.5, ours[2], PEER, theirs[2], more_is_better=True
        ),
        Row("A 4 MiB result", "ms", 1.1, 0.85, ours[3], PEER, theirs[3]),
    ]
