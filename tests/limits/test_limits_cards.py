"""The limits on a community card's calls."""

import json
import os
import signal

import pytest

from support import small_cli, wait_until, write
from support.community import DRIVE, Driver, add_card
from support.limits import row

TASKS = {"id": "tasks", "label": "Tasks", "type": "ns:tasks"}


@pytest.fixture(scope="module")
def card(shared):
    folder = write(shared.cwd / "project/readme").parent
    permissions = ["fs.read", {"id": "network", "hosts": ["one.test"]}]
    return Driver(shared, "card", "--folder", folder, permissions=permissions, ports={"outputs": [TASKS]})


@row(
    "A fetch's address; its headers", "A file's path", "Tasks in one port value", "A key in a card's storage"
)
def test_parameters_past_a_limit_are_refused_with_it(quiver, card):
    def fetch(length=30, headers=0):
        return {
            "url": "https://other.test/".ljust(length, "x"),
            "headers": {f"h{n}": "" for n in range(headers)},
        }

    for method, most, params, under in [
        ("net.fetch", 8192, fetch, "HOST_NOT_ALLOWED"),
        ("net.fetch", 64, lambda n: fetch(headers=n), "HOST_NOT_ALLOWED"),
        ("fs.stat", 1024, lambda n: {"path": ("ab/" * n)[:n]}, "NOT_FOUND"),
        ("ports.emit", 200, lambda n: {"port": "tasks", "data": [{"text": "t"}] * n}, None),
        ("storage.get", 256, lambda n: {"scope": "instance", "key": "k" * n}, None),
    ]:
        assert card.post(method, params(most)).get("error", {}).get("code") == under, method
        error = card.error(method, params(most + 1))
        assert error["code"] == "INVALID_PARAMS" and str(most) in json.dumps(error), method


@row("A value's depth; its parts")
def test_a_value_has_only_so_many_parts(quiver, card):
    store = "({post}) => post('storage.set', {scope: 'instance', key: 'k', value: Array(%d).fill(0)})"
    assert card.run(store % 199_990)["ok"]
    assert "200000 values" in card.run(store % 200_000)["error"]["message"]


@row("Watches; the folders that they cover", "Untold changes")
def test_a_watch_covers_only_so_many_folders_and_sums_up_many_changes(quiver, card):
    top = quiver.cwd / "project"
    for number in range(4096):
        (top / f"wide/{number}").mkdir(parents=True)
    assert "4096 folders" in card.error("fs.watch", {"path": "wide", "recursive": True})["message"]
    (top / "watched").mkdir()
    card.call("fs.watch", {"path": "watched", "recursive": True})
    for number in range(2000):
        write(top / f"many/{number}")
    (top / "many").rename(top / "watched/many")
    card.wait_event("fs.changed", path="watched")
    assert len(card.events("fs.changed")) == 501


@row("Console lines")
def test_only_the_last_lines_of_the_console_are_kept(quiver, card):
    card.run("() => { for (let n = 0; n < 300; n++) console.log(n); console.log('x'.repeat(1e6)); }")
    lines = [line["text"] for line in json.loads(quiver.run("call", "card", "user.console").stdout)]
    assert lines[:-1] == [str(n) for n in range(101, 300)] and len(lines[-1]) <= 8003


@row("Requests in flight; a second", "Refusals by its host that are logged")
def test_a_flood_of_calls_is_turned_away_and_does_not_flood_the_log(quiver):
    card = Driver(quiver, "flood")
    many = "({post}) => Promise.all([...Array(%d)].map(async () => (await post(%s)).error?.code))"
    assert set(card.run(many % (200, "'agents.list', {}"))) == {"PERMISSION_DENIED"}
    wait_until(lambda: len(quiver.log("--denied", from_="flood")) >= 120, "the refusals")
    codes = card.run(many % (70, "'storage.usage', {scope: 'instance'}"))
    assert codes[:64] == [None] * 64 and set(codes[64:]) == {"RATE_LIMITED"}
    assert len(quiver.log("--denied", from_="flood")) == 120


LISTENER = """
let heard = "";
on("agents.output", ({ text }) => (heard += text));
serve("drive", async ({ agent }) => {
  if (agent) await call("events.subscribe", { topics: ["agents.output"], agentIds: [agent] });
  const numbers = (heard.match(/^[0-9]{999}$/gm) ?? []).map(Number);
  return { numbers, last: heard.slice(-1000) };
});
await connect();
"""


@row("Unsent output of an agent or terminal")
def test_a_listener_misses_what_is_printed_while_too_much_is_unsent(fresh):
    fresh.run("add", "terminal", "shell")
    add_card(fresh, "ear", LISTENER, permissions=["agents.output"], tools=[DRIVE])
    fresh.run("connect", "ear", "shell", "--yes")
    home, kernel = small_cli.home_of(fresh, "shell"), fresh.json("status")["pid"]

    def heard(**arguments):
        return json.loads(fresh.run("call", "ear", "drive", json.dumps(arguments)).stdout)

    def enter(line):
        fresh.run("call", "shell", "terminal_send_keys", json.dumps({"text": line, "keys": ["Enter"]}))

    def catch_up(word):
        wait_until(lambda: enter(f"echo {word}-$((6 * 7))") or f"{word}-42" in heard()["last"], word)

    heard(agent=home.name)
    catch_up("before")
    # While the kernel stands still, a few MiB fit on the way to it, and no more can be sent.
    enter("until [ -e ~/go ]; do sleep 0.1; done; seq -f %0999g 16000; touch ~/done")
    os.kill(kernel, signal.SIGSTOP)
    try:
        write(home / "go")
        wait_until((home / "done").exists, "the output's end")
    finally:
        os.kill(kernel, signal.SIGCONT)
    catch_up("after")
    numbers = heard()["numbers"]
    assert numbers[:1040] == list(range(1, 1041)) and len(numbers) < 12_000
