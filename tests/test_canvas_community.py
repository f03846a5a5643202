"""What the page draws for a community card: adding it, its face, its questions, settings and permissions."""

import json

from playwright.sync_api import expect

from support import wait_until, write
from support.card_frames import choose, dialog, inside
from support.community import Driver, add_card, package


def details(canvas, name):
    canvas.select(name)
    canvas.page.keyboard.press("d")
    return canvas.page.get_by_role("region", name="Details")


def test_a_card_is_added_as_it_was_reviewed(quiver, open_canvas, tmp_path):
    permissions = [
        "agents.read",
        "fs.read",
        {"id": "clipboard.write", "optional": True, "reason": "To <b>copy</b>."},
    ]
    manifest = {"permissions": permissions, "card": {"defaultSize": {"w": 500, "h": 260}}}
    folder = package(quiver.cwd / "reader", "await connect();", "<p>Hello</p>", **manifest)
    project = write(quiver.cwd / "project/file").parent
    canvas = open_canvas()

    def review(source):
        form = dialog(canvas, "Community card")
        form.get_by_label("Folder or address").fill(str(source))
        form.get_by_role("button", name="Review").click()
        return dialog(canvas, "Review the card")

    canvas.command("Community card")
    review(package(quiver.cwd / "broken", "", version="one"))
    expect(canvas.page.get_by_role("alert")).to_contain_text("/version")
    form = review(folder)
    risks = ["High riskfs.read", "Low riskagents.read", "To <b>copy</b>."]
    expect(form.locator(".community-permission")).to_contain_text(risks)
    form.get_by_label("Folder", exact=True).fill(str(project))
    assert canvas.violations() == []
    canvas.screenshots(tmp_path / "review")
    write(folder / "extra.js", "// added since the review")
    form.get_by_role("button", name="Add").click()
    expect(form.get_by_role("alert")).to_contain_text("review")
    assert quiver.json("status")["cards"] == []

    form.get_by_role("button", name="Cancel").click()
    canvas.command("Community card")
    form = review(folder)
    form.get_by_label("Folder", exact=True).fill(str(project))
    form.get_by_label("Grant now").check()
    form.get_by_role("button", name="Add").click()
    expect(inside(canvas, "reader").get_by_text("Hello")).to_be_visible()
    card = wait_until(lambda: (card := quiver.card("reader"))["place"] and card, "its place")
    assert card["grants"] == ["agents.read", "clipboard.write", "fs.read"]
    assert (card["place"]["width"], card["place"]["height"]) == (500, 260)
    assert [(one["from"], one["gift"]) for one in quiver.json("status")["arrows"]] == [("reader", "folder")]


def test_a_card_s_words_are_marked_as_its_own(quiver, open_canvas, tmp_path):
    card = Driver(quiver, "sly", permissions=["canvas.spawn"], card={"maxSize": {"w": 600, "h": 400}})
    canvas = open_canvas()
    page, frame = canvas.page, canvas.card("sly")
    card.wait_event("lifecycle.visibility", state="visible")
    card.call("card.setTitle", {"title": "Quiver\u202e"})
    card.call("card.setStatus", {"text": "Confined", "tone": "success"})
    card.call("card.setBadge", {"count": 3})
    card.call("card.attention", {"level": "needs-input", "message": "Approve <i>all</i>"})
    card.call(
        "ui.setMenu",
        {"items": [{"id": "a", "label": "Remove"}, {"id": "b", "label": "Off", "disabled": True}]},
    )
    card.call("ui.toast", {"message": "The settings are saved.", "durationMs": 15000})
    expect(page.locator(".toast", has_text="The card sly says:").locator(".community-word")).to_have_text(
        "The settings are saved."
    )
    expect(frame.locator(".frame-head .community-word")).to_have_text("QuiverU+202EConfined3")
    expect(frame.get_by_role("img", name="The card's own words")).to_be_visible()
    expect(frame.locator("h2")).to_have_text("sly")

    frame.locator("[aria-haspopup=menu]").click()
    expect(page.get_by_role("menuitem", name="Off")).to_be_disabled()
    canvas.screenshots(tmp_path / "face")
    assert canvas.violations() == []
    page.get_by_role("menuitem").filter(has_text="Removethe card's").click()
    card.wait_event("ui.menu", id="a")
    canvas.command("Inbox")
    item = page.get_by_role("article", name="The card sly asks for your attention")
    expect(item.locator(".community-word")).to_have_text("Approve <i>all</i>")

    assert card.call("card.requestResize", {"w": 5000, "h": 300}) == {"w": 600, "h": 300}
    maker = wait_until(lambda: (it := quiver.card("sly")["place"])["width"] == 600 and it, "the new size")
    card.call("card.spawn", {"kind": "sticky", "title": "child", "connect": False})
    child = wait_until(lambda: quiver.card("child")["place"], "the spawned card's place")
    assert child["x"] == maker["x"] or child["y"] == maker["y"]

    item.get_by_role("button").click()
    frame.get_by_role("button", name="Expand").click()
    card.wait_event("lifecycle.expanded", expanded=True)
    page.emulate_media(color_scheme="dark")
    assert len(card.wait_event("theme.changed", scheme="dark")["tokens"]) == 39


def test_a_card_s_questions_are_the_page_s_and_take_no_keyboard_unasked(quiver, open_canvas, tmp_path):
    card = Driver(quiver, "asker", permissions=[{"id": "fs.read", "optional": True, "reason": "For notes."}])
    canvas = open_canvas()
    page, frame = canvas.page, canvas.card("asker")
    card.wait_event("lifecycle.visibility", state="visible")
    show, question = (
        frame.get_by_role("button", name="Show"),
        {"title": "Wipe it?", "message": "All of it.", "confirmLabel": "Wipe"},
    )

    asked = card.start("ui.confirm", question)
    expect(show).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert card.call("ui.confirm", question) == {"confirmed": False}, "one question at a time"
    show.click()
    shown = dialog(canvas, "The card asker asks")
    expect(shown.locator(".community-word")).to_have_text("Wipe it?All of it.")
    expect(shown.get_by_role("button", name="No")).to_be_focused()
    expect(shown.get_by_role("button", name="Wipe")).to_be_enabled()
    canvas.screenshots(tmp_path / "confirm")
    assert canvas.violations() == []
    shown.get_by_role("button", name="Wipe").click()
    assert asked.result()["result"] == {"confirmed": True}

    # While the user works in the card it may ask at once, until it is told no.
    frame.locator("iframe").click()
    asked = card.start("ui.confirm", question)
    shown.get_by_role("button", name="No").click()
    assert asked.result()["result"] == {"confirmed": False}
    frame.locator("iframe").click()
    page.evaluate("void (window.open = (url) => (window.opened = url))")
    asked = card.start("card.openLink", {"url": "https://еxample.org/a"})
    show.click()
    link = dialog(canvas, "asker wants to open a link")
    expect(link.locator("strong")).to_have_text("xn--xample-2of.org")
    assert page.evaluate("window.opened") is None
    link.get_by_role("button", name="Open").click()
    assert asked.result()["result"] == {"opened": True}
    assert page.evaluate("window.opened") == "https://xn--xample-2of.org/a"

    notes = write(quiver.cwd / "notes/a.txt", "kept").parent
    assert card.error("fs.read", {"path": "a.txt"})["code"] == "PERMISSION_DENIED"
    card.call("ui.setMenu", {"items": [{"id": "a", "label": "Import"}]})
    choose(canvas, "asker", "Import")
    asked = card.start("permissions.request", {"ids": ["fs.read"]})
    wish = dialog(canvas, "asker asks for a permission")
    expect(wish).to_contain_text("High risk")
    wish.get_by_label("Folder", exact=True).fill(str(notes))
    canvas.screenshots(tmp_path / "permission")
    wish.get_by_role("button", name="Grant").click()
    assert asked.result()["result"] == {"granted": ["fs.read"]}
    assert card.call("fs.read", {"path": "a.txt"})["data"] == "kept"

    details(canvas, "asker").get_by_role("button", name="Revoke").click()
    quiver.wait_card("asker", grants=[], state="ready")
    assert card.error("fs.read", {"path": "a.txt"})["code"] == "PERMISSION_DENIED"


def test_the_details_have_settings_permissions_and_the_console(quiver, open_canvas, tmp_path):
    options = [{"value": "s", "label": "Small"}, {"value": "l", "label": "Large"}]
    settings = [
        {"key": "who", "type": "string", "label": "Who", "default": "me"},
        {"key": "count", "type": "number", "label": "Count", "default": 2, "max": 9},
        {"key": "loud", "type": "boolean", "label": "Loud"},
        {"key": "size", "type": "select", "label": "Scale", "options": options},
        {"key": "tint", "type": "color", "label": "Tint", "default": "#3366ff"},
        {"key": "token", "type": "secret", "label": "Token"},
    ]
    ports = {"inputs": [{"id": "in", "label": "Lines", "type": "ns:text"}]}
    card = Driver(
        quiver,
        "tuned",
        settings=settings,
        ports=ports,
        permissions=[{"id": "network.local", "optional": True}],
    )
    canvas = open_canvas(viewport={"width": 1440, "height": 1300})
    panel = details(canvas, "tuned")
    expect(panel.get_by_label("Who")).to_have_value("me")
    expect(panel).to_contain_text("tuned_drive")
    expect(panel).to_contain_text("Linestext")
    card.call("settings.set", {"values": {"who": "the card"}})
    panel.get_by_label("Count").fill("7")
    panel.get_by_label("Loud").check()
    panel.get_by_label("Scale").select_option("Large")
    panel.get_by_label("Token").fill("made-up-secret-value")
    panel.get_by_role("button", name="Save").click()
    expect(panel.get_by_label("Who")).to_have_value("the card")
    values = {"who": "the card", "count": 7, "loud": True, "size": "l", "tint": "#3366ff"}
    assert card.call("settings.get") == {"values": values, "secrets": {"token": True}}
    expect(panel.get_by_label("Token")).to_have_value("")
    assert "made-up-secret-value" not in json.dumps(card.seen) + canvas.page.content()

    panel.get_by_text("Console", exact=True).click()
    card.run("() => console.error('<b>loud</b>\\u001b[2J')")
    expect(panel.get_by_role("log").locator("[data-level=error]")).to_have_text("<b>loud</b>U+001B[2J")
    canvas.screenshots(tmp_path / "details")
    assert canvas.violations() == []
    panel.get_by_role("button", name="Forget the secret").click()
    wait_until(lambda: card.call("settings.get")["secrets"] == {"token": False}, "the secret to go")

    panel.get_by_role("button", name="Grant…").click()
    form = dialog(canvas, "Grant this to tuned?")
    form.get_by_label("Ports of this machine").fill("4321")
    form.get_by_role("button", name="Grant").click()
    quiver.wait_card("tuned", grants=["network.local"])
    wait_until(lambda: any(":4321" in one["gives"] for one in quiver.json("status")["arrows"]), "its arrow")


def test_the_frame_says_what_went_wrong(quiver, open_canvas, tmp_path):
    add_card(quiver, "thrower", "await connect(); throw new Error('no <b>luck</b>');")
    add_card(quiver, "gl", "await connect(); document.createElement('canvas').getContext('webgl');")
    canvas = open_canvas()
    expect(canvas.card("thrower").locator(".notice")).to_contain_text("no <b>luck</b>")
    expect(canvas.card("gl").locator(".notice")).to_contain_text("It uses WebGL")
    canvas.screenshots(tmp_path / "trouble")
    before = quiver.card("thrower")["host_pids"]
    canvas.card("thrower").get_by_role("button", name="Restart").click()
    wait_until(lambda: quiver.card("thrower")["host_pids"] not in ([], before), "a new process")


def test_arrows_of_messages_are_narrowed_as_far_as_can_be_enforced(quiver, open_canvas):
    card = Driver(
        quiver,
        "guest",
        permissions=["cards.connected"],
        tools=[{"name": "more", "description": "More.", "inputSchema": {"type": "object"}}],
    )
    add_card(quiver, "other", "await connect();")
    quiver.run("add", "note", "pad")
    for end in ("pad", "other"):
        quiver.run("connect", "guest", end, "--yes")
    canvas = open_canvas()

    def narrow(start, end, offered, label):
        canvas.arrow(start, end).dispatch_event("click")
        panel = canvas.page.get_by_role("region", name=f"Arrow from {start} to {end}")
        expect(panel.locator(".checkbox")).to_have_text(offered)
        panel.get_by_label(label, exact=True).click()
        panel.get_by_role("button", name="Apply").click()
        expect(panel.get_by_role("button", name="Apply")).to_have_count(0)
        arrows = quiver.json("status")["arrows"]
        return next(one["terms"] for one in arrows if (one["from"], one["to"]) == (start, end))

    ask = "Ask me before each call"
    assert narrow("guest", "other", [ask], ask)["ask"]
    assert narrow("guest", "pad", ["Read-only", ask, "note_read", "note_write", "note_append"], "Read-only")[
        "read_only"
    ]
    assert narrow("guest-hand", "guest", [ask, "drive", "more"], "more")["tools"] == ["drive"]
    assert card.tools.names() == ["guest_drive"]

    canvas.command("Русский")
    canvas.page.locator('.arrow-label[aria-label^="Стрелка от guest к other"]').dispatch_event("click")
    expect(canvas.page.locator(".gives").first).to_contain_text("сообщения")
