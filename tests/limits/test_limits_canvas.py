"""The limits on what the page draws and remembers."""

import pytest
from playwright.sync_api import expect

from support import wait_until, write
from support.clones import Repo
from support.community import Driver
from support.limits import row
from support.long_log import lengthen

# How far a key moves a card or its edge.
GRID = 20
TOAST_MS = 14_321
# A toast of that length never times out, so only another one can end it.
KEEP_TOASTS = f"""() => {{
  const later = setTimeout;
  window.setTimeout = (run, ms, ...more) => (ms === {TOAST_MS} ? 0 : later(run, ms, ...more));
}}"""


@pytest.fixture
def quiver(fresh):
    """Each test has an empty canvas."""
    return fresh


def selected_note(quiver, open_canvas, width, height):
    """Returns the keyboard of a page on which it is selected."""
    place = f"place = {{ x = 0, y = 0, width = {width}, height = {height} }}"
    file = write(quiver.cwd / "canvas.toml", f'format = 1\n[[card]]\nname = "plan"\nkind = "note"\n{place}\n')
    quiver.run("apply", file, "--yes")
    # A small page is drawn sooner after each key.
    canvas = open_canvas(viewport={"width": 800, "height": 500})
    canvas.card("plan").click(position={"x": 60, "y": 5})
    expect(canvas.page.locator(".react-flow__node.selected")).to_have_count(1)
    return canvas.page.keyboard


def place_with(quiver, **fields):
    """The note's stored place, once it has these values."""
    return wait_until(lambda: fields.items() <= (now := quiver.card("plan")["place"]).items() and now, fields)


@row("A card's size")
@pytest.mark.parametrize(
    ("start", "keys", "end"),
    [((230, 130), ("Left", "Up"), (200, 100)), ((3970, 3970), ("Right", "Down"), (4000, 4000))],
    ids=["least", "most"],
)
def test_a_card_is_resized_only_so_far(quiver, open_canvas, start, keys, end):
    keyboard = selected_note(quiver, open_canvas, *start)
    for key in keys * 3:
        keyboard.press(f"Control+Shift+Arrow{key}")
    keyboard.press("Shift+ArrowDown")
    place = place_with(quiver, y=GRID)
    assert (place["width"], place["height"]) == end


@row("Steps of undo")
def test_only_the_last_steps_are_undone(quiver, open_canvas):
    keyboard = selected_note(quiver, open_canvas, 300, 200)
    for held, key, end in [("Shift", "ArrowRight", 201), ("Control", "z", 1)]:
        keyboard.down(held)
        for _ in range(201):
            keyboard.press(key)
        keyboard.up(held)
        place_with(quiver, x=end * GRID)
    keyboard.press("Shift+ArrowDown")
    assert place_with(quiver, y=GRID)["x"] == GRID


@row("A terminal's scrollback in the page")
def test_the_page_scrolls_back_only_so_far(quiver, open_canvas):
    quiver.run("add", "terminal", "shell")
    page = open_canvas().page
    screen = page.locator(".xterm-rows")
    top = screen.locator("> div").first
    expect(screen).to_contain_text("$")
    page.locator(".xterm").click()
    page.keyboard.type("seq 6000; printf end; read\n")
    expect(screen).to_contain_text("6000end")
    first, rows = int(top.inner_text()), screen.locator("> div").count()
    page.keyboard.down("Shift")
    for _ in range(6000 // (rows - 1) + 1):
        page.keyboard.press("PageUp")
    page.keyboard.up("Shift")
    expect(top).to_have_text(str(first - 5000))


@row("Flows in an arrow's panel")
def test_an_arrow_lists_only_its_latest_flows_and_the_audit_view_has_all(quiver, agent, open_canvas):
    other = quiver.agent("other")
    quiver.run("connect", "other", "pad")
    for tool, arguments in [("note_write", {"text": "oldest"})] + [("note_read", {})] * 4:
        agent.builtin.text(tool, arguments)
    canvas = open_canvas()
    page = canvas.page
    flows = page.get_by_role("list", name="Latest flows").get_by_role("listitem")
    canvas.arrow("agent", "pad").click()
    expect(flows).to_contain_text(["reply note_read", "call note_read"] * 4)
    expect(flows).to_have_count(8)

    # Each is two records, which leaves two of this arrow's among the note's last 1,000.
    page.keyboard.press("Escape")
    expect(flows).to_have_count(0)
    for _ in range(499):
        other.builtin.text("note_read")
    canvas.arrow("agent", "pad").click()
    expect(flows).to_have_count(2)

    page.get_by_role("button", name="Show all", exact=True).click()
    records = page.locator(".audit").get_by_role("listbox").get_by_role("option")
    for op in ("call", "reply"):
        expect(records.filter(has_text=op)).to_contain_text(["note_read"] * 4 + ["note_write"])


@row("Lines of one file's patch")
def test_a_long_patch_is_drawn_in_part_and_says_so(quiver, open_canvas):
    repo = Repo(quiver, "project")
    repo.commit("readme", "Read me.\n")
    repo.add()
    # A patch starts with a line of its own.
    quiver.sh("a", "seq 1999 > fits; seq 2000 > over")
    card = open_canvas().card("a")
    card.get_by_label("Changes").check()
    for name, end in [("fits", ["+1999"]), ("over", ["+1999", "Some of it is left out here."])]:
        lines = card.locator(".agent-file", has_text=name).locator(".agent-patch > span")
        expect(lines.last).to_have_text(end[-1])
        assert lines.all_text_contents()[1999:] == end


@row("Rows in one part")
def test_a_long_part_of_a_report_is_cut_and_the_rest_is_counted(quiver, open_canvas):
    quiver.agent("me")
    # One in 1,000 is a refusal, so 20,030 are in the part for calls.
    lengthen(quiver, 20_050, step=0, agents=dict.fromkeys(range(20_050), "me"))
    report = quiver.json("report", "me")
    assert (len(report["calls"]), len(report["refusals"]), report["left_out"]) == (20_000, 20, 30)
    assert "20000 rows, and 30 are left out" in str(report["unknown"])

    canvas = open_canvas()
    canvas.card("me").get_by_role("button", name="Card menu").click()
    canvas.page.get_by_role("menuitem", name="Report…").click()
    calls = canvas.page.locator(".report-part", has_text="The saved page has 19,800 more.")
    expect(calls.locator("summary")).to_contain_text("20,000")
    expect(calls.locator("li")).to_have_count(200)


@row("A community card's questions")
def test_a_card_has_one_question_and_one_toast_and_all_cards_have_two_toasts(quiver, open_canvas):
    a = Driver(quiver, "asker")
    b, c = (Driver(quiver, name, like=a) for name in ("second", "third"))
    canvas = open_canvas()
    page = canvas.page
    for card in (a, b, c):
        card.wait_event("lifecycle.visibility", state="visible")

    first = a.start("ui.confirm", {"title": "First?", "message": ""})
    show = canvas.card("asker").get_by_role("button", name="Show")
    expect(show).to_be_visible()
    assert a.call("ui.confirm", {"title": "Second?", "message": ""}) == {"confirmed": False}
    show.click()
    expect(page.get_by_role("dialog")).to_contain_text("First?")
    page.get_by_role("dialog").get_by_role("button", name="Yes").click()
    assert first.result()["result"] == {"confirmed": True}

    page.evaluate(KEEP_TOASTS)
    toasts = page.locator(".toast .community-word")

    def say(card, text):
        """One that comes too soon after the card's last is dropped, so this repeats it."""
        toast = {"message": text, "durationMs": TOAST_MS}
        wait_until(lambda: card.post("ui.toast", toast) and text in toasts.all_inner_texts(), text)
        return toasts.all_inner_texts()

    assert say(a, "one") == ["one"]
    assert say(a, "two") == ["two"]
    assert say(b, "three") == ["two", "three"]
    assert say(c, "four") == ["three", "four"]
