"""A disk that is really full: the state is on a small tmpfs, in a namespace of the test's own."""

import errno
import fcntl
import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import ECHO_SERVER, Agent, Quiver, wait_until
from support.community import Driver, package
from support.long_log import lengthen

MOUNT = 'mount -t tmpfs -o size=16m,mode=700 small "$0" && echo mounted && exec cat'


class Cramped(Quiver):
    def __init__(self, folder):
        super().__init__(folder)
        self.state.mkdir()
        own = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
        self.holder = subprocess.Popen(
            [*own, "sh", "-c", MOUNT, self.state], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"mounted\n"
        self.state = Path(f"/proc/{self.holder.pid}/root{self.state}")

    def command(self, *args):
        enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
        return [*enter, *super().command(*args)]

    def fill(self, leaving=0):
        # The index takes and gives back room while it is written, which this lock holds off.
        with ExitStack() as held:
            for log in self.state.glob("log"):
                folder = os.open(log, os.O_RDONLY)
                held.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
            # A kernel that cannot open the index deletes it, which would make room.
            for path in self.state.glob("log/index.db*"):
                path.unlink()
            with pytest.raises(OSError) as full, open(self.state / "filler", "ab", buffering=0) as filler:
                for _ in range(100):
                    filler.write(bytes(1 << 20))
        assert full.value.errno == errno.ENOSPC
        os.truncate(self.state / "filler", (self.state / "filler").stat().st_size - leaving)

    def make_room(self):
        (self.state / "filler").unlink()

    def arrows(self):
        return sorted(arrow["to"] for arrow in self.json("status")["arrows"])


@pytest.fixture
def quiver(tmp_path):
    cramped = Cramped(tmp_path)
    with cramped.holder, cramped:
        yield cramped


def until_the_log_is_full(client):
    """Its last page has room for a few more records. Returns how many calls were answered."""
    for answered in range(100):
        if "the log cannot be written" in str(client.call("note_read", {"card": "pad"})):
            return answered
    raise AssertionError("every call was answered")


@pytest.mark.parametrize("stop", ["kill", "down", None])
def test_flows_stop_removals_last_and_all_comes_back_with_room(quiver, agent, stop):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    for name in ("cut", "gone"):
        quiver.run("add", "note", name)
    for name in ("echo", "cut", "gone"):
        quiver.run("connect", "agent", name, "--allow")
    agent.builtin.text("note_write", {"card": "pad", "text": "kept"})

    quiver.fill()
    answered = until_the_log_is_full(agent.builtin)
    assert "No space left" in agent.third_party.refused("echo__echo", {"message": "x" * 5000})
    assert "free some space" in quiver.fails("add", "note", "more")
    assert "No space left" in quiver.json("status")["trouble"]
    assert "could not be stored" not in quiver.run("disconnect", "agent", "cut").stdout
    assert "could not be stored" not in quiver.run("rm", "gone").stdout

    if stop:
        quiver.kill_kernel() if stop == "kill" else quiver.run("down")
        quiver.wait_ended()
        quiver.fill()
        assert "cannot be written" in quiver.wait_card("echo", state="failed")["problem"]["reason"]
    assert quiver.arrows() == ["echo", "pad"]

    quiver.make_room()
    wait_until(lambda: quiver.log(op="kernel.gap"), "the log to go on by itself")
    assert quiver.json("status")["trouble"] is None and not list(quiver.state.glob("removed-*"))
    for name in ("echo", "agent"):
        quiver.wait_card(name, state="ready")
    agent = Agent(quiver, "agent")
    assert agent.third_party.text("echo__echo", {"message": "back"}) == "back"
    assert len(quiver.log(op="reply", tool="note_read")) == answered
    assert agent.builtin.text("note_read") == "kept"
    assert [record["about"] for record in quiver.log(op="arrow.remove")] == ["cut", "gone"]
    assert [record["to"] for record in quiver.log(op="card.remove")] == ["gone"]
    quiver.run("down")
    assert quiver.arrows() == ["echo", "pad"] and "gone" not in quiver.run("ls").stdout
    quiver.run("log", "verify")


def test_a_kernel_starts_on_a_full_disk_so_that_things_can_be_removed(quiver, agent):
    quiver.run("down")
    quiver.fill()
    quiver.run("disconnect", "agent", "pad")
    quiver.run("down")
    quiver.make_room()
    assert quiver.arrows() == [] and len(quiver.log(op="arrow.remove")) == 1
    quiver.run("log", "verify")


def test_a_write_that_does_not_fit_says_so_and_spoils_nothing(quiver):
    card, key = Driver(quiver, "tea"), {"scope": "instance", "key": "k"}
    card.call("storage.set", {**key, "value": "old"})
    quiver.run("add", "note", "pad")
    quiver.run("call", "pad", "note_write", '{"text": "old"}')
    package(quiver.cwd / "tea", "await connect();", files={"large.txt": "x" * 200_000}, version="2.0.0")

    quiver.fill(leaving=64 << 10)
    assert "No space left" in quiver.fails("update", "tea", "--yes")
    large = "({call}) => call('storage.set', {scope: 'instance', key: 'k', value: 'x'.repeat(500000)})"
    assert "disk is full" in card.run(large + ".catch((error) => error.message)")
    quiver.fill(leaving=64 << 10)
    assert "nothing was saved" in quiver.fails("call", "pad", "note_append", f'{{"text": "{"x" * 120_000}"}}')

    quiver.make_room()
    assert card.call("storage.get", key)["value"] == "old"
    assert quiver.run("call", "pad", "note_read").stdout == "old\n"
    quiver.run("update", "tea", "--yes")
    quiver.run("log", "verify")


@pytest.mark.parametrize("stop", ["kill", "down", None])
def test_a_backup_needs_no_room_in_the_state_and_keeps_what_was_removed(quiver, agent, make_quiver, stop):
    agent.builtin.text("note_write", {"text": "kept"})
    quiver.fill()
    until_the_log_is_full(agent.builtin)
    quiver.run("disconnect", "agent", "pad")
    if stop:
        quiver.kill_kernel() if stop == "kill" else quiver.run("down")
        quiver.wait_ended()
        quiver.fill()
    out = quiver.cwd / "state.tar"
    quiver.run("backup", out)
    assert list(quiver.cwd.iterdir()) == [out]

    other = make_quiver()
    other.run("restore", out)
    assert other.json("status")["arrows"] == [] and len(other.log(op="arrow.remove")) == 1
    assert other.run("call", "pad", "note_read").stdout == "kept\n"
    other.run("log", "verify")


def is_within(quiver, size):
    shown = quiver.run("--json", "log", "retention", check=False)
    return shown.returncode == 0 and json.loads(shown.stdout)["bytes"] <= size


def test_with_little_room_whole_files_are_pruned_first(quiver):
    lengthen(quiver, 4500, segment_bytes=1_000_000)
    quiver.run("up")
    quiver.fill(leaving=400 << 10)
    quiver.run("log", "retention", "--size", "1M", "--yes")
    wait_until(lambda: is_within(quiver, 1 << 20), "the pruning")
    assert len(quiver.log(op="log.prune")) == 2
    quiver.run("log", "verify")


def test_a_pruning_that_had_no_room_goes_on_once_there_is_some(quiver):
    quiver.run("log", "retention", "--size", "1M", "--yes")
    lengthen(quiver, 4500, segment_bytes=1_000_000)
    quiver.fill()
    wait_until(lambda: "not being pruned" in quiver.run("log", "retention", check=False).stderr, "a failure")
    # The chain does not need these.
    for content in sorted(quiver.state.glob("log/*.content"))[:-1]:
        content.unlink()
    wait_until(lambda: is_within(quiver, 1 << 20), "the pruning")
    quiver.run("log", "verify")
