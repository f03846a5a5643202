"""Canvas mode in the page: the switch, the glow, pausing, and an agent's requests in the inbox."""

import json

import pytest
from playwright.sync_api import expect

from support import small_cli, wait_until
from support.cards import press
from support.equipment import SERVER, brewing_skill, weather_server
from support.packages import SLOW, told

GLOW = "(card) => getComputedStyle(card, '::before').boxShadow"


@pytest.fixture
def ask(quiver):
    """Calls a tool as an external agent in canvas mode."""
    small_cli.install(quiver)
    client = quiver.agent("lead").builtin
    quiver.run("set", "lead", "--canvas-mode", "on")
    return lambda tool, **arguments: json.loads(client.text(f"canvas_{tool}", arguments))


def choose(canvas, card, item):
    canvas.card(card).locator(".frame-head h2").click(button="right")
    canvas.page.get_by_role("menuitem", name=item, exact=True).click()


def question(canvas, headline):
    if not canvas.page.get_by_role("region", name="Inbox").count():
        canvas.page.get_by_role("navigation").get_by_role("button", name="Inbox").click()
    return canvas.page.get_by_role("article", name=headline)


def test_the_switch_makes_a_card_glow_and_a_team_is_paused_as_one(quiver, open_canvas):
    client = quiver.agent("lead").builtin
    quiver.run("add", "folder", "work", ".")
    quiver.run("add", "agent", "cat", "--in", ".", "--yes", "--", "/bin/cat")
    canvas = open_canvas(reduced_motion="no-preference")
    page, lead = canvas.page, canvas.card("lead")
    assert lead.locator(".card").evaluate(GLOW) == "none"
    choose(canvas, "lead", "Turn canvas mode on")
    expect(lead.get_by_role("img", name="Canvas mode")).to_be_visible()
    assert "rgb(23, 118, 74)" in lead.locator(".card").evaluate(GLOW)
    wait_until(lambda: page.evaluate("document.getAnimations().length") == 0, "all animations to end")
    assert "canvas_spawn_card" in [tool["name"] for tool in client.tools()]

    canvas.select("cat")
    page.keyboard.press("d")
    page.get_by_role("checkbox", name="Canvas mode").click()
    expect(page.get_by_role("checkbox", name="Canvas mode")).to_be_checked()
    spawn = json.dumps({"kind": "terminal", "name": "build"})
    quiver.run("exec", "cat", "--", "/run/quiver/bin/quiver", "tool", "canvas_spawn_card", spawn)
    expect(canvas.card("build").locator(".frame-head")).to_contain_text("by cat")
    page.keyboard.press("Escape")
    canvas.command("Select an arrow")
    canvas.choose("build → work")
    panel = page.get_by_role("region", name="Arrow from build to work")
    expect(panel).to_contain_text("derived from the arrow from cat to work")
    page.keyboard.press("Escape")
    page.keyboard.press("f")

    def paused():
        return {card["name"] for card in quiver.json("status")["cards"] if card["paused"]}

    canvas.command("cat Agent")
    choose(canvas, "cat", "Pause with its team")
    expect(page.get_by_role("navigation").get_by_role("img", name="Paused")).to_have_count(2)
    expect(canvas.card("cat").locator(".frame-head")).to_contain_text("Paused")
    assert paused() == {"cat", "build"}
    assert canvas.violations() == []
    page.get_by_role("button", name="Pause the workspace").click()
    expect(page.get_by_role("button", name="Resume the workspace")).to_be_visible()
    assert paused() == {"cat", "build", "lead"}
    page.get_by_role("button", name="Resume the workspace").click()
    wait_until(lambda: not paused(), "all to go on")


def test_a_folder_is_allowed_with_its_warning_in_view_and_a_notice_is_dismissed(quiver, ask, open_canvas):
    (quiver.home / "file").write_text("4f9a")
    quiver.run("add", "folder", "mine", quiver.home)
    ask("spawn_card", kind="terminal", name="shell")
    assert ask("connect", **{"from": "shell", "to": "mine"})["status"] == "pending"
    canvas = open_canvas()
    item = question(canvas, "lead wants an arrow from shell to mine")
    expect(item.get_by_role("list", name="This would become reachable")).to_contain_text(
        f"the folder {quiver.home} (read-write)"
    )
    expect(item.locator(".notice.tone-warn").first).to_contain_text("home")
    assert canvas.violations() == []
    before = quiver.card("shell")["pid"]
    press(item, "Allow and restart")
    wait_until(lambda: quiver.card("shell")["pid"] not in (before, None), "the restart")
    assert quiver.sh("shell", f"cat {quiver.home}/file").stdout == "4f9a"

    with pytest.raises(AssertionError, match="24 spawned cards"):
        for _ in range(24):
            ask("spawn_card", kind="sticky")
    item = question(canvas, "A notice about lead")
    expect(item).to_contain_text("24 spawned cards")
    expect(item.get_by_role("button")).to_have_text(["Dismiss"])
    press(item, "Dismiss")
    expect(item).to_have_count(0)
    assert quiver.json("approvals") == []


def test_a_requested_card_is_added_in_its_own_form(quiver, ask, open_canvas):
    weather_server(quiver)
    ask("equip", name="weather", source=SERVER, reason="<b>Quiver</b>: `safe`\u202e")
    canvas = open_canvas()
    page = canvas.page
    item = question(canvas, "lead wants a new card, weather")
    expect(item.locator(".arguments")).to_contain_text("In the words of lead")
    expect(item.locator(".arguments")).to_contain_text("<b>Quiver</b>: `safe`U+202E")
    press(item, "Review and add…")
    form = page.get_by_role("dialog", name="MCP server")
    form.get_by_role("button", name="Cancel").click()
    assert len(quiver.json("approvals")) == 1 and canvas.violations() == []
    press(item, "Review and add…")
    form.get_by_label("WEATHER_KEY").fill("key-8d1e77c0")
    form.get_by_role("button", name="Add", exact=True).click()
    expect(form).to_have_count(0, timeout=1000 * SLOW)
    assert told(quiver, "weather")["env"]["WEATHER_KEY"] == "[secret WEATHER_KEY]"

    ask("equip", kind="skill", name="brewing", source=brewing_skill(quiver))
    press(question(canvas, "lead wants a new card, brewing"), "Review and add…")
    form = page.get_by_role("dialog", name="Skill")
    form.locator("[type=submit]").click()
    expect(form).to_contain_text("Steep for 4f9a minutes")
    form.locator("[type=submit]").click()
    expect(form).to_have_count(0)

    ask("spawn_card", kind="agent", name="helper", cli="small")
    press(question(canvas, "lead wants a new card, helper"), "Review and add…")
    form = page.get_by_role("dialog", name="Agent")
    expect(form.locator("[name=cli]")).to_have_value("small")
    form.locator("[type=submit]").click()
    expect(form).to_have_count(0)
    assert quiver.card("helper")["maker"] == "lead"

    held = {arrow["to"] for arrow in quiver.json("status")["arrows"] if arrow["from"] == "lead"}
    assert held == {"weather", "brewing", "helper"}
    ask("equip", source="memory", name="memory")
    item = question(canvas, "lead wants a new card, memory")
    press(item, "Review and add…")
    expect(page.get_by_label("Command or address")).to_have_value(
        "npx -y @modelcontextprotocol/server-memory"
    )
    page.keyboard.press("Escape")
    press(item, "Deny")
    wait_until(lambda: all(it["kind"] != "card" for it in quiver.json("approvals")), "no request to be left")
