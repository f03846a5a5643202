"""Measures a long log and a large canvas.

The log has 10 million records, written as the kernel writes them; `quiver log verify` must pass it. Its
index is built first, and its files are in the page cache. Each figure is a whole command, and a round's
figure is that of its slowest case.

- The start is `quiver up`: after `quiver down`, and after SIGKILL. For the second, the database is put back
  to before the 10 million, as if no change of authority had come since.
- The page is `quiver log --card CARD --last 200 --json`: for a card in every part of the log, for one whose
  records are its first, for one with a record in each 10,000, and for one that has none.

The large canvas is made by `quiver apply`: an echo server, 11 external agents and 988 notes, with 10,000
arrows, of which the caller holds 989. Its median call takes turns with that on a canvas of the two alone.
"""

import os
import select
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from itertools import islice, product
from json import dumps

from support import ECHO_SERVER, Agent, Quiver, wait_until
from support.long_log import lengthen

from .calls import Route, load
from .rows import Row, spread
from .setting import Setting, installation

PAGE = 200
PATIENCE = 600
AGENTS = 11


def timed(quiver: Quiver, *words: str | int, lines: int = 1) -> float:
    """In milliseconds."""
    command, began = [quiver.binary, "--json", *map(str, words)], time.perf_counter()
    printed = subprocess.run(command, env=quiver.env, stdout=subprocess.PIPE, check=True).stdout.count(b"\n")
    took = time.perf_counter() - began
    if printed != lines:
        raise RuntimeError(f"{words} printed {printed} lines, not {lines}")
    return took * 1e3


def is_indexed(quiver: Quiver) -> bool:
    newest = int(max((quiver.state / "log").glob("*.jsonl")).stem)
    with closing(sqlite3.connect(quiver.state / "log/index.db")) as index:
        return bool(index.execute("SELECT 1 FROM runs WHERE segment >= ?", [newest - 200]).fetchone())


def slowest(title: str, cases: dict[str, list[float]]) -> Row:
    for case, figures in cases.items():
        print(f"{title}, {case}: {spread(figures, ' ms')}", file=sys.stderr)
    return Row(title, "ms", 200, 50, [max(turn) for turn in zip(*cases.values(), strict=True)])


def long_log(setting: Setting, quiver: Quiver) -> list[Row]:
    count = max(10_000, setting.scaled(10_000_000))
    rare = dict.fromkeys(range(0, count, count // 1000), "thin") | dict.fromkeys(range(1, 400, 2), "early")
    quiver.run("add", "note", "pad")
    quiver.run("down")
    database, old_database = quiver.state / "canvas.db", quiver.cwd / "canvas.db"
    shutil.copy(database, old_database)
    lengthen(quiver, count, agents=rare)
    os.sync()
    quiver.run("up", timeout=PATIENCE)
    wait_until(partial(is_indexed, quiver), "the index", PATIENCE)
    if quiver.json("log", "verify", timeout=PATIENCE)["records"] < count:
        raise RuntimeError("the log is too short")

    def page(card: str, lines: int = PAGE) -> float:
        return timed(quiver, "log", "--card", card, "--last", PAGE, lines=lines)

    def after_stop() -> float:
        quiver.run("down")
        return timed(quiver, "up")

    def after_kill() -> float:
        kernel = os.pidfd_open(quiver.json("up")["pid"])
        signal.pidfd_send_signal(kernel, signal.SIGKILL)
        select.select([kernel], [], [], PATIENCE)
        os.close(kernel)
        for file in quiver.state.glob("canvas.db*"):
            file.unlink()
        shutil.copy(old_database, database)
        os.sync()
        return timed(quiver, "up")

    pages = setting.in_turns(
        *(partial(page, card) for card in ("agent-3", "early", "thin")), partial(page, "none", 0)
    )
    starts = setting.in_turns(after_stop, after_kill)
    quiver.run("down")
    return [
        slowest(f"Kernel start at {count:,} records", dict(zip(("stopped", "killed"), starts, strict=True))),
        slowest(
            f"The last page of one card's log at {count:,} records",
            dict(zip(("busy", "far back", "spread thinly", "absent"), pages, strict=True)),
        ),
    ]


def canvas(quiver: Quiver, agents: int, notes: int, arrows: int) -> Route:
    names, pads = (
        [f"agent-{number}" for number in range(agents)],
        [f"pad-{number}" for number in range(notes)],
    )
    parts = ["format = 1", f'[[card]]\nname = "echo"\nkind = "mcp"\ncommand = {dumps(ECHO_SERVER)}']
    parts += [f'[[card]]\nname = "{name}"\nkind = "agent"\nexternal = true' for name in names]
    parts += [f'[[card]]\nname = "{name}"\nkind = "note"' for name in pads]
    parts += [f'[[arrow]]\nfrom = "{a}"\nto = "{b}"' for a, b in islice(product(names, pads), arrows - 1)]
    parts += ['[[arrow]]\nfrom = "agent-0"\nto = "echo"\nask = false']
    (quiver.cwd / "canvas.toml").write_text("\n".join(parts))
    began = time.perf_counter()
    quiver.run("apply", "canvas.toml", "--yes", timeout=PATIENCE)
    took, status = time.perf_counter() - began, quiver.json("status")
    if (len(status["cards"]), len(status["arrows"])) != (1 + agents + notes, arrows):
        raise RuntimeError("the canvas is not the one that was asked for")
    print(
        f"`quiver apply` of {1 + agents + notes:,} cards and {arrows:,} arrows: {took:.1f} s", file=sys.stderr
    )
    caller = Agent(quiver, "agent-0")
    return Route("Quiver", caller.third_party_url, caller.token)


def large_canvas(setting: Setting, small: Quiver, large: Quiver) -> Row:
    notes = setting.scaled(1000 - AGENTS - 1)
    arrows = min(setting.scaled(10_000), AGENTS * notes)
    routes = canvas(large, AGENTS, notes, arrows), canvas(small, 1, 0, 1)

    def median(route: Route) -> float:
        return statistics.median(load(route, 1, max(20, setting.scaled(2000)))[0].seconds) * 1e6

    ours, theirs = setting.in_turns(*(partial(median, route) for route in routes))
    title = f"A call on a canvas of {1 + AGENTS + notes:,} cards and {arrows:,} arrows"
    return Row(title, "µs", 1.2, 1.0, ours, "2 cards", theirs)


def measure(setting: Setting) -> list[Row]:
    with installation() as small, installation() as large:
        call = large_canvas(setting, small, large)
    with installation() as quiver:
        return [call, *long_log(setting, quiver)]
