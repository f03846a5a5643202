"""The browser card, with the system's Chromium."""

import base64
import os
import re
import shutil
import signal
import threading
from http.server import ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from servers.dev_server import Handler
from support import SERVERS, wait_until, write
from support.web import OPENER

HOME = "http://localhost:3000"


def serve_in(quiver, name):
    shutil.copy(SERVERS / "dev_server.py", quiver.cwd)
    quiver.run("add", "terminal", name, "--in", ".", "--yes")
    server = quiver.start("exec", name, "--", "/usr/bin/python3", "dev_server.py", 3000, name)
    assert "listening" in server.stdout.readline()


@pytest.fixture
def web(quiver):
    """An agent's client, with the browser `web`. The terminal `dev` runs a server, and has no arrow yet."""
    assert "own sandbox is off" in quiver.run("add", "browser", "web").stderr
    serve_in(quiver, "dev")
    agent = quiver.agent()
    quiver.run("connect", "agent", "web", "--yes")
    return agent.builtin


def ref(page, row):
    found = re.search(rf"- {row}.*\[ref=(e\d+)\]", page)
    assert found, page
    return found[1]


def test_an_agent_works_a_page(quiver, web):
    quiver.run("connect", "web", "dev", "--yes")
    shop = web.text("browser_navigate", {"url": "localhost:3000"})
    assert 'heading "Shop of dev"' in shop and "No order yet" in shop
    assert "Order 1729 is placed" in web.text("browser_click", {"ref": ref(shop, 'button "Buy"')})
    image = web.call("browser_screenshot")["content"][1]
    assert image["mimeType"] == "image/jpeg" and base64.b64decode(image["data"]).startswith(b"\xff\xd8")

    form = web.text("browser_navigate", {"url": f"{HOME}/form"})
    assert "new browser_snapshot" in web.refused("browser_click", {"ref": ref(shop, 'button "Buy"')})
    console = web.text("browser_console")
    assert "[log] ready {count: 3}" in console and "missing is not defined" in console
    assert "ready" not in web.text("browser_console", {"errors_only": True})

    def click(row, **more):
        return web.text("browser_click", {"ref": ref(form, row), **more})

    dismissed = click('button "Ask"')
    assert "answer false" in dismissed and 'dismissed: "Sure?"' in dismissed
    assert "answer true" in click('button "Ask"', accept_dialog=True)
    assert 'button "42"' in click('button "Inner"')
    assert "it is disabled" in web.refused("browser_click", {"ref": ref(form, 'button "Never"')})
    assert '"report.txt" was refused' in click('link "Save"')
    assert f"Page: {HOME}/form" in click('link "Local"')
    assert "pop-up" in click('link "Pop"')
    assert f"Page: {HOME}/done" in web.text("browser_snapshot", {"wait_for": "Thank you"})
    assert "answer true" in web.text("browser_history", {"action": "close"})

    web.text("browser_type", {"ref": ref(form, 'combobox "Size"'), "text": "large"})
    assert 'value="Юля"' in web.text("browser_type", {"ref": ref(form, 'textbox "Name"'), "text": "Юля"})
    web.text("browser_press_key", {"key": "Backspace"})
    assert "/done?name=%D0%AE%D0%BB&size=large" in web.text("browser_press_key", {"key": "Enter"})
    assert f"Page: {HOME}/form" in web.text("browser_history", {"action": "back"})
    assert "Thank you" in web.text("browser_history", {"action": "forward"})
    assert "no page in that direction" in web.refused("browser_history", {"action": "forward"})
    assert "is no key" in web.refused("browser_press_key", {"key": "Hyper"})

    long = web.text("browser_navigate", {"url": f"{HOME}/long"})
    offset = int(re.search(r"offset (\d+)", long)[1])
    assert len(long) < 22_000 and f"Row {offset} " not in long
    assert f"Row {offset} " in web.text("browser_snapshot", {"offset": offset})
    assert quiver.json("approvals") == [], "Chromium has asked for hosts of its own"


def test_it_reaches_only_what_its_arrows_give(quiver, web):
    outside = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=outside.serve_forever, daemon=True).start()
    quiver.cleanup.callback(outside.shutdown)
    mine = f"127.0.0.1:{outside.server_port}"
    assert b"Shop of nobody" in OPENER.open(f"http://{mine}").read()
    secret = quiver.cwd / "secret.txt"
    secret.write_text("attic")

    def refused(url):
        return web.refused("browser_navigate", {"url": url})

    assert "no arrow" in refused(mine) and "no arrow" in refused(HOME)
    for url in [f"file://{secret}", str(secret), f"view-source:file://{secret}", "chrome://version"]:
        assert "http or https" in refused(url)
    assert quiver.sh("dev", f"cat {secret}").stdout == "attic"
    assert "No such file" in quiver.sh("web", f"cat {secret}", check=False).stderr
    assert "would give nothing" in quiver.fails("connect", "web", quiver.cwd.name)

    assert "anyone" in quiver.run("add", "site", "all", "--any-public").stderr
    assert "any public site" in quiver.run("connect", "web", "all", "--yes").stdout
    assert "any public site" in quiver.run("reach", "agent").stdout
    quiver.run("rm", "all", "--yes")

    assert "the ports that dev listens on" in quiver.run("connect", "dev", "web", "--yes").stdout
    assert "Shop of dev" in web.text("browser_navigate", {"url": HOME})
    assert "no program in dev listens" in refused(mine)
    assert "no program in dev listens" in refused("dev.localhost:23128"), "its proxy is Quiver's own"
    serve_in(quiver, "other")
    quiver.run("connect", "web", "other", "--yes")
    assert "dev.localhost:3000 or other.localhost:3000" in refused(HOME)
    assert "Shop of other" in web.text("browser_navigate", {"url": "other.localhost:3000"})

    assert "stream cut" not in web.text("browser_navigate", {"url": "other.localhost:3000/stream"})
    wait_until(lambda: [r for r in quiver.log(op="tunnel.open", to="other") if "/events" in r["reason"]])
    quiver.run("disconnect", "web", "other")
    web.text("browser_snapshot", {"wait_for": "stream cut"})
    assert quiver.log(op="tunnel.close", from_="web", to="other", verdict="deny")
    assert "no arrow" in refused("other.localhost:3000")

    quiver.run("add", "site", "mine", mine)
    quiver.run("connect", "web", "mine", "--yes")
    assert "Shop of nobody" in web.text("browser_navigate", {"url": mine})


def test_a_crashed_tab_or_browser_is_an_error_and_comes_back(quiver, web):
    quiver.run("connect", "web", "dev", "--yes")

    def crash(is_victim):
        assert "Shop of dev" in web.text("browser_navigate", {"url": HOME})
        wait_until(lambda: "Shop" in quiver.card("web")["face"], "the title")
        victims = [pid for pid, line in quiver.processes().items() if "chrom" in line and is_victim(line)]
        assert victims
        for pid in victims:
            os.kill(pid, signal.SIGKILL)

    crash(lambda line: "--type=renderer" in line)
    assert f"the tab has crashed, so the page {HOME}/ is gone" in web.refused("browser_snapshot")
    crash(lambda line: "--remote-debugging-pipe" in line and "--type=" not in line)
    quiver.wait_card("web", restarts=1, state="ready")
    assert f"started again, so the page {HOME}/ is gone" in web.refused("browser_snapshot")
    assert "Shop of dev" in web.text("browser_navigate", {"url": HOME})


def test_without_a_chromium_it_says_how_to_get_one(quiver):
    tools = quiver.home / "bin"
    assert "apt install chromium" in quiver.fails("add", "browser", "web", env={"PATH": str(tools)})
    write(tools / "chromium-browser", '#!/bin/sh\nexec /snap/bin/chromium "$@"\n')
    assert "chromium-browser is a snap" in quiver.fails("add", "browser", "web", env={"PATH": str(tools)})


def test_the_user_sees_and_works_the_page(quiver, web, open_canvas, tmp_path):
    quiver.run("connect", "web", "dev", "--yes")
    quiver.run("add", "site", "all", "*")
    canvas = open_canvas(permissions=["clipboard-read", "clipboard-write"])
    page, card = canvas.page, canvas.card("web")
    expect(canvas.card("all")).to_contain_text("any public site")
    title, picture, address = (
        card.locator(".browser-title"),
        card.locator("canvas"),
        card.get_by_label("Address"),
    )
    address.fill("localhost:3000/live")
    address.press("Enter")
    expect(title).to_have_text("Live")
    is_green = """(it) => it.width === it.clientWidth
        && it.getContext('2d').getImageData(400, 300, 1, 1).data
            .every((v, at) => Math.abs(v - [0, 128, 0, 255][at]) < 8)"""
    wait_until(lambda: picture.evaluate(is_green), "the page's picture")

    def click(x, y):
        box = picture.bounding_box()
        scale = box["width"] / picture.evaluate("(it) => it.width")
        page.mouse.click(box["x"] + x * scale, box["y"] + y * scale)

    click(250, 40)
    page.keyboard.type("Hi!")
    page.keyboard.press("Backspace")
    ime = page.context.new_cdp_session(page)
    ime.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    expect(title).to_have_text("Hini")
    ime.send("Input.insertText", {"text": "你"})
    page.evaluate("navigator.clipboard.writeText('-pasted')")
    page.keyboard.press("Control+v")
    expect(title).to_have_text("Hi你-pasted")

    click(250, 140)
    card.get_by_label("Your answer").fill("Ada")
    canvas.screenshots(tmp_path / "browser")
    assert canvas.violations() == []
    card.get_by_role("button", name="OK").click()
    expect(title).to_have_text("answer Ada")
    click(400, 300)
    page.mouse.wheel(0, 300)
    expect(title).to_have_text("scrolled")

    web.text("browser_navigate", {"url": HOME})
    expect(address).to_have_value(f"{HOME}/")
    card.get_by_role("button", name="Back").click()
    expect(address).to_have_value(f"{HOME}/live")
    address.fill("file:///run/quiver/home/")
    address.press("Enter")
    expect(card).to_contain_text("give an http or https address")

    page.close()
    for locale, words in [("ru-RU", "порты, которые слушает dev"), ("zh-CN", "dev 监听的端口")]:
        other = open_canvas(locale=locale).page
        other.locator('.arrow-label[aria-label*="dev"][aria-label*="web"]').press("Enter")
        expect(other.get_by_text(words).first).to_be_visible()
