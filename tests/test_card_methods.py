"""Every method of the card protocol, once allowed and once refused. One installation serves them all."""

import json
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from support import TIMEOUT, Quiver, wait_until, write
from support.browser import serve
from support.card_page import CardPage
from support.community import Driver
from support.fake_agent import FakeAgent
from support.web import Web

PERMISSIONS = ["agents.output", "agents.prompt", "terminals.write", "cards.connected", "clipboard.write"]
PERMISSIONS += ["canvas.spawn", "usage.read", "network.local", "fs.write"]
PERMISSIONS += [{"id": "background", "optional": True, "reason": "To wait"}]
ASK = {"id": "ask", "label": "Ask", "type": "ns:number", "mode": "request", "response": {"type": "ns:text"}}
COMMON = {
    "card": {"minSize": {"w": 300, "h": 200}},
    "settings": [{"key": "n", "type": "number", "label": "N", "default": 1, "max": 9}],
    "ports": {
        "inputs": [{"id": "in", "label": "In", "type": "ns:any"}, ASK],
        "outputs": [
            {"id": "out", "label": "Out", "type": "ns:number", "retain": True},
            {"id": "list", "label": "List", "type": "ns:tasks"},
        ],
    },
    "tools": [{"name": "wait", "description": "The test answers.", "inputSchema": {"type": "object"}}],
}
INSTANCE = {"scope": "instance"}
KEY = {**INSTANCE, "key": "k"}
TEXT = {"content": [{"type": "text", "text": "hi"}]}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """`rich` has permissions, arrows and a page. `poor` has only an arrow from `rich`."""
    with Quiver(tmp_path_factory.mktemp("q")) as quiver:
        fake = FakeAgent(quiver).add()
        quiver.run("add", "terminal", "shell")
        web, folder = Web().start(quiver), write(quiver.cwd / "project/docs/a.txt", "text").parents[1]
        rich = Driver(
            quiver, "rich", "--port", web.port, "--folder", folder, permissions=PERMISSIONS, **COMMON
        )
        poor = Driver(quiver, "poor", **COMMON)
        quiver.run("connect", "rich", "poor", "--yes")
        for other in ("fake", "shell"):
            quiver.run("connect", "rich", other, "--allow", "--yes")
        page = CardPage(quiver, serve(quiver), "rich")
        page.send("surroundings", visibility="visible")
        rich.wait_event("lifecycle.visibility", state="visible")
        ids = {f"${card['name']}": str(card["id"]) for card in quiver.json("status")["cards"]}
        yield SimpleNamespace(quiver=quiver, fake=fake, rich=rich, poor=poor, page=page, ids=ids, web=web)


class Has(dict):
    """Equals a dictionary that has at least these items."""

    def __eq__(self, other):
        return all(key in other and value == other[key] for key, value in self.items())


class Holds:
    """Equals a text or a list that has this in it."""

    def __init__(self, part):
        self.part = part

    def __eq__(self, other):
        return self.part in other


def filled(world, value):
    """With each card's id in the place of `$NAME`."""
    text = json.dumps(value)
    for name, id in world.ids.items():
        text = text.replace(json.dumps(name), json.dumps(id))
    return json.loads(text)


def gives(params, expected=None, *, first=(), then=None):
    """A call on `rich`. `first` is a call before it, and `then` one after it, with what that gives."""

    def case(world, method):
        if first:
            world.rich.call(first[0], filled(world, first[1]))
        assert expected == world.rich.call(method, filled(world, params))
        if then:
            assert then[2] == world.rich.call(then[0], then[1])

    return case


def shows(part, params, expected):
    def case(world, method):
        world.rich.call(method, params)
        assert json.loads(world.quiver.card("rich")["face"])[part] == expected

    return case


def tells(type, params, expected=None):
    def case(world, method):
        assert world.rich.call(method, filled(world, params)) == expected
        assert world.page.take(type) == {"type": type, **filled(world, expected or params)}

    return case


def asks(type, params, expected, before=None):
    def case(world, method):
        calling = world.rich.start(method, params)
        question = world.page.take(type)
        assert Has(params) == question
        if before:
            world.quiver.run(*before)
        world.page.send("answer", id=question["id"], value=True)
        assert calling.result(TIMEOUT)["result"] == expected

    return case


def logs(world, method):
    world.rich.call(method, {"level": "warn", "message": "careful"})
    assert Has(level="warn", text="careful") in world.page.console()


def spawns(world, method):
    made = world.rich.call(method, {"kind": "note", "title": "My notes"})
    note = world.quiver.card("My-notes")
    assert (made, note["maker"]) == ({"cardId": str(note["id"])}, "rich")
    world.quiver.run("rm", "My-notes", "--yes")


def prompts(world, method):
    assert world.rich.call(method, filled(world, {"agentId": "$fake", "text": "hi"})) == {"delivered": "sent"}
    world.fake.wait("finished")
    assert world.fake.taken() == ["hi"]


def types(world, method):
    world.rich.call(method, filled(world, {"agentId": "$shell", "text": "echo $((6*7))", "submit": True}))
    wait_until(
        lambda: "\n42" in world.rich.call("agents.readScreen", {"agentId": world.ids["$shell"]})["text"]
    )


def requests(world, method):
    number = list(CASES).index(method)
    asking = world.rich.start("ports.request", {"to": world.poor.id, "input": "ask", "data": number})
    asked = world.poor.wait_event("ports.request", data=number, input="ask", **{"from": world.rich.id})
    world.poor.call("ports.respond", {"requestId": asked["requestId"], "data": "yes"})
    assert asking.result(TIMEOUT)["result"] == {"data": "yes"}


def reads(world, method):
    world.rich.call("ports.send", {"to": world.poor.id, "port": "out", "data": 7})
    assert world.poor.call(method, {"from": world.rich.id, "port": "out"}) == {"data": 7, "at": ANY}


def serves(world, method):
    tools = world.rich.tools
    calling = tools.start("rich_wait", {"for": method}, progress=method)
    call = world.rich.wait_event("tools.call", tool="wait", args={"for": method})
    assert call["agent"] == {"id": world.ids["$rich-hand"], "name": "rich-hand"}
    if method == "tools.progress":
        world.rich.call(method, {"callId": call["callId"], "message": "half"})
        assert wait_until(lambda: tools.notified("notifications/progress"))[0]["params"]["message"] == "half"
    world.rich.call("tools.respond", {"callId": call["callId"], "result": TEXT})
    assert calling.result(TIMEOUT)["content"] == TEXT["content"]


def enables(world, method):
    for enabled in (False, True):
        world.rich.call(method, {"tool": "wait", "enabled": enabled})
        assert ("rich_wait" in world.rich.tools.names()) == enabled


def fetches(world, method):
    fetched = world.rich.call(
        method, {"url": f"http://127.0.0.1:{world.web.port}/body", "method": "POST", "body": "hi"}
    )
    assert Has(status=200, body="hi") == fetched


def aborts(world, method):
    url = f"http://127.0.0.1:{world.web.port}/events"
    world.rich.call("net.fetch", {"url": url, "responseType": "stream", "requestId": "r"})
    world.rich.wait_event("net.chunk", requestId="r", done=False)
    world.rich.call(method, {"requestId": "r"})
    world.rich.wait_event("net.chunk", requestId="r", done=True)


def watches(world, method):
    watch = world.rich.call("fs.watch", {"path": ""})
    write(world.quiver.cwd / "project" / method)
    world.rich.wait_event("fs.changed", **watch, path=method)
    world.rich.call("fs.unwatch", watch)


def trashes(world, method):
    doomed = write(world.quiver.cwd / "project/doomed")
    world.rich.call(method, {"path": "doomed"})
    assert not doomed.exists()


def invalid(**params):
    return ("rich", params or {"extra": 1}, "INVALID_PARAMS")


def denied(**params):
    return ("poor", params, "PERMISSION_DENIED")


def hidden(**params):
    return ("poor", params, "NOT_VISIBLE")


READY = {"sdkVersion": "1.0.0", "protocol": 1}
STATUS = {"topics": ["agents.status"]}
SET = ("storage.set", {**KEY, "value": [1]})
MISSING = ("storage.get", KEY, {"exists": False, "value": None})
LINK, SURE = {"url": "https://example.org/a"}, {"title": "Sure?", "message": ""}
MENU = [{"id": "a", "label": "A", "icon": "bolt"}]
FAKE, SHELL = {"agentId": "$fake"}, {"agentId": "$shell"}
FILE = {"path": "docs/a.txt"}
OUT = {"port": "out", "data": 5}

CASES = {
    "host.ready": (
        gives(READY, Has(protocol=1, visibility="visible", limits=Has(messageBytes=1 << 20))),
        ("rich", {**READY, "protocol": 2}, "PROTOCOL_MISMATCH"),
    ),
    "host.capabilities": (gives({}, Has(protocol=1, events=Holds("ui.menu"))), invalid()),
    "host.log": (logs, invalid(level="loud", message="")),
    "host.pong": (gives({"seq": 1}), invalid(seq=-1)),
    "events.subscribe": (
        gives(STATUS, STATUS),
        ("rich", {"topics": ["agents.output"], "agentIds": ["$poor-hand"]}, "NOT_CONNECTED"),
    ),
    "events.unsubscribe": (gives(STATUS), invalid(topics=["weather"])),
    "card.getInfo": (gives({}, Has(name="rich", version="1.0.0", commit=None, dev=True)), invalid()),
    "card.setTitle": (shows("title", {"title": "Mine"}, "Mine"), invalid(title="x" * 121)),
    "card.setStatus": (
        shows("status", {"text": "On", "busy": True}, {"text": "On", "tone": "default", "busy": True}),
        invalid(tone="pink"),
    ),
    "card.setBadge": (
        shows("badge", {"count": 3}, {"count": 3, "text": None, "tone": "default"}),
        invalid(count=-1),
    ),
    "card.setOverview": (shows("overview", {"progress": 0.5}, Has(progress=0.5)), invalid(icon="none")),
    "card.attention": (
        shows("attention", {"level": "info"}, {"level": "info", "message": None}),
        invalid(level="panic"),
    ),
    "card.requestResize": (tells("resize", {"w": 1, "h": 9000}, {"w": 300, "h": 1800}), invalid(w=0, h=1)),
    "card.openLink": (asks("openLink", LINK, {"opened": True}), invalid(url="http://example.org/")),
    "card.focus": (tells("focus", {"cardId": "$poor"}), hidden(cardId="$rich")),
    "card.spawn": (spawns, denied(kind="note")),
    "ui.toast": (tells("toast", {"message": "Hi", "durationMs": 1000}), invalid(message="")),
    "ui.confirm": (asks("confirm", SURE, {"confirmed": True}), hidden(**SURE)),
    "ui.setMenu": (shows("menu", {"items": MENU}, MENU), invalid(items=MENU * 13)),
    "clipboard.writeText": (tells("copy", {"text": "x"}), denied(text="x")),
    "settings.get": (gives({}, {"values": {"n": ANY}, "secrets": {}}), invalid()),
    "settings.set": (gives({"values": {"n": 2}}, Has(values={"n": 2})), invalid(values={"n": 10})),
    "settings.open": (tells("openSettings", {}), hidden()),
    "storage.get": (gives(KEY, {"exists": True, "value": [1]}, first=SET), invalid(scope="all", key="k")),
    "storage.set": (
        gives({**KEY, "value": None}, then=("storage.get", KEY, {"exists": True, "value": None})),
        invalid(**KEY),
    ),
    "storage.delete": (gives(KEY, first=SET, then=MISSING), invalid(**INSTANCE, key="")),
    "storage.keys": (gives({**INSTANCE, "prefix": "k"}, {"keys": ["k"]}, first=SET), invalid()),
    "storage.clear": (gives(INSTANCE, first=SET, then=MISSING), invalid()),
    "storage.usage": (gives(INSTANCE, {"bytes": 4, "quota": 5 << 20, "keys": 1}, first=SET), invalid()),
    "theme.get": (gives({}, Has(scheme="dark", tokens=Holds("field-radius"))), invalid()),
    "i18n.get": (gives({}, {"language": "en", "locale": "en-US"}), invalid()),
    "workspace.get": (gives({}, {"id": "default", "name": "default", "path": Holds("/project")}), invalid()),
    "permissions.list": (
        gives({}, Holds({"id": "background", "optional": True, "granted": ANY, "reason": "To wait"})),
        invalid(),
    ),
    "permissions.request": (
        asks(
            "permissions",
            {"ids": ["background"]},
            {"granted": ["background"]},
            before=("grant", "rich", "background", "--yes"),
        ),
        hidden(ids=["background"]),
    ),
    "agents.list": (gives({}, Holds(Has(name="shell", kind="shell", connected=True))), denied()),
    "agents.get": (gives(FAKE, Has(name="fake", harness="fake", kind="ai")), denied(**FAKE)),
    "agents.readScreen": (gives(FAKE, {"text": Holds(">")}), denied(**FAKE)),
    "agents.lastReply": (gives(SHELL, {"text": None, "at": None}), denied(**FAKE)),
    "agents.prompt": (prompts, denied(**FAKE, text="hi")),
    "agents.usage": (
        gives(
            {**FAKE, "since": 0}, Has(usageReadable=False, requests=None, totalTokens=None, costMicroUsd=None)
        ),
        denied(**FAKE, since=0),
    ),
    "agents.timeline": (
        gives({**FAKE, "since": 0}, Has(requestTimes="none", statuses=Holds(Has(status="idle")))),
        denied(**FAKE, since=0),
    ),
    "usage.summary": (
        gives({"period": "7d"}, Has(totalCostMicroUsd=None, partial=True, rows=Holds(Has(requests=None)))),
        denied(period="7d"),
    ),
    "terminals.run": (
        gives(
            {**SHELL, "command": "echo hi; (exit 3)"},
            {"exitCode": 3, "output": "hi", "truncated": False, "timedOut": False},
        ),
        denied(**SHELL, command="true"),
    ),
    "terminals.write": (types, denied(**SHELL, text="x")),
    "ports.describe": (gives({}, Has(inputs=Holds({**ASK, "retain": False, "default": False}))), invalid()),
    "ports.peers": (gives({}, Holds(Has(kind="custom", type="poor", direction="downstream"))), invalid()),
    "ports.emit": (
        gives({"port": "list", "data": []}, {"delivered": 1}),
        ("rich", {**OUT, "port": "none"}, "NOT_FOUND"),
    ),
    "ports.send": (
        gives({**OUT, "to": "$poor"}, {"delivered": 1}),
        ("poor", {**OUT, "to": "$rich"}, "NOT_CONNECTED"),
    ),
    "ports.request": (requests, ("poor", {"to": "$rich", "input": "ask", "data": 1}, "NOT_CONNECTED")),
    "ports.respond": (requests, ("poor", {"requestId": "0"}, "NOT_FOUND")),
    "ports.read": (reads, ("rich", {"from": "$poor", "port": "out"}, "NOT_CONNECTED")),
    "net.fetch": (fetches, denied(url="https://site.test/")),
    "net.abort": (aborts, denied(requestId="r")),
    "fs.stat": (gives(FILE, Has(type="file", size=4)), denied(**FILE)),
    "fs.list": (gives({"path": "docs"}, Has(entries=[Has(FILE)], truncated=False)), denied(path="")),
    "fs.read": (gives(FILE, Has(data="text")), ("rich", {"path": "../x"}, "FS_DENIED")),
    "fs.write": (gives({"path": "b", "data": "x"}, Has(size=1)), denied(path="b", data="x")),
    "fs.mkdir": (gives({"path": "c"}, Has(type="directory")), denied(path="c")),
    "fs.trash": (trashes, denied(**FILE)),
    "fs.watch": (watches, denied(path="")),
    "fs.unwatch": (watches, denied(watchId="w")),
    "tools.respond": (serves, ("poor", {"callId": "0", "result": TEXT}, "NOT_FOUND")),
    "tools.progress": (serves, ("poor", {"callId": "0", "message": "half"}, "NOT_FOUND")),
    "tools.setEnabled": (enables, ("poor", {"tool": "none", "enabled": True}, "NOT_FOUND")),
}


@pytest.mark.parametrize("method", CASES)
def test_a_method_is_allowed_and_refused(world, method):
    allowed, (card, params, code) = CASES[method]
    allowed(world, method)
    error = getattr(world, card).error(method, filled(world, params))
    assert error["code"] == code and error["message"]
    if code in ("PERMISSION_DENIED", "NOT_CONNECTED"):
        op = "".join(f"_{c.lower()}" if c.isupper() else c for c in method)
        assert world.quiver.log(op=op, from_=card, verdict="deny")


def test_the_cases_cover_all_that_the_host_offers(world):
    offered = world.rich.call("host.capabilities")
    assert (len(offered["methods"]), len(offered["events"])) == (64, 22)
    assert sorted(offered["methods"]) == sorted(CASES)


def test_the_context_has_every_limit_and_token(world):
    context = world.rich.context()
    assert (len(context["limits"]), len(context["theme"]["tokens"])) == (79, 39)


def test_the_tables_agree_with_the_reference(world, corpus):
    context = world.rich.context()
    read = {path.name: json.loads(path.read_text()) for path in (corpus / "cards").glob("*.json")}
    assert context["limits"] == read["limits.json"]
    assert context["theme"]["tokens"].keys() == read["default-theme.json"]["tokens"].keys()
    assert set(world.rich.call("host.capabilities")["methods"]) == set(read["methods.reconstructed.json"])


def test_the_checks_come_in_the_protocols_order(world):
    poor, copy = world.poor, "clipboard.writeText"
    assert poor.error("no.such", {"x": 1}, v=2)["code"] == "PROTOCOL_MISMATCH"
    assert poor.error("no.such", {"x": 1}, more=1)["code"] == "BAD_REQUEST"
    huge = "async ({ post }) => (await post('no.such', 'x'.repeat(1 << 20))).error.code"
    assert poor.run(huge) == "TOO_LARGE"
    assert poor.error("no.such", {"x": 1})["code"] == "METHOD_NOT_FOUND"
    assert poor.error(copy, {"text": 1})["data"] == [{"path": "/text", "keyword": "type", "message": ANY}]
    assert poor.error(copy, {"text": ""})["data"] == {"permission": "clipboard.write"}
    # A call that is refused earlier does not count, and the rate comes before the method's own checks.
    assert [poor.error("card.focus", {"cardId": "0"})["code"] for _ in range(2)] == ["NOT_VISIBLE"] * 2
    twice = """async ({ post }) => {
        await new Promise((go) => setTimeout(go, 300));
        return Promise.all([1, 2].map(() => post("tools.progress", { callId: "0", message: "x" })));
    }"""
    errors = [response["error"] for response in poor.run(twice)]
    assert [error["code"] for error in errors] == ["NOT_FOUND", "RATE_LIMITED"]
    assert 0 < errors[1]["data"]["retryAfterMs"] <= 250
    assert poor.call("events.subscribe", {"topics": ["agents.turn", "storage.changed"]}) == {
        "topics": ["storage.changed"]
    }
