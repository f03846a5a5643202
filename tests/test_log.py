"""The log: its chain, its queries, and what the kernel does when it cannot be written."""

import hashlib
import json
import resource

import pytest

from support import ECHO_SERVER, TIMEOUT, in_background, wait_until


def chain_file(quiver):
    [path] = (quiver.state / "log").glob("*.jsonl")
    return path


def test_the_chain_can_be_checked_without_quiver(quiver, agent):
    agent.builtin.text("note_write", {"text": "x" * 10_000})
    agent.builtin.text("note_read")
    before = "0" * 64
    for seq, line in enumerate(chain_file(quiver).read_bytes().splitlines(), 1):
        record = json.loads(line)
        assert (record["seq"], record["prev"]) == (seq, before)
        before = hashlib.sha256(line[: line.rindex(b',"hash":"')]).hexdigest()
        assert record["hash"] == before
    assert quiver.json("log", "verify") == {
        "ok": True,
        "records": seq,
        "head": before,
        "first_bad": None,
        "problem": None,
        "pruned": None,
        "proven": None,
    }
    reply = quiver.log("--content")[-1]
    assert (reply["size"], reply["sha256"]) == (10_000, hashlib.sha256(b"x" * 10_000).hexdigest())
    assert reply["content"] == "x" * 4096


@pytest.mark.parametrize("damage", ["edit", "delete", "swap", "cut"])
def test_verify_names_the_first_bad_record(quiver, agent, damage):
    for _ in range(3):
        agent.builtin.refused("nothing")
    seq = quiver.log("--denied")[1]["seq"]
    quiver.run("down")
    lines = chain_file(quiver).read_text().splitlines(keepends=True)
    at = seq - 1
    lines[at:] = {
        "edit": [lines[at].replace('"deny"', '"allow"'), *lines[at + 1 :]],
        "delete": lines[at + 1 :],
        "swap": [lines[at + 1], lines[at], *lines[at + 2 :]],
        "cut": [],
    }[damage]
    chain_file(quiver).write_text("".join(lines))
    assert f"record {seq} is bad" in quiver.fails("log", "verify")
    assert quiver.json("log", "verify", check=False)["first_bad"] == seq
    assert agent.stdio.text("note_read") == ""


def test_follow_misses_nothing_and_filters_hold(quiver, agent):
    follower = quiver.start("--json", "log", "--follow", "--denied", "--card", "agent")
    other = quiver.agent("other")
    for n in range(200):
        agent.builtin.refused(f"tool{n}")
        agent.builtin.text("note_read")
        other.builtin.refused("note_read")
    seen = in_background(lambda: [json.loads(follower.stdout.readline())["tool"] for _ in range(200)])
    assert seen.result(TIMEOUT) == [f"tool{n}" for n in range(200)]
    quiver.run("rm", "agent")
    assert [r["tool"] for r in quiver.log("--card", "agent", "--denied", "--last", 2)] == [
        "tool198",
        "tool199",
    ]


def test_what_was_answered_is_in_the_log_after_a_kill(quiver, agent):
    for n in range(50):
        agent.builtin.text("note_append", {"text": str(n)})
    quiver.kill_kernel()
    quiver.wait_ended()
    assert len(quiver.log(op="reply")) == 50
    assert quiver.run("call", "pad", "note_read").stdout.split() == [str(n) for n in range(50)]
    quiver.run("log", "verify")


def test_after_a_crash_the_arrows_agree_with_the_log(quiver, agent):
    quiver.run("add", "note", "second")
    quiver.run("down")
    stale = {path: path.read_bytes() for path in quiver.state.glob("canvas.db*")}
    quiver.run("disconnect", "agent", "pad")
    quiver.run("connect", "agent", "second", "--read-only")
    quiver.kill_kernel()
    quiver.wait_ended()
    for path in quiver.state.glob("canvas.db*"):
        path.unlink()
    for path, content in stale.items():
        path.write_bytes(content)
    [arrow] = quiver.json("status")["arrows"]
    assert (arrow["to"], arrow["terms"]["read_only"]) == ("second", True)


def test_nothing_flows_unlogged_and_an_arrow_can_still_be_removed(quiver, agent):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    quiver.run("connect", "agent", "echo", "--allow")
    pid = quiver.json("status")["pid"]
    unlimited = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    # The next record fits only in part.
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (chain_file(quiver).stat().st_size + 40, unlimited[1]))

    assert "the log cannot be written" in agent.builtin.refused("note_write", {"text": "unlogged"})
    assert "the log cannot be written" in quiver.fails("add", "note", "more")
    assert "cannot be written" in quiver.json("status")["trouble"]
    assert "could not be stored" not in quiver.run("disconnect", "agent", "echo").stdout

    resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
    agent.third_party.refused("echo__echo", {"message": "x"})
    assert agent.builtin.text("note_read") == ""
    assert "could not be written" in quiver.log(op="arrow.remove")[0]["reason"]
    assert quiver.json("status")["trouble"] is None
    quiver.kill_kernel()
    quiver.wait_ended()
    assert [arrow["to"] for arrow in quiver.json("status")["arrows"]] == ["pad"]
    quiver.run("log", "verify")


def test_other_people_s_text_cannot_drive_the_terminal(quiver, agent):
    hostile = "\x1b]52;c;aGk=\x07\u009b2J\u202e\n    9  forged line"
    agent.builtin.refused(hostile)
    agent.builtin.text("note_write", {"text": hostile})
    agent.builtin.text("note_read")
    quiver.run("connect", "agent", "pad", "--ask")
    agent.builtin.start("note_write", {"text": hostile})
    wait_until(lambda: quiver.json("approvals"))
    for command in (
        ["log", "--content"],
        ["--json", "log", "--content"],
        ["approvals"],
        ["call", "pad", "note_read"],
    ):
        shown = quiver.run(*command).stdout
        assert "forged line" in shown and not set(shown) & set("\x1b\x07\u009b\u202e"), command
    assert "\n    9  forged" not in quiver.run("log", "--content").stdout
    assert quiver.log("--denied")[0]["tool"] == hostile
