"""A community card's script: what it has, what holds it, and how it fails."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import wait_until
from support.community import add_card
from support.mirror import driver, frame_of, inside, run

FILES = {
    "lib/late.js": "await new Promise((done) => setTimeout(done, 5)); export default import.meta.url;",
    "data é.json": '{"a": 1}',
    "plain.js": "var order = ['file'];",
}
ANSWERS = {
    "order": ["file", "inline", "DOMContentLoaded", "load"],
    "(await import('https://card.invalid/lib/late.js')).default": "https://card.invalid/lib/late.js",
    "await (await fetch('./data é.json')).json()": {"a": 1},
    "(await fetch('../../etc/passwd')).status": 404,
    "await import('fs').catch(() => 'refused')": "refused",
    "new URL('../b?x=1+2&y=%C3%A9', 'https://a.example/p/q/').searchParams.get('y')": "é",
    "String(new URLSearchParams({ a: 'b c&' }))": "a=b+c%26",
    "new TextDecoder().decode(new TextEncoder().encode('é你😀'))": "é你😀",
    "((d, mark) => [1, 1, 0, 0].map(stream => d.decode(mark, { stream }).length))"
    "(new TextDecoder(), new Uint8Array([239, 187, 191]))": [0, 1, 1, 0],
    "structuredClone(new Map([[1, new Date(5)]])).get(1).getTime()": 5,
    "new Set([crypto.randomUUID(), crypto.randomUUID()]).size": 2,
    "new Uint8Array(await crypto.subtle.digest('SHA-256', new Uint8Array()))[0]": 0xE3,
    "typeof (await new Promise(requestAnimationFrame))": "number",
    "[new Date(1720000000000).getHours(), new Date(1700000000000).getTimezoneOffset()]": [11, -60],
    "new Intl.DateTimeFormat().resolvedOptions().timeZone": "Europe/Berlin",
    "new Date(1720000000000).toLocaleString('ru')": "03.07.2024, 11:46:40",
    "new Date(1700000000000).toLocaleDateString('zh-CN', { month: 'long', day: 'numeric' })": "11月14日",
    "new Intl.DateTimeFormat('ru', { timeStyle: 'short', timeZone: 'Asia/Tokyo' }).format(0)": "09:00",
    "new Intl.DateTimeFormat('en-US', { dateStyle: 'medium' }).format(0)": "Jan 1, 1970",
    "new Date(0).toLocaleTimeString('en', { timeStyle: 'short', hour12: false })": "01:00",
    "new Date(0).toLocaleString('en', { weekday: 'short', month: 'short', day: 'numeric' })": "Thu, Jan 1",
    "new Date(0).toLocaleDateString('en', { timeZoneName: 'short', timeZone: 'UTC' })": "1/1/1970, UTC",
    "new Intl.DateTimeFormat('zh', { month: 'short', day: 'numeric' }).formatRange(0, 2e8)": "1/1 – 1/3",
    # Made before the others, and used after them.
    "[Intl.DateTimeFormat('en', { year: 'numeric' }), new Date().toLocaleTimeString()][0].format(0)": "1970",
    "[1, 2, 5].map((it) => new Intl.PluralRules('ru-RU').select(it))": ["one", "few", "many"],
    "new Intl.NumberFormat('en', { notation: 'compact' }).format(15300)": "15K",
    "(1234.5).toLocaleString()": "1,234.5",
    "new Intl.RelativeTimeFormat('ru', { numeric: 'auto' }).format(-1, 'day')": "вчера",
    "new Intl.ListFormat('en').format(['a', 'b', 'c'])": "a, b, and c",
    "new Intl.Locale('zh-CN').region": "CN",
    "['b', 'Я', 'ё', 'A', 'ж', 'é'].sort((a, b) => a.localeCompare(b)).join('')": "AbéёжЯ",
}


def test_a_card_has_the_web_s_globals_its_own_files_and_the_user_s_time_zone(quiver):
    quiver.env["TZ"] = "Europe/Berlin"
    note = """
      order.push('inline');
      for (const it of ['DOMContentLoaded', 'load']) addEventListener(it, () => order.push(it));
    """
    card = driver(quiver, body=f'<script src="plain.js"></script><script>{note}</script>', files=FILES)
    assert {
        code: run(card, f"try {{ return {code} }} catch (it) {{ return `${{it}}` }}") for code in ANSWERS
    } == ANSWERS

    shown = quiver.card("demo")
    [pid] = shown["host_pids"]
    status, limits = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "limits"))
    assert all(line in status for line in ("Seccomp:\t2", "NoNewPrivs:\t1", "Threads:\t1"))
    assert shown["confinement"]["layers"] == ["landlock", "seccomp"]
    assert re.search(rf"Max data size +{shown['confinement']['limits']['memory_bytes']} ", limits)
    assert shown["usage"]["memory_bytes"] > 1 << 20


def test_a_card_is_told_on_its_frame_what_it_lacks(quiver, open_canvas):
    card = driver(quiver, script="typeof Worker; typeof WebAssembly.instantiate")
    assert json.loads(quiver.card("demo")["face"])["lacks"] == []
    assert run(card, "return document.createElement('canvas').getContext('webgl2')") is None
    run(
        card,
        "try { new Worker('w.js') } catch {} await WebAssembly.instantiate(new Uint8Array()).catch(String)",
    )
    shown = open_canvas().card("demo")
    for what in ("WebGL", "workers", "WebAssembly"):
        expect(shown).to_contain_text(what)


def test_a_script_is_not_ended_for_waiting_on_a_distant_view(quiver, open_canvas):
    card = driver(quiver, body="<p>Here</p>")
    view = inside(open_canvas(lag=100))
    expect(view.locator("p")).to_have_text("Here")
    # 18 s of waiting. The inner loop gives the engine its chance to interrupt.
    read = "p.style.width = `${n}px`; p.offsetWidth; for (let i = 1e4; i--; );"
    reads = f"for (let n = 0; n < 90; n++) {{ {read} }}"
    run(card, f"const p = $('p'); setTimeout(() => {{ {reads} p.textContent = 'Done' }})")
    expect(view.locator("p")).to_have_text("Done")
    assert quiver.card("demo")["restarts"] == 0


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("for (;;) new Promise(() => { for (;;); })", "its script ran for 15 seconds without a pause"),
        ("window.all = []; setInterval(() => all.push(new Uint8Array(2e7)))", "went over its memory limit"),
        ("for (;;) call('host.log', { level: 'info', message: 'x' })", "sent more than 10000 messages"),
    ],
    ids=["spins", "leaks", "floods"],
)
def test_a_card_that_runs_wild_harms_only_itself(quiver, open_canvas, script, said):
    card, other = driver(quiver, body="<p>Back</p>"), driver(quiver, "other", body="<p></p>")
    card.call("storage.set", {"scope": "instance", "key": "kept", "value": 7})
    canvas = open_canvas()
    frame_of(canvas)
    run(card, f"setTimeout(async () => {{ {script} }}, 200)")
    run(other, "$('p').textContent = 'Still here'")
    expect(inside(canvas, "other").locator("p")).to_have_text("Still here")

    quiver.wait_card("demo", state="ready", restarts=1)
    expect(canvas.card("demo").locator(".mirror-notices")).to_contain_text(said)
    assert card.call("storage.get", {"scope": "instance", "key": "kept"})["value"] == 7
    expect(inside(canvas).locator("p")).to_have_text("Back")
    assert quiver.card("other")["restarts"] == 0


FRAGILE = """
await connect();
const { value: starts } = await call("storage.get", { scope: "instance", key: "starts" });
await call("storage.set", { scope: "instance", key: "starts", value: (starts ?? 0) + 1 });
throw new RangeError(`start ${(starts ?? 0) + 1} went wrong`);
"""


def test_a_card_that_throws_at_start_says_so_and_keeps_its_storage(quiver, open_canvas):
    add_card(quiver, "fragile", FRAGILE)
    add_card(quiver, "garbled", "const = 1")
    canvas = open_canvas()
    expect(canvas.card("garbled")).to_contain_text("SyntaxError")
    expect(canvas.card("fragile")).to_contain_text("RangeError: start 1 went wrong")
    quiver.run("restart", "fragile")
    expect(canvas.card("fragile")).to_contain_text("RangeError: start 2 went wrong")


MALFORMED = """
await connect();
await call("storage.set", { scope: "instance", key: "kept", value: 7 });
const loop = {};
loop.loop = loop;
const deep = JSON.parse("[".repeat(500) + "]".repeat(500));
for (const it of [undefined, null, 1n, "text", loop, deep, { ns: "nscard" }, "\\ud800"]) port.postMessage(it);
const { error } = await post("storage.set", { scope: "instance", key: "kept", value: deep });
const { value } = await call("storage.get", { scope: "instance", key: "kept" });
await call("card.setTitle", { title: `${error.code} ${value}` });
"""


def test_malformed_messages_are_refused_and_the_card_goes_on(quiver):
    add_card(quiver, "noisy", MALFORMED)
    title = wait_until(lambda: json.loads(quiver.card("noisy")["face"])["title"], "its title")
    assert (title, quiver.card("noisy")["restarts"]) == ("BAD_REQUEST 7", 0)
