"""The canvas: cards, their places, the keyboard, and the kernel's going and coming."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from support import PYTHON, wait_until, write
from support.browser import middle


def places(quiver):
    return {card["name"]: card["place"] for card in quiver.json("ls")}


def placed(quiver):
    return wait_until(lambda: all((now := places(quiver)).values()) and now, "every card to be placed")


def overlap(a, b):
    return all(
        a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in (("x", "width"), ("y", "height"))
    )


def drag(page, start, right, down):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + right, start[1] + down, steps=10)
    page.mouse.up()


def test_it_opens_fitted_and_follows_the_command_line(quiver, open_canvas):
    quiver.run("add", "terminal", "shell")
    quiver.agent("me")
    quiver.run("connect", "me", "shell")
    canvas = open_canvas()
    expect(canvas.card("shell")).to_contain_text("$")
    for name in ("a", "b", "c"):
        quiver.run("add", "note", name)
    for name in ("shell", "me", "a", "b", "c"):
        expect(canvas.card(name)).to_be_in_viewport(ratio=0.99)
    now = placed(quiver)
    assert not any(overlap(a, b) for a, b in combinations(now.values(), 2))
    assert now["me"]["x"] < now["shell"]["x"]

    expect(canvas.arrow("me", "shell")).to_have_count(1)
    quiver.run("rm", "shell")
    expect(canvas.card("shell")).to_have_count(0)
    expect(canvas.arrow("me", "shell")).to_have_count(0)


def test_a_drag_and_a_resize_are_stored_and_can_be_undone(quiver, open_canvas):
    quiver.run("add", "note", "plan")
    canvas = open_canvas()
    page, first = canvas.page, placed(quiver)["plan"]
    drag(page, middle(canvas.card("plan").locator("h2").first), 200, 100)
    moved = wait_until(lambda: (now := places(quiver)["plan"]) != first and now)
    assert 150 <= moved["x"] - first["x"] <= 200 and moved["width"] == first["width"]

    drag(page, middle(canvas.card("plan").locator(".handle.bottom.right")), 100, 60)
    grown = wait_until(lambda: (now := places(quiver)["plan"]) != moved and now)
    assert grown["width"] > moved["width"] and grown["height"] > moved["height"] and grown["x"] == moved["x"]

    for keys, place in (("Control+z", moved), ("Control+z", first), ("Control+Shift+z", moved)):
        page.keyboard.press(keys)
        wait_until(lambda place=place: places(quiver)["plan"] == place, keys)


def test_several_cards_are_selected_and_moved_together(quiver, open_canvas):
    for name in ("a", "b", "c"):
        quiver.run("add", "note", name)
    canvas = open_canvas()
    page, first = canvas.page, placed(quiver)
    canvas.select("a")
    page.keyboard.down("Shift")
    canvas.select("b")
    page.keyboard.up("Shift")
    expect(page.locator(".react-flow__node.selected")).to_have_count(2)
    drag(page, middle(canvas.card("a").locator("h2").first), 0, 150)
    now = wait_until(lambda: (now := places(quiver)) != first and now)
    assert now["a"]["y"] - first["a"]["y"] == now["b"]["y"] - first["b"]["y"] > 0
    assert now["c"] == first["c"]

    page.keyboard.press("Escape")
    page.keyboard.down("Shift")
    drag(page, (230, 70), 1200, 650)
    page.keyboard.up("Shift")
    expect(page.locator(".react-flow__node.selected")).to_have_count(3)
    page.keyboard.press("t")
    wait_until(lambda: len({place["y"] for place in places(quiver).values()}) == 1, "one tidy row")


def test_the_keyboard_alone_adds_moves_and_removes_a_card(quiver, open_canvas):
    quiver.run("add", "note", "other")
    canvas = open_canvas()
    keyboard = canvas.page.keyboard
    keyboard.press("n")
    canvas.choose("note")
    keyboard.type("bad name\n")
    expect(canvas.page.get_by_role("alert")).to_contain_text("cannot be a name")
    keyboard.press("Control+a")
    keyboard.type("plan\n")
    expect(canvas.card("plan")).to_be_focused()

    first = placed(quiver)["plan"]
    keyboard.press("Shift+ArrowDown")
    keyboard.press("Control+Shift+ArrowRight")
    wait_until(
        lambda: places(quiver)["plan"] == {**first, "y": first["y"] + 20, "width": first["width"] + 20}
    )
    keyboard.press("ArrowLeft")
    expect(canvas.card("other")).to_be_focused()

    keyboard.press("Delete")
    expect(canvas.page.get_by_role("dialog", name="Remove other?")).to_be_visible()
    keyboard.press("Tab")
    keyboard.press("Enter")
    wait_until(lambda: list(places(quiver)) == ["plan"])


def test_each_workspace_is_a_canvas_of_its_own(quiver, open_canvas):
    quiver.run("add", "note", "plan")
    canvas = open_canvas()
    canvas.command("new workspace")
    canvas.page.keyboard.type("работа\n")
    expect(canvas.card("plan")).to_have_count(0)
    quiver.run("add", "note", "заметка", "--workspace", "работа")
    expect(canvas.card("заметка")).to_be_visible()
    canvas.page.get_by_role("navigation").get_by_role("button", name="default").click()
    expect(canvas.card("plan")).to_be_visible()
    expect(canvas.card("заметка")).to_have_count(0)


def test_the_pane_the_wheel_and_the_minimap_move_the_view(quiver, open_canvas):
    quiver.run("add", "note", "plan")
    canvas = open_canvas()
    page, card = canvas.page, canvas.card("plan")
    x, y = middle(card)
    drag(page, (300, 200), 100, 50)
    wait_until(lambda: middle(card) == (x + 100, y + 50), "the drag")
    card.hover()
    page.mouse.wheel(0, 2000)
    expect(card).not_to_be_in_viewport()
    page.get_by_role("img", name="Minimap").click()
    expect(card).to_be_in_viewport()


def test_cards_become_tiles_when_zoomed_out(quiver, open_canvas):
    quiver.run("add", "terminal", "shell")
    canvas = open_canvas()
    expect(canvas.card("shell")).to_contain_text("$")
    canvas.page.mouse.move(*middle(canvas.card("shell")))
    canvas.page.keyboard.down("Control")
    for _ in range(7):
        canvas.page.mouse.wheel(0, 100)
    canvas.page.keyboard.up("Control")
    expect(canvas.card("shell").locator(".tile")).to_contain_text("shell")
    expect(canvas.page.locator(".xterm")).to_have_count(0)
    canvas.card("shell").dblclick()
    expect(canvas.card("shell")).to_contain_text("$")


def test_the_frame_shows_confinement_problems_and_an_owed_restart(quiver, open_canvas):
    write(quiver.cwd / "project/file")
    quiver.run("add", "terminal", "shell", "--memory", "512M")
    quiver.run("add", "folder", "project", "project")
    quiver.agent("me")
    quiver.fails("add", "mcp", "broken", "--", PYTHON, "-c", "exit('<img src=x> \\u202egone')")
    canvas = open_canvas()
    expect(canvas.card("me")).to_contain_text("Not confined")
    expect(canvas.card("broken").locator(".frame-content > .notice")).to_contain_text("Restart")
    canvas.select("broken")
    canvas.page.keyboard.press("d")
    details = canvas.page.get_by_role("region", name="Details and settings")
    expect(details).to_contain_text("<img src=x> U+202Egone")
    canvas.page.keyboard.press("Escape")

    quiver.run("connect", "shell", "project")
    before = quiver.card("shell")["pid"]
    canvas.card("shell").get_by_role("button", name="Restart").click()
    wait_until(lambda: quiver.card("shell")["pid"] not in (None, before))
    expect(canvas.card("shell").get_by_role("button", name="Restart")).to_have_count(0)
    canvas.card("shell").get_by_role("button", name="Confined").click()
    expect(details).to_contain_text("landlock")
    expect(details).to_contain_text("of 512 MiB")


def test_a_folder_of_keys_is_given_only_after_its_warning(quiver, open_canvas):
    write(quiver.home / ".ssh/id_rsa")
    quiver.run("add", "note", "plan")
    canvas = open_canvas()
    page = canvas.page
    page.get_by_role("button", name="Add terminal").click()
    page.get_by_label("Folder (optional)").fill("~/.ssh")
    for answer in ("Cancel", "Go on"):
        assert list(places(quiver)) == ["plan"]
        page.get_by_role("button", name="Add", exact=True).click()
        warning = page.get_by_role("dialog", name="Are you sure?")
        expect(warning).to_contain_text("holds keys or logins")
        warning.get_by_role("button", name=answer).click()
    expect(canvas.arrow("terminal", "ssh")).to_have_count(1)
    expect(page.locator(".xterm textarea")).to_be_focused()


def test_a_stopped_kernel_stays_stopped_until_the_user_starts_it(quiver, open_canvas):
    quiver.run("add", "terminal", "shell")
    canvas = open_canvas()
    page = canvas.page
    expect(canvas.card("shell")).to_contain_text("$")
    canvas.card("shell").locator(".xterm").click()
    quiver.run("down")
    expect(page.get_by_role("alert")).to_contain_text("The kernel has stopped")
    page.keyboard.type("echo kept-$((6 * 7))x")
    page.keyboard.press("Backspace")
    assert not (quiver.state / "kernel.sock").exists()

    page.get_by_role("button", name="Start the kernel").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("button", name="Type it").click()
    page.keyboard.press("Enter")
    expect(canvas.card("shell")).to_contain_text("kept-42")
    assert len(quiver.log(op="kernel.start")) == 2

    quiver.run("down")
    expect(page.get_by_role("alert")).to_be_visible()
    quiver.run("add", "note", "later")
    expect(canvas.card("later")).to_have_count(1)
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(("locale", "words"), [("ru-RU", "Журнал"), ("zh-CN", "审计日志")])
def test_the_page_speaks_the_browsers_language_until_told_otherwise(quiver, open_canvas, locale, words):
    canvas = open_canvas(locale=locale)
    expect(canvas.page.get_by_role("navigation")).to_contain_text(words)
    canvas.command("English")
    expect(canvas.page.get_by_role("navigation")).to_contain_text("Audit log")
    canvas.command("dark")
    expect(canvas.page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing(quiver, open_canvas, theme):
    quiver.run("add", "terminal", "shell")
    quiver.agent("me")
    quiver.run("connect", "me", "shell", "--ask", "--for", "1h")
    canvas = open_canvas(color_scheme=theme)
    page = canvas.page
    expect(canvas.card("shell")).to_contain_text("$")
    canvas.select("shell")
    for keys, opened in (("d", ".inspector"), ("Control+k", ".palette"), ("Delete", "dialog")):
        page.keyboard.press(keys)
        page.locator(opened).wait_for()
        assert canvas.violations() == []
        page.keyboard.press("Escape")
    canvas.card("me").get_by_role("button", name="Card menu").click()
    assert canvas.violations() == []
    page.keyboard.press("Escape")
    canvas.arrow("me", "shell").click()
    assert canvas.violations() == []


def test_an_input_methods_keys_are_not_taken_for_the_pages(quiver, open_canvas):
    quiver.run("add", "todo", "list")
    canvas = open_canvas()
    page = canvas.page
    browser = page.context.new_cdp_session(page)

    def compose(field, key):
        field.click()
        browser.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
        browser.send(
            "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229}
        )
        browser.send("Input.insertText", {"text": "你好"})
        # WebKit sends the key after the composition has ended.
        browser.send(
            "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229}
        )
        expect(field).to_be_focused()

    item = canvas.card("list").get_by_role("textbox")
    compose(item, "Enter")
    compose(item, "Escape")
    expect(item).to_have_value("你好你好")
    page.get_by_role("button", name="Audit log").click()
    search = page.locator(".audit-search input")
    compose(search, "Escape")
    expect(search).to_have_value("你好")
