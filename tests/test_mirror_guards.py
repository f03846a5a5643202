"""A card's frame can only show what the card draws. A card that draws too much is stopped and named."""

import http.server
import threading

import pytest
from playwright.sync_api import expect

from support import wait_until
from support.mirror import driver, frame_of, inside, run


@pytest.fixture
def site():
    """A server of the test's own, and the paths that were asked of it."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


REACHING = r"""
<p id="text">Text</p><img src="SITE/img" srcset="SITE/srcset 1x" onerror="document.title = 'ran'">
<link rel="stylesheet" href="SITE/sheet"><link rel="prefetch" href="SITE/prefetch">
<iframe src="SITE/iframe"></iframe>
<object data="SITE/object"></object><video src="SITE/video" poster="SITE/poster"></video>
<input type="image" src="SITE/input"><input type="file"><input id="greedy" autofocus>
<table background="SITE/table"><tr><td>cell</td></tr></table><script src="SITE/script"></script>
<a id="away" href="SITE/away" ping="SITE/ping">away</a>
<a id="window" href="SITE/window" target="_blank">window</a>
<form action="SITE/form"><input name="closest"><input id="parentElement"><img name="querySelectorAll">
<button id="send" formaction="SITE/button">send</button></form>
<svg><image href="SITE/image" width="9" height="9"/><use href="SITE/use#a"/><rect fill="url(SITE/fill#a)"/>
<filter><feImage href="SITE/filter"/></filter><a><set attributeName="href" to="SITE/set"/></a></svg>
<i style="background: url(SITE/inline)">1</i><b>2</b><u>3</u><s>4</s><em>5</em><q>6</q>
<style>
@import url(SITE/import);
@font-face { font-family: Far; src: url(SITE/font) }
p { font-family: Far; color: rgb(1, 2, 3); cursor: url(SITE/cursor), auto }
b { background: \75rl(SITE/escaped) }
u { background: image-set("SITE/set" 1x) }
s { --far: URL( 'SITE/variable' ); background: var(--far) }
em { content: "/*"; background: url(SITE/comment); content: "*/" }
q { color: red; x: url(a"b); background: url(SITE/quote); x: url(c"d) }
</style>
<meta http-equiv="refresh" content="60;url=SITE/refresh">
"""


def test_what_a_card_draws_reaches_no_address(quiver, open_canvas, browser, site):
    address, asked = site
    markup = REACHING.replace("SITE", address)
    with browser.new_page() as plain:
        plain.set_content(markup)
        wanted = {"/srcset", "/iframe", "/inline", "/escaped", "/set", "/variable", "/comment", "/quote"}
        wait_until(lambda: wanted <= set(asked), "an ordinary page to ask for them")
    asked.clear()

    driver(quiver, body=markup.replace(f'<script src="{address}/script"></script>', ""))
    canvas = open_canvas()
    view, frame = inside(canvas), frame_of(canvas)
    expect(view.locator("#text")).to_have_css("color", "rgb(1, 2, 3)")
    assert not frame.evaluate("document.hasFocus()")
    before = frame.url
    for selector in ("#away", "#window", "#send"):
        view.locator(selector).click()
    view.locator("#away").click(button="middle")

    # The lists alone keep it out: the fixture fails if the content policy had to refuse anything.
    assert "127.0.0.1" not in frame.evaluate(
        "[...document.querySelectorAll('*')].flatMap((it) => [...it.attributes].map((a) => a.value)).join()"
    )
    assert "127.0.0.1" not in frame.evaluate(
        "[...document.styleSheets].flatMap((it) => [...it.cssRules].map((rule) => rule.cssText)).join()"
    )
    refused = "script, link, meta, iframe, object, video, set, feImage, "
    refused += "[onerror], [autofocus], [type=file], [type=image]"
    expect(view.locator(refused)).to_have_count(0)
    assert frame.evaluate(
        "[typeof document.forms[0].closest, document.forms[0].parentElement.localName]"
    ) == ["function", "body"]
    assert (asked, frame.url, len(canvas.page.context.pages)) == ([], before, 1)


def test_an_address_of_many_spaces_does_not_stall_the_frame(quiver, open_canvas):
    style = "b { background: url(" + " " * 500_000 + "a(b)) } p { color: rgb(1, 2, 3) }"
    driver(quiver, body=f'<p id="text">Text</p><style>{style}</style>')
    expect(inside(open_canvas()).locator("#text")).to_have_css("color", "rgb(1, 2, 3)")


# Each gives true if it worked.
POWERS = {
    "request": "fetch('SITE/fetch', { mode: 'no-cors' }).then(() => true)",
    "window": "(window.opened = open('about:blank')) && !opened.close()",
    "full screen": "document.body.requestFullscreen().then(() => document.exitFullscreen() && true)",
    "microphone": "document.featurePolicy.allowsFeature('microphone')",
    "clipboard": "navigator.clipboard.readText().then(() => true)",
    "storage": "localStorage.length >= 0",
    "database": "indexedDB.databases().then(() => true)",
    "cookies": "document.cookie !== undefined",
    "WebRTC": "new RTCPeerConnection().close() ?? true",
    "the page": "parent.document !== null",
    "markup": "(document.createElement('div').innerHTML = '<b></b>') !== ''",
}


def test_even_a_script_in_the_frame_would_have_no_powers(quiver, open_canvas, browser, site):
    address, asked = site
    card = driver(quiver, body="<p>Text</p>")
    canvas = open_canvas(permissions=["microphone", "clipboard-read"])
    frame = frame_of(canvas)

    def powers(where):
        def works(code):
            attempt = f"async () => {{ try {{ return await ({code}) }} catch {{ return false }} }}"
            return where.evaluate(attempt.replace("SITE", address)) is True

        return [name for name, code in POWERS.items() if works(code)]

    with browser.new_page(permissions=["microphone", "clipboard-read"]) as plain:
        plain.goto(address)
        assert powers(plain) == list(POWERS)
    asked.clear()

    inside(canvas).locator("p").click()
    assert powers(frame) == []
    frame.evaluate(
        f"() => {{ try {{ top.location = '{address}/top' }} catch {{}} location = '{address}/self' }}"
    )
    wait_until(
        lambda: canvas.page.evaluate("1") and any("frame-src" in it for it in canvas.errors), "the refusal"
    )
    assert asked == []
    canvas.errors.clear()

    # The card's own script has none of them to begin with.
    names = (
        "RTCPeerConnection WebSocket XMLHttpRequest localStorage indexedDB __TAURI_INTERNALS__ host".split()
    )
    assert run(card, f"return {names}.filter((it) => it in window)") == []
    assert (
        run(card, "return ['clipboard', 'mediaDevices', 'sendBeacon'].filter((it) => it in navigator)") == []
    )
    assert "only its own files" in run(card, f"return fetch('{address}/own').catch(String)")
    assert asked == []


def forged(ops):
    """A card shares a realm with the runtime, so it can put what it likes in the stream."""
    return f"""
      const real = JSON.stringify;
      JSON.stringify = (it) => (it?.[0] === "text" ? ((JSON.stringify = real), {ops}) : real(it));
      $("main").append("x"); $("main").offsetTop;
    """


FIXED = 'i::after { content: ""; position: fixed; inset: 0 }'
TOO_MUCH = {
    "more than 20000 elements": "$('main').append(...Array(20001).fill('x'))",
    "more than 20000 elements and": forged(
        'Array.from({ length: 20001 }, (_, at) => `["text",${1e6 + at},""]`).join()'
    ),
    "nested more than": "$('main').innerHTML = '<div>'.repeat(300)",
    "too large": "for (let n = 0; n < 5; n++) $('main').setAttribute(`data-${n}`, 'x'.repeat(4e6))",
    "canvases are too large": "$('main').innerHTML = '<canvas width=9000 height=9000></canvas>'",
    "fixed position": f"$('main').innerHTML = '<style>{FIXED}</style>' + '<i></i>'.repeat(200)",
    "cannot be drawn": forged("'{{'"),
    # With no root left to take down.
    "that cannot be drawn": forged("""'["element",1e6,"html",false],["root",1e6],["drop",[1e6]],["halt"]'"""),
}


def test_a_card_over_a_budget_is_named_and_comes_back(quiver, open_canvas):
    card = driver(quiver, body="<p>Kept</p><main></main>")
    canvas = open_canvas()
    view = inside(canvas)
    for reason, script in TOO_MUCH.items():
        expect(view.locator("p")).to_have_text("Kept")
        run(card, script)
        notice = canvas.card("demo").locator(".mirror-notices > *")
        expect(notice).to_contain_text("demo is no longer drawn")
        expect(notice).to_contain_text(reason)
        expect(canvas.card("demo").locator("iframe")).to_have_count(0)
        run(card, "$('main').replaceWith(document.createElement('main'))")
        notice.get_by_role("button").click()

    # A few effects are drawn. Too many, and the card goes without.
    blurred = "$('main').innerHTML = '<i style=\"filter: blur(2px)\">x</i>'.repeat(%d)"
    run(card, blurred % 3)
    expect(view.locator("i").first).to_have_css("filter", "blur(2px)")
    run(card, blurred % 200)
    expect(view.locator("i").first).to_have_css("filter", "none")

    # With the page's clock stopped, only the burst is allowed, however slow this machine is.
    canvas.page.evaluate("() => { const now = performance.now(); performance.now = () => now; }")
    for n in range(18):
        run(card, f"Object.assign($('main').dataset, {{ much: '{n % 10}'.repeat(4e6), step: {n} }}); 0")
        if n < 16:  # A view that fell behind would be sent fewer changes.
            expect(view.locator("main")).to_have_attribute("data-step", str(n))
    expect(notice).to_contain_text("too much too fast")
    assert quiver.card("demo")["restarts"] == 0


# Within every budget. It draws more and more, until each drawing takes over a second on this machine.
STALLING = """
$("main").innerHTML = '<canvas width="1000" height="1000"></canvas>';
const context = $("canvas").getContext("2d");
const isDrawn = () => context.getImageData(500, 500, 1, 1).data[3] > 0;
context.fillRect(0, 0, 1000, 1000);
context.filter = "blur(20px)";
let boxes = 1;
window.painter = setInterval(() => {
  if (!isDrawn()) return;
  const began = Date.now();
  for (let n = 0; n < boxes; n++) context.fillRect(0, 0, 990, 990);
  if (isDrawn() && Date.now() - began < 1800) boxes *= 2;
}, 10);
"""


def test_a_card_that_stalls_drawing_is_suspended_and_no_other(quiver, open_canvas):
    card = driver(quiver, body="<input><main></main>")
    driver(quiver, "clock", "setInterval(() => ($('p').textContent = Date.now()), 100)", body="<p>0</p>")
    canvas = open_canvas()
    frame_of(canvas, "clock")
    inside(canvas).locator("input").fill("typed")
    run(card, STALLING)
    notice = canvas.card("demo").locator(".mirror-notices > *")
    expect(notice).to_contain_text("demo is no longer drawn: it held up the drawing")
    clock = inside(canvas, "clock").locator("p")
    expect(clock).not_to_have_text(clock.inner_text())
    expect(canvas.card("clock").locator(".mirror-notices > *")).to_have_count(0)

    canvas.page.goto(canvas.url)
    expect(notice).to_be_visible()
    run(card, "clearInterval(painter); $('canvas').remove()")
    notice.get_by_role("button").click()
    expect(inside(canvas).locator("input")).to_have_value("typed")
