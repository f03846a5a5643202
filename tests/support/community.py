"""Small community cards: a package from a manifest and a script, and a card that a test drives."""

import json
import subprocess
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from .mcp_client import Client
from .quiver import Agent, Json, Quiver, Word
from .waiting import in_background, wait_until

# What every card's script starts with. `await connect()` gives the context.
CLIENT = """
const waiting = new Map(), listeners = [];
let port, last = 0;
const post = (method, params, extra) => new Promise((resolve) => {
  waiting.set(++last, resolve);
  port.postMessage({ ns: "nscard", v: 1, kind: "req", id: last, method, params, ...extra });
});
const call = async (method, params = {}) => {
  const { ok, result, error } = await post(method, params);
  if (!ok) throw Object.assign(new Error(error.message), error);
  return result;
};
const on = (name, listener) => listeners.push([name, listener]);
const connected = new Promise((resolve) => window.addEventListener("message", (event) => {
  if (event.source !== window.parent || event.data?.type !== "connect") return;
  port = event.ports[0];
  port.onmessage = ({ data }) => {
    if (data.kind === "res") return waiting.get(data.id)?.(data), waiting.delete(data.id);
    for (const [name, listener] of listeners) {
      if (name === data.event || name === "*") listener(data.data, data.event);
    }
  };
  resolve();
}));
const connect = () => connected.then(() => call("host.ready", { sdkVersion: "1.3.0", protocol: 1 }));
const serve = (tool, answer) => on("tools.call", async ({ callId, args, tool: called }) => {
  if (called !== tool) return;
  const text = JSON.stringify((await answer(args)) ?? null);
  await post("tools.respond", { callId, result: { content: [{ type: "text", text }] } });
});
on("host.ping", ({ seq }) => post("host.pong", { seq }));
"""

DRIVER = """
const events = [];
let context;
on("*", (data, event) => {
  if (event !== "tools.call" || data.tool !== "drive") events.push({ event, data });
});
serve("drive", async ({ method, params, extra, script }) => ({
  answer: method ? await post(method, params, extra) : script ? await (0, eval)(script)(api) : context,
  events: events.splice(0),
}));
const api = { call, post, on };
context = await connect();
"""
DRIVE = {
    "name": "drive",
    "description": "Makes a protocol call, and returns its answer and the events so far.",
    "inputSchema": {"type": "object"},
    "timeoutMs": 120_000,
}


def package(folder: Path, script: str, body: str = "", files: Json | None = None, **manifest: Any) -> Path:
    """Writes a package that is named after its folder. `script` is a module that follows CLIENT."""
    whole = {"manifestVersion": 1, "protocol": 1, "name": folder.name, "displayName": folder.name}
    page = f'<!doctype html><html><body>{body}<script type="module" src="./main.js"></script></body></html>'
    contents = {
        "neurosquad-card.json": json.dumps({**whole, "version": "1.0.0", **manifest}),
        "index.html": page,
        "main.js": CLIENT + script,
        **(files or {}),
    }
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def add_card(
    quiver: Quiver, name: str, script: str, *options: Word, body: str = "", **manifest: Any
) -> subprocess.CompletedProcess[str]:
    """Adds a card of a new package with the same name. `options` are for `quiver add card`."""
    folder = package(quiver.cwd / name, script, body, **manifest)
    return quiver.run("add", "card", name, folder, "--yes", *options)


class Driver:
    """A card that makes any protocol call, for an external agent that is connected to it as `NAME-hand`.

    With `like`, it is a further card of that one's package.
    """

    def __init__(
        self, quiver: Quiver, name: str, *options: Word, like: "Driver | None" = None, **manifest: Any
    ) -> None:
        self.quiver, self.name = quiver, name
        self.package: str = like.package if like else name
        self.seen: list[Json] = []
        if not like:
            package(quiver.cwd / name, DRIVER, **{**manifest, "tools": [DRIVE, *manifest.get("tools", [])]})
        quiver.run("add", "card", name, quiver.cwd / self.package, "--yes", *options)
        self.id = str(quiver.card(name)["id"])
        self.hand: Agent = quiver.agent(f"{name}-hand")
        quiver.run("connect", self.hand.name, name, "--allow", "--yes")

    @property
    def tools(self) -> Client:
        return self.hand.third_party

    def tool(self, name: str) -> str:
        """What agents call one of its tools."""
        return f"{self.package.replace('-', '_')}_{name}"

    def drive(self, **arguments: Any) -> Any:
        said = json.loads(self.tools.text(self.tool("drive"), arguments))
        self.seen += said["events"]
        return said.get("answer")

    def context(self) -> Any:
        """What `host.ready` answered."""
        return self.drive()

    def post(self, method: str, params: Any = None, **extra: Any) -> Any:
        """The whole response. `extra` replaces keys of the request's envelope."""
        return self.drive(method=method, params={} if params is None else params, extra=extra)

    def call(self, method: str, params: Any = None) -> Any:
        """The result of a call that must succeed."""
        response = self.post(method, params)
        assert response["ok"], f"{method}: {response['error']}"
        return response.get("result")

    def error(self, method: str, params: Any = None, **extra: Any) -> Any:
        """The error of a call that must fail."""
        response = self.post(method, params, **extra)
        assert not response["ok"], f"{method} was not refused: {response}"
        return response["error"]

    def start(self, method: str, params: Any = None) -> Future[Any]:
        """Makes a call in the background. The future has the whole response."""
        return in_background(lambda: self.post(method, params))

    def run(self, function: str) -> Any:
        """Runs a JavaScript function of `{call, post, on}` in the card, and returns what it resolves to."""
        return self.drive(script=function)

    def events(self, name: str) -> list[Any]:
        """The data of each such event so far."""
        self.drive(script="() => null")
        return [event.get("data") for event in self.seen if event["event"] == name]

    def wait_event(self, name: str, **fields: Any) -> Any:
        """The data of the latest event that has these values, once there is one."""

        def latest() -> list[Any]:
            return [data for data in self.events(name) if all(data[k] == v for k, v in fields.items())][-1:]

        return wait_until(latest, f"{self.name} to get {name} {fields}")[0]
