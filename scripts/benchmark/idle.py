"""What Quiver holds and does while nothing happens. Only root can read these figures.

Memory is PSS, which shares each page out among the processes that have it, and is read after a second's rest.

The kernel's is that of a new installation in each round, with one agent and one server, after 200 calls.

For the hosts, 10 agents and 10 servers run. Each agent has called its server 20 times, and has fetched a page
through its net-host. A card is charged with every process but its program: its host, its init, the bubblewrap
that waits for that init, and its net-host. The spread is over the cards.

Then there are 50 cards: those 20, 5 terminals, 3 community cards, 2 external agents, 4 folders, a site and 15
built-in cards. After 18 s of rest, the processor time and the context switches of every thread of the kernel,
the spawner and those processes are added up over 8 s, the longest pause of the memory watch, three times.
"""

import statistics
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from support import ECHO_SERVER, Quiver
from support.community import add_card

from .rows import Row
from .setting import Setting, installation, pss_mib


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"x" * (1 << 20))

    def log_message(self, *_: object, **__: object) -> None:
        pass


def kernel_alone(setting: Setting) -> float:
    with installation() as quiver:
        quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
        agent = quiver.agent()
        quiver.run("connect", agent.name, "echo", "--allow")
        for number in range(setting.scaled(200)):
            agent.third_party.text("echo__echo", {"message": str(number)})
        kernel = quiver.json("status")["pid"]
        time.sleep(setting.size)
        return pss_mib(kernel)


def parent(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def serving(quiver: Quiver) -> dict[str, list[int]]:
    """The processes that serve each card."""
    return {
        card["name"]: card["host_pids"] + ([card["pid"], parent(card["pid"])] if card["pid"] else [])
        for card in quiver.json("status")["cards"]
    }


def add_pairs(setting: Setting, quiver: Quiver) -> None:
    site = HTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    quiver.cleanup.callback(site.server_close)
    quiver.cleanup.callback(site.shutdown)
    address = f"127.0.0.1:{site.server_port}"
    quiver.run("add", "site", "site", address, "--yes")
    for number in range(setting.scaled(10)):
        agent, server = f"agent{number}", f"server{number}"
        quiver.run("add", "mcp", server, "--", *ECHO_SERVER)
        quiver.run("add", "agent", agent, "--yes", "--", "/usr/bin/cat")
        quiver.run("connect", agent, server, "--allow", "--yes")
        quiver.run("connect", agent, "site", "--yes")
        call = f"""/run/quiver/bin/quiver tool {server}__echo '{{"message": "hello"}}'"""
        quiver.sh(agent, "\n".join([*[call] * setting.scaled(20), f"curl -fsSo /dev/null http://{address}/"]))


def add_others(setting: Setting, quiver: Quiver) -> None:
    for number in range(setting.scaled(4)):
        (folder := quiver.cwd / f"folder{number}").mkdir()
        quiver.run("add", "folder", folder.name, folder)
    for number in range(setting.scaled(5)):
        quiver.run("add", "terminal", f"terminal{number}")
        quiver.run("connect", f"terminal{number}", f"folder{number % setting.scaled(4)}", "--yes")
    for number in range(setting.scaled(3)):
        add_card(quiver, f"community{number}", "await connect();", body="<p>Hello</p>")
    for number in range(setting.scaled(2)):
        quiver.agent(f"external{number}").builtin.names()
    for number in range(setting.scaled(15)):
        quiver.run("add", ("note", "todo", "kanban", "sticky")[number % 4], f"built-in{number}")
        quiver.run("connect", f"agent{number % setting.scaled(10)}", f"built-in{number}")


def hosts(setting: Setting, quiver: Quiver) -> Iterator[Row]:
    cards = serving(quiver)
    time.sleep(setting.size)
    for kind, title, each in (("server", "server", 3), ("agent", "agent that has used the network", 4)):
        trees = [pids for name, pids in cards.items() if name.startswith(kind)]
        if any(len(pids) != each for pids in trees):
            raise RuntimeError(f"each {kind} should have {each} processes of ours: {trees}")
        figures = [pss_mib(*pids) for pids in trees]
        yield Row(f"Our processes' PSS for each idle {title}, with 20 running", "MiB", 5, 2, figures)


def activity(pids: list[int]) -> dict[Path, tuple[int, int]]:
    """The nanoseconds that each thread has run, and how often it was given a processor."""
    threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
    counts = {thread: (thread / "schedstat").read_text().split() for thread in threads}
    return {thread: (int(ran), int(turns)) for thread, (ran, _, turns) in counts.items()}


def resting(setting: Setting, quiver: Quiver) -> Row:
    cards, kernel = serving(quiver), quiver.json("status")["pid"]
    spawner = [pid for pid, command in quiver.processes().items() if command.endswith("internal spawner")]
    ours = [kernel, *spawner, *(pid for pids in cards.values() for pid in pids)]
    time.sleep(18 * setting.size)
    shares, wakes = [], []
    for _ in range(min(setting.rounds, 3)):
        before, began = activity(ours), time.monotonic()
        time.sleep(8 * setting.size)
        after, seconds = activity(ours), time.monotonic() - began
        ran, turns = (sum(now[at] - before.get(it, (0, 0))[at] for it, now in after.items()) for at in (0, 1))
        shares.append(ran / 1e7 / seconds)
        wakes.append(turns / seconds)
    title = f"{len(cards)} idle cards, share of a core ({statistics.median(wakes):.2f} wake-ups a second)"
    return Row(title, "%", 0.5, 0, shares)


def measure(setting: Setting) -> list[Row]:
    rows = [Row("Idle kernel, PSS", "MiB", 15, 6, [kernel_alone(setting) for _ in range(setting.rounds)])]
    with installation() as quiver:
        add_pairs(setting, quiver)
        rows += hosts(setting, quiver)
        add_others(setting, quiver)
        return [*rows, resting(setting, quiver)]
