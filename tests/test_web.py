"""`quiver web`: who may talk to it, and what the page may do."""

import socket
from urllib.parse import urlsplit

from support import ROOT
from support.browser import serve
from support.page_socket import get

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
# Sends one order from the page's origin, and returns the job's last event.
ORDER = """([query, order]) => new Promise((resolve) => {
    const socket = new WebSocket(`ws://${location.host}/socket?${query}`);
    socket.onopen = () => socket.send(JSON.stringify([1, order]));
    socket.onmessage = ({ data }) => {
        const [, event] = JSON.parse(data);
        if (event === "Done" || event.Failed) resolve(event);
    };
})"""


def test_the_page_and_its_socket_need_the_token(quiver):
    url = serve(quiver)
    query = urlsplit(url).query
    assert urlsplit(url).hostname == "127.0.0.1"
    assert get(url, f"/?{query}").status == 200
    assert get(url, f"/socket?{query}", **UPGRADE).status == 101
    for wrong in ("", "?token=", f"?{query[:-1]}", f"?{query}0"):
        assert get(url, f"/{wrong}").status == 401
        assert get(url, f"/socket{wrong}", **UPGRADE).status == 401


def test_another_host_or_origin_is_refused_even_with_the_token(quiver):
    url = serve(quiver)
    address, path = urlsplit(url), f"/socket?{urlsplit(url).query}"
    assert get(url, path, **UPGRADE, Origin=f"http://{address.netloc}").status == 101
    assert get(url, path, **UPGRADE, Host=f"example.org:{address.port}").status == 403
    for origin in ("http://example.org", f"http://127.0.0.1:{address.port + 1}", "null"):
        assert get(url, path, **UPGRADE, Origin=origin).status == 403


def test_the_page_sets_no_cookie_and_may_load_nothing_remote(quiver):
    url = serve(quiver)
    page = get(url, f"/?{urlsplit(url).query}")
    assert page.getheader("set-cookie") is None
    policy = dict(part.strip().split(" ", 1) for part in page.getheader("content-security-policy").split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["script-src"] == "'self'"
    assert policy.pop("frame-src") == f"http://{urlsplit(url).netloc}/frame/"
    sources = {source for sources in policy.values() for source in sources.split()}
    assert sources <= {"'none'", "'self'", "'unsafe-inline'", "data:", f"ws://{urlsplit(url).netloc}"}


def test_only_a_browser_gets_the_opener_policy_which_can_leave_the_window_blank(quiver):
    for options, policy in [((), "same-origin"), (("--window",), "unsafe-none")]:
        url = serve(quiver, *options)
        assert get(url, f"/?{urlsplit(url).query}").getheader("cross-origin-opener-policy") == policy


def test_no_file_outside_the_page_is_served(quiver):
    url = serve(quiver)
    assert (ROOT / "ui/package.json").exists()
    assert get(url, f"/assets/{next((ROOT / 'ui/dist/assets').iterdir()).name}").status == 200
    for path in (
        "/assets/../../package.json",
        "/assets/%2e%2e/%2e%2e/package.json",
        f"/assets/{ROOT}/README.md",
    ):
        assert get(url, path).status == 404


def test_a_missing_page_or_a_taken_port_is_explained(quiver, tmp_path):
    assert "npm run build" in quiver.fails("web", env={"QUIVER_UI": str(tmp_path)})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = quiver.fails("web", "--port", taken.getsockname()[1], env={"QUIVER_UI": str(ROOT / "ui/dist")})
    assert "another --port" in said


def test_the_page_gets_only_the_listed_commands_and_requests(quiver, open_canvas):
    quiver.run("add", "terminal", "shell")
    canvas = open_canvas()

    def order(order):
        return canvas.page.evaluate(ORDER, [urlsplit(canvas.url).query, order])

    def run(*words):
        return order({"Run": {"workspace": None, "arguments": words, "input": ""}})

    assert run("add", "note", "plan") == "Done"
    for words in (["exec", "shell", "--", "true"], ["--yes", "down"], ["internal", "kernel"], []):
        assert "cannot run" in run(*words)["Failed"]
    dial = {"Dial": {"card": {"workspace": "default", "name": "shell"}, "port": 8000}}
    assert "cannot make this request" in order({"Ask": {"request": dial, "payload": ""}})["Failed"]
    assert not quiver.log(op="exec") and not quiver.log(op="forward")

    quiver.run("down")
    assert "not running" in run("add", "note", "other")["Failed"]
    assert not (quiver.state / "kernel.sock").exists()


def test_the_token_leaves_the_address_and_a_reload_still_works(quiver, open_canvas):
    quiver.run("add", "note", "plan")
    canvas = open_canvas()
    assert "token" not in canvas.page.url
    canvas.page.reload()
    canvas.card("plan").wait_for()
    canvas.errors[:] = [error for error in canvas.errors if "401" not in error]

    stranger = canvas.page.context.browser.new_page()
    stranger.goto(canvas.page.url)
    assert "whole link" in stranger.get_by_role("alert").inner_text()
    assert "plan" not in stranger.locator("body").inner_text()
    stranger.context.close()
