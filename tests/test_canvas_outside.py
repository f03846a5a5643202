"""Key, socket and command cards on the canvas, and the forms that add them."""

from playwright.sync_api import expect

from support.cards import add_form
from support.openssh import make_key, outside, start_ssh_agent
from support.unix_socket import serve_socket


def test_each_is_added_by_its_form_and_shows_what_it_is(quiver, open_canvas):
    start_ssh_agent(quiver)
    make_key(quiver, "work")
    outside(quiver, "ssh-add", quiver.home / "work")
    serve_socket(quiver, "docker.sock")
    quiver.run("up")
    canvas = open_canvas()

    def add(kind, name, fields):
        form = add_form(canvas, kind, name)
        for field, value in fields.items():
            form.locator(f"[name={field}]").fill(value)
        form.get_by_role("button", name="Add", exact=True).click()
        return canvas.card(name)

    fingerprint = outside(quiver, "ssh-add", "-l").split()[1]
    expect(add("SSH key", "work", {"file": "~/work.pub"})).to_contain_text(fingerprint)
    stack = add("Commands", "stack", {"run": "up=echo up\ndown=echo down", "in": "~", "watch": "work.pub"})
    for words in ("Not confined", "up: echo up", "down: echo down", "work.pub"):
        expect(stack).to_contain_text(words)
    box = add("Site", "box", {"hosts": "~/docker.sock"})
    canvas.page.get_by_role("button", name="Go on").click()
    expect(box).to_contain_text("the whole machine")
    expect(box).to_contain_text("/run/quiver/sockets/box/docker.sock")
    assert canvas.violations() == []
