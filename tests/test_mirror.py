"""What a community card draws is shown on the canvas, and what the user does there reaches the card."""

import json
import os
import re

from playwright.sync_api import expect

from support import ROOT, wait_until
from support.mirror import driver, frame_of, inside, png, run, try_runtime, wait_value

SHUFFLE = """
let seed = ROUND;
const random = (n) => (seed = (seed * 1103515245 + 12345) % 2147483648) % 65521 % n;
const make = (_, at) => Object.assign(document.createElement("div"), { id: `b${at}` });
window.boxes ??= Array.from({ length: 40 }, make);
for (let step = 0; step < 150; step++) {
  const [one, other] = [boxes[random(40)], random(5) ? boxes[random(40)] : $("main")];
  const act = random(8);
  if (act === 0) one.remove();
  else if (act === 1) one.append(`t${step}`);
  else if (act === 2) one.title = step;
  else if (act === 3 && one.lastChild?.data) one.lastChild.data += "!";
  else if (!one.contains(other)) other.insertBefore(one, other.childNodes[random(3)] ?? null);
  if (random(25) === 0) $("main").offsetHeight;
}
return $("main").outerHTML;
"""


def test_every_view_follows_the_document_through_any_moves(quiver, open_canvas):
    card = driver(quiver, body="<main></main>")
    first = open_canvas()
    views = [frame_of(first)]
    for round in range(1, 7):
        markup = run(card, SHUFFLE.replace("ROUND", str(round)))
        if round == 3:
            views.append(frame_of(open_canvas(first.url)))
        for view in views:
            view.wait_for_function("(it) => document.querySelector('main').outerHTML === it", arg=markup)
    assert markup.count("<div") > 5

    # Three times the budget in all, so what is removed must be freed.
    for round in range(20):
        run(card, f"$('main').innerHTML = '<i>{round}</i>'.repeat(1500); $('main').offsetHeight")
    expect(inside(first).locator("i").last).to_have_text("19")


FORM = """
<form><input id="shout"><input id="digits"><textarea id="chat"></textarea>
<input id="number" type="number" step="any">
<label><input id="tick" type="checkbox"><span>Tick</span></label><input id="stuck" type="checkbox">
<input type="radio" name="r" id="one" checked><input type="radio" name="r" id="two">
<select><option>a</option><option>b</option></select><button>Send</button></form>
<details><summary>More</summary>Inside</details><a href="#/next">Next</a><dialog>Sure?</dialog>
"""
LISTENERS = """
window.heard = [];
const busy = (ms) => { for (const end = Date.now() + ms; Date.now() < end; ); };
$("#shout").oninput = ({ target }) => { busy(8); target.value = target.value.toUpperCase(); };
$("#digits").oninput = ({ target }) => { busy(8); target.value = target.value.replace(/\\D/g, ""); };
$("#chat").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  heard.push(event.target.value);
  event.target.value = "";
  busy(30);
};
$("#stuck").onclick = (event) => event.preventDefault();
$("form").onsubmit = (event) => { event.preventDefault(); heard.push("submit"); };
for (const type of ["compositionstart", "compositionend"]) addEventListener(type, () => heard.push(type));
"""


def test_typing_arrives_exactly_and_forms_work(quiver, open_canvas):
    card = driver(quiver, script=LISTENERS, body=FORM)
    canvas = open_canvas()
    view, keyboard = inside(canvas), canvas.page.keyboard
    other = inside(open_canvas(canvas.url))
    canvas.page.bring_to_front()

    def holds(selector, value):
        wait_value(card, f"$('{selector}').value", value)
        for shown in (view, other):
            expect(shown.locator(selector)).to_have_value(value)

    # The keys come faster than the card answers them.
    view.locator("#shout").click()
    keyboard.type("the quick brown fox 0123456789")
    for key in ["ArrowLeft"] * 11 + ["Backspace"] * 3:
        keyboard.press(key)
    keyboard.type("ёжик")
    keyboard.press("Tab")
    keyboard.type("1a2b3c4")
    keyboard.press("Tab")
    keyboard.type("first\nsecond\nthird")
    keyboard.press("Tab")
    keyboard.type("-1.05")
    holds("#shout", "THE QUICK BROWN ЁЖИК 0123456789")
    holds("#digits", "1234")
    holds("#chat", "third")
    holds("#number", "-1.05")
    keyboard.press("Enter")
    wait_value(card, "heard.join()", "first,second,submit")

    run(card, "heard.length = 0; $('#shout').focus(); $('#shout').setSelectionRange(4, 31)")
    expect(view.locator("#shout")).to_be_focused()
    expect(view.locator("#shout")).to_have_js_property("selectionStart", 4)
    session = canvas.page.context.new_cdp_session(canvas.page)
    for text in ("n", "ni", "nih"):
        session.send("Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1})
        wait_value(card, "$('#shout').value", f"THE {text.upper()}")
    session.send("Input.insertText", {"text": "你好"})
    holds("#shout", "THE 你好")
    assert run(card, "return heard") == ["compositionstart", "compositionend"]

    for selector in ("#stuck", "span", "#two", "summary", "a", "button"):
        view.locator(selector).click()
    view.locator("select").select_option("b")
    ticks = "...['#tick', '#stuck', '#one', '#two'].map((it) => $(it).checked)"
    state = f"[{ticks}, $('select').value, location.hash]"
    wait_value(card, state, [True, False, False, True, "b", "#/next"])
    assert run(card, "return heard.at(-1)") == "submit"
    for shown in (view, other):
        expect(shown.locator("select")).to_have_value("b")
        expect(shown.locator("details")).to_have_attribute("open", "")
        expect(shown.locator(":checked:not(option)")).to_have_count(2)
        expect(shown.locator("#tick:checked, #two:checked")).to_have_count(2)

    run(card, "$('dialog').showModal()")
    expect(view.locator("dialog:modal")).to_be_visible()
    keyboard.press("Escape")
    expect(view.locator("dialog")).to_be_hidden()
    assert run(card, "return $('dialog').open") is False

    # A card cannot take the keyboard from the page.
    canvas.page.get_by_role("button").first.focus()
    run(card, "$('#digits').focus(); $('#digits').select(); $('#digits').offsetTop")
    assert canvas.page.evaluate("document.activeElement.localName") == "button"


PAGE = """
<link rel="stylesheet" href="styles/main.css"><style id="rules"></style>
<div id="list"><div id="tall">x</div><div id="last">y</div></div><img src="green.png"><p>Text</p>
<svg width="40" height="40"><linearGradient id="g"><stop stop-color="red"/></linearGradient>
<rect x="5" width="20" height="10" fill="url(#g)"/></svg><canvas width="40" height="10"></canvas>
"""
STYLES = """
@import "more.css";
@font-face { font-family: Own; src: url(own.woff2) format("woff2") }
body { margin: 0 } p { font-family: Own; background: url("../green.png") }
#list { width: 200px; height: 100px; overflow: auto } #tall { height: 500px }
"""
WATCHERS = """
window.seen = {};
new ResizeObserver(([entry]) => (seen.width = entry.contentRect.width)).observe($("p"));
const root = $("#list");
new IntersectionObserver(([entry]) => (seen.last = entry.isIntersecting), { root }).observe($("#last"));
new MutationObserver(([it]) => (seen.changed = it.attributeName)).observe($("p"), { attributes: true });
for (const type of ["scroll", "wheel", "dblclick", "pointermove"])
  root.addEventListener(type, () => (seen[type] = true));
root.onpointerdown = (it) => (seen.at = [Math.round(it.clientX / 10), Math.round(it.clientY / 10)]);
await $("img").decode();
const context = $("canvas").getContext("2d"), gradient = context.createLinearGradient(0, 0, 10, 0);
context.fillRect(0, 0, 40, 10);
context.translate(10, 0);
context.clearRect(-10, 0, 40, 10);
for (const stop of [0, 1]) gradient.addColorStop(stop, "blue");
context.fillStyle = gradient;
context.fillRect(0, 0, 10, 10);
context.drawImage($("img"), 10, 0);
context.fillStyle = context.createPattern($("img"), "repeat");
context.fill(new Path2D("M20 0h10v10h-10z"));
"""


def test_a_size_is_told_again_after_a_view_opens_for_a_library_that_dropped_it(quiver, open_canvas):
    script = """
    window.widths = [];
    new ResizeObserver(([entry]) => widths.push(entry.contentRect.width)).observe($("p"));
    """
    card = driver(quiver, script=script, body='<p style="width: 123px">Text</p>')
    open_canvas()
    wait_value(card, "widths.filter((it) => it === 123).length", 2)


def test_layout_observers_files_and_canvas(quiver, open_canvas):
    font = next((ROOT / "ui/dist/assets").glob("*latin*.woff2")).read_bytes()
    files = {"styles/main.css": STYLES, "styles/more.css": "p { color: oklch(0.5 0.1 200) }"}
    card = driver(
        quiver, script=WATCHERS, body=PAGE, files={**files, "styles/own.woff2": font, "green.png": png(7, 9)}
    )
    assert run(
        card, "return [document.body.clientWidth, $('#tall').offsetHeight, $('img').naturalWidth]"
    ) == [520, 0, 7]

    canvas = open_canvas()
    view, frame = inside(canvas), frame_of(canvas)
    wait_value(card, "$('#tall').offsetHeight", 500)
    assert run(card, "return innerWidth") == frame.evaluate("innerWidth")
    assert (
        run(card, "$('p').style.width = 'calc(100px + 23px)'; return $('p').getBoundingClientRect().width")
        == 123
    )
    wait_value(card, "seen", {"width": 123, "last": False, "changed": "style"})
    assert run(card, "return getComputedStyle($('p')).color") == "oklch(0.5 0.1 200)"
    assert run(card, "return $('rect').getBBox().x") == 5
    assert run(card, "return [300, 900].map((it) => matchMedia(`(min-width: ${it}px)`).matches)") == [
        True,
        False,
    ]
    run(card, "$('#rules').sheet.insertRule('p { letter-spacing: 3px }')")
    expect(view.locator("p")).to_have_css("letter-spacing", "3px")

    expect(view.locator("img")).to_have_js_property("naturalHeight", 9)
    expect(view.locator("p")).to_have_css("background-image", re.compile("blob:"))
    expect(view.locator("rect")).to_have_css("fill", 'url("#g")')
    wait_until(lambda: frame.evaluate("[...document.fonts][0].status") == "loaded", "the font")
    pixels = "[2, 12, 22, 32].map((x) => $('canvas').getContext('2d').getImageData(x, 2, 1, 1).data.join())"
    wait_value(card, pixels, ["0,0,0,0", "0,0,255,255", "0,255,0,255", "0,255,0,255"])
    narrow, wide = run(
        card, "return ['iii', 'WWW'].map((it) => $('canvas').getContext('2d').measureText(it).width)"
    )
    assert 0 < 2 * narrow < wide

    # Places are the card's own, whatever the zoom.

    canvas.page.get_by_role("button", name="Zoom out").click()
    outer, width = canvas.card("demo").locator("iframe"), frame.evaluate("innerWidth")
    wait_until(lambda: outer.bounding_box()["width"] < 0.9 * width, "the canvas to zoom")
    outer.hover()
    box = outer.bounding_box()
    canvas.page.mouse.dblclick(box["x"] + 100 * box["width"] / width, box["y"] + 50 * box["width"] / width)
    canvas.page.mouse.wheel(0, 600)
    wait_value(
        card,
        "[seen.at, seen.last, seen.scroll, seen.wheel, seen.dblclick, seen.pointermove]",
        [[10, 5], *[True] * 5],
    )
    assert run(card, "$('#list').scrollTop = 40; return $('#list').scrollTop") == 40
    wait_value(card, "seen.last", False)
    canvas.page.goto(canvas.url)
    expect(view.locator("#list")).to_have_js_property("scrollTop", 40)


def test_a_card_on_radix_motion_recharts_and_chart_js(quiver, open_canvas):
    try_runtime(quiver)
    agent = quiver.agent()
    quiver.run("add", "card", "library", os.environ["QUIVER_TEST_LIBRARY_CARD"], "--yes")
    quiver.run("connect", "agent", "library", "--allow", "--yes")
    canvas = open_canvas()
    view, keyboard = inside(canvas, "library"), canvas.page.keyboard

    def state():
        return json.loads(agent.third_party.text("library_state", {}))

    view.get_by_label("Shout").click()
    keyboard.type("hello world 0123456789 the quick brown fox")
    wait_until(lambda: state()["text"] == "HELLO WORLD 0123456789 THE QUICK BROWN FOX", "the exact text")

    view.get_by_text("About").click()
    wait_until(lambda: state()["floating"] == 80, "the popover to be under its button")
    keyboard.press("Escape")
    expect(view.get_by_text("A popover")).to_have_count(0)
    expect(view.get_by_text("About")).to_be_focused()
    view.get_by_text("Chosen").click()
    wait_until(lambda: state()["floating"] == 80, "the menu to be under its button")
    view.get_by_role("menuitem", name="coffee").click()
    expect(view.get_by_text("Chosen: coffee")).to_be_focused()
    keyboard.press("Enter")
    expect(view.get_by_role("menuitem", name="tea")).to_be_focused()
    keyboard.press("Enter")
    expect(view.get_by_text("Chosen: tea")).to_be_visible()

    view.get_by_text("More").click()
    expect(view.locator("#moved")).to_have_css("opacity", "1")
    wait_until(
        lambda: (state()["moved"], state()["lazy"]) == (40, "rgb(0, 128, 0)"), "the lazy chunk to slide in"
    )
    wait_until(lambda: len(bars := state()["bars"]) == 3 and 40 < bars[0] < bars[2] < bars[1], "three bars")
    view.locator(".recharts-bar-rectangle").nth(1).hover()
    expect(view.locator(".recharts-tooltip-wrapper")).to_contain_text("Tue")
    try:
        wait_until(lambda: state()["redPixels"] > 100, "the bars on the canvas")
    except AssertionError as error:
        error.add_note(f"the card has {state()}; the page says {canvas.page.locator('body').inner_text()!r}")
        raise
    assert json.loads(quiver.card("library")["face"])["trouble"] is None
    assert state()["image"] == "0,128,0,255"
