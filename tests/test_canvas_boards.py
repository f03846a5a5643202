"""Todo lists and kanban boards on the canvas, by mouse and by keyboard, beside an agent."""

from playwright.sync_api import expect

from support import wait_until
from support.browser import middle
from support.cards import drag_to, shared, stored, zoom_to_tiles


def has_items(agent, *wanted):
    def items():
        return [item["text"] + "!" * item["done"] for item in stored(agent, "todo")["items"]]

    wait_until(lambda: items() == list(wanted), f"the items {wanted}, of which ! marks the ticked")


def has_columns(agent, wanted):
    def columns():
        found = stored(agent, "kanban")["columns"]
        return [(column["name"], "".join(item["text"] for item in column["items"])) for column in found]

    wait_until(lambda: columns() == list(wanted.items()), f"the columns {wanted}")


def button(card, name):
    return card.get_by_role("button", name=name, exact=True)


def press(canvas, *keys):
    for key in keys:
        canvas.page.keyboard.press(key)


def test_a_todo_list_by_keyboard(quiver, open_canvas):
    agent = shared(quiver, "todo")
    canvas = open_canvas()
    card, keyboard = canvas.card("card"), canvas.page.keyboard
    expect(card).to_contain_text("Nothing to do")
    canvas.select("card")
    press(canvas, "Enter")
    keyboard.type("a\nb\nc\n")
    expect(card.get_by_role("listitem")).to_have_text(["a", "b", "c"])
    press(canvas, "Shift+Tab", "Shift+Tab", "ArrowDown", "Space", "Alt+ArrowUp")
    has_items(agent, "b!", "a", "c")
    press(canvas, "Enter")
    keyboard.type("2\n")
    press(canvas, "ArrowDown", "Enter", "x", "Escape", "Delete")
    has_items(agent, "b2!", "c")
    expect(button(card, "c")).to_be_focused()
    expect(card).to_contain_text("1 of 2 done")
    assert canvas.violations() == []


def test_a_todo_list_by_mouse(quiver, open_canvas):
    agent = shared(quiver, "todo")
    canvas = open_canvas()
    card = canvas.card("card")
    agent.text("todo_write", {"items": ["a", "b", "<b>c</b>\u202e"]})
    expect(card.get_by_role("listitem").last).to_have_text("<b>c</b>U+202E")
    agent.text("todo_set", {"id": 3, "text": "c"})
    card.get_by_role("checkbox", name="b", exact=True).click()
    x, y = middle(button(card, "c"))
    drag_to(canvas, button(card, "a"), x, y + 8)
    canvas.page.mouse.up()
    has_items(agent, "b!", "c", "a")
    drag_to(canvas, button(card, "b"), x, y + 8)
    press(canvas, "Escape")
    canvas.page.mouse.up()

    button(card, "b").click(button="right")
    canvas.page.get_by_role("menuitem", name="Remove").click()
    has_items(agent, "c", "a")
    canvas.page.locator(".toast").get_by_role("button", name="Undo").click()
    has_items(agent, "b!", "c", "a")


def test_items_and_columns_move_by_drag_and_by_keyboard(quiver, open_canvas):
    agent = shared(quiver, "kanban")
    canvas = open_canvas()
    card, page = canvas.card("card"), canvas.page
    expect(card.locator(".kanban-title")).to_have_text(
        [it["name"] for it in stored(agent, "kanban")["columns"]]
    )
    card.get_by_label("Add an item to To do").click()
    page.keyboard.type("a\nb\nc\n")
    expect(button(card, "c")).to_be_visible()
    drag_to(canvas, button(card, "a"), *middle(card.get_by_label("Add an item to Done")))
    page.mouse.up()
    has_columns(agent, {"To do": "bc", "Doing": "", "Done": "a"})
    press(canvas, "ArrowLeft", "Alt+ArrowRight", "Alt+ArrowRight", "Alt+ArrowDown")
    has_columns(agent, {"To do": "c", "Doing": "", "Done": "ab"})

    x, y = middle(button(card, "To do"))
    drag_to(canvas, button(card, "Done"), x, y)
    page.mouse.up()
    has_columns(agent, {"Done": "ab", "To do": "c", "Doing": ""})
    press(canvas, "Alt+ArrowRight", "Enter")
    page.keyboard.type("!\n")
    has_columns(agent, {"To do": "c", "Done!": "ab", "Doing": ""})

    button(card, "Menu of the column Doing").click()
    page.get_by_role("menuitem", name="Remove the column").click()
    button(card, "Add a column").click()
    page.keyboard.type("to DO\n")
    expect(page.locator(".toast")).to_contain_text("two columns")
    card.get_by_label("Column’s name").fill("Later")
    press(canvas, "Enter")
    has_columns(agent, {"To do": "c", "Done!": "ab", "Later": ""})
    assert canvas.violations() == []


def test_an_edit_goes_on_while_an_agent_changes_everything_around_it(quiver, open_canvas):
    agent = shared(quiver, "kanban")
    agent.text("kanban_add", {"text": "ad"})
    canvas = open_canvas()
    card, keyboard = canvas.card("card"), canvas.page.keyboard
    button(card, "ad").click()
    press(canvas, "ArrowLeft", "b")
    agent.text("kanban_column", {"column": "To do", "name": "Next"})
    agent.text("kanban_move", {"id": 1, "column": "Done"})
    agent.text("kanban_add", {"text": "x", "position": 0})
    expect(card.get_by_role("list", name="Next").get_by_role("button", name="x", exact=True)).to_be_visible()
    keyboard.type("c\n")
    has_columns(agent, {"Next": "x", "Doing": "", "Done": "abcd"})

    button(card, "x").click()
    agent.text("kanban_remove", {"id": 2})
    expect(card).to_contain_text("Saving adds it again")
    assert canvas.violations() == []
    keyboard.type("y\n")
    has_columns(agent, {"Next": "xy", "Doing": "", "Done": "abcd"})


def test_what_cannot_be_saved_stays_typed(quiver, open_canvas):
    shared(quiver, "todo").text("todo_add", {"text": "a"})
    canvas = open_canvas()
    card, keyboard = canvas.card("card"), canvas.page.keyboard
    button(card, "a").click()
    quiver.kill_kernel()
    keyboard.type("b\n")
    expect(canvas.page.locator(".toast")).to_be_visible()
    card.get_by_label("Add an item").click()
    keyboard.type("new\n")
    expect(card.get_by_label("Add an item")).to_have_value("new")
    zoom_to_tiles(canvas)
    quiver.run("up")
    expect(canvas.page.get_by_text("Connected", exact=True)).to_be_visible()
    card.locator(".tile").dblclick()
    card.get_by_label("Add an item").click()
    press(canvas, "Enter")
    expect(card.locator(".board-words")).to_have_text(["ab", "new"])
