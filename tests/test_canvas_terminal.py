"""Terminals on the canvas, and `quiver put`."""

import hashlib

import pytest
from playwright.sync_api import expect

from support import wait_until, write
from support.browser import middle

# Prints each read from the terminal, after setting the modes in its argument.
SHOW_INPUT = r"""#!/usr/bin/python3
import os, sys, tty
tty.setraw(0)
os.write(1, b"\x1b[H\x1b[2J" + "".join(f"\x1b[?{mode}h" for mode in sys.argv[1:]).encode() + b"listening\r\n")
while True:
    os.write(1, repr(os.read(0, 999).decode()).encode() + b"\r\n")
"""
TRANSFER = """([text, name]) => {
    const data = new DataTransfer();
    if (name) data.items.add(new File([text], name)); else data.setData("text/plain", text);
    return data;
}"""
PASTE = """(target, clipboardData) =>
    target.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }))"""


@pytest.fixture
def canvas(quiver, open_canvas):
    """With the keyboard in a terminal called shell."""
    write(quiver.cwd / "show-input", SHOW_INPUT)
    quiver.run("add", "terminal", "shell", "--read", "show-input")
    canvas = open_canvas(permissions=["clipboard-read", "clipboard-write"])
    expect(screen(canvas)).to_contain_text("$")
    canvas.page.locator(".xterm").click()
    return canvas


def screen(canvas):
    return canvas.page.locator(".xterm-rows")


def listen(quiver, canvas, modes=""):
    canvas.page.keyboard.type(f"{quiver.cwd}/show-input {modes}\n")
    expect(screen(canvas)).to_contain_text("listening")


def test_keys_reach_the_program_and_shift_escape_leaves(quiver, canvas):
    listen(quiver, canvas)
    keyboard = canvas.page.keyboard
    for keys, sent in (
        ("Shift+Enter", r"'\x1b\r'"),
        ("Control+k", r"'\x0b'"),
        ("Escape", r"'\x1b'"),
        ("e", "'e'"),
    ):
        keyboard.press(keys)
        expect(screen(canvas)).to_contain_text(sent)
    expect(screen(canvas)).not_to_contain_text(r"'\r'")
    keyboard.press("Shift+Escape")
    expect(canvas.card("shell")).to_be_focused()
    keyboard.press("Enter")
    keyboard.press("x")
    expect(screen(canvas)).to_contain_text("'e''x'")


def test_an_input_method_sends_only_what_it_commits(quiver, canvas):
    listen(quiver, canvas)
    browser = canvas.page.context.new_cdp_session(canvas.page)
    browser.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    expect(canvas.page.locator(".composition-view")).to_contain_text("nihao")
    browser.send("Input.insertText", {"text": "你好"})
    expect(screen(canvas)).to_have_text("listening'你好'")


def test_after_a_dropped_socket_the_page_catches_up_and_has_kept_the_keys(quiver, canvas):
    page, sockets, line = canvas.page, [], {"is_up": True}

    def relay(socket):
        if line["is_up"]:
            sockets.append((socket, socket.connect_to_server()))
        else:
            socket.close()

    page.route_web_socket("**/socket?*", relay)
    page.goto(canvas.url)
    expect(screen(canvas)).to_contain_text("$")
    page.locator(".xterm").click()
    line["is_up"] = False
    for end in sockets[0]:
        end.close()
    expect(page.get_by_role("navigation")).to_contain_text("Not connected")
    page.keyboard.type("echo $((6 * 7))")
    quiver.run("call", "shell", "terminal_run", '{"command": "echo missed $((1 + 1))"}')
    quiver.run("add", "note", "meanwhile")
    line["is_up"] = True
    expect(canvas.card("meanwhile")).to_be_attached()
    expect(screen(canvas)).to_contain_text("missed 2")
    expect(page.get_by_role("button", name="Open it again")).to_have_count(0)
    page.get_by_role("button", name="Type it").click()
    page.keyboard.press("Enter")
    expect(screen(canvas)).to_contain_text("42")


def test_a_paste_cannot_end_its_own_brackets(quiver, canvas):
    listen(quiver, canvas, "2004")
    canvas.page.evaluate("navigator.clipboard.writeText('a\\x1b[201~\\nb')")
    canvas.page.keyboard.press("Control+Shift+v")
    expect(screen(canvas)).to_contain_text(r"'\x1b[200~a[201~\rb\x1b[201~'")


@pytest.mark.parametrize(("zoom", "keys"), [("51%", "---"), ("156%", "==")])
def test_the_mouse_hits_the_same_cell_at_any_zoom(quiver, canvas, zoom, keys):
    listen(quiver, canvas, "1000 1006")
    page = canvas.page
    page.keyboard.press("Shift+Escape")
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".zoom")).to_have_text(zoom)
    word = screen(canvas).get_by_text("listening").bounding_box()
    row = screen(canvas).locator("> div").nth(14)
    page.mouse.click(word["x"] + 40.5 * word["width"] / len("listening"), middle(row)[1])
    expect(screen(canvas)).to_contain_text("[<0;41;15M")


def test_a_program_can_neither_set_nor_read_the_clipboard(quiver, canvas):
    page = canvas.page
    page.evaluate("navigator.clipboard.writeText('mine')")
    page.keyboard.type(r"printf '\e]52;c;dGhlaXJz\a\e]52;c;?\a'; read -t 1 -n 9 got; echo got-${#got}" + "\n")
    expect(screen(canvas)).to_contain_text("got-0")
    assert page.evaluate("navigator.clipboard.readText()") == "mine"

    page.keyboard.type("clear; echo copy$((6 * 7))\n")
    page.mouse.dblclick(*middle(screen(canvas).get_by_text("copy42")))
    page.keyboard.press("Control+Shift+c")
    wait_until(lambda: page.evaluate("navigator.clipboard.readText()") == "copy42")


def test_expanding_gives_the_program_the_larger_size(quiver, canvas):
    page = canvas.page
    page.keyboard.type("before=$COLUMNS; echo set-$((6 * 7))\n")
    expect(screen(canvas)).to_contain_text("set-42")
    canvas.card("shell").get_by_role("button", name="Expand").click()
    expect(page.locator(".expanded .xterm-rows")).to_contain_text("set-42")
    page.keyboard.type("read rows columns < <(stty size); echo wider-$((columns > before))\n")
    expect(screen(canvas)).to_contain_text("wider-1")


def test_a_terminal_off_the_screen_is_let_go_and_catches_up(quiver, canvas):
    page = canvas.page
    page.keyboard.type("seq 300000; echo done-$((6 * 7))\n")
    page.keyboard.press("Shift+Escape")
    page.mouse.move(260, 100)
    page.mouse.wheel(0, 3000)
    expect(page.locator(".xterm")).to_have_count(0)
    page.keyboard.press("f")
    expect(screen(canvas)).to_contain_text("300000done-42")


def test_a_pasted_or_dropped_file_is_copied_logged_and_typed(quiver, canvas):
    page = canvas.page
    page.keyboard.type("cat ")
    page.locator(".xterm textarea").evaluate(
        PASTE, page.evaluate_handle(TRANSFER, ["pasted,", "my shot.png"])
    )
    expect(screen(canvas)).to_contain_text("my-shot.png")
    dropped = page.evaluate_handle(TRANSFER, ["dropped", "$(id).txt"])
    page.locator(".xterm").dispatch_event("drop", {"dataTransfer": dropped})
    expect(screen(canvas)).to_contain_text("id.txt")
    page.keyboard.press("Enter")
    expect(screen(canvas)).to_contain_text("pasted,dropped")
    hashes = [hashlib.sha256(content).hexdigest() for content in (b"pasted,", b"dropped")]
    assert [record["sha256"] for record in quiver.log(op="put", to="shell")] == hashes


def test_put_follows_no_link_that_the_card_has_made(quiver):
    outside = write(quiver.cwd / "outside/keep").parent
    write(quiver.cwd / "report.txt", "hello")
    quiver.run("add", "terminal", "shell")
    path = quiver.json("put", "shell", "report.txt")["path"]
    assert quiver.sh("shell", f"cat {path}").stdout == "hello"

    quiver.sh("shell", f"rm -r ~/dropped; ln -s {outside} ~/dropped")
    assert "plain folder" in quiver.fails("put", "shell", "report.txt")
    assert [file.name for file in outside.iterdir()] == ["keep"]


def test_put_explains_what_it_cannot_copy(quiver):
    quiver.run("add", "terminal", "shell")
    quiver.run("add", "note", "plan")
    (quiver.cwd / "large").write_bytes(bytes((16 << 20) + 1))
    assert "16 MiB" in quiver.fails("put", "shell", "large")
    assert "cannot read" in quiver.fails("put", "shell", "missing")
    assert "runs no program" in quiver.fails("put", "plan", "-", input="text")
    assert not quiver.log(op="put")
