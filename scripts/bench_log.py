"""Writes a long log, and prints how long its queries take. Each figure is the median of three."""

import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from support import Quiver, wait_until
from support.browser import Canvas, launch, serve
from support.long_log import lengthen

PATIENCE = 600


def measure(
    name: str, work: Callable[[], object], undo: Callable[[], object] = lambda: None, runs: int = 3
) -> None:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        undo()
    print(f"| {name} | {1000 * statistics.median(times):,.0f} ms |", flush=True)


def commands(quiver: Quiver, middle: int) -> None:
    moment = quiver.json("log", "show", middle)["time"]
    for words in (
        "log --last 200",
        f"log --before {middle} --last 200",
        f"log show {middle}",
        f"log --since {moment} --first 200",
        "log --denied --last 200",
        "log --op card.add",
        f"ls --at {middle}",
        "log --text item-7-end",
    ):
        command = quiver.command("--json", *words.split())
        measure(
            f"`{words}`",
            partial(subprocess.run, command, env=quiver.env, stdout=subprocess.DEVNULL, check=True),
        )


def view(page: Page, middle: int) -> None:
    def press(key: str, selector: str, until_gone: bool = False) -> None:
        page.keyboard.press(key)
        page.wait_for_function(f"() => !document.querySelector('{selector}') === {str(until_gone).lower()}")

    def slide(seq: int) -> None:
        page.get_by_role("slider").fill(str(seq))
        page.wait_for_function(
            f"() => document.querySelector('#record-{seq}') && document.querySelector('.past-label')"
        )

    measure("Open the audit view", partial(press, "l", ".record"), partial(press, "Escape", ".record", True))
    press("l", ".record")
    moments = iter((middle // 2, middle, middle + middle // 2))
    measure("Move the slider far", lambda: slide(next(moments)))
    held = page.evaluate("document.querySelectorAll('.record').length")
    print(f"| Rows in the page | {held} |")


def is_indexed(quiver: Quiver) -> bool:
    """The kernel indexes all that it finds in one transaction, so any row shows that it is done."""
    with closing(sqlite3.connect(quiver.state / "log/index.db", PATIENCE)) as index:
        return bool(index.execute("SELECT 1 FROM runs").fetchone())


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as folder, Quiver(Path(folder)) as quiver:
        quiver.run("add", "note", "pad")
        lengthen(quiver, count)
        print(f"| {count:,} records | Time |\n|---|---|")
        measure("Start, with none of them indexed", partial(quiver.run, "up", timeout=PATIENCE), runs=1)
        measure("Index them", partial(wait_until, partial(is_indexed, quiver), "the index", PATIENCE), runs=1)
        commands(quiver, count // 2)
        with sync_playwright() as playwright, launch(playwright) as browser:
            view(Canvas(browser.new_page(), serve(quiver)).page, count // 2)


if __name__ == "__main__":
    main()
