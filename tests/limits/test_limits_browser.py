"""The limits of a browser card. Chromium reserves more than the cap, so this runs without it."""

from support import Quiver
from support.browser import serve
from support.limits import MIB, row
from support.page_socket import PageSocket
from support.web import Web, give_site

PAGE = b"""<script>
for (let n = 0; n < 300; n++) console.log(`line ${n}.`);
console.log("x".repeat(5000));
</script>"""


@row("An address", "A page's console", "A paste into a page")
def test_a_browser_keeps_its_limits(tmp_path):
    with Quiver(tmp_path) as quiver:
        web = Web().start(quiver)
        web.files["/"] = PAGE
        quiver.run("add", "browser", "browser")
        give_site(quiver, f"127.0.0.1:{web.port}", card="browser")
        client = quiver.agent().builtin
        quiver.run("connect", "agent", "browser", "--yes")
        url = f"http://127.0.0.1:{web.port}/?".ljust(8192, "x")
        assert "8192 bytes" in client.refused("browser_navigate", {"url": url + "x"})
        client.text("browser_navigate", {"url": url})

        console = client.text("browser_console")
        assert "line 101." in console and "line 100." not in console and 400 < console.count("x") < 520

        page = PageSocket(serve(quiver))
        page.view(1, "browser")
        page.tell(1, bytes(MIB + 1))
        while b"Nothing was pasted: the limit is 1 MiB" not in (shown := page.event(1)):
            page.order(1, {"Drawn": len(shown)})
