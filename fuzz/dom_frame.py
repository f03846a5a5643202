"""Fuzzes the script of a card's frame, as built in ui/dist, in Chromium. The page has no network."""

import argparse
import random
import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

HERE = Path(__file__).resolve().parent
ROUNDS = 100
# Whatever it has to refuse has got past the frame's own lists.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; font-src data: blob:"
KINDS = {"element", "attribute", "style", "rule", "policy"}


def open_frame(browser: Browser) -> Page:
    page = browser.new_page(offline=True)
    headers = {"content-type": "text/html", "content-security-policy": POLICY}
    page.route("**/*", lambda route: route.fulfill(headers=headers, body="<!doctype html>"))
    page.goto("http://frame.invalid/")
    [script] = (HERE.parent / "ui/dist/assets").glob("mirror-*.js")
    for source in (script, HERE / "dom_frame.js"):
        page.evaluate(f"() => {{ {source.read_text()} }}")
    return page


def fuzz(browser: Browser, first: int, seconds: float, least: int) -> None:
    with open_frame(browser) as blind:
        seen = {fault.split()[0] for _, fault in blind.evaluate("fuzz(0, 40, true)")[1]}
    if seen != KINDS:
        sys.exit(f"without the frame's lists, the checks still find no fault of the kinds {KINDS - seen}")
    page, end, rounds, operations = open_frame(browser), time.monotonic() + seconds, 0, 0
    while rounds < least or time.monotonic() < end:
        count, faults = page.evaluate(f"fuzz({first + rounds}, {ROUNDS}, false)")
        if faults:
            sys.exit("\n".join(f"seed {seed}: {fault!a}" for seed, fault in faults[:20]))
        rounds, operations = rounds + ROUNDS, operations + count
    print(f"{rounds} rounds from seed {first}, {operations} operations, no fault")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 30), help="of the first round")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="at least so many")
    parser.add_argument("--seconds", type=float, default=0, help="at least so long")
    given = parser.parse_args()
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        fuzz(browser, given.seed, given.seconds, given.rounds)


if __name__ == "__main__":
    main()
