"""Notes and stickies on the canvas, written by the user and an agent at once."""

import pytest
from playwright.sync_api import expect

from support import wait_until
from support.cards import shared, stored, zoom_to_tiles
from support.web import Web


class Note:
    def __init__(self, quiver, open_canvas, text):
        self.agent = shared(quiver, "note")
        self.agent.text("note_write", {"text": text})
        self.canvas = open_canvas()
        self.page, self.keys, self.card = (
            self.canvas.page,
            self.canvas.page.keyboard,
            self.canvas.card("card"),
        )
        self.editor = self.card.get_by_role("textbox")

    def edit_at_end(self):
        self.card.get_by_role("button", name="Edit").click()
        expect(self.editor).to_be_focused()

    def append(self, text):
        self.agent.text("note_append", {"text": text})

    def becomes(self, text):
        wait_until(lambda: self.agent.text("note_read") == text, f"the note to be {text[-200:]!r}")


@pytest.fixture
def note(quiver, open_canvas):
    return lambda text: Note(quiver, open_canvas, text)


def test_markdown_is_drawn_and_its_boxes_can_be_ticked(note):
    text = "# Plan\n\n#### **Bold** `code` ❤️\n\n- [ ] one\n- [x] two\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n"
    note = note(text)
    expect(note.card.get_by_role("heading", name="Plan")).to_be_visible()
    expect(note.card.locator(".note strong")).to_have_text("Bold")
    expect(note.card.get_by_role("cell")).to_have_text(["1", "2"])
    expect(note.card.locator("mark")).to_have_count(0)
    assert note.canvas.violations() == []
    note.card.get_by_role("checkbox", name="one").click()
    note.card.get_by_role("checkbox", name="two").click()
    note.becomes(text.replace("[ ] one", "[x] one").replace("[x] two", "[ ] two"))


def test_nothing_in_a_note_is_markup_or_is_fetched_and_a_link_opens_only_on_purpose(quiver, note):
    web = Web().start(quiver)
    host = f"127.0.0.1:{web.port}"
    note = note(
        f'<img src="/tag"><b>raw</b>\n\n![chart](http://{host}/image)\n\n[your bank](http://{host}/link?a=1)\n\n'
        "[run](javascript:alert(1)) [file](/etc/passwd) safe\u202etxt.exe"
    )
    expect(note.card).to_contain_text("<b>raw</b>")
    expect(note.card.locator("img, b, a")).to_have_count(0)
    expect(note.card.locator("mark")).to_have_text("U+202E")
    expect(note.card.get_by_role("link")).to_have_text([f"chart {host}", f"your bank {host}"])

    note.card.get_by_role("link", name="your bank").click()
    question = note.page.get_by_role("dialog")
    expect(question).to_contain_text(f"http://{host}/link?a=1")
    assert note.canvas.violations() == []
    assert not web.seen
    with note.page.context.expect_page() as opened:
        question.get_by_role("button", name="Open").click()
    wait_until(lambda: web.seen, "the link to be followed")
    assert opened.value.evaluate("opener") is None


def test_a_click_edits_at_that_word_and_the_caret_stays_when_an_agent_writes_around_it(note):
    note = note("top\n\nsome **middle** words\n\nend")
    word = note.card.locator(".note strong")
    word.click(position={"x": word.bounding_box()["width"] - 2, "y": 5})
    expect(note.editor).to_be_focused()
    note.keys.type("A")
    note.becomes("top\n\nsome **middleA** words\n\nend")
    note.agent.text("note_write", {"text": "new top\n\nsome **middleA** words\n\nend\nmore"})
    expect(note.editor).to_contain_text("more")
    note.keys.type("B")
    note.becomes("new top\n\nsome **middleAB** words\n\nend\nmore")
    assert note.canvas.violations() == []

    for _ in range(3):
        note.keys.press("Control+z")
    note.becomes("new top\n\nsome **middle** words\n\nend\nmore")
    note.keys.press("Escape")
    expect(note.card.locator(".note strong")).to_have_text("middle")


def test_typing_and_appends_at_the_same_moment_all_survive(note):
    note = note("mine:")
    note.edit_at_end()
    for number in range(20):
        note.keys.type(f" w{number}", delay=40)
        note.append(f"line {number}")
    note.becomes("mine:" + "".join(f" w{n}" for n in range(20)) + "".join(f"\nline {n}" for n in range(20)))


def test_an_append_does_not_take_the_line_that_the_user_has_just_begun(note):
    note = note("mine\n")
    note.edit_at_end()
    note.append("theirs")
    expect(note.editor).to_contain_text("theirs")
    note.keys.type("- a\nb\n\nc")
    note.becomes("mine\n- a\n- b\nc\ntheirs")


def test_an_append_does_not_break_a_composition(note):
    note = note("说：")
    note.edit_at_end()
    ime = note.page.context.new_cdp_session(note.page)
    ime.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    note.append("theirs")
    ime.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    expect(note.editor).to_contain_text("nihao")
    ime.send("Input.insertText", {"text": "你好"})
    expect(note.editor).to_contain_text("theirs")
    note.keys.type("!")
    note.becomes("说：你好!\ntheirs")


def test_what_is_typed_without_a_kernel_outlives_a_zoom_and_a_reload(quiver, note):
    note = note("before")
    note.edit_at_end()
    quiver.kill_kernel()
    note.keys.type(" and after")
    expect(note.card).to_contain_text("Not saved yet")
    assert note.canvas.violations() == []
    zoom_to_tiles(note.canvas)
    expect(note.card).to_contain_text("before and after")
    note.page.on("dialog", lambda question: question.accept())
    note.page.goto(note.canvas.url)
    quiver.run("call", "card", "note_append", '{"text": "theirs"}')
    expect(note.card).to_contain_text("theirs")
    wait_until(lambda: quiver.run("call", "card", "note_read").stdout.strip() == "before and after\ntheirs")


def test_a_card_that_is_off_the_screen_is_saved_when_the_kernel_is_back(quiver, note):
    note = note("a")
    note.edit_at_end()
    quiver.kill_kernel()
    note.keys.type("b")
    note.canvas.select("card")
    note.page.mouse.move(300, 400)
    note.page.mouse.wheel(0, 5000)
    expect(note.card.locator(".text")).to_have_count(0)
    wait_until(lambda: quiver.run("call", "card", "note_read").stdout.strip() == "ab")


def test_a_full_note_is_drawn_in_part_and_text_over_the_limit_is_kept(note):
    text = "".join(f"## Part {n}\n\n- one *two*\n\n```\ncode\n\n# {n}\n```\n\n" for n in range(30_000))
    text = text[: text.index("## ", (1 << 20) - 200)].ljust((1 << 20) - 3, ".")
    note = note(text)
    expect(note.card.get_by_role("heading", name="Part 0")).to_be_visible()
    assert note.card.locator("*").count() < 10_000
    note.edit_at_end()
    assert note.card.locator("*").count() < 1000
    note.keys.type("abcd")
    expect(note.card).to_contain_text("note size limit")
    expect(note.editor).to_contain_text("abcd")
    note.keys.press("Backspace")
    note.becomes(text + "abc")
    note.keys.press("Escape")
    expect(note.card).to_contain_text("...abc")
    expect(note.card.locator(".note-h1")).to_have_count(0)


def test_a_sticky_takes_text_and_colour_from_both_sides(quiver, open_canvas):
    agent = shared(quiver, "sticky")
    canvas = open_canvas()
    card = canvas.card("card")
    card.get_by_text("Click to write").click()
    canvas.page.keyboard.type("ship")
    agent.text("sticky_write", {"color": "green"})
    expect(card.get_by_role("radio", name="Green")).to_be_checked()
    canvas.page.keyboard.type(" <it>")
    papers = set()
    for colour in ("Yellow", "Orange", "Purple", "Blue", "Green", "Pink"):
        card.get_by_role("radio", name=colour).click()
        expect(card.get_by_role("radio", name=colour)).to_be_checked()
        papers.add(card.locator(".frame").evaluate("(frame) => getComputedStyle(frame).backgroundColor"))
    assert len(papers) == 6
    wait_until(lambda: stored(agent, "sticky") == {"text": "ship <it>", "color": "pink"})
    assert canvas.violations() == []
