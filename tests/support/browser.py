"""The canvas page in the system's Chromium, driven by Playwright."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Locator, Page, Playwright, expect, sync_playwright

from .paths import NODE_BIN, ROOT
from .quiver import Quiver
from .waiting import TIMEOUT

AXE = NODE_BIN.parent / "axe-core/axe.min.js"
FLAGS = ["--disable-gpu", "--disable-quic"]
# Holds back each message to or from the page, in order, as a busy machine does now and then.
LAG = """
((milliseconds, later) => {
  window.WebSocket = class extends WebSocket {
    send(data) { later(() => this.readyState === this.OPEN && super.send(data), milliseconds); }
    set onmessage(take) { super.onmessage = (event) => later(take, milliseconds, event); }
    set onclose(take) { super.onclose = (event) => later(take, milliseconds, event); }
  };
})(%d, setTimeout.bind(window));
"""


def launch(playwright: Playwright) -> Browser:
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "there is no chromium on PATH"
    return playwright.chromium.launch(executable_path=path, args=FLAGS)


def serve(quiver: Quiver, *args: str) -> str:
    """Starts `quiver web` on the page in ui/dist, and returns its link."""
    server = quiver.start("web", "--json", *args, env={**quiver.env, "QUIVER_UI": str(ROOT / "ui/dist")})
    assert server.stdout and server.stderr
    line = server.stdout.readline()
    assert line, server.stderr.read()
    url: str = json.loads(line)["url"]
    return url


class Canvas:
    """One open page. `errors` has its uncaught exceptions and console errors."""

    def __init__(self, page: Page, url: str, lag: int = 0) -> None:
        self.page, self.url = page, url
        self.errors: list[str] = []
        page.set_default_timeout(1000 * TIMEOUT)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda said: self.errors.append(said.text) if said.type == "error" else None)
        if lag := lag or int(os.environ.get("QUIVER_PAGE_LAG") or 0):
            page.add_init_script(LAG % lag)
        page.goto(url)
        page.locator(".canvas").wait_for()

    def card(self, name: str) -> Locator:
        return self.page.locator(f'.react-flow__node[aria-label="{name}"]')

    def arrow(self, gainer: str, giver: str) -> Locator:
        """Its label, which selects it."""
        return self.page.locator(f'.arrow-label[aria-label^="Arrow from {gainer} to {giver}"]')

    def select(self, name: str) -> None:
        self.card(name).locator(".frame-head h2").click()

    def command(self, words: str) -> None:
        """Runs the palette's first match."""
        self.page.keyboard.press("Control+k")
        self.choose(words)

    def choose(self, words: str) -> None:
        self.page.locator(".palette").get_by_role("combobox").fill(words)
        self.page.keyboard.press("Enter")

    def drag_arrow(self, start: str, end: str, drop: bool = True) -> None:
        self.card(start).locator(".frame-head h2").hover()
        self.card(start).locator(".port").hover()
        self.page.mouse.down()
        self.page.mouse.move(*middle(self.card(end)), steps=4)
        if drop:
            self.page.mouse.up()

    def violations(self) -> list[str]:
        """What axe finds wrong with the page as it is now."""
        self.page.evaluate("Promise.allSettled(document.getAnimations().map((one) => one.finished))")
        self.page.evaluate(AXE.read_text())
        found = self.page.evaluate("axe.run().then((result) => result.violations)")
        return [
            f"{rule['id']}: {node['html']} {node['failureSummary']}"
            for rule in found
            for node in rule["nodes"]
        ]

    def screenshots(self, stem: Path) -> None:
        """Writes STEM-light.png and STEM-dark.png."""
        for theme in ("dark", "light"):
            self.page.emulate_media(color_scheme="dark" if theme == "dark" else "light")
            expect(self.page.locator("html")).to_have_attribute("data-theme", theme)
            self.page.screenshot(path=f"{stem}-{theme}.png", animations="disabled")


def middle(element: Locator) -> tuple[float, float]:
    box = element.bounding_box()
    assert box, f"{element} is not drawn"
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    expect.set_options(timeout=1000 * TIMEOUT)
    with sync_playwright() as playwright, launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def open_canvas(quiver: Quiver, browser: Browser) -> Iterator[Callable[..., Canvas]]:
    """Opens the page, with Playwright's context options. The test fails if the page has logged an error."""
    opened: list[Canvas] = []

    def open_one(url: str | None = None, lag: int = 0, **options: Any) -> Canvas:
        usual = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US", "reduced_motion": "reduce"}
        opened.append(Canvas(browser.new_page(**{**usual, **options}), url or serve(quiver), lag))
        return opened[-1]

    yield open_one
    errors = [error for canvas in opened for error in canvas.errors]
    for canvas in opened:
        canvas.page.context.close()
    assert not errors
