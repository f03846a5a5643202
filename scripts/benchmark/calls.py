"""Measures tools/call on an echo server: directly over stdio, and over HTTP through Quiver and a peer.

Each client is a process with one connection and one call in flight. Every call carries a message of its own,
which the reply must hold. The paths take turns, round by round, so that a busy moment hits them all alike.
"""

import argparse
import json
import math
import multiprocessing
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import ECHO_SERVER, TIMEOUT, Client, Http, Quiver, Stdio, wait_until

CLIENTS = 8
LARGE = 4 << 20
PEER = "mcp-proxy"
MEASURES = {
    "median_us": "Median, µs",
    "p99_us": "p99, µs",
    "calls_per_second": f"Calls a second, {CLIENTS} clients",
    "large_ms": "4 MiB echo, ms",
}

Figures = dict[str, float]


class Direct(Stdio):
    """Reads each reply on the calling thread, since a hand-over between threads would be measured too."""

    def read(self) -> None:
        pass

    def reply(self, request: Any) -> dict[str, Any]:
        reply: dict[str, Any] = json.loads(self.output.readline())
        return reply


@dataclass(frozen=True)
class Route:
    """One way to the server. Without a URL, each client starts a server of its own."""

    name: str
    url: str | None = None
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
    wire = Http(route.url, route.token) if route.url else Direct(ECHO_SERVER)
    client = Client(wire).open()
    tool = next(name for name in client.names() if name.endswith("echo"))

    def call(number: int) -> float:
        message = f"<{os.getpid()}:{number}>".ljust(size, "x")
        began = time.perf_counter()
        text = client.text(tool, {"message": message})
        took = time.perf_counter() - began
        if text != message:
            raise RuntimeError(f"{route.name} gave a wrong reply: {text[:200]}")
        return took

    for number in range(calls // 10 + 1):
        call(-1 - number)
    all_ready(TIMEOUT)
    start = time.monotonic()
    run = Run([call(number) for number in range(calls)], start, time.monotonic())
    wire.close()
    return run


def load(route: Route, clients: int, calls: int, size: int = 64) -> list[Run]:
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(clients, context, share, (context.Barrier(clients).wait,)) as pool:
        runs = [pool.submit(one_client, route, calls, size) for _ in range(clients)]
        return [run.result() for run in runs]


def one_round(route: Route, calls: int) -> Figures:
    alone = sorted(load(route, 1, calls)[0].seconds)
    together = load(route, CLIENTS, calls // 2)
    span = max(run.end for run in together) - min(run.start for run in together)
    figures = {
        "median_us": statistics.median(alone) * 1e6,
        "p99_us": alone[math.ceil(0.99 * len(alone)) - 1] * 1e6,
        "calls_per_second": sum(len(run.seconds) for run in together) / span,
    }
    try:
        figures["large_ms"] = statistics.median(load(route, 1, 5, LARGE)[0].seconds) * 1e3
    except Exception as error:
        if route.name != PEER:
            raise
        print(f"{PEER} failed the large echo: {error}", file=sys.stderr)
    return figures


def pss_mib(*pids: int) -> float | None:
    """None if it cannot be read: only root may look at a process that has shielded its memory."""
    try:
        rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    except PermissionError:
        return None
    return round(sum(map(int, re.findall(r"^Pss: +(\d+) kB", rollups, re.MULTILINE))) / 1024, 1)


def start_quiver(stack: ExitStack, folder: Path, idle: dict[str, float | None]) -> tuple[Route, Quiver]:
    quiver = stack.enter_context(Quiver(folder))
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    agent = quiver.agent()
    quiver.run("connect", agent.name, "echo", "--allow")
    idle["Quiver's kernel"] = pss_mib(quiver.json("status")["pid"])
    ours = [
        pid for pid, command in quiver.processes().items() if command.split(" ", 1)[1:] != ECHO_SERVER[1:]
    ]
    idle["Quiver, all but the server"] = pss_mib(*ours)
    return Route("Quiver", agent.third_party_url, agent.token), quiver


def start_peer(stack: ExitStack, folder: Path, idle: dict[str, float | None]) -> Route:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    settings = folder / "proxy.toml"
    settings.write_text(
        f'[proxy]\nname = "bench"\n[proxy.listen]\nhost = "127.0.0.1"\nport = {port}\n'
        '[observability]\nlog_level = "error"\n'
        '[[backends]]\nname = "echo"\ntransport = "stdio"\n'
        f"command = {json.dumps(ECHO_SERVER[0])}\nargs = {json.dumps(ECHO_SERVER[1:])}\n"
    )
    peer = stack.enter_context(subprocess.Popen([PEER, "--config", settings], stdout=subprocess.DEVNULL))
    stack.callback(peer.kill)

    def listens() -> bool:
        if peer.poll() is not None:
            sys.exit(f"{PEER} ended at its start; is it the Rust crate, version 0.6.0?")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, f"{PEER} to listen")
    idle[PEER] = pss_mib(peer.pid)
    return Route(PEER, f"http://127.0.0.1:{port}/")


def cell(values: list[float], digits: int) -> str:
    if not values:
        return "failed"
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def report(rounds: dict[str, list[Figures]], idle: dict[str, float | None]) -> None:
    base = PEER if PEER in rounds else "direct"
    print(f"Median of {len(rounds[base])} rounds (lowest to highest), on {os.cpu_count()} cores.\n")
    print(f"| Measure | {' | '.join(rounds)} | Quiver / {base} |\n" + "|---" * (len(rounds) + 2) + "|")
    for key, title in MEASURES.items():
        cells = [cell([one[key] for one in figures if key in one], 0) for figures in rounds.values()]
        pairs = zip(rounds["Quiver"], rounds[base], strict=True)
        ratios = [ours[key] / theirs[key] for ours, theirs in pairs if key in theirs]
        print(f"| {title} | {' | '.join(cells)} | {cell(ratios, 2)} |")
    print("\n| Idle, before any call | PSS, MiB |\n|---|---|")
    for name, size in idle.items():
        print(f"| {name} | {'run as root to see it' if size is None else size} |")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--calls", type=int, default=2000, help="timed calls in a round, with one client")
    parser.add_argument("--json", action="store_true", help="print every round's figures")
    options = parser.parse_args()
    if not (1 <= options.rounds <= 100 and 10 <= options.calls <= 100_000):
        parser.error("give 1 to 100 rounds, and 10 to 100,000 calls")

    idle: dict[str, float | None] = {}
    with ExitStack() as stack:
        # Not /tmp: that may be in memory, and the log should go to a disk.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        ours, quiver = start_quiver(stack, folder, idle)
        routes = [Route("direct"), ours, *([start_peer(stack, folder, idle)] if shutil.which(PEER) else [])]
        rounds: dict[str, list[Figures]] = {route.name: [] for route in routes}
        for number in range(options.rounds):
            print(f"Round {number + 1} of {options.rounds}", file=sys.stderr)
            for route in routes if number % 2 else reversed(routes):
                rounds[route.name].append(one_round(route, options.calls))
        records = quiver.json("status")["records"]
    if options.json:
        print(json.dumps({"rounds": rounds, "idle_pss_mib": idle, "records": records}))
    else:
        report(rounds, idle)
        print(f"\nQuiver logged {records:,} records.")


if __name__ == "__main__":
    main()
