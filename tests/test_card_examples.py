"""The three example cards, used in the page as a user and an agent would."""

import json
import re

from playwright.sync_api import expect

from support import wait_until
from support.card_frames import EXAMPLES, add_examples, choose, dialog, inside, violations
from support.cards import zoom_to_tiles

# All cards then fit at their full size. Playwright misplaces its clicks in a frame that is scaled.
ROOMY = {"width": 2200, "height": 1300}
TYPED = "Fixed <b>the</b> 'parser' & 100% of tests: привет, 你好 0123456789"


def test_the_worklog_keeps_what_is_typed_and_what_agents_note(quiver, open_canvas):
    tools = add_examples(quiver, "log")
    assert tools.text("worklog_add", {"text": "Noted with no window open"}) == "Noted."
    quiver.run("add", "note", "standup")
    quiver.run("connect", "log", "standup", "--yes")
    canvas = open_canvas(viewport=ROOMY, permissions=["clipboard-read", "clipboard-write"])
    log = inside(canvas, "log")
    log.get_by_label("What got done?").click()
    canvas.page.keyboard.type(f"{TYPED}\n")
    expect(log.get_by_role("listitem")).to_contain_text([f"{TYPED} me", "Noted with no window open agent"])
    expect(log.get_by_label("What got done?")).to_have_value("")
    expect(canvas.card("log").locator(".community-word")).to_have_text("2 today")
    digest = tools.text("worklog_digest")
    assert digest.endswith(f"- Noted with no window open (agent)\n- {TYPED} (me)")

    choose(canvas, "log", "Send the digest")
    dialog(canvas, "log asks for a permission").get_by_role("button", name="Grant").click()
    wait_until(lambda: digest in quiver.run("call", "standup", "note_read").stdout, "the note to have it")
    assert quiver.card("log")["grants"] == ["cards.connected"]

    quiver.run("grant", "log", "clipboard.write", "--yes")
    choose(canvas, "log", "Copy the digest")
    wait_until(lambda: canvas.page.evaluate("navigator.clipboard.readText()") == digest, "the clipboard")

    quiver.run("restart", "log")
    assert tools.text("worklog_digest") == digest
    tools.text("worklog_add", {"text": "Only the new process draws this"})
    expect(log.get_by_role("listitem")).to_have_count(3)
    log.get_by_role("button", name="Remove: Noted").click()
    expect(log.get_by_role("listitem")).to_contain_text(["Only the new process", TYPED])
    expect(log.get_by_role("listitem")).to_have_count(2)
    log.get_by_label("What got done?").press("Escape")
    expect(canvas.card("log")).to_be_focused()
    canvas.command("Русский")
    expect(inside(canvas, "log").get_by_role("button", name="Добавить")).to_be_visible()


def test_the_examples_work_together_until_their_arrows_go(quiver, open_canvas, tmp_path):
    tools = add_examples(quiver, "ask", "trends", "log")
    quiver.run("connect", "trends", "log", "--yes")
    canvas = open_canvas(viewport=ROOMY)
    page = canvas.page
    ask, trends, log = (inside(canvas, name) for name in ("ask", "trends", "log"))
    canvas.drag_arrow("ask", "log", drop=False)
    expect(page.locator(".gives")).to_contain_text("ask gets port messages to it")
    page.mouse.up()
    dialog(canvas, "Connect ask and log").get_by_role("button", name="Connect").click()
    expect(canvas.arrow("ask", "log")).to_be_attached()

    asked = tools.start("ask_me_question", {"text": "Which database?", "options": ["SQLite", "Postgres"]})
    ask.get_by_role("button", name="SQLite").click()
    assert asked.result()["content"][0]["text"] == "SQLite"
    expect(log.get_by_role("listitem")).to_contain_text(["Which database? → SQLite ask"])

    for value in (41, 42, 40.5, 41):
        said = tools.text("trends_record", {"name": "build", "value": value, "unit": "s"})
    assert said == "build is 41 s: steady (+1.2%)"
    for value in (71, 72, 74, 81):
        tools.text("trends_record", {"name": "coverage", "value": value, "unit": "%", "better": "higher"})
    trends.get_by_label("Name, value and unit").click()
    page.keyboard.type("build 61.5\n")
    expect(trends.get_by_role("listitem").first).to_have_text(re.compile(r"build61.5 s\+50.0%"))
    expect(trends.locator("polyline").first).to_have_attribute("points", re.compile(r"^(\S+ ){4}200,5$"))
    expect(log.get_by_role("listitem").first).to_contain_text("build is 61.5 s: worse (+50.0%) trends")
    assert json.loads(tools.text("trends_history"))[0]["values"] == [41, 42, 40.5, 41, 61.5]

    quiver.run("settings", "ask", "wait=0")
    assert tools.text(
        "ask_me_question", {"text": "Ship it today?", "options": ["Yes", "After review"]}
    ).startswith("No answer yet")
    expect(ask.get_by_role("heading")).to_have_text("Ship it today?")
    canvas.screenshots(tmp_path / "examples")
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        surface = page.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor")
        for name in EXAMPLES:
            expect(inside(canvas, name).locator("body")).to_have_css("background-color", surface)
            assert violations(inside(canvas, name)) == []
        assert canvas.violations() == []

    quiver.run("disconnect", "ask", "log")
    ask.get_by_label("Your own answer").click()
    page.keyboard.type(f"{TYPED}\n")
    wait_until(lambda: tools.text("ask_me_answers").endswith(f"Ship it today? → {TYPED}"), "the answer")
    tools.text("trends_record", {"name": "build", "value": 30})
    expect(log.get_by_role("listitem").first).to_contain_text("build is 30 s: better")
    assert "Ship it" not in tools.text("worklog_digest")

    quiver.run("disconnect", "agent", "log")
    assert "worklog_add" not in tools.names()
    zoom_to_tiles(canvas)
    expect(canvas.card("trends").locator(".tile .community-word")).to_have_text("On track")
    canvas.screenshots(tmp_path / "tiles")
