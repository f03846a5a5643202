"""`quiver new card`, `quiver dev` and the SDK."""

import json
import re

from playwright.sync_api import expect

from support import ROOT, wait_until, write
from support.card_frames import inside
from support.community import Driver
from support.web import Web

SDK = ROOT / "hosts/card-host/sdk"


def edit_manifest(folder, **changes):
    path = folder / "neurosquad-card.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


class Dev:
    """A running `quiver dev`."""

    def __init__(self, quiver, *words):
        self.path = quiver.home / "dev.out"
        with self.path.open("w") as out:
            self.process = quiver.start("dev", *words, stdout=out, stderr=out)

    def said(self, words, times=1):
        def enough():
            assert self.process.poll() is None, self.path.read_text()
            return self.path.read_text().count(words) >= times

        wait_until(enough, f"dev to say {words!r}")

    def stop(self):
        self.process.terminate()
        self.process.wait()


def test_a_new_card_passes_check_and_runs(quiver, open_canvas):
    quiver.run("new", "card", "my-list")
    checked = quiver.json("check", "my-list")
    assert (checked["name"], checked["problems"], checked["warnings"]) == ("my-list", [], [])
    assert {path.name for path in (quiver.cwd / "my-list/sdk").iterdir()} == {
        path.name for path in SDK.iterdir()
    }
    quiver.run("add", "card", "list", "my-list", "--yes")
    canvas = open_canvas()
    inside(canvas, "list").get_by_placeholder("Type a line").click()
    canvas.page.keyboard.type("by hand\n")
    expect(inside(canvas, "list").locator("p")).to_have_text(["by hand"])
    assert "Lines in the list: 2" in quiver.run("call", "list", "add", '{"text": "by tool"}').stdout
    expect(inside(canvas, "list").locator("p")).to_have_text(["by tool", "by hand"])


def test_new_card_overwrites_nothing_and_refuses_a_name_that_check_would(quiver):
    mine = write(quiver.cwd / "taken/main.js", "mine")
    assert "already" in quiver.fails("new", "card", "taken")
    for name in ("Upper", "note", "../out", 'a"b'):
        assert "cannot be a card's name" in quiver.fails("new", "card", name)
    assert sorted(quiver.cwd.rglob("*")) == [mine.parent, mine] and mine.read_text() == "mine"
    assert not quiver.processes(), "it needs no kernel"


def test_dev_reloads_keeps_storage_and_asks_before_permissions_grow(quiver):
    quiver.run("new", "card", "tally")
    folder, script = quiver.cwd / "tally", (quiver.cwd / "tally/main.js").read_text()
    dev = Dev(quiver, "tally", "--yes")
    dev.said("started with 0 lines")
    quiver.run("call", "tally", "add", '{"text": "kept"}')
    write(folder / "main.js", script + "console.warn('second \\x1b[2J version\\nquiver: forged');")
    dev.said("started with 1 lines")
    dev.said("forged")
    assert "\x1b" not in dev.path.read_text() and "\nquiver: forged" not in dev.path.read_text()

    edit_manifest(folder, version="one")
    dev.said("/version")
    assert "Lines in the list: 2" in quiver.run("call", "tally", "add", '{"text": "meanwhile"}').stdout
    edit_manifest(folder, version="0.2.0")
    dev.said("started with 2 lines")
    write(folder / "main.js", "throw new Error('broken at start');")
    dev.said("broken at start")
    write(folder / "main.js", script)
    dev.said("started with 2 lines", 2)
    dev.stop()

    # It takes the card up again. With nobody to ask, more permissions are not given.
    dev = Dev(quiver, "tally")
    dev.said("started with 2 lines")
    edit_manifest(folder, permissions=["agents.prompt"])
    dev.said("agents.prompt")
    dev.said("--yes")
    assert quiver.card("tally")["grants"] == []
    dev.stop()
    Dev(quiver, "tally", "--yes")
    quiver.wait_card("tally", grants=["agents.prompt", "agents.read"])

    quiver.run("add", "note", "pad")
    assert "--name" in quiver.fails("dev", "tally", "--name", "pad")


def test_the_sdk_types_every_method_and_event_of_the_host(quiver):
    methods, events = (SDK / "protocol.d.ts").read_text().split("interface Events")
    offered = Driver(quiver, "probe").call("host.capabilities")
    assert sorted(re.findall(r'^  "([\w.]+)"\(', methods, re.M)) == sorted(offered["methods"])
    assert sorted(re.findall(r'^  "([\w.]+)":', events, re.M)) == sorted(offered["events"])


SERVING = """
import { connect } from "./sdk/card.js";
const card = await connect();
let aborted;
card.tool("many", async () => {
  const all = await Promise.all([...Array(150).keys()].map((n) => card.load(`key${n}`, n)));
  for (const n of all) card.show({ status: { text: `step ${n}` } });
  return String(all.reduce((a, b) => a + b));
});
card.tool("refused", () => card.call("agents.list").catch((error) => { throw new Error(error.code); }));
card.tool("hang", (_, { signal }) =>
  new Promise(() => (signal.onabort = () => (aborted = signal.reason.name))));
card.tool("aborted", () => aborted ?? "not yet");
card.answer("double", (number) => 2 * number);
await new Promise((resume) => setTimeout(resume, 1500));
card.tool("late", () => "waited");
"""


def test_the_sdk_queues_calls_and_serves_tools_and_requests(quiver):
    quiver.run("new", "card", "served")
    folder = quiver.cwd / "served"
    write(folder / "main.js", SERVING)
    tools = [
        {"name": name, "description": name, "inputSchema": {"type": "object"}}
        for name in ("many", "refused", "hang", "aborted", "late")
    ]
    tools[2]["timeoutMs"] = 1000
    double = {
        "id": "double",
        "label": "Double",
        "type": "ns:number",
        "mode": "request",
        "response": {"type": "ns:number"},
    }
    edit_manifest(folder, tools=tools, ports={"inputs": [double]})
    asker = Driver(quiver, "asker")
    quiver.run("add", "card", "served", folder, "--yes")
    assert "waited" in quiver.run("call", "served", "late").stdout
    assert str(sum(range(150))) in quiver.run("call", "served", "many").stdout
    wait_until(lambda: "step 149" in (quiver.card("served")["face"] or ""), "the newest status")
    refused = quiver.run("call", "served", "refused", check=False)
    assert refused.returncode != 0 and "PERMISSION_DENIED" in refused.stdout + refused.stderr
    assert quiver.run("call", "served", "hang", check=False).returncode != 0
    wait_until(lambda: "CardError" in quiver.run("call", "served", "aborted").stdout, "the signal")
    quiver.run("connect", "asker", "served", "--yes")
    request = {"to": str(quiver.card("served")["id"]), "input": "double", "data": 21}
    assert asker.call("ports.request", request) == {"data": 42}


STREAMING = """
import { connect } from "./sdk/card.js";
const card = await connect();
const stop = new AbortController();
const ended = new Promise((resolve) => card.on("net.chunk", (chunk) => chunk.done && resolve(chunk.error)));
card.tool("open", async ({ url }) =>
  String((await card.fetch({ url, responseType: "stream" }, stop.signal)).status));
card.tool("abort", () => (stop.abort(), ended));
"""


def test_a_signal_aborts_a_stream_of_the_sdk_after_its_head_has_come(quiver):
    web, folder = Web().start(quiver), quiver.cwd / "streamer"
    quiver.run("new", "card", "streamer")
    write(folder / "main.js", STREAMING)
    tools = [{"name": it, "description": it, "inputSchema": {"type": "object"}} for it in ("open", "abort")]
    edit_manifest(folder, tools=tools, permissions=["network.local"])
    quiver.run("add", "card", "streamer", folder, "--port", web.port, "--yes")
    url = json.dumps({"url": f"http://127.0.0.1:{web.port}/events"})
    assert "200" in quiver.run("call", "streamer", "open", url).stdout
    assert not quiver.log(op="tunnel.close")
    assert "aborted" in quiver.run("call", "streamer", "abort").stdout
    wait_until(lambda: quiver.log(op="tunnel.close"), "the connection to be closed")
