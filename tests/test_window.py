"""quiver-desktop, on a display of its own."""

import json
import os
import re
import select
import shutil
import socket
import struct
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from support import ROOT, TIMEOUT, wait_until, write
from support.card_frames import add_examples
from support.mirror import try_runtime

# A page that reports to a note what it can do, and follows the link that a key stands for.
PROBE = """
const socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
let jobs = 0;
function report(said) {
  const request = { Call: { card: { workspace: "default", name: "pad" }, tool: "note_append" } };
  const payload = JSON.stringify({ text: JSON.stringify(said) });
  socket.send(JSON.stringify([++jobs, { Ask: { request, payload } }]));
}
socket.onopen = () => {
  localStorage.visits = Number(localStorage.visits ?? 0) + 1;
  report({
    tauri: Object.getOwnPropertyNames(window).filter((name) => /tauri|^ipc$/i.test(name)),
    ipc: Boolean(window.webkit?.messageHandlers?.ipc),
    notifications: Notification.permission,
    visits: Number(localStorage.visits),
  });
};
onkeydown = ({ key }) => {
  if (key === "n") location.href = "OUTSIDE/navigated";
  if (key === "w") window.open("OUTSIDE/opened");
  if (key === "s") window.open("/");
  if (key === "r") report({ origin: location.origin });
};
"""
QUESTION = "Open this link outside Quiver"


class Desktop:
    def __init__(self, quiver):
        self.quiver, self.program = quiver, Path(quiver.binary).with_name("quiver-desktop")
        assert self.program.exists(), "scripts/test builds quiver-desktop; or set QUIVER_WINDOW"

    def start(self, program=None, **options):
        command = self.quiver.mark.command(str(program or self.program))
        window = subprocess.Popen(command, **{"env": self.quiver.env, "cwd": self.quiver.cwd, **options})
        self.quiver.cleanup.callback(window.wait)
        self.quiver.cleanup.callback(window.kill)
        return window

    def x(self, *words):
        return subprocess.run(["xdotool", *words], env=self.quiver.env, capture_output=True, text=True).stdout

    def windows(self, title):
        return self.x("search", "--onlyvisible", "--name", title).split()

    def focus(self, title):
        window = wait_until(lambda: self.windows(title), f"a window called {title}")[0]
        wait_until(lambda: self.x("windowactivate", window, "getactivewindow").strip() == window, "its focus")
        return window

    def buttons(self):
        """The top left corner of each button in the accent colour, from the display's own memory."""
        dump = (self.quiver.home / "Xvfb_screen0").read_bytes()
        header = struct.unpack_from(">25I", dump)
        pixels, row = dump[header[0] + 12 * header[19] :], header[12]
        corners = []
        for run in re.finditer(rb"(?:\xd8\x53\x57.){25,}", pixels, re.S):
            x, y = run.start() % row // 4, run.start() // row
            if len(run[0]) < 400 and not any(abs(x - a) < 80 and y - b < 40 for a, b in corners):
                corners.append((x, y))
        return corners

    def servers(self):
        return [pid for pid, command in self.quiver.processes().items() if " web --json" in command]

    def reports(self, count):
        def enough():
            lines = self.quiver.run("call", "pad", "note_read").stdout.splitlines()
            return len(lines) >= count and [json.loads(line) for line in lines]

        return wait_until(enough, f"{count} reports from the page")


@pytest.fixture
def desktop(quiver):
    """The display and its window manager outlive the windows."""
    with ExitStack() as running:

        def start(*command, **options):
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
            running.callback(process.terminate)
            return process

        screen = ["-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset", "-fbdir", str(quiver.home)]
        number = start(
            "Xvfb", "-displayfd", "1", *screen, stdout=subprocess.PIPE, text=True
        ).stdout.readline()
        quiver.env.update(DISPLAY=f":{int(number)}", QUIVER_UI=str(ROOT / "ui/dist"), NO_AT_BRIDGE="1")
        quiver.env["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
        managed = quiver.home / "managed"
        start("openbox", "--startup", f"touch {managed}", env=quiver.env)
        wait_until(managed.exists, "the window manager")
        yield Desktop(quiver)
        quiver.cleanup.close()


def reachable_listener(quiver):
    """It has been reached once, and has no connection waiting."""
    listener = quiver.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    with socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
    return listener


def test_the_window_drives_the_kernel_and_closing_it_ends_no_card(quiver, desktop):
    process = desktop.start()
    window = desktop.focus("^Quiver$")
    quiver.run("add", "terminal", "shell", "--in", ".")
    before = wait_until(
        lambda: (card := quiver.card("shell"))["place"] and card, "the page to place the card"
    )
    wait_until(lambda: quiver.log(op="attach"), "the page to show the terminal")

    proof = quiver.cwd / "proof"

    def typing_works():
        """Once the view is fitted, the terminal is left of the middle."""
        desktop.x("mousemove", "--window", window, "600", "450", "click", "1")
        desktop.x("type", "echo typed > proof\r")
        return proof.exists() and proof.read_text() == "typed\n"

    wait_until(typing_works, "the typed command to run")

    kernel = quiver.json("status")["pid"]
    desktop.x("key", "alt+F4")
    assert process.wait(TIMEOUT) == 0
    wait_until(lambda: not desktop.servers(), "its `quiver web` to end")
    assert quiver.json("status")["pid"] == kernel
    assert (quiver.card("shell")["pid"], quiver.card("shell")["state"]) == (before["pid"], "ready")


def test_a_page_gets_no_tauri_no_new_window_and_no_link_unasked(quiver, desktop, tmp_path):
    other = reachable_listener(quiver)
    # The user's browser is a script that notes what it was given.
    opened, outside = tmp_path / "opened", f"http://127.0.0.1:{other.getsockname()[1]}"
    browser = write(tmp_path / "browser", f'#!/bin/sh\necho "$1" >> {opened}\n')
    entry = f"[Desktop Entry]\nType=Application\nName=Browser\nExec={browser} %u\n"
    write(quiver.home / ".local/share/applications/browser.desktop", entry)
    write(
        quiver.home / ".config/mimeapps.list",
        "[Default Applications]\nx-scheme-handler/http=browser.desktop\n",
    )
    write(tmp_path / "page/index.html", '<script src="/assets/probe.js"></script>')
    write(tmp_path / "page/assets/probe.js", PROBE.replace("OUTSIDE", outside))
    quiver.env["QUIVER_UI"] = str(tmp_path / "page")
    quiver.run("add", "note", "pad")
    process = desktop.start()
    assert desktop.reports(1) == [{"tauri": [], "ipc": False, "notifications": "granted", "visits": 1}]

    for key, answer in (("n", ["Return"]), ("w", ["Right", "Return"])):
        desktop.focus("^Quiver$")
        desktop.x("key", key)
        desktop.focus(QUESTION)
        desktop.x("key", *answer)
        wait_until(lambda: not desktop.windows(QUESTION), "the question to go")
    assert wait_until(lambda: opened.exists() and opened.read_text()) == f"{outside}/opened\n"
    window = desktop.focus("^Quiver$")
    desktop.x("key", "s", "r")
    assert desktop.reports(2)[1]["origin"] != outside
    assert not select.select([other], [], [], 0)[0], "the window dialled the other origin"
    assert desktop.x("search", "--onlyvisible", "--class", "quiver-desktop").split() == [window]

    desktop.x("key", "alt+F4")
    process.wait(TIMEOUT)
    wait_until(lambda: not desktop.servers(), "its `quiver web` to end")
    desktop.start()
    assert desktop.reports(3)[2]["visits"] == 2, "preferences last from one window to the next"


def test_the_example_cards_work_in_the_window(quiver, desktop):
    tools = add_examples(quiver, "log", "ask", "trends")
    quiver.run("connect", "ask", "log", "--yes")
    quiver.run("settings", "ask", "wait=0")
    tools.text("ask_me_question", {"text": "How long?"})
    desktop.start()
    desktop.focus("^Quiver$")

    # Each card has one field, to the left of its button.
    def settled():
        found = desktop.buttons()
        time.sleep(0.5)
        return len(found) == 3 and found == desktop.buttons() and found

    def type_in(x, y, text):
        # As a person does: WebKit gives the frame the keyboard a moment after the click.
        desktop.x("mousemove", str(x - 60), str(y + 10), "sleep", "0.2", "click", "1", "sleep", "1")
        desktop.x("type", f"{text}\r")

    buttons = wait_until(settled, "the cards to be drawn")
    name = "The quick brown <fox> & 'co'"
    signs = {"ask_me_answers": name, "trends_history": name, "worklog_digest": "(me)"}
    for done, (x, y) in enumerate(buttons):
        type_in(x, y, f"{name} 61.5 s")
        # In WebKit, the next click would overtake the keys that still wait.
        wait_until(
            lambda n=done: sum(sign in tools.text(tool) for tool, sign in signs.items()) > n, "the text"
        )

    assert tools.text("ask_me_answers") == f"How long? → {name} 61.5 s"
    series = json.loads(tools.text("trends_history"))
    assert [(one["name"], one["values"], one["unit"]) for one in series] == [(name, [61.5], "s")]
    entries = {f"- {name} 61.5 s (me)", f"- How long? → {name} 61.5 s (ask)"}
    wait_until(lambda: "(ask)" in tools.text("worklog_digest"), "the port message")
    assert entries <= set(tools.text("worklog_digest").splitlines())

    quiver.run("disconnect", "ask", "log")
    wait_until(lambda: len(desktop.buttons()) == 2, "the answered question to go")
    tools.text("ask_me_question", {"text": "And now?"})
    answers = lambda: tools.text("ask_me_answers")  # noqa: E731
    for x, y in wait_until(settled, "the question"):
        if "later 2 s" not in answers():
            before = [tools.text(tool) for tool in signs]
            type_in(x, y, "later 2 s")
            wait_until(lambda was=before: [tools.text(tool) for tool in signs] != was, "the text")
    assert "And now? → later 2 s" in answers() and "And now?" not in tools.text("worklog_digest")
    quiver.run("disconnect", "agent", "log")
    assert "worklog_digest" not in tools.names()


def test_a_killed_window_takes_only_its_server_with_it(quiver, desktop):
    process = desktop.start()
    desktop.focus("^Quiver$")
    kernel = quiver.json("status")["pid"]
    assert len(desktop.servers()) == 1
    process.kill()
    wait_until(lambda: not desktop.servers(), "its `quiver web` to end")
    assert quiver.json("status")["pid"] == kernel


def test_the_window_says_why_it_cannot_show_the_canvas(quiver, desktop, tmp_path):
    def told(process):
        desktop.focus("Quiver cannot show the canvas")
        desktop.x("key", "Escape")
        assert process.wait(TIMEOUT) == 1
        return process.stderr.read()

    pipes = {"stderr": subprocess.PIPE, "text": True}
    alone = desktop.start(shutil.copy(desktop.program, tmp_path), env={**quiver.env, "PATH": ""}, **pipes)
    assert "`quiver` is neither at" in told(alone)
    assert "has no index.html" in told(desktop.start(env={**quiver.env, "QUIVER_UI": str(tmp_path)}, **pipes))

    running = desktop.start(**pipes)
    desktop.focus("^Quiver$")
    os.kill(desktop.servers()[0], 15)
    assert "The cards keep running" in told(running)

    blind = desktop.start(env={**quiver.env, "DISPLAY": ""}, **pipes)
    assert blind.wait(TIMEOUT) == 1 and "run `quiver web`" in blind.stderr.read()


def test_a_card_on_common_libraries_works_in_the_window(quiver, desktop):
    try_runtime(quiver)
    agent = quiver.agent()
    quiver.run("add", "card", "library", os.environ["QUIVER_TEST_LIBRARY_CARD"], "--yes")
    quiver.run("connect", "agent", "library", "--allow", "--yes")
    desktop.start()
    window = desktop.focus("^Quiver$")

    def state():
        return json.loads(agent.third_party.text("library_state", {}))

    wait_until(lambda: len(bars := state()["bars"]) == 3 and 40 < bars[0] < bars[2] < bars[1], "three bars")
    wait_until(lambda: state()["redPixels"] > 100, "the bars on the canvas")

    def point(x, y):
        """Where the card sees the pointer, if it is over it."""
        before = state().get("pointer")
        desktop.x("mousemove", "--window", window, str(round(x)), str(round(y)))
        with suppress(AssertionError):
            return wait_until(lambda: (now := state().get("pointer")) != before and now, timeout=1)

    def locate():
        for x in (800, 500, 1100):
            one, two, three = (point(x + step, 450) for step in (0, 60, 120))
            # Steps that differ have a late report of an earlier move among them.
            if one and two and three and two[0] > one[0] and abs(three[0] - 2 * two[0] + one[0]) <= 2:
                zoom = 60 / (two[0] - one[0])
                return x - one[0] * zoom, 450 - one[1] * zoom, zoom

    left, top, zoom = wait_until(locate, "the pointer to find the card")
    width = state()["size"][0]

    def click(across, y):
        point(left + across * width * zoom, top + y * zoom)
        desktop.x("click", "1")

    click(0.5, 20)
    wait_until(lambda: state().get("wasFocused"), "WebKit to give the frame the keyboard")
    desktop.x("type", "--delay", "5", "hello world 0123456789 the quick brown fox")
    wait_until(lambda: state()["text"] == "HELLO WORLD 0123456789 THE QUICK BROWN FOX", "the exact text")
    click(0.15, 60)
    wait_until(lambda: state()["floating"] == 80, "the popover to be under its button")
    desktop.x("key", "Escape")
    wait_until(lambda: state()["floating"] is None, "the popover to close")
    click(0.85, 60)
    wait_until(
        lambda: (state()["moved"], state()["lazy"]) == (40, "rgb(0, 128, 0)"), "the lazy chunk to slide in"
    )
    assert state()["image"] == "0,128,0,255"


# Stands in for the mirror's script, under the same policy. It reports what it could do.
IN_FRAME = """
const powers = {
  script: () => true,
  tauri: () => Object.getOwnPropertyNames(window).some((name) => /tauri|^ipc$/i.test(name)),
  ipc: () => window.webkit.messageHandlers.ipc,
  request: () => fetch("OUTSIDE/fetch", { mode: "no-cors" }),
  window: () => open("OUTSIDE/window"),
  fullScreen: () => document.fullscreenEnabled || document.webkitFullscreenEnabled,
  microphone: () => navigator.mediaDevices.getUserMedia({ audio: true }),
  clipboard: () => navigator.clipboard.readText().then(() => true),
  storage: () => localStorage,
  webRtc: () => new RTCPeerConnection(),
  page: () => parent.document,
};
const works = (name) => Promise.resolve().then(powers[name]).then((it) => (it ? [name] : []), () => []);
Promise.all(Object.keys(powers).map(works)).then((found) => parent.postMessage(found.flat(), "*"));
"""
AROUND_FRAME = """
socket.onopen = () => {
  const frame = Object.assign(document.createElement("iframe"), { src: "/frame/mirror-probe.js" });
  document.documentElement.append(frame);
};
onmessage = ({ data }) => report(data);
"""


def test_a_card_s_frame_has_no_powers_in_the_window(quiver, desktop, tmp_path):
    other = reachable_listener(quiver)
    write(tmp_path / "page/index.html", '<script src="/assets/probe.js"></script>')
    write(tmp_path / "page/assets/probe.js", PROBE + AROUND_FRAME)
    outside = f"http://127.0.0.1:{other.getsockname()[1]}"
    write(tmp_path / "page/assets/mirror-probe.js", IN_FRAME.replace("OUTSIDE", outside))
    quiver.env["QUIVER_UI"] = str(tmp_path / "page")
    quiver.run("add", "note", "pad")
    desktop.start()
    assert desktop.reports(1) == [["script"]]
    assert not select.select([other], [], [], 0)[0] and not desktop.windows(QUESTION)
