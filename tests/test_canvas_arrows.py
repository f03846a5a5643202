"""Arrows on the canvas: what they say, and what they then give."""

import pytest
from playwright.sync_api import expect

from support import wait_until, write

# Notes the name of each animation that starts on an arrow.
WATCH = """() => {
    const animate = Element.prototype.animate;
    window.seen = [];
    Element.prototype.animate = function (frames, options) {
        if (this.closest(".arrow")) seen.push(options.id);
        return animate.call(this, frames, options);
    };
}"""


@pytest.fixture
def me(quiver):
    quiver.run("add", "note", "plan")
    return quiver.agent("me")


def arrows(quiver):
    return {(arrow["from"], arrow["to"]): arrow["terms"] for arrow in quiver.json("status")["arrows"]}


def test_a_dragged_arrow_says_what_it_gives_before_it_gives_it(quiver, me, open_canvas):
    canvas = open_canvas()
    canvas.drag_arrow("plan", "me", drop=False)
    expect(canvas.page.locator(".draft-words")).to_contain_text("me gets the tools note_read, note_write")
    assert not arrows(quiver)
    canvas.page.mouse.up()
    expect(canvas.arrow("me", "plan")).to_have_count(1)
    assert "note_read" in me.builtin.names()


def test_an_arrow_that_gives_nothing_is_refused_with_the_reason(quiver, me, open_canvas):
    quiver.run("add", "note", "other")
    canvas = open_canvas()
    canvas.drag_arrow("plan", "other", drop=False)
    expect(canvas.page.locator(".draft-words")).to_contain_text("would give nothing")
    canvas.page.mouse.up()
    expect(canvas.page.locator(".toast")).to_contain_text("would give nothing")
    assert not arrows(quiver)


def test_drawing_over_a_narrowed_arrow_does_not_widen_it(quiver, me, open_canvas):
    quiver.run("connect", "me", "plan", "--read-only")
    canvas = open_canvas()
    canvas.drag_arrow("me", "plan")
    expect(canvas.page.get_by_label("Read-only", exact=True)).to_be_checked()
    assert arrows(quiver)["me", "plan"]["read_only"]


def test_what_an_arrow_lends_and_its_warnings_are_confirmed(quiver, me, open_canvas):
    write(quiver.home / ".ssh/id_rsa")
    quiver.run("add", "terminal", "shell")
    quiver.run("add", "folder", "keys", quiver.home / ".ssh")
    canvas = open_canvas()
    dialog = canvas.page.get_by_role("dialog")
    canvas.drag_arrow("shell", "keys")
    expect(dialog).to_contain_text("holds keys or logins")
    canvas.page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    assert not arrows(quiver)

    quiver.run("connect", "shell", "keys", "--yes")
    canvas.drag_arrow("me", "shell")
    expect(dialog).to_contain_text("Through shell, me also reaches:keys")
    assert list(arrows(quiver)) == [("shell", "keys")]
    dialog.get_by_role("button", name="Connect").click()
    expect(canvas.arrow("me", "shell")).to_have_count(1)

    canvas.select("me")
    lit = canvas.page.locator(".react-flow__node:has([data-reached]) .frame-head h2")
    expect(lit).to_have_text(["shell", "keys"])
    quiver.run("disconnect", "shell", "keys")
    expect(lit).to_have_text(["shell"])


def test_the_keyboard_alone_connects_narrows_and_removes(quiver, me, open_canvas):
    canvas = open_canvas()
    keyboard = canvas.page.keyboard
    canvas.command("me")
    expect(canvas.card("me")).to_be_focused()
    keyboard.press("c")
    expect(canvas.page.locator(".palette")).to_contain_text("me gets the tools")
    canvas.choose("plan")
    expect(canvas.arrow("me", "plan")).to_have_count(1)

    keyboard.press("a")
    canvas.choose("plan")
    for keys in ("Tab", "Tab", "Tab", "Space"):
        keyboard.press(keys)
    panel = canvas.page.get_by_role("region", name="Arrow from me to plan")
    expect(panel.get_by_role("status")).to_have_text("me gets the tool note_read.")
    assert "note_write" in me.builtin.names()
    keyboard.press("Enter")
    expect(canvas.arrow("me", "plan")).to_have_text("read-only")
    assert "note_write" not in me.builtin.names()

    keyboard.press("Delete")
    wait_until(lambda: not arrows(quiver))


def test_tools_asking_and_time_are_narrowed_in_the_panel(quiver, me, open_canvas):
    quiver.run("connect", "me", "plan")
    canvas = open_canvas()
    canvas.arrow("me", "plan").click()
    panel = canvas.page.get_by_role("region", name="Arrow from me to plan")
    panel.get_by_label("note_write").uncheck()
    panel.get_by_label("Ask me before each call").check()
    panel.get_by_label("1 hour").check()
    panel.get_by_role("button", name="Apply").click()
    expect(canvas.arrow("me", "plan")).to_contain_text("asks")
    terms = arrows(quiver)["me", "plan"]
    assert terms["ask"] and terms["until"]
    assert "note_append" in terms["tools"] and "note_write" not in terms["tools"]


def test_undo_never_brings_a_grant_back_unseen(quiver, me, open_canvas):
    quiver.run("connect", "me", "plan", "--read-only")
    canvas = open_canvas()
    page, dialog = canvas.page, canvas.page.get_by_role("dialog", name="Give this again?")
    canvas.arrow("me", "plan").click()
    page.get_by_role("button", name="Remove arrow").click()
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    for answer in ("Cancel", "Give it"):
        page.keyboard.press("Control+z")
        expect(dialog).to_contain_text("me gets the tool note_read.")
        assert not arrows(quiver)
        dialog.get_by_role("button", name=answer).click()
    expect(canvas.arrow("me", "plan")).to_have_text("read-only")

    page.keyboard.press("Control+Shift+z")
    wait_until(lambda: not arrows(quiver))

    # The same name is not the same card.
    quiver.run("rm", "plan")
    expect(canvas.card("plan")).to_have_count(0)
    quiver.run("add", "note", "plan")
    expect(canvas.card("plan")).to_have_count(1)
    page.keyboard.press("Control+z")
    expect(page.locator(".toasts")).to_contain_text("has been removed")
    assert not arrows(quiver)


def test_an_arrow_pulses_flashes_and_lists_its_flows(quiver, me, open_canvas):
    quiver.run("connect", "me", "plan", "--read-only")
    canvas = open_canvas()
    page = canvas.page
    canvas.arrow("me", "plan").click()
    page.evaluate(WATCH)
    me.builtin.text("note_read")
    page.wait_for_function("() => seen.includes('traffic')")
    assert "refusal" not in page.evaluate("seen")
    me.builtin.refused("note_write", {"text": "x"})
    page.wait_for_function("() => seen.includes('refusal')")
    flows = page.get_by_role("list", name="Latest flows").get_by_role("listitem")
    expect(flows).to_contain_text(["call note_writerefused", "reply note_read", "call note_read"])
    page.wait_for_function("() => document.getAnimations().length === 0")


@pytest.mark.parametrize(
    ("locale", "expected"),
    [
        (
            "ru-RU",
            [
                "me получает: инструмент note_read, с вопросом",
                "(только чтение)",
                "ничего не даст",
                "вне Quiver",
            ],
        ),
        (
            "zh-CN",
            ["me 获得：工具 note_read，每次调用前询问", "（只读）", "不会赋予任何东西", "在 Quiver 之外"],
        ),
    ],
)
def test_gifts_and_refusals_are_in_the_users_language(quiver, me, open_canvas, locale, expected):
    folder = write(quiver.cwd / "project/file", "").parent
    quiver.run("add", "folder", "work", folder)
    quiver.run("add", "terminal", "shell")
    quiver.run("connect", "shell", "work", "--read-only", "--yes")
    quiver.run("connect", "me", "plan", "--tools", "note_read", "--ask", "--for", "1h")
    canvas = open_canvas(locale=locale)
    canvas.page.locator(".arrow-label:has(.lucide-hand)").click()
    expect(canvas.page.locator(".gives")).to_contain_text(expected[0])
    canvas.page.keyboard.press("Escape")
    for ends, words in zip((("me", "shell"), ("plan", "work"), ("me", "work")), expected[1:], strict=True):
        canvas.drag_arrow(*ends, drop=False)
        expect(canvas.page.locator(".draft-words")).to_contain_text(words)
        canvas.page.keyboard.press("Escape")
        canvas.page.mouse.up()


def test_an_arrow_is_traced_across_a_card_that_it_passes_behind(quiver, open_canvas):
    cards = [
        ("shell", 'kind = "terminal"'),
        ("plan", 'kind = "note"'),
        ("web", 'kind = "site"\nhosts = ["a.test"]'),
    ]
    text = "".join(
        f'[[card]]\nname = "{name}"\n{kind}\nplace = {{ x = {400 * n}, y = 0, width = 300, height = 200 }}\n'
        for n, (name, kind) in enumerate(cards)
    )
    quiver.run("apply", write(quiver.cwd / "canvas.toml", f"format = 1\n{text}"), "--yes")
    quiver.run("connect", "shell", "web", "--for", "1h")
    canvas = open_canvas()
    canvas.arrow("shell", "web").click()
    canvas.page.keyboard.press("Escape")
    traces = canvas.page.locator(".arrow-traces")
    expect(traces).to_have_count(1)
    canvas.select("plan")
    for _ in range(6):
        canvas.page.keyboard.press("Shift+ArrowDown")
    expect(traces).to_have_count(0)
