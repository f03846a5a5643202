"""First start: from an empty canvas to a working agent."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from support import small_cli, wait_until, write


@pytest.fixture
def project(quiver):
    small_cli.install(quiver)
    return write(quiver.home / "project/README.md", "Hello").parent


def sheet_of(canvas):
    return canvas.page.get_by_role("region", name="Start an agent")


def start(canvas):
    sheet_of(canvas).get_by_role("button", name="Start the agent").click()


def hosts(quiver):
    return [host for card in quiver.json("ls") for host in card["hosts"]]


def test_three_clicks_start_an_agent_with_just_what_was_shown(quiver, project, open_canvas):
    write(quiver.home / ".gitconfig", "[user]\nname = Me\nemail = me@example.test\n")
    canvas = open_canvas()
    sheet = sheet_of(canvas)
    sheet.get_by_role("radio", name="Small").click()
    sheet.get_by_role("button", name="project").click()
    gets = sheet.get_by_role("group", name="Besides its folder")
    expect(gets.locator(".badge")).to_have_text(["model.test"])
    expect(gets.get_by_role("checkbox", name="git")).to_be_checked()
    assert not canvas.violations()
    start(canvas)
    expect(canvas.card("small")).to_contain_text(">")
    expect(sheet).to_be_hidden()
    assert small_cli.starts(quiver, "small")[0]["cwd"] == str(project)
    assert hosts(quiver) == ["model.test"]
    assert [(one["name"], one["answer"]) for one in quiver.json("toolchains")] == [("git", "accepted")]


def test_a_typed_path_a_key_and_a_declined_toolchain_are_all_heeded(quiver, project, open_canvas):
    write(quiver.home / ".gitconfig", "[user]\nname = Me\nemail = me@example.test\n")
    canvas = open_canvas()
    sheet = sheet_of(canvas)
    sheet.get_by_label("Folder", exact=True).fill("~/proj")
    sheet.get_by_role("radio", name="API key").click()
    sheet.get_by_label("Key", exact=True).fill("sk-made-up-key")
    sheet.get_by_role("checkbox", name="git").uncheck()
    expect(sheet.locator(".badge")).to_have_text(["api.model.test"])
    start(canvas)
    expect(sheet.get_by_role("alert")).to_contain_text("check the path")
    assert not canvas.violations()
    folders = sheet.get_by_role("group", name="Folders to choose from").get_by_role("button")
    expect(folders).to_have_text(["Up one level", "project"])
    sheet.get_by_label("Folder", exact=True).press("ArrowDown")
    canvas.page.keyboard.press("ArrowDown")
    canvas.page.keyboard.press("Enter")
    expect(sheet.get_by_label("Folder", exact=True)).to_have_value(str(project))
    canvas.page.keyboard.press("Enter")
    expect(canvas.card("small")).to_contain_text(">")
    expect(sheet).to_be_hidden()
    assert (hosts(quiver), quiver.card("small")["secrets"]) == (["api.model.test"], ["SMALL_KEY"])
    assert "sk-made-up-key" not in json.dumps([small_cli.starts(quiver, "small"), quiver.log("--content")])
    assert quiver.json("toolchains")[0]["answer"] == "declined"


def test_the_home_folder_is_given_only_after_a_warning(quiver, project, open_canvas):
    canvas = open_canvas()
    sheet_of(canvas).get_by_label("Folder", exact=True).fill("~")
    start(canvas)
    expect(canvas.page.get_by_role("dialog")).to_contain_text("your whole home folder")
    canvas.page.get_by_role("button", name="Cancel").click()
    expect(sheet_of(canvas).get_by_role("alert")).to_contain_text("Nothing was added")
    assert quiver.json("ls") == []


def test_the_login_runs_in_the_page_and_leaves_no_card(quiver, project, open_canvas):
    canvas = open_canvas()
    page, sheet = canvas.page, sheet_of(canvas)
    link = page.get_by_role("button", name="Open 127.0.0.1")
    sheet.get_by_role("button", name="Log in").click()
    expect(link).to_be_visible()
    assert not canvas.violations()
    page.keyboard.press("Escape")
    wait_until(lambda: quiver.json("ls") == [], "the abandoned login to end")

    sheet.get_by_role("button", name="Log in").click()
    port = link.inner_text().split(":")[1]
    wait_until(lambda: is_listening(int(port)), "the callback's port")
    assert page.request.get(f"http://127.0.0.1:{port}/?code=granted").ok
    expect(sheet).to_contain_text("Logged in.")
    assert quiver.json("ls") == []


def is_listening(port):
    with open("/proc/net/tcp") as sockets:
        return f"0100007F:{port:04X} 00000000:0000 0A" in sockets.read()


def test_without_a_cli_it_says_how_to_get_one_and_offers_a_terminal(quiver, open_canvas):
    canvas = open_canvas()
    sheet = sheet_of(canvas)
    expect(sheet).to_contain_text("npm install -g")
    assert not canvas.violations()
    sheet.get_by_role("button", name="Add a terminal instead").click()
    canvas.page.get_by_role("dialog").get_by_role("button", name="Add", exact=True).click()
    expect(canvas.card("terminal")).to_be_visible()
    expect(sheet).to_be_hidden()


def test_without_confinement_it_shows_the_doctor_s_fix(quiver, project, open_canvas, monkeypatch):
    quiver.run("up")
    without = ["--die-with-parent", "--dev-bind", "/", "/", "--ro-bind", "/dev/null", shutil.which("bwrap")]
    command = quiver.command
    with monkeypatch.context() as patch:
        patch.setattr(quiver, "command", lambda *words: ["bwrap", *without, *command(*words)])
        canvas = open_canvas()
    expect(sheet_of(canvas)).to_contain_text("install bubblewrap")
    expect(sheet_of(canvas).get_by_role("button", name="Start the agent")).to_have_count(0)
    assert not canvas.violations()


def test_the_add_dialog_has_the_same_form(quiver, project, open_canvas):
    quiver.run("add", "note", "pad")
    canvas = open_canvas()
    canvas.command("agent")
    dialog = canvas.page.get_by_role("dialog")
    dialog.get_by_role("button", name="project").click()
    dialog.get_by_role("button", name="Add", exact=True).click()
    expect(canvas.arrow("agent", "project")).to_be_visible()
    expect(dialog).to_be_hidden()
