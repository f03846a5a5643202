"""Cards as the tests of their bodies need them."""

import json
from typing import Any

from playwright.sync_api import Locator, Page, expect

from .browser import Canvas, middle
from .mcp_client import Client
from .quiver import Quiver


def shared(quiver: Quiver, kind: str, name: str = "card") -> Client:
    """Adds a built-in card, and returns the client of an agent that has it."""
    agent = quiver.agent()
    quiver.run("add", kind, name)
    quiver.run("connect", "agent", name)
    return agent.builtin


def stored(client: Client, kind: str) -> Any:
    """What an agent reads on its todo list, kanban board or sticky."""
    return json.loads(client.text(f"{kind}_read"))


def drag_to(canvas: Canvas, element: Locator, x: float, y: float) -> None:
    """Drags, and does not let go."""
    element.hover()
    canvas.page.mouse.move(*middle(element))
    canvas.page.mouse.down()
    canvas.page.mouse.move(x, y, steps=5)


def add_form(canvas: Canvas, label: str, name: str) -> Locator:
    """Opens the dialog that adds a kind of card."""
    canvas.command(label)
    form = canvas.page.get_by_role("dialog", name=label)
    form.get_by_label("Name", exact=True).fill(name)
    return form


def zoom_to_tiles(canvas: Canvas) -> None:
    """Zooms out with the wheel, which leaves the keyboard where it is."""
    # Playwright waits for ever if the frame that got a turn of the wheel becomes a tile meanwhile.
    x, y = middle(canvas.page.locator(".canvas"))
    is_frame = "([x, y]) => document.elementFromPoint(x, y).closest('.react-flow__node:has(iframe)') !== null"
    while canvas.page.evaluate(is_frame, [x, y]):
        y -= 8
    canvas.page.mouse.move(x, y)
    canvas.page.keyboard.down("Control")
    for _ in range(7):
        canvas.page.mouse.wheel(0, 20)
    canvas.page.keyboard.up("Control")
    expect(canvas.page.locator(".tile").first).to_be_visible()


def press(within: Locator | Page, name: str) -> None:
    """For the inbox. Scrolling moves a button, so the click waits until it works again."""
    button = within.get_by_role("button", name=name, exact=True)
    button.scroll_into_view_if_needed()
    button.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    button.click()
