"""A community card that a test both drives and looks at."""

import os
import struct
import zlib
from typing import Any

from playwright.sync_api import Frame, Locator

from .browser import Canvas
from .community import Driver
from .quiver import Quiver
from .waiting import wait_until


def try_runtime(quiver: Quiver) -> None:
    """Passes on what scripts/e2e sets for QUIVER_TRY_RUNTIME. Call it before the kernel starts."""
    quiver.env.update({key: value for key, value in os.environ.items() if key == "QUIVER_CARD_RUNTIME"})


def driver(quiver: Quiver, name: str = "demo", script: str = "", **package: Any) -> Driver:
    """Adds a card, and runs a script in it."""
    try_runtime(quiver)
    card = Driver(quiver, name, card={"defaultSize": {"w": 520, "h": 440}}, **package)
    run(card, script)
    return card


def run(card: Driver, statements: str) -> Any:
    """In these, `$` finds an element, and `call` calls the protocol."""
    work = f"async () => {{ const $ = (it) => document.querySelector(it); {statements} }}"
    outcomes = "(value) => ({ value }), (it) => ({ thrown: `${it} ${it.stack}` })"
    said = card.run(f"({{ call }}) => ({work})().then({outcomes})")
    assert "thrown" not in said, f"{statements} threw {said['thrown']}"
    return said.get("value")


def wait_value(card: Driver, expression: str, expected: Any) -> None:
    seen: list[Any] = []

    def holds() -> bool:
        seen[:] = [run(card, f"return {expression}")]
        return seen == [expected]

    try:
        wait_until(holds, f"{expression} to be {expected}")
    except AssertionError as error:
        raise AssertionError(f"{expression} is {seen}, not {expected}") from error


def inside(canvas: Canvas, name: str = "demo") -> Locator:
    """The root of what the card draws."""
    return canvas.card(name).frame_locator("iframe").locator("html")


def frame_of(canvas: Canvas, name: str = "demo") -> Frame:
    """Once the card has been drawn in it."""
    inside(canvas, name).locator("body > *").first.wait_for(state="attached")
    frame = canvas.card(name).locator("iframe").element_handle().content_frame()
    assert frame
    return frame


def png(width: int, height: int) -> bytes:
    """All green."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress((b"\0" + b"\0\xff\0" * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(b"IDAT" + rows) + chunk(b"IEND")
