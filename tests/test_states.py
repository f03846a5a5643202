"""What a release stored opens whole, and what its commands printed is still printed."""

import json
import shutil

import pytest

from support import ROOT, Agent

STATES = ROOT / "tests/states"


def assert_within(then, now, where):
    """An object may have gained fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where} has lost {key}"
            assert_within(value, now[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_within(value, now[index], f"{where}[{index}]")
    else:
        assert now == then, where


@pytest.mark.parametrize("name", ["1"])
def test_a_stored_state_opens_whole(quiver, name):
    shutil.copytree(STATES / name, quiver.state)
    record = json.loads((STATES / f"{name}.json").read_text())
    opened = quiver.log(op="kernel.start")[-1]["seq"]
    for card in ("keys", "store", "me", "shell"):
        quiver.wait_card(card, state="ready")
    for words, then in record["said"]:
        assert_within(then, quiver.json(*words), " ".join(words))

    me = Agent(quiver, "me")
    assert me.third_party.names() == ["keys__key"]
    assert me.third_party.text("keys__key") == "STORED-SECRET"
    assert me.builtin.text("note_read") == "# Plan\nчай, 茶"
    me.builtin.refused("note_write", {"text": "no"})
    assert "Boil water." in me.builtin.text("skill_load", {"name": "tea"})
    assert quiver.sh("shell", "cat ~/file; echo $COLOUR").stdout.split() == ["kept", "green"]
    assert "set-up command" in quiver.wait_card("held", state="failed")["problem"]["reason"]
    assert quiver.log("--card", "gone", op="card.remove")

    # Nothing had to be pinned, drawn or removed anew.
    assert any(it.get("change") for it in quiver.log("--before", opened))
    assert [it for it in quiver.log("--after", opened) if it.get("change")] == []
    assert "--discard" in quiver.fails("rm", "held", "--yes")
    quiver.run("log", "verify", "--head", record["head"])
