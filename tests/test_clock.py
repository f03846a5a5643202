"""The clock is set back for the installation alone: libfaketime reads its offset from a file."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from support import TIMEOUT, Agent, wait_until

HOUR = 3600


@pytest.fixture
def quiver(make_quiver):
    quiver = make_quiver()
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    quiver.env |= {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(quiver.home / "offset"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }
    set_clock(quiver, 0)
    return quiver


def set_clock(quiver, seconds):
    (quiver.home / "next").write_text(f"{seconds:+}\n")
    (quiver.home / "next").rename(quiver.home / "offset")


def stop(quiver, how):
    if how:
        quiver.kill_kernel() if how == "kill" else quiver.run("down")
        quiver.wait_ended()


def seconds(moment):
    return datetime.fromisoformat(moment).timestamp()


def excuse(quiver, agent, span):
    """Approves `note_read` for a time."""
    quiver.run("connect", "agent", "pad", "--ask")
    call = agent.builtin.start("note_read")
    [question] = wait_until(lambda: quiver.json("approvals"))
    quiver.run("approve", question["id"], "--for", span)
    assert not call.result(TIMEOUT).get("isError")


def is_asked(quiver):
    call = Agent(quiver, "agent").builtin.start("note_read", {"card": "pad"})
    wait_until(lambda: call.done() or quiver.json("approvals"))
    questions = quiver.json("approvals")
    for question in questions:
        quiver.run("deny", question["id"])
    assert bool(call.result(TIMEOUT).get("isError")) == bool(questions)
    return bool(questions)


@pytest.mark.parametrize("how", [None, "down"])
def test_an_hour_stays_an_hour(quiver, agent, how):
    excuse(quiver, agent, "1h")
    quiver.run("add", "note", "lent")
    quiver.run("connect", "agent", "lent", "--for", "1h")
    stop(quiver, how)
    set_clock(quiver, -24 * HOUR)
    assert not is_asked(quiver)
    quiver.run("down")

    set_clock(quiver, -23 * HOUR - 300)
    assert not is_asked(quiver) and len(quiver.json("status")["arrows"]) == 2
    set_clock(quiver, -23 * HOUR)
    assert is_asked(quiver) and [arrow["to"] for arrow in quiver.json("status")["arrows"]] == ["pad"]
    assert [record["reason"] for record in quiver.log(op="kernel.clock")] == [
        "the clock was set back by 86400 s"
    ]


@pytest.mark.parametrize("how", [None, "kill"])
def test_what_has_run_out_does_not_come_back(quiver, agent, how):
    excuse(quiver, agent, "1h")
    quiver.run("add", "note", "lent")
    quiver.run("connect", "agent", "lent", "--for", "1h")
    set_clock(quiver, 2 * HOUR)
    assert is_asked(quiver)
    stop(quiver, how)
    set_clock(quiver, 0)
    assert is_asked(quiver) and [arrow["to"] for arrow in quiver.json("status")["arrows"]] == ["pad"]


def test_time_that_passed_while_no_kernel_ran_is_not_given_again(quiver, agent):
    quiver.run("connect", "agent", "pad", "--for", "3s")
    stop(quiver, "kill")
    time.sleep(3)
    # Still after the last record, so the log alone shows nothing.
    set_clock(quiver, -2.5)
    assert quiver.json("status")["arrows"] == []


def test_after_a_reboot_with_the_clock_behind_the_log_every_time_is_up(quiver, agent):
    excuse(quiver, agent, "30d")
    quiver.run("add", "note", "lent")
    quiver.run("connect", "agent", "lent", "--for", "30d")
    quiver.run("down")
    with closing(sqlite3.connect(quiver.state / "canvas.db")) as db, db:
        # The reading of this boot, without which the next kernel is as one after another boot.
        assert "boot" in json.loads(
            db.execute("DELETE FROM slots WHERE card = 0 RETURNING value").fetchall()[0][0]
        )
    set_clock(quiver, -HOUR)
    assert is_asked(quiver) and [arrow["to"] for arrow in quiver.json("status")["arrows"]] == ["pad"]


def test_the_record_of_a_restore_hides_no_setback(quiver, agent):
    quiver.run("connect", "agent", "pad", "--for", "30d")
    with closing(sqlite3.connect(quiver.state / "canvas.db")) as db, db:
        # The backup is then as one from another boot.
        assert db.execute("DELETE FROM slots WHERE card = 0").rowcount == 1
    quiver.run("backup", "state.tar")
    quiver.run("down")
    set_clock(quiver, -HOUR)
    quiver.run("restore", "state.tar", "--yes")
    assert quiver.json("status")["arrows"] == []
    assert [len(quiver.log(op=op)) for op in ("restore", "kernel.clock")] == [1, 1]


def test_the_log_keeps_its_order_and_each_record_its_time(quiver, agent):
    # Enough on each side for the index to have blocks of both.
    for offset, word in ((0, "before"), (-24 * HOUR, "after")):
        set_clock(quiver, offset)
        for _ in range(250):
            agent.builtin.refused(word)
    records = quiver.log()
    assert [record["seq"] for record in records] == list(range(1, len(records) + 1))
    [at] = [n for n, record in enumerate(records) if record["op"] == "kernel.clock"]
    assert 23 * HOUR < seconds(records[at - 1]["time"]) - seconds(records[at]["time"]) <= 24 * HOUR
    assert quiver.log("--since", records[0]["time"]) == records[:at]
    assert quiver.log("--until", records[0]["time"]) == records[at:]
    assert quiver.log("--since", "1h") == records and quiver.log("--last", 1) == records[-1:]
    quiver.run("log", "verify")
