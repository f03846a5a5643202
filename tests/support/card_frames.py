"""A community card in the page."""

import os
from pathlib import Path

from playwright.sync_api import FrameLocator, Locator

from .browser import AXE, Canvas
from .mcp_client import Client
from .paths import ROOT
from .quiver import Quiver
from .waiting import wait_until

EXAMPLES = {
    "log": ROOT / "examples/cards/worklog",
    "ask": ROOT / "examples/cards/ask-me",
    "trends": Path(os.environ["QUIVER_TEST_REACT_CARD"]),
}


def add_examples(quiver: Quiver, *names: str) -> Client:
    """Returns the tools of an agent that has them all."""
    agent = quiver.agent()
    for name in names:
        quiver.run("add", "card", name, EXAMPLES[name], "--yes")
        quiver.run("connect", "agent", name, "--allow", "--yes")
    return agent.third_party


def inside(canvas: Canvas, name: str) -> FrameLocator:
    """The card's own page."""
    return canvas.card(name).frame_locator("iframe")


def choose(canvas: Canvas, name: str, item: str) -> None:
    """Chooses an item of the card's menu, which gains no item while it is open."""
    menu = canvas.page.get_by_role("menu")
    wanted = menu.get_by_role("menuitem", name=item)

    def is_offered() -> bool:
        if menu.count():
            menu.press("Escape")
        canvas.card(name).locator("[aria-haspopup=menu]").click()
        menu.wait_for()
        return wanted.count() > 0

    wait_until(is_offered, f"the menu of {name} to have {item!r}")
    wanted.click()


def dialog(canvas: Canvas, title: str) -> Locator:
    return canvas.page.get_by_role("dialog", name=title)


def violations(card: FrameLocator) -> list[str]:
    """What axe finds wrong with a card's page. It is part of a page, so it needs no main heading."""
    root = card.locator("html")
    root.evaluate(f"() => {{ {AXE.read_text()} }}")
    run = "() => axe.run(document.body).then((result) => result.violations)"
    return [
        f"{rule['id']}: {node['html']} {node['failureSummary']}"
        for rule in root.evaluate(run)
        for node in rule["nodes"]
    ]
