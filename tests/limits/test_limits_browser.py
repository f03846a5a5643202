"""The limits of a browser card. Chromium reserves more than the cap, so this runs without it."""

from support import Quiver, wait_until
from support.browser import serve
from support.limits import MIB, row
from support.page_socket import PageSocket
from support.web import Web, give_browser

PAGE = b"""<script>
for (let n = 0; n < 300; n++) console.log(`line ${n}.`);
console.log("x".repeat(5000));
</script>"""
# As many rows as the address asks for, of dark and light dots in changing hues, which JPEG packs badly.
NOISE = b"""<body style="margin: 0; overflow: hidden"><canvas width=2560 height=1600></canvas><script>
const image = new ImageData(2560, Number(location.search.slice(1)));
const dots = new Uint32Array(image.data.buffer);
const hues = [[0xff0000, 0xffff00], [0x0000ff, 0x00ffff], [0xff0000, 0xffffff], [0x000000, 0x00ffff]];
const pick = (among) => among[Math.floor(Math.random() * among.length)];
for (let y = 0; y < image.height; y += 2) {
  for (let x = 0; x < 2560; x += 2) {
    const hue = pick(hues);
    for (const beside of [0, 1, 2560, 2561]) dots[2560 * y + x + beside] = 0xff000000 | pick(hue);
  }
}
document.querySelector("canvas").getContext("2d").putImageData(image, 0, 0);
document.title = `${innerWidth} by ${innerHeight}`;
</script>"""


@row("An address", "A page's console", "A paste into a page")
def test_a_browser_keeps_its_limits(tmp_path):
    with Quiver(tmp_path) as quiver:
        web = Web().start(quiver)
        web.files["/"] = PAGE
        client = give_browser(quiver, web)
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


@row("A screenshot")
def test_too_large_a_screenshot_fails(tmp_path):
    with Quiver(tmp_path) as quiver:
        web = Web().start(quiver)
        web.files["/"] = NOISE
        client = give_browser(quiver, web)

        def visit(rows):
            return client.text("browser_navigate", {"url": f"http://127.0.0.1:{web.port}/?{rows}"})

        # The tab keeps the size that its last viewer gave it.
        page = PageSocket(serve(quiver))
        page.view(1, "browser")
        page.tell(1, b'{"type": "size", "width": 2560, "height": 1600}')
        wait_until(lambda: "2560 by 1600" in visit(2), "the size")
        page.close()

        visit(1300)
        size = len(client.call("browser_screenshot")["content"][1]["data"])
        assert 3 * MIB < size <= 4 * MIB
        visit(1600)
        assert "the picture is too large" in client.refused("browser_screenshot")
