"""The catalog in the page: syncing, searching, installing, badges and updates."""

import json
import subprocess

from playwright.sync_api import expect

from support import TIMEOUT, wait_until, write
from support.cards import add_form
from support.catalogs import Registry, server_row
from support.equipment import SERVER, TeaCard, allowed_call, weather_server
from support.packages import FILESYSTEM, GIT, SLOW, Mirror, publish, told
from support.remote import Issuer, Remote
from support.web import OPENER

LONG = 1000 * SLOW


def browse(canvas, catalog="MCP servers"):
    canvas.page.get_by_role("navigation").get_by_role("button", name="Catalog").click()
    dialog = canvas.page.get_by_role("dialog", name="Catalog", exact=True)
    dialog.get_by_role("radio", name=catalog).check()
    return dialog


def press(dialog, name):
    dialog.get_by_role("button", name=name, exact=True).click()


def test_an_empty_catalog_is_synced_and_searched_and_a_sync_can_be_ended(quiver, open_canvas):
    registry = Registry(quiver)
    names = ["postgres", "postman", "redis"]
    registry.servers = [server_row(f"org.example/{name}", f"<i>{name}</i>") for name in names]
    registry.faults[2] = "hang"
    quiver.run("up")
    canvas = open_canvas()
    catalog = browse(canvas)
    expect(catalog).to_contain_text("This catalog is empty")
    assert canvas.violations() == [] and registry.asked == []
    press(catalog, "Download it")
    wait_until(lambda: len(registry.asked) == 2, "the second page")
    press(catalog, "Close")
    wait_until(lambda: not any("sync" in line for line in quiver.processes().values()), "the sync to end")

    catalog = browse(canvas)
    expect(catalog).to_contain_text("2 entries · synced in part")
    press(catalog, "Sync")
    hits = catalog.get_by_role("listitem")
    expect(hits).to_have_count(3)
    for text, count in [("post", 2), ('--"*', 0), ("postg", 1)]:
        catalog.get_by_label("Search the catalog").fill(text)
        expect(hits).to_have_count(count)
    expect(hits).to_contain_text("<i>postgres</i>")
    press(catalog, "Sources")
    catalog.get_by_label("Address").fill("http://registry.example.test")
    press(catalog, "Save")
    expect(catalog.get_by_role("alert")).to_contain_text("https://")
    assert canvas.violations() == []
    press(catalog, "Turn off")
    wait_until(lambda: quiver.json("catalog", "status")[0]["source"] is None, "the source to go")


def test_a_server_is_installed_by_its_form_and_updated(quiver, open_canvas):
    mirror = weather_server(quiver, {"registryType": "oci", "identifier": "example/weather", "version": "1"})
    quiver.run("up")
    canvas = open_canvas()
    page = canvas.page
    press(browse(canvas), f"Add {SERVER}")
    form = page.get_by_role("dialog", name="MCP server")
    form.get_by_role("radio", name="oci").check()
    expect(form).to_contain_text("This cannot run here")
    form.get_by_role("radio", name="npm").check()
    form.get_by_label("WEATHER_KEY").fill("key-8d1e77c0")
    form.get_by_label("UNITS").select_option("imperial")
    assert canvas.violations() == [] and mirror.asked == []
    press(form, "Add")
    expect(form.get_by_role("log")).to_contain_text("in a sandbox that reaches")
    assert not any("key-8d1e77c0" in line for line in quiver.processes().values())
    expect(form).to_have_count(0, timeout=LONG)
    expect(canvas.card("weather")).to_contain_text("weather 1.0.0")
    variables = told(quiver, "weather")["env"]
    assert (variables["UNITS"], variables["WEATHER_KEY"]) == ("imperial", "[secret WEATHER_KEY]")

    mirror.npm("weather", "2.0.0")
    publish(
        quiver, SERVER, {"registryType": "npm", "identifier": "weather", "version": "2.0.0"}, version="2.0.0"
    )
    canvas.select("weather")
    page.keyboard.press("d")
    press(page, "Check for an update")
    update = page.get_by_role("dialog", name="Another version of weather")
    expect(update).to_contain_text("1.0.0 → 2.0.0", timeout=LONG)
    assert told(quiver, "weather")["version"] == "1.0.0"
    press(update, "Update")
    expect(update).to_have_count(0, timeout=LONG)
    assert told(quiver, "weather")["version"] == "2.0.0"


def test_the_real_filesystem_and_git_servers_go_from_a_search_to_an_agents_call(quiver, open_canvas):
    publish(quiver, "org.example/filesystem", FILESYSTEM)
    publish(quiver, "org.example/git", GIT)
    subprocess.run(["git", "init", "-q", quiver.cwd], check=True)
    note = write(quiver.cwd / "note.txt", "4f9a")
    agent = quiver.agent()
    canvas = open_canvas()
    page = canvas.page
    # Whether the user's registry has a private address, and so a warning, depends on the machine.
    warning = page.get_by_role("dialog", name="Are you sure?")
    for name, field in [("filesystem", "folder"), ("git", "repository")]:
        catalog = browse(canvas)
        catalog.get_by_label("Search the catalog").fill(name[:5])
        expect(catalog.get_by_role("listitem")).to_have_count(1)
        press(catalog, f"Add org.example/{name}")
        form = page.get_by_role("dialog", name="MCP server")
        form.get_by_label(field, exact=True).fill(str(quiver.cwd))
        press(form, "Add")
        paths = page.get_by_role("dialog", name=f"Give {name} these paths?")
        expect(paths.get_by_role("checkbox", name=str(quiver.cwd))).to_be_checked()
        press(paths, "Install")
        offer = page.locator(".palette")
        expect(warning.or_(offer)).to_be_visible(timeout=LONG)
        if warning.count():
            press(warning, "Go on")
        expect(offer).to_be_visible(timeout=LONG)
        canvas.choose("agent")
        # The server would lend its folder.
        press(page.get_by_role("dialog"), "Connect")
        expect(canvas.arrow("agent", name)).to_have_count(1)

    assert allowed_call(quiver, agent, "filesystem__read_text_file", path=str(note)) == "4f9a"
    assert "note.txt" in allowed_call(quiver, agent, "git__git_status", repo_path=str(quiver.cwd))


def test_a_card_earns_the_badge_updates_with_a_diff_and_goes_back(quiver, open_canvas):
    tea = TeaCard(quiver)
    quiver.run("add", "card", "copy", quiver.home / "made/tea", "--yes")
    canvas = open_canvas()
    page = canvas.page
    press(browse(canvas, "Verified cards"), "Add tea-timer")
    page.get_by_role("dialog").last.locator("[type=submit]").click()
    review = page.get_by_role("dialog").filter(has=page.get_by_role("group", name="clipboard.write"))
    review.locator("[type=submit]").click()
    head = canvas.card("tea").locator(".frame-head")
    expect(head).to_contain_text("Verified by team")
    expect(canvas.card("copy").locator(".frame-head")).not_to_contain_text("Verified")

    def sync():
        catalog = browse(canvas, "Verified cards")
        press(catalog, "Sync")
        expect(catalog).not_to_contain_text("1.0.0")
        press(catalog, "Close")

    tea.release("1.1.0", "terminals.write")
    sync()
    expect(head).not_to_contain_text("Verified by team")
    press(head, "team has verified version 1.1.0")
    update = page.get_by_role("dialog", name="Another version of tea")
    expect(update.get_by_role("group", name="It gains these permissions")).to_contain_text("terminals.write")
    expect(update.get_by_role("group", name="It loses these permissions")).to_contain_text("clipboard.write")
    assert canvas.violations() == [] and quiver.card("tea")["grants"] == ["clipboard.write"]
    press(update, "Update")
    press(head, "Verified by team")
    assert quiver.card("tea")["grants"] == ["agents.read", "terminals.write"]
    assert canvas.violations() == []

    press(page, "Go back to 1.0.0")
    expect(update).to_contain_text("The installed version is verified, and this one is not")
    press(update, "Go back")
    expect(head).not_to_contain_text("Verified by team")
    expect(update).to_have_count(0)
    assert quiver.card("tea")["grants"] == ["clipboard.write"]


def test_an_address_takes_a_secret_header_or_a_login(quiver, open_canvas):
    plain, guarded = Remote().start(quiver), Remote(Issuer().start(quiver)).start(quiver)
    quiver.run("up")
    canvas = open_canvas()
    page = canvas.page
    form = add_form(canvas, "MCP server", "keyed")
    form.get_by_label("Command or address").fill(plain.url)
    press(form, "Add a secret")
    page.keyboard.type("Authorization: Bearer")
    form.get_by_label("Secret’s value").fill("key-8d1e77c0")
    press(form, "Add")
    expect(form).to_have_count(0)
    assert plain.asked("initialize")[0]["headers"]["authorization"] == "Bearer key-8d1e77c0"

    page.evaluate("window.open = (link) => { window.opened = link }; 0")
    form = add_form(canvas, "MCP server", "far")
    form.get_by_label("Command or address").fill(guarded.url)
    press(form, "Add")
    warning = page.get_by_role("dialog", name="Are you sure?")
    expect(warning).to_contain_text(f"must also reach 127.0.0.1:{guarded.issuer.port}")
    press(warning, "Go on")
    press(form, "Open the login page")
    OPENER.open(page.evaluate("window.opened"), timeout=TIMEOUT).read()
    expect(form).to_have_count(0)
    assert "far__echo" in quiver.card("far")["tools"]


def test_an_import_shows_its_plan_and_adds_what_was_chosen(quiver, open_canvas):
    Mirror(quiver).configure(quiver).npm("telling", "1.0.0")
    servers = {
        "one": {"command": "npx", "args": ["-y", "telling"], "env": {"API_KEY": "${input:key}"}},
        "two": {"command": "npx", "args": ["-y", "telling", "--two"]},
    }
    write(quiver.home / ".cursor/mcp.json", json.dumps({"mcpServers": servers}))
    quiver.run("up")
    canvas = open_canvas()
    canvas.command("Import MCP servers")
    form = canvas.page.get_by_role("dialog", name="Import MCP servers")
    press(form, "Show what it would add")
    expect(form.get_by_role("group", name="one")).to_contain_text("installs and runs npx")
    assert canvas.violations() == [] and quiver.json("ls") == []
    form.get_by_role("checkbox", name="two").uncheck()
    form.locator("[name=answer]").fill("key-8d1e77c0")
    press(form, "Add them")
    expect(form.get_by_role("group", name="two")).to_have_count(0)
    press(form, "Add them")
    expect(form).to_have_count(0, timeout=LONG)
    assert [card["name"] for card in quiver.json("ls")] == ["one"]
    assert told(quiver, "one")["env"]["API_KEY"].startswith("[secret")
