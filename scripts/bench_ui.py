"""Measures the canvas: the CPU that it takes when still, the time to a key's echo, and frames while panning.

One card in five is a terminal. Chromium runs headless at 1440 by 900, without a GPU.
"""

import argparse
import json
import math
import os
import statistics
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Browser, expect, sync_playwright

from support import TIMEOUT, Quiver
from support.browser import Canvas, launch, serve

COLUMNS = 10
LINES_A_SECOND = 10
# Chromium collects its garbage and drops its caches some seconds after a page has come to rest.
SETTLE_SECONDS = 12
PRINTER = f"""import itertools, time
for n in itertools.count():
    print(f"\\033[32mpassed\\033[0m tests/case_{{n}}.py in {{n % 97}} ms", flush=True)
    time.sleep({1 / LINES_A_SECOND})
"""
OTHERS = [
    'kind = "note"\ntext = "# Plan\\n\\nSome **words**, and a list:\\n\\n- one\\n- two"',
    'kind = "todo"\nitems = ["Write it", "Test it", { text = "Name it", done = true }]',
    'kind = "kanban"\ncolumns = [{ name = "To do", items = ["a", "b"] }, { name = "Done", items = ["c"] }]',
    'kind = "site"\nhosts = ["example.org"]',
]

# From the key's own time stamp to the end of the frame that draws its letter.
WATCH_ECHO = """(rows) => {
  let pressed;
  addEventListener("keydown", ({ timeStamp }) => {
    pressed = { timeStamp, letters: rows.textContent.split("q").length };
  }, true);
  window.echoes = [];
  new MutationObserver(() => {
    if (!pressed || rows.textContent.split("q").length <= pressed.letters) return;
    const { timeStamp } = pressed;
    pressed = undefined;
    setTimeout(() => echoes.push(performance.now() - timeStamp));
  }).observe(rows, { childList: true, characterData: true, subtree: true });
}"""
# Turns the wheel once a frame, so that the view goes round in a circle, whatever the frame rate.
PAN = """async (stage, seconds) => {
  const frame = () => new Promise(requestAnimationFrame);
  const where = (time) => [300 * Math.cos(time / 400), 300 * Math.sin(time / 400)];
  const view = stage.querySelector(".react-flow__viewport");
  const [times, places] = [[await frame()], new Set()];
  let terminals = 0;
  while (times.at(-1) - times[0] < 1000 * seconds) {
    const [[x0, y0], [x1, y1]] = [where(times.at(-2) ?? times[0]), where(times.at(-1))];
    stage.dispatchEvent(new WheelEvent("wheel", { deltaX: x1 - x0, deltaY: y1 - y0, cancelable: true }));
    times.push(await frame());
    places.add(view.style.transform);
    terminals = Math.max(terminals, stage.getElementsByClassName("xterm").length);
  }
  if (places.size < times.length / 2) throw new Error("the view did not move");
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  const zoom = new DOMMatrix(view.style.transform).a;
  const fps = (1000 * gaps.length) / (times.at(-1) - times[0]);
  return { zoom, terminals, fps, longest_ms: Math.max(...gaps) };
}"""


def fill(quiver: Quiver, count: int) -> list[str]:
    """Lays the cards out in a grid, with an arrow from each terminal to a site. Returns the terminals."""
    parts, terminals = ["format = 1"], []
    for n in range(count):
        kind = 'kind = "terminal"' if n % 5 == 0 else OTHERS[n % 5 - 1]
        row = n // COLUMNS
        x, y = 560 * ((n + 2 * row) % COLUMNS), 380 * row
        parts.append(
            f'[[card]]\nname = "c{n}"\n{kind}\nplace = {{ x = {x}, y = {y}, width = 480, height = 300 }}'
        )
        if n % 5 == 4:
            parts.append(f'[[arrow]]\nfrom = "c{n - 4}"\nto = "c{n}"')
            terminals.append(f"c{n - 4}")
    (quiver.cwd / "canvas.toml").write_text("\n".join(parts))
    quiver.run("apply", "canvas.toml", "--yes", timeout=10 * TIMEOUT)
    return terminals


def cpu_seconds(pids: Iterable[int]) -> float:
    ticks = 0
    for pid in pids:
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def still(browser: Browser, quiver: Quiver, seconds: float) -> dict[str, float]:
    """Per cent of one core. Chromium is not spoken to meanwhile: a new debugging session makes it draw."""
    session = browser.new_browser_cdp_session()
    chromium = [one["id"] for one in session.send("SystemInfo.getProcessInfo")["processInfo"]]
    session.detach()
    parts = {"chromium": chromium, "quiver": list(quiver.processes())}
    time.sleep(min(SETTLE_SECONDS, 3 * seconds))
    before, began = {part: cpu_seconds(pids) for part, pids in parts.items()}, time.monotonic()
    time.sleep(seconds)
    took = time.monotonic() - began
    return {part: 100 * (cpu_seconds(pids) - before[part]) / took for part, pids in parts.items()}


def echo(canvas: Canvas, terminal: str, keys: int) -> dict[str, float]:
    rows = canvas.card(terminal).locator(".xterm-rows")
    rows.evaluate(WATCH_ECHO)
    for count in range(1, keys + 1):
        canvas.page.keyboard.press("q")
        time.sleep(0.1)
        while canvas.page.evaluate("echoes.length") < count:
            time.sleep(0.1)
    canvas.page.keyboard.press("Control+u")
    times = sorted(canvas.page.evaluate("echoes"))
    return {"median_ms": statistics.median(times), "p95_ms": times[math.ceil(0.95 * keys) - 1]}


def pan(canvas: Canvas, seconds: float) -> list[dict[str, float]]:
    """At full size, at the smallest size that still draws terminals, and with all cards as tiles."""
    stage, rounds = canvas.page.locator(".canvas"), []
    for steps in (0, 4, 4):
        for _ in range(steps):
            canvas.page.get_by_role("button", name="Zoom out").click()
            time.sleep(0.5)
        time.sleep(1)
        rounds.append(stage.evaluate(PAN, seconds))
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench-ui", description=__doc__)
    parser.add_argument("--cards", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=10, help="how long each measurement takes")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not (5 <= options.cards <= 1000 and 0.5 <= options.seconds <= 60):
        parser.error("give 5 to 1,000 cards, and 0.5 to 60 seconds")

    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        Quiver(Path(folder)) as quiver,
        sync_playwright() as playwright,
        launch(playwright) as browser,
    ):
        expect.set_options(timeout=1000 * TIMEOUT)
        terminals = fill(quiver, options.cards)
        middle = terminals[min(len(terminals) - 1, len(terminals) // 2 + 1)]
        canvas = Canvas(
            browser.new_page(viewport={"width": 1440, "height": 900}, locale="en-US"), serve(quiver)
        )
        canvas.card(middle).wait_for()
        canvas.command(middle)
        expect(canvas.card(middle).locator(".xterm-rows")).to_contain_text("$" if os.geteuid() else "#")
        canvas.page.keyboard.press("Enter")
        expect(canvas.card(middle).locator("textarea")).to_be_focused()
        cpu = still(browser, quiver, options.seconds)
        keys = echo(canvas, middle, int(8 * options.seconds))
        for name in terminals:
            command = f"python3 -c {json.dumps(f'exec(bytes.fromhex({PRINTER.encode().hex()!r}))')} &"
            quiver.run("call", name, "terminal_run", json.dumps({"command": command}))
        expect(canvas.card(middle).locator(".xterm-rows")).to_contain_text("passed")
        rounds = pan(canvas, options.seconds)
        assert not canvas.errors, canvas.errors

    if options.json:
        print(json.dumps({"still_cpu_percent": cpu, "echo": keys, "panning": rounds}))
        return
    print(f"{options.cards} cards, of which {len(terminals)} are terminals, on {os.cpu_count()} cores.\n")
    print("| Measure | Result |\n|---|---|")
    print(f"| Still canvas, share of a core | Chromium {cpu['chromium']:.2f}%, Quiver {cpu['quiver']:.2f}% |")
    print(f"| A key's echo | median {keys['median_ms']:.1f} ms, p95 {keys['p95_ms']:.1f} ms |")
    for one in rounds:
        title = f"Panning at {one['zoom']:.0%}, with up to {one['terminals']} terminals drawn"
        print(f"| {title} | {one['fps']:.1f} frames a second, the longest {one['longest_ms']:.0f} ms |")
    print(f"\nWhile it pans, every terminal prints {LINES_A_SECOND} lines a second.")


if __name__ == "__main__":
    main()
