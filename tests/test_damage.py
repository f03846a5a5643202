"""Damaged files in the state folder: all is as it was, or the damage is named."""

import json
import random
import shutil

import pytest

from support import ECHO_SERVER, Agent, wait_until, write
from support.community import Driver
from support.metered import add_metered, message, transcript
from support.packages import publish

PAGE = 4096
NOTE = "".join(f"line {n}\n" for n in range(1000))


def overwrite(data, page, filler):
    return data[: page * PAGE] + filler + data[(page + 1) * PAGE :]


def damages(data):
    """Each page overwritten, by turns with zeros and with noise, and the file cut short in three places."""
    for page in range(len(data) // PAGE):
        yield (
            f"page {page}",
            overwrite(data, page, random.Random(page).randbytes(PAGE) if page % 2 else bytes(PAGE)),
        )
    for size in (0, 50, len(data) // 2):
        yield f"cut to {size}", data[:size]


def canvas(quiver):
    status = quiver.json("status")
    return [(card["id"], card["name"]) for card in status["cards"]], status["arrows"]


def test_no_damage_to_the_database_passes_unnamed(quiver):
    for name in ("pad", "cut"):
        quiver.run("add", "note", name)
    quiver.run("call", "pad", "note_write", json.dumps({"text": NOTE}))
    quiver.agent()
    for words in (("connect", "pad"), ("connect", "cut"), ("disconnect", "cut")):
        quiver.run(words[0], "agent", words[1])
    before, database = canvas(quiver), quiver.state / "canvas.db"
    quiver.run("down")
    sound, outcomes = database.read_bytes(), set()
    edits = {"a name": (b'"name":"pad"', b'"name":"pod"'), "a line": (b"line 500", b"line 5OO")}
    for what, data in [*damages(sound), *((what, sound.replace(*edit)) for what, edit in edits.items())]:
        assert data != sound or "page" in what
        database.write_bytes(data)
        started = quiver.run("up", check=False)
        if started.returncode:
            assert "canvas.db" in started.stderr and "move it away" in started.stderr, what
            assert database.read_bytes() == data and not quiver.processes(), what
            outcomes.add("refused")
        else:
            assert canvas(quiver) == before, what
            read = quiver.run("call", "pad", "note_read", check=False)
            assert read.stdout.split() == NOTE.split() or "database is damaged" in read.stderr, what
            outcomes.add("unread" if read.returncode else "whole")
            quiver.run("down")
        for path in quiver.state.glob("canvas.db*"):
            path.unlink()
    assert outcomes == {"refused", "unread", "whole"}
    assert canvas(quiver) == before
    quiver.run("log", "verify")


def test_a_card_is_not_given_a_damaged_value(quiver):
    card, key = Driver(quiver, "tea"), {"scope": "instance", "key": "k"}
    card.call("storage.set", {**key, "value": "a stored value"})
    quiver.run("down")
    database = quiver.state / "canvas.db"
    database.write_bytes(database.read_bytes().replace(b"a stored value", b"a stared value"))
    card.hand = Agent(quiver, card.hand.name)
    assert "database is damaged" in card.error("storage.get", key)["message"]
    card.call("storage.set", {**key, "value": "new"})
    assert card.call("storage.get", key)["value"] == "new"


def test_a_damaged_index_changes_no_answer(quiver, agent):
    for n in range(400):
        agent.builtin.refused(f"tool{n}")
    quiver.run("disconnect", "agent", "pad")
    index, last = quiver.state / "log/index.db", quiver.json("status")["records"]

    def answers():
        return quiver.log("--denied", "--tool", "tool7"), quiver.json("ls", "--at", last)

    before = answers()
    wait_until(lambda: index.exists() and b"tool tool7" in index.read_bytes())
    quiver.run("down")
    for what, data in damages(index.read_bytes()):
        for path in index.parent.glob("index.db*"):
            path.unlink()
        index.write_bytes(data)
        assert answers() == before, what
        quiver.run("down")


@pytest.mark.parametrize("damage", ["zeros", "noise", "cut", "empty", "deleted"])
def test_a_damaged_log_is_named_and_brings_back_no_arrow(quiver, agent, damage):
    for n in range(40):
        agent.builtin.refused(f"tool{n}")
    quiver.run("disconnect", "agent", "pad")
    before = canvas(quiver)
    quiver.kill_kernel()
    quiver.wait_ended()
    [chain] = (quiver.state / "log").glob("*.jsonl")
    sound = chain.read_bytes()
    at = 0 if damage in ("empty", "deleted") else 2 * PAGE
    rest = len(sound) - at
    chain.write_bytes(
        sound[:at] + {"zeros": bytes(rest), "noise": random.Random(1).randbytes(rest)}.get(damage, b"")
    )
    if damage == "deleted":
        shutil.rmtree(chain.parent)

    assert canvas(quiver) == before
    assert quiver.json("log", "verify", check=False)["first_bad"] == sound[:at].count(b"\n") + 1
    quiver.run("add", "note", "later")
    assert quiver.log("--card", "later")[0]["seq"] > sound.count(b"\n")
    quiver.run("down")
    (quiver.state / "canvas.db").unlink()
    assert quiver.json("status")["arrows"] == []


def test_a_damaged_secrets_file_is_named_and_left_alone(quiver):
    quiver.run("add", "mcp", "echo", "--secret", "KEY", "--", *ECHO_SERVER, input="a-long-secret")
    token, path = quiver.agent().token, quiver.state / "secrets.json"
    quiver.run("down")
    sound = path.read_bytes()
    for data in (b"", sound[:-40], bytes(len(sound)), sound.replace(b'secret"', b"secret")):
        path.write_bytes(data)
        refusal = quiver.fails("status")
        assert "secrets.json" in refusal and "move it away" in refusal and "a-long-secret" not in refusal
        assert path.read_bytes() == data and not quiver.processes()
    path.unlink()
    assert Agent(quiver, "agent").token != token
    problem = wait_until(lambda: quiver.card("echo")["problem"])
    assert (
        "the secret KEY is no longer stored; give it again with `quiver secret echo KEY`" in problem["reason"]
    )
    quiver.run("secret", "echo", "KEY", input="a-long-secret")
    quiver.run("restart", "echo")
    assert quiver.card("echo")["state"] == "ready"


@pytest.mark.parametrize("is_removed", [False, True])
def test_damaged_usage_holds_its_own_budget_until_that_is_set_again(quiver, is_removed):
    for name, tokens in (("a", 700), ("b", 20)):
        home = add_metered(quiver, name)
        transcript(home, message("1", f"model-of-{name}", input_tokens=tokens))
        assert quiver.json("usage", name)["total"]["all"]["total_tokens"] == tokens
    shutil.rmtree(home / ".claude")
    quiver.run("workspace", "add", "other")
    for workspace in ("default", "other"):
        assert quiver.json("budget", "--tokens", 1000, "--workspace", workspace)["held"] is None
    if is_removed:
        quiver.run("rm", "a", "--yes")
    quiver.run("down")
    database = quiver.state / "canvas.db"
    database.write_bytes(database.read_bytes().replace(b"model-of-a", b"model-of-x"))

    counted = 20 if is_removed else 720
    for _ in range(2):
        budget = quiver.json("budget")
        assert "usage is damaged" in budget["held"] and "`quiver budget --tokens 1000`" in budget["held"]
        assert quiver.card("b")["held"] == budget["held"]
        assert quiver.json("budget", "--workspace", "other")["held"] is None
        quiver.run("down")
    assert quiver.json("budget", "--tokens", 1000)["held"] is None
    quiver.run("down")
    budget = quiver.json("budget")
    assert (budget["held"], budget["spent"]["total_tokens"]) == (None, counted)


def test_a_damaged_catalog_gives_the_right_answer_or_says_how_to_reset_it(quiver):
    publish(quiver, "test.example/weather")
    before, path = quiver.json("search", "mcp", "weather"), quiver.state / "catalog.db"
    assert "weather" in str(before)
    for what, data in damages(path.read_bytes()):
        write(path).write_bytes(data)
        done = quiver.run("--json", "search", "mcp", "weather", check=False)
        if done.returncode:
            assert "quiver catalog reset" in done.stderr, what
        elif json.loads(done.stdout) != before:
            assert "catalog sync" in done.stderr, what
    quiver.run("catalog", "reset", "--yes")
    publish(quiver, "test.example/weather")
    assert quiver.json("search", "mcp", "weather") == before
