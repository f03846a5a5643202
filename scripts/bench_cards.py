"""Measures a simple community card: its start, its memory, a click, a date, and the canvas while it spins.

Chromium runs headless at 1440 by 900, without a GPU.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support import TIMEOUT, Quiver
from support.browser import Canvas, launch, serve
from support.community import add_card
from support.mirror import frame_of

SPIN_MS = 4000
BODY = '<button id="count">0</button><button id="spin">Spin</button><button id="date">Date</button>'
CARD = f"""
const [count, spin, date] = document.querySelectorAll("button");
const rules = new Intl.PluralRules("en");
count.onclick = () => (count.textContent = Number(count.textContent) + 1);
spin.onclick = () => {{
  for (const end = Date.now() + {SPIN_MS}; Date.now() < end; );
  spin.textContent = "Spun";
}};
date.onclick = () => {{
  const began = performance.now();
  new Date().toLocaleString();
  date.textContent = `${{performance.now() - began}} ms`;
}};
await connect();
"""
# From the click's own time stamp to the change in the frame, and to the end of the drawing that shows it.
WATCH_CLICKS = """() => {
  let [clicked, shown] = [0, 0];
  const count = document.querySelector("#count");
  window.clicks = [];
  addEventListener("click", ({ timeStamp }) => (clicked = timeStamp), true);
  new MutationObserver(() => {
    // A change may be applied in two slices.
    if (Number(count.textContent) <= shown) return;
    shown = Number(count.textContent);
    const [since, changed] = [clicked, performance.now()];
    requestAnimationFrame(() => setTimeout(() => clicks.push([changed - since, performance.now() - since])));
  }).observe(count, { childList: true, characterData: true, subtree: true });
}"""
LONGEST_GAP = """async (ms) => {
  let longest = 0;
  for (let last = performance.now(), end = last + ms; last < end; ) {
    await new Promise((done) => setTimeout(done, 5));
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }
  return longest;
}"""


def spread(values: list[float]) -> str:
    return f"median {statistics.median(values):.1f} ms, worst {max(values):.1f} ms"


def measure_start(quiver: Quiver, rounds: int) -> None:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        quiver.run("restart", "simple")
        times.append(1000 * (time.perf_counter() - began))
    print(f"start (`quiver restart`, until the card has called the host): {spread(times)}; goal 300")


def measure_memory(quiver: Quiver, when: str) -> None:
    card = quiver.card("simple")
    [pid] = card["host_pids"]
    resident = int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024
    own = card["usage"]["memory_bytes"] / 2**20
    print(f"memory {when}: {own:.1f} MiB of its own, {resident:.1f} with the pages that it shares; goal 25")


def measure_clicks(canvas: Canvas, rounds: int) -> None:
    frame = frame_of(canvas, "simple")
    frame.evaluate(WATCH_CLICKS)
    frame.locator("#count").hover()
    for number in range(rounds):
        canvas.page.mouse.down()
        # Held as a person holds it, and let go at each point between two drawings in turn. Otherwise the
        # press has always just caused a drawing, and every click waits a whole frame for the next.
        time.sleep((5 + number / rounds) / 60)
        canvas.page.mouse.up()
        time.sleep(0.2)
    expect(frame.locator("#count")).to_have_text(str(rounds))
    changed, drawn = zip(*frame.evaluate("clicks"), strict=True)
    assert len(changed) == rounds, f"{len(changed)} of {rounds} clicks were answered"
    print(f"click to the change in the frame: {spread(list(changed))}; goal 20")
    print(f"click to the end of the drawing: {spread(list(drawn))}; goal 20")


def measure_date(canvas: Canvas) -> None:
    button = frame_of(canvas, "simple").locator("#date")
    button.click()
    expect(button).to_contain_text("ms")
    print(f"the first date that a card formats: {float(button.inner_text().split()[0]):.0f} ms")


def measure_spin(canvas: Canvas) -> None:
    button = frame_of(canvas, "simple").locator("#spin")
    idle = canvas.page.evaluate(LONGEST_GAP, SPIN_MS)
    button.click()
    spinning = canvas.page.evaluate(LONGEST_GAP, SPIN_MS)
    expect(button).to_have_text("Spun")
    print(f"longest gap of a 5 ms timer: {idle:.1f} ms idle, {spinning:.1f} during the spin; goal idle + 20")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=10)
    parser.add_argument("--clicks", type=int, default=40)
    options = parser.parse_args()
    expect.set_options(timeout=1000 * TIMEOUT)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Quiver(Path(folder)) as quiver:
        add_card(quiver, "simple", CARD, body=BODY)
        measure_start(quiver, options.starts)
        measure_memory(quiver, "with no view")
        with sync_playwright() as playwright, launch(playwright) as browser:
            canvas = Canvas(browser.new_page(viewport={"width": 1440, "height": 900}), serve(quiver))
            measure_clicks(canvas, options.clicks)
            measure_memory(quiver, "after the clicks")
            measure_date(canvas)
            measure_spin(canvas)


if __name__ == "__main__":
    main()
