"""What a community card is told, and what it exchanges with other cards."""

import json
from datetime import UTC, datetime

import pytest

from support import TIMEOUT, small_cli, wait_until, write
from support.browser import serve
from support.card_page import CardPage
from support.community import Driver, add_card
from support.fake_agent import FakeAgent

ANYTHING = {"id": "in", "label": "In", "type": "ns:any"}
OBJECT = {"type": "object"}


def outputs(**types):
    return [{"id": id, "label": id, "type": f"ns:{type}", "retain": True} for id, type in types.items()]


def id_of(quiver, name):
    return str(quiver.card(name)["id"])


def test_a_card_follows_its_page_and_serves_without_one(quiver):
    label = {"en": "In", "ru": "Вход"}
    card = Driver(quiver, "card", ports={"inputs": [{**ANYTHING, "label": label}]})
    assert (card.context()["visibility"], card.context()["launch"]) == ("hidden", "created")
    assert card.events("host.ping") == []
    page = CardPage(quiver, serve(quiver), "card")
    size = {"w": 500, "h": 400}
    page.send("surroundings", visibility="visible", expanded=True, size=size, theme="light", language="ru")
    card.wait_event("host.ping", seq=1)
    assert card.events("lifecycle.visibility") == [{"state": "visible"}]
    assert card.events("lifecycle.expanded") == [{"expanded": True}]
    assert card.events("lifecycle.resized") == [size]
    assert card.events("i18n.changed") == [{"language": "ru", "locale": "ru-RU"}]
    assert [theme["scheme"] for theme in card.events("theme.changed")] == ["light"]
    assert card.call("ports.describe")["inputs"][0]["label"] == "Вход"

    card.call(
        "ui.setMenu", {"items": [{"id": "on", "label": "A"}, {"id": "off", "label": "B", "disabled": True}]}
    )
    for id in ("off", "none", "on"):
        page.send("menu", id=id)
    card.wait_event("ui.menu")
    assert card.events("ui.menu") == [{"id": "on"}]

    asking = card.start("ui.confirm", {"title": "Sure?", "message": ""})
    page.take("confirm")
    page.close()
    assert asking.result(TIMEOUT)["result"] == {"confirmed": False}
    card.wait_event("lifecycle.visibility", state="hidden")

    quiver.run("pause", "card")
    quiver.run("resume", "card")
    assert card.events("lifecycle.suspend") == [{"graceMs": 1000}]
    card.call("card.setTitle", {"title": "Kept"})
    quiver.run("restart", "card")
    context = card.context()
    assert (context["launch"], context["i18n"]["language"], context["instance"]["title"]) == (
        "restored",
        "ru",
        "Kept",
    )


def test_settings_and_storage_have_their_scopes_and_survive_a_restart(quiver):
    settings = [
        {"key": "own", "type": "string", "label": "Own", "default": "a"},
        {"key": "shared", "type": "boolean", "label": "Shared", "scope": "package"},
        {"key": "token", "type": "secret", "label": "Token"},
    ]
    one = Driver(quiver, "one", settings=settings, permissions=["canvas.spawn"])
    two = Driver(quiver, "two", like=one)
    one.call("settings.set", {"values": {"own": "b", "shared": True}})
    assert one.events("settings.changed") == [
        {"values": {"own": "b", "shared": True}, "secrets": {"token": False}}
    ]
    two.wait_event("settings.changed", values={"own": "a", "shared": True})
    error = one.error("settings.set", {"values": {"own": "c", "token": "123456"}})
    assert [fault["key"] for fault in error["data"]] == ["token"]
    quiver.run("settings", "two", "own=z")
    two.wait_event("settings.changed", values={"own": "z", "shared": True})
    quiver.run("settings", "two", "--secret", "token", input="a long secret\n")
    assert two.call("settings.get")["secrets"] == {"token": True}

    two.call("events.subscribe", {"topics": ["storage.changed"]})
    for scope in ("instance", "package"):
        one.call("storage.set", {"scope": scope, "key": "k", "value": {"z": scope, "a": 1}})
    assert two.wait_event("storage.changed") == {"scope": "package", "key": "k"}
    assert quiver.log(op="storage.share", from_="one") and quiver.log(op="notice", from_="one", to="two")
    fill = """async ({ post }) => {
        const codes = [];
        for (const key of "uvwxyz") {
            const { error } = await post("storage.set", { scope: "instance", key, value: "x".repeat(1e6) });
            codes.push(error?.code);
        }
        return codes;
    }"""
    assert one.run(fill) == [None] * 5 + ["QUOTA_EXCEEDED"]

    for name in ("one", "two"):
        quiver.run("restart", name)
    assert one.context()["settings"]["values"] == {"own": "b", "shared": True}
    assert list(one.call("storage.get", {"scope": "instance", "key": "k"})["value"]) == ["z", "a"]
    assert [two.call("storage.get", {"scope": s, "key": "k"})["exists"] for s in ("instance", "package")] == [
        False,
        True,
    ]

    made = one.call("card.spawn", {"kind": "self", "title": "Child", "init": {"n": 1}, "connect": False})
    assert made == {"cardId": id_of(quiver, "Child")}
    assert made["cardId"] not in [peer["cardId"] for peer in one.call("ports.peers")]
    quiver.run("connect", "two-hand", "Child", "--allow", "--yes")
    context = json.loads(two.tools.text("one_drive", {"card": "Child"}))["answer"]
    assert (context["spawnInit"], context["instance"]["title"]) == ({"n": 1}, "Child")
    for _ in range(3):
        one.call("card.spawn", {"kind": "sticky"})
    assert one.error("card.spawn", {"kind": "sticky"})["code"] == "RATE_LIMITED"
    quiver.run("restart", "one")
    assert one.error("card.spawn", {"kind": "sticky"})["code"] == "QUOTA_EXCEEDED"
    assert "canvas.spawn" in quiver.card("Child")["grants"]
    quiver.run("revoke", "one", "canvas.spawn")
    assert "canvas.spawn" not in quiver.card("Child")["grants"]


def test_a_tool_is_checked_timed_logged_and_gone_with_its_arrow(quiver):
    schema = {**OBJECT, "properties": {"n": {"type": "integer"}}, "additionalProperties": False}
    tools = [
        {"name": "wait", "description": "The test answers.", "inputSchema": schema},
        {"name": "brief", "description": "Nobody answers.", "inputSchema": OBJECT, "timeoutMs": 1000},
    ]
    card, agent = Driver(quiver, "my-card", tools=tools), quiver.agent()
    assert agent.third_party.names() == []
    quiver.run("connect", "my-card", "agent", "--allow", "--yes")
    offered = {tool["name"]: tool for tool in agent.third_party.tools()}
    assert set(offered["my_card_wait"]["inputSchema"]["properties"]) == {"n", "card"}
    assert "/n" in agent.third_party.refused("my_card_wait", {"n": "one"})

    calling = agent.third_party.start("my_card_wait", {"n": 1, "card": "my-card"})
    card.call(
        "tools.respond", {"callId": card.wait_event("tools.call", args={"n": 1})["callId"], "error": "No."}
    )
    assert calling.result(TIMEOUT)["isError"]
    assert quiver.log(op="call", from_="agent", to="my-card", tool="wait", verdict="allow")
    assert quiver.log(op="reply", from_="my-card", to="agent")

    assert "in time" in agent.third_party.refused("my_card_brief")
    late = {"callId": card.wait_event("tools.call", tool="brief")["callId"]}
    assert card.events("tools.cancel") == [late] and card.error("tools.respond", late)["code"] == "NOT_FOUND"

    calling = agent.third_party.start("my_card_wait", {"n": 2})
    call = card.wait_event("tools.call", args={"n": 2})
    quiver.run("disconnect", "my-card", "agent")
    assert calling.result(TIMEOUT)["isError"] and agent.third_party.names() == []
    card.wait_event("tools.cancel", callId=call["callId"])


def test_a_call_waits_until_the_card_has_read_its_storage(quiver):
    script = """
    let count = -100;
    const slot = { scope: "instance", key: "n" };
    serve("count", async () => (await call("storage.set", { ...slot, value: ++count }), count));
    await connected;
    const early = (await post("theme.get")).error.code;
    await connect();
    for (let i = 0; i < 100; i++) await call("storage.get", { scope: "instance", key: "other" });
    if (early === "NOT_READY") count = (await call("storage.get", slot)).value ?? 0;
    """
    agent = quiver.agent()
    add_card(
        quiver, "slow", script, tools=[{"name": "count", "description": "Counts.", "inputSchema": OBJECT}]
    )
    quiver.run("connect", "agent", "slow", "--allow", "--yes")
    for count in "123":
        assert agent.third_party.text("slow_count") == count
        quiver.run("restart", "slow")


def test_two_cards_exchange_values_along_their_arrow_alone(quiver):
    inputs = [
        {"id": "md", "label": "Text", "type": "ns:markdown", "schema": {"maxLength": 40}},
        {
            "id": "ask",
            "label": "Ask",
            "type": "ns:trigger",
            "mode": "request",
            "response": {"type": "ns:number"},
        },
    ]
    a, b = (
        Driver(quiver, "aa", ports={"outputs": outputs(json="json", flag="boolean")}),
        Driver(quiver, "bb", ports={"inputs": inputs}),
    )
    value, kept = {"port": "json", "data": {"z": 1, "a": 2}}, {"from": a.id, "port": "json"}
    assert a.call("ports.emit", value) == {"delivered": 0}
    quiver.run("connect", "aa", "bb", "--yes")
    assert {peer["name"]: peer["direction"] for peer in b.events("ports.peersChanged")[-1]}[
        "aa"
    ] == "upstream"
    assert a.call("ports.emit", value) == {"delivered": 1}
    message = b.wait_event("ports.message")
    assert message.pop("at") and message == {
        "from": a.id,
        "fromKind": "custom",
        "output": "json",
        "input": "md",
        "type": "ns:markdown",
        "sourceType": "ns:json",
        "data": '```json\n{\n  "z": 1,\n  "a": 2\n}\n```',
    }
    assert quiver.log(op="call", from_="aa", to="bb", tool="port.message", verdict="allow")
    assert a.error("ports.emit", {"port": "json", "data": "text"})["code"] == "INVALID_PARAMS"
    assert a.error("ports.emit", {"port": "json", "data": ["x" * 300_000]})["code"] == "TOO_LARGE"
    assert a.call("ports.send", {"to": b.id, "port": "flag", "data": True}) == {"delivered": 0}
    long = {"port": "json", "data": ["x" * 40]}
    assert a.call("ports.emit", long) == {"delivered": 0}
    assert a.error("ports.send", {**long, "to": b.id})["code"] == "INVALID_PARAMS"
    quiver.run("restart", "aa")
    assert b.call("ports.read", kept)["data"] == long["data"]

    ask = {"to": b.id, "input": "ask", "data": {}}
    asking = a.start("ports.request", ask)
    wrong = {"requestId": b.wait_event("ports.request")["requestId"], "data": "no number"}
    assert b.error("ports.respond", wrong)["code"] == "INVALID_PARAMS"
    assert asking.result(TIMEOUT)["error"]["code"] == "INTERNAL"
    assert a.error("ports.request", {**ask, "timeoutMs": 100})["code"] == "TIMEOUT"

    asking = a.start("ports.request", {**ask, "data": None})
    b.wait_event("ports.request", data=None)
    quiver.run("disconnect", "aa", "bb")
    assert asking.result(TIMEOUT)["error"]["code"] == b.error("ports.read", kept)["code"] == "NOT_CONNECTED"
    assert a.call("ports.emit", value) == {"delivered": 0} and len(b.events("ports.message")) == 1
    assert "aa" not in [peer["name"] for peer in b.events("ports.peersChanged")[-1]]


def test_the_built_in_cards_have_ports(quiver):
    ports = {"inputs": [ANYTHING], "outputs": outputs(text="text", tasks="tasks", patch="task-patch")}
    card = Driver(quiver, "card", permissions=["cards.connected"], ports=ports)
    ids = {}
    for kind in ("note", "sticky", "todo", "kanban"):
        quiver.run("add", kind, kind)
        quiver.run("connect", "card", kind, "--yes")
        quiver.run("connect", kind, "card", "--yes")
        ids[kind] = id_of(quiver, kind)

    def send(to, port, data, **more):
        return card.call("ports.send", {"to": ids[to], "port": port, "data": data, **more})

    def read(kind, port):
        return card.call("ports.read", {"from": ids[kind], "port": port})["data"]

    assert [read("note", "text"), read("sticky", "title"), read("kanban", "tasks")] == ["", "", []]
    assert card.call("ports.emit", {"port": "text", "data": "- a\n- b"}) == {"delivered": 4}
    send("note", "tasks", [{"text": "c", "status": "done"}])
    assert (read("note", "text"), read("sticky", "title")) == ("- a\n- b\n- [x] c", "- a\n- b")
    send("note", "text", "new", input="replace")
    assert card.wait_event("ports.message", fromKind="note", data="new")["sourceType"] == "ns:markdown"
    for kind, port in (("todo", "items"), ("kanban", "tasks")):
        send(kind, "tasks", [{"text": "c", "status": "done"}])
        send(kind, "patch", {"ref": "a", "status": "done"})
        send(kind, "patch", {"ref": "2", "text": "B"})
        tasks = read(kind, port)
        assert {task["text"]: task["status"] for task in tasks} == {"a": "done", "B": "pending", "c": "done"}
        card.wait_event("ports.message", fromKind=kind, data=tasks)
        assert (
            card.error("ports.send", {"to": ids[kind], "port": "patch", "data": {"ref": "z"}})["code"]
            == "NOT_FOUND"
        )
    assert quiver.log(op="call", from_="card", to="note", tool="note_append")
    assert quiver.log(op="read", from_="note", to="card") and quiver.log(op="notice", from_="note", to="card")

    quiver.run("connect", "card", "sticky", "--read-only", "--yes")
    assert (
        card.error("ports.send", {"to": ids["sticky"], "port": "text", "data": "x"})["code"]
        == "NOT_CONNECTED"
    )
    quiver.run("revoke", "card", "cards.connected", "--yes")
    assert card.events("permissions.changed") == [
        [{"id": "cards.connected", "optional": False, "granted": False}]
    ]
    assert card.call("ports.emit", {"port": "text", "data": "x"}) == {"delivered": 0}
    assert card.error("ports.read", {"from": ids["note"], "port": "text"})["code"] == "PERMISSION_DENIED"
    # What the user points at a card reaches it without a permission.
    quiver.run("connect", "card-hand", "note")
    card.hand.builtin.text("note_write", {"text": "pushed"})
    card.wait_event("ports.message", data="pushed")


def test_a_card_watches_and_prompts_only_a_connected_agent(quiver):
    fake = FakeAgent(quiver).add()
    ports = {"inputs": [ANYTHING], "outputs": outputs(text="text")}
    card = Driver(quiver, "card", permissions=["agents.output", "agents.prompt", "usage.read"], ports=ports)
    agent = {"agentId": id_of(quiver, "fake")}
    card.call("events.subscribe", {"topics": ["agents.status", "agents.turn", "agents.changed"]})
    assert card.call("agents.list") == []
    assert card.error("agents.get", agent)["code"] == "NOT_FOUND"
    assert card.error("agents.prompt", {**agent, "text": "no"})["code"] == "NOT_CONNECTED"

    quiver.run("connect", "fake", "card", "--yes")
    assert "fake" in [one["name"] for one in card.wait_event("agents.changed")["agents"]]
    card.call("events.subscribe", {"topics": ["agents.output"], "agentIds": [agent["agentId"]]})
    for verdict, text in (("deny", "unwanted"), ("approve", "slow one")):
        prompting = card.start("agents.prompt", {**agent, "text": text})
        quiver.run(verdict, wait_until(lambda: quiver.json("approvals"))[0]["id"])
        response = prompting.result(TIMEOUT)
        assert verdict == "approve" or response["error"]["code"] == "USER_CANCELLED"
    assert response["result"] == {"delivered": "sent"} and fake.taken() == ["slow one"]

    quiver.run("connect", "fake", "card", "--allow", "--yes")
    assert "turnStartedAt" in card.call("agents.get", agent)
    assert card.error("agents.prompt", {**agent, "text": "no", "whenBusy": "fail"})["code"] == "BUSY"
    assert card.call("agents.prompt", {**agent, "text": "two"}) == {"delivered": "queued"}
    (fake.folder / "go").touch()
    card.wait_event("ports.message", output="reply", data="answer to two")
    assert card.call("agents.lastReply", agent)["text"] == "answer to two"
    news = [
        e["data"].get("status") or e["data"]["phase"]
        for e in card.seen
        if e["event"] in ("agents.status", "agents.turn")
    ]
    assert news == ["working", "start", "finished", "end"] * 2
    card.wait_event("ports.message", output="status", data={"type": "status", "data": {"status": "finished"}})
    wait_until(
        lambda: "done\n" in "".join(part["text"] for part in card.events("agents.output")), "its output"
    )
    assert "\x1b" not in "".join(part["text"] for part in card.events("agents.output"))
    usage = card.call("agents.usage", {**agent, "since": 0})
    assert (usage["prompts"], usage["timingComplete"]) == (2, False)
    assert 0 < usage["workingMs"] <= usage["elapsedMs"] == usage["lastFinishedAt"] - usage["firstPromptAt"]
    assert quiver.log(op="notice", from_="fake", to="card", tool="output")

    # A prompt that still waits goes with its arrow.
    assert card.call("agents.prompt", {**agent, "text": "draft", "submit": False}) == {
        "delivered": "inserted"
    }
    assert card.error("agents.prompt", {**agent, "text": "seventh"})["code"] == "RATE_LIMITED"
    quiver.run("connect", "card", "fake", "--allow", "--yes")
    assert card.call("ports.emit", {"port": "text", "data": "by port"}) == {"delivered": 1}
    fake.wait_held("draft")
    quiver.run("revoke", "card", "agents.read", "--yes")
    wait_until(lambda: not fake.activity()["waiting"], "the prompt to be withdrawn")
    heard = len(card.events("agents.output")), len(card.events("agents.status"))
    fake.user.press("Enter")
    wait_until(lambda: fake.taken() == ["slow one", "two", "draft"], "the draft to be sent")
    assert (len(card.events("agents.output")), len(card.events("agents.status"))) == heard


def test_a_card_works_a_connected_terminal(quiver):
    quiver.run("add", "terminal", "shell")
    ports = {"inputs": [ANYTHING], "outputs": outputs(text="text")}
    card = Driver(quiver, "card", permissions=["terminals.write", "agents.output"], ports=ports)
    shell = {"agentId": id_of(quiver, "shell")}
    quiver.run("connect", "card", "shell", "--yes")
    quiver.run("connect", "shell", "card", "--yes")

    def wait_exit(command, status):
        card.wait_event(
            "ports.message", data={"type": "exit", "data": {"command": command, "exitCode": status}}
        )

    assert card.call("ports.emit", {"port": "text", "data": "(exit 4)"}) == {"delivered": 1}
    wait_exit("(exit 4)", 4)
    card.call("terminals.write", {**shell, "text": "false", "submit": True})
    wait_exit("false", 1)
    assert not quiver.log(op="notice", tool="output")

    card.call("events.subscribe", {"topics": ["agents.output"], "agentIds": [shell["agentId"]]})
    assert card.call("terminals.run", {**shell, "command": "seq 30000"})["truncated"]
    wait_until(
        lambda: "\n30000\n" in "".join(part["text"] for part in card.events("agents.output")), "its output"
    )
    assert max(len(part["text"]) for part in card.events("agents.output")) <= 64 << 10
    card.call("events.unsubscribe", {"topics": ["agents.output"]})

    report = card.call("terminals.run", {**shell, "command": "sleep 600", "timeoutMs": 1000})
    assert (report["exitCode"], report["timedOut"]) == (None, True)
    assert card.error("terminals.run", {**shell, "command": "true", "timeoutMs": 1000})["code"] == "BUSY"
    wait_until(lambda: "sleep 600" in quiver.processes().values(), "the command to start")
    card.call("terminals.write", {**shell, "text": "\x03"})
    wait_exit("sleep 600", 130)
    assert (
        card.error("terminals.run", {"agentId": id_of(quiver, "card-hand"), "command": "x"})["code"]
        == "NOT_FOUND"
    )


def test_usage_is_that_of_connected_agents_and_a_spent_budget_stops_prompts(quiver):
    quiver.env["TZ"] = f"AAA{datetime.now(UTC).hour - 12:+d}"
    small_cli.install(quiver).rename(quiver.state / "adapters/claude-code.toml")
    used = {"input_tokens": 1000, "output_tokens": 200, "cache_read_input_tokens": 30}
    for name in ("near", "far"):
        quiver.run("add", "agent", name, "--cli", "claude-code", "--yes")
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        message = {"id": name, "model": "claude-haiku-4-5", "usage": used}
        line = {"type": "assistant", "sessionId": "s", "timestamp": now, "message": message}
        write(small_cli.home_of(quiver, name) / ".claude/projects/p/s.jsonl", json.dumps(line) + "\n")
    card = Driver(quiver, "card", permissions=["usage.read", "agents.prompt"])
    quiver.run("connect", "card", "near", "--allow", "--yes")
    near = {"agentId": id_of(quiver, "near"), "since": 0}

    usage = card.call("agents.usage", near)
    expected = {
        "requests": 1,
        "inputTokens": 1000,
        "cacheReadTokens": 30,
        "totalTokens": 1230,
        "costMicroUsd": 2003,
    }
    assert expected.items() <= usage.items() and usage["reasoningTokens"] is usage["firstPromptAt"] is None
    assert [request["outputTokens"] for request in card.call("agents.timeline", near)["requests"]] == [200]
    assert card.call("agents.usage", {**near, "until": 1})["requests"] == 0
    assert card.error("agents.usage", {**near, "since": 2, "until": 1})["code"] == "INVALID_PARAMS"
    assert card.error("agents.usage", {**near, "agentId": id_of(quiver, "far")})["code"] == "NOT_CONNECTED"
    assert quiver.log(op="usage.read", from_="near", to="card", verdict="allow")

    quiver.run("usage")
    summary = card.call("usage.summary", {"period": "today"})
    assert summary["totalCostMicroUsd"] == 2003 and "far" not in [row["name"] for row in summary["rows"]]
    span = datetime.fromisoformat(summary["to"]) - datetime.fromisoformat(summary["from"])
    assert span.total_seconds() / 3600 == pytest.approx(13, abs=1)
    quiver.run("budget", "--tokens", 1)
    assert card.error("agents.prompt", {"agentId": near["agentId"], "text": "go"})["code"] == "BUDGET_PAUSED"
