"""Sets the scene for scripts/screenshot. The cards and the agent CLI are real; the model follows a script."""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support import PYTHON_BIN, TIMEOUT, Quiver, write
from support.browser import Canvas, launch, serve
from support.real_agents import RealAgent

PROJECT = Path("/srv/shop")
PROMPT = "Run the tests, and tick what is done."
TESTS = """import unittest

class Cart(unittest.TestCase):
    def test_total(self): self.assertEqual(sum([250, 199]), 449)
    def test_empty(self): self.assertEqual(sum([]), 0)
"""
CANVAS = """format = 1
card = [
  { name = "shop", kind = "folder", path = "." },
  { name = "tests", kind = "terminal" },
  { name = "time", kind = "mcp", command = ["mcp-server-time"] },
  { name = "plan", kind = "todo", items = [
    { text = "Add up the cart in cents", done = true }, "Make the tests pass", "Write the release notes" ] },
  { name = "github", kind = "site", hosts = ["github.com", "api.github.com"] },
  { name = "model", kind = "site", hosts = ["api.anthropic.com"] },
]
arrow = [{ from = "tests", to = "shop", read_only = true }]
"""
PLACES = {
    "model": (0, 0, 280, 176),
    "github": (0, 204, 280, 176),
    "time": (0, 408, 280, 282),
    "coder": (410, 0, 640, 400),
    "shop": (580, 500, 300, 190),
    "plan": (1160, 0, 440, 220),
    "tests": (1160, 300, 440, 390),
}


def set_scene(quiver: Quiver) -> None:
    write(PROJECT / "test_cart.py", TESTS)
    quiver.env["PATH"] += f":{PYTHON_BIN}"
    quiver.run("apply", write(PROJECT / "canvas.toml", CANVAS), "--yes")
    agent = RealAgent(quiver, "claude-code", "coder", "--in", PROJECT, "--skip-approvals")
    for arrow in ("plan", "tests", "time --tools get_current_time", "github --for 1h"):
        quiver.run("connect", "coder", *arrow.split())
    agent.model.script(
        PROMPT,
        agent.tool("terminal_run", command="python3 -m unittest -v"),
        agent.tool("todo_set", id=2, done=True),
        {"text": "Both tests pass, so I ticked that in the plan. The release notes are next."},
    )
    agent.send(PROMPT)
    quiver.run("call", "tests", "terminal_run", json.dumps({"command": "touch notes.md"}), check=False)
    quiver.run("rm", "claude-code-model")
    quiver.run("connect", "coder", "model")


def lay_out(quiver: Quiver) -> None:
    """Applies the canvas's own export, with places added."""
    text = quiver.run("export", cwd=PROJECT).stdout
    for name, (x, y, width, height) in PLACES.items():
        place = f"place = {{ x = {x}, y = {y}, width = {width}, height = {height} }}"
        text = text.replace(f'name = "{name}"\n', f'name = "{name}"\n{place}\n')
    quiver.run("apply", write(PROJECT / "canvas.toml", text), "--yes")


def main() -> None:
    Path("/srv/me").mkdir()
    with Quiver(Path("/srv/me")) as quiver, sync_playwright() as playwright, launch(playwright) as browser:
        quiver.binary = shutil.copy(quiver.binary, "/srv/me")
        set_scene(quiver)
        lay_out(quiver)
        expect.set_options(timeout=1000 * TIMEOUT)
        page = browser.new_page(viewport={"width": 1900, "height": 880}, locale="en-US", color_scheme="light")
        canvas = Canvas(page, serve(quiver))
        expect(canvas.card("coder")).to_contain_text("release notes")
        expect(canvas.card("tests")).to_contain_text("Read-only file system")
        canvas.command("minimap")
        page.evaluate("document.fonts.ready")
        page.wait_for_timeout(3000)  # The programs draw themselves again at their cards' sizes.
        page.screenshot(path=sys.argv[1], animations="disabled")


if __name__ == "__main__":
    main()
