"""The inbox: what it shows of a question, how it is answered, and how it cannot be."""

import json

import pytest
from playwright.sync_api import expect

from support import ECHO_SERVER, TIMEOUT, in_background, small_cli, wait_until
from support.cards import press
from support.quirks import add_quirks
from support.web import curl, serve_every_name

# Stands in for the desktop, and for a window that is behind others.
DESKTOP = """
window.notes = [];
document.hasFocus = () => false;
window.Notification = class {
  static permission = "granted";
  constructor(title) { this.title = title; this.isOpen = true; notes.push(this); }
  close() { this.isOpen = false; }
};
0
"""


@pytest.fixture
def client(quiver):
    """An agent whose calls to the echo server ask first."""
    agent = quiver.agent()
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.run("connect", "agent", "echo")
    return agent.third_party


def open_inbox(canvas):
    canvas.page.get_by_role("navigation").get_by_role("button", name="Inbox").click()
    return canvas.page.get_by_role("region", name="Inbox")


def call_as_written(client, arguments):
    """Makes a call whose arguments are this very text."""
    message = json.dumps(client.message("tools/call", {"name": "echo__echo", "arguments": "HERE"}))
    return in_background(
        lambda: client.wire.send("POST", message.replace('"HERE"', arguments).encode()).body()
    )


def test_each_answer_does_what_its_button_says(quiver, client, open_canvas):
    inbox = open_inbox(open_canvas())
    for button, is_refused in (("Deny", True), ("Allow once", False), ("Allow for an hour", False)):
        call = client.start("echo__echo", {"message": button})
        expect(inbox.get_by_role("definition")).to_have_text(button)
        press(inbox, button)
        assert call.result(TIMEOUT).get("isError", False) == is_refused
    assert quiver.json("status")["arrows"][0]["terms"]["excused"]["echo"]
    quiver.run("connect", "agent", "echo")
    call = client.start("echo__echo")
    press(inbox, "Always allow this tool")
    call.result(TIMEOUT)
    assert quiver.json("status")["arrows"][0]["terms"]["excused"] == {"echo": None}
    expect(inbox).to_contain_text("Nothing waits for you")


def test_arguments_are_shown_as_the_tool_would_get_them(client, open_canvas):
    canvas = open_canvas()
    inbox = open_inbox(canvas)
    call_as_written(client, '{"a":"<b>ls</b>\\u202e","\\u0061":"r\u200bm","n":[18446744073709551617,1.10]}')
    values = ["<b>ls</b>U+202E", "rU+200Bm", "[ 18446744073709551617, 1.10 ]"]
    expect(inbox.get_by_role("definition")).to_have_text(values)
    expect(inbox.get_by_text("given more than once")).to_have_count(2)
    expect(inbox.get_by_role("button", name="Deny")).to_be_enabled()
    assert not canvas.violations()


@pytest.mark.parametrize(
    "filler", ['"' + "x\\n" * 5_300_000 + 'end"', "[" + "1," * 8_000_000 + '"end"]'], ids=["text", "list"]
)
def test_the_largest_arguments_are_paged_and_hide_no_other(quiver, client, open_canvas, filler):
    inbox = open_inbox(open_canvas())
    call_as_written(client, f'{{"filler":{filler},"path":"/important"}}')
    expect(inbox.get_by_text("/important")).to_be_in_viewport()
    expect(inbox).to_contain_text("Only characters 1–")
    assert len(inbox.inner_text()) < 5000
    press(inbox, "Last part")
    expect(inbox.get_by_role("definition").first).to_contain_text("end")
    press(inbox, "Deny")
    wait_until(lambda: not quiver.json("approvals"), "the answer")


def test_a_question_that_has_just_appeared_or_moved_cannot_be_answered(quiver, client, open_canvas):
    page = open_canvas().page
    page.keyboard.press("i")
    inbox = page.get_by_role("region", name="Inbox")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    first = client.start("echo__echo", {"message": "first"})
    expect(inbox.get_by_role("article")).to_have_count(1)
    client.start("echo__echo", {"message": "second"})
    expect(inbox.get_by_role("article")).to_have_count(2)
    allow = inbox.get_by_role("button", name="Allow once").first

    def try_too_soon():
        allow.click(force=True)
        allow.focus()
        page.keyboard.down("Enter")
        page.clock.run_for(1000)
        expect(allow).to_be_enabled()
        page.keyboard.down("Enter")  # It is still held.
        page.keyboard.up("Enter")
        page.clock.run_for(1000)

    try_too_soon()
    allow.click()
    assert first.result(TIMEOUT)["content"][0]["text"] == "first"
    expect(inbox.get_by_role("definition")).to_have_text(["second"])
    try_too_soon()
    inbox.get_by_role("button", name="Deny").click()
    expect(inbox).to_contain_text("Nothing waits for you")
    assert [record["verdict"] for record in quiver.log(op="approval.answer")] == ["allow", "deny"]


def test_the_keyboard_answers_and_never_lands_on_the_next_button(client, open_canvas):
    page = open_canvas().page
    call = client.start("echo__echo", {"message": "hi"})
    expect(page).to_have_title("(1) Quiver")
    client.start("echo__echo")
    expect(page).to_have_title("(2) Quiver")
    for key in ("i", "ArrowDown", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Allow once")
    expect(page.locator(":focus")).to_be_enabled()
    page.keyboard.press("Enter")
    assert call.result(TIMEOUT)["content"][0]["text"] == "hi"
    expect(page.get_by_role("region", name="Inbox")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("region", name="Inbox")).to_be_hidden()


def test_an_expanded_card_covers_no_question(quiver, client, open_canvas):
    quiver.run("add", "note", "pad")
    canvas = open_canvas()
    canvas.card("pad").get_by_role("button", name="Expand").click()
    call = client.start("echo__echo", {"message": "hi"})
    canvas.page.get_by_role("button", name="Review").click()
    press(canvas.page, "Allow once")
    assert call.result(TIMEOUT)["content"][0]["text"] == "hi"


def test_changed_tools_are_shown_as_a_diff(quiver, open_canvas):
    client = quiver.agent().third_party
    add_quirks(quiver, "meta-change")
    client.text("q__echo")
    canvas = open_canvas()
    inbox = open_inbox(canvas)
    expect(inbox.locator("del")).to_contain_text("first")
    expect(inbox.locator("ins")).to_contain_text("second")
    assert not canvas.violations()
    press(inbox, "Accept the changes")
    wait_until(lambda: "second" in json.dumps(client.tools()), "the accepted definition")


def test_a_refused_host_is_muted_unmuted_and_allowed_for_an_hour(quiver, open_canvas):
    serve_every_name(quiver)
    quiver.run("add", "terminal", "shell")
    inbox = open_inbox(open_canvas())
    assert curl(quiver, "--fail", "http://docs.test/", check=False).returncode == 22
    expect(inbox.get_by_role("article")).to_contain_text("shell was refused docs.test")
    press(inbox, "Mute")
    inbox.get_by_text("Muted hosts: 1").click()
    press(inbox, "Unmute")
    expect(inbox).not_to_contain_text("Muted hosts")
    assert curl(quiver, "--fail", "http://docs.test/", check=False).returncode == 22
    press(inbox, "Allow for an hour")
    [arrow] = wait_until(lambda: quiver.json("status")["arrows"], "the arrow")
    assert arrow["terms"]["until"]
    curl(quiver, "--fail", "http://docs.test/")


def test_each_thing_has_one_notification_until_it_is_settled(quiver, client, open_canvas):
    page = open_canvas().page
    page.evaluate(DESKTOP)
    for count in (1, 2):
        client.start("echo__echo")
        expect(page).to_have_title(f"({count}) Quiver")
    quiver.run("deny", quiver.json("approvals")[0]["id"])
    expect(page).to_have_title("(1) Quiver")
    title = "agent wants to use a tool of echo"
    assert page.evaluate("notes.map((note) => [note.title, note.isOpen])") == [[title, False], [title, True]]
    page.evaluate("notes[1].onclick()")
    expect(page.get_by_role("region", name="Inbox")).to_be_visible()


def test_an_agent_that_needs_input_is_listed_and_leads_to_its_card(quiver, open_canvas):
    small_cli.install(quiver).write_text(small_cli.ADAPTER.replace('"finished"', '"needs-input"'))
    quiver.run("add", "agent", "asker", "--cli", "small", "--workspace", "other")
    canvas = open_canvas()
    inbox = open_inbox(canvas)
    quiver.run("send", "asker", "Which branch?", "--workspace", "other")
    expect(inbox.get_by_role("article", name="asker needs your input")).to_contain_text("Which branch?")
    press(inbox, "Go to the card")
    expect(canvas.card("asker")).to_be_focused()
