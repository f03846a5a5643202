"""A card's whole process tree ends with the card and with the kernel, however and whenever they end."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support import TIMEOUT, wait_until
from support.probe import PROBE_SERVER, status, tree
from support.processes import is_alive

# Seconds after bubblewrap appears. The first few fall before and within its set-up.
MOMENTS = [0, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.015, 0.03, 0.06]


def add_server(quiver):
    """Returns the tree of a server whose helper has left its session and ignores polite signals."""
    quiver.run("add", "mcp", "box", "--", *PROBE_SERVER, "orphan")
    wait_until(lambda: "sleep 86400" in tree(quiver).values(), "the helper")
    return tree(quiver)


def spawner(quiver):
    return wait_until(lambda: [pid for pid, line in quiver.processes().items() if line.endswith("spawner")])[
        0
    ]


def wait_gone(pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"the end of {pids}")


@pytest.mark.parametrize("command", [("rm", "box"), ("restart", "box"), ("down",)])
def test_the_tree_is_gone_when_the_command_returns(quiver, command):
    before = add_server(quiver)
    quiver.run(*command)
    assert not [line for pid, line in before.items() if is_alive(pid)]


@pytest.mark.parametrize("victim", ["kernel", "spawner", "bwrap", "init", "host", "server"])
def test_the_tree_ends_when_any_part_is_killed(quiver, victim):
    before = add_server(quiver)
    card = quiver.card("box")
    pids = {
        "kernel": quiver.json("status")["pid"],
        "spawner": spawner(quiver),
        "bwrap": int(status(card["pid"])["PPid"]),
        "init": card["pid"],
        "host": card["host_pids"][0],
        "server": next(pid for pid, line in before.items() if "probe_server" in line),
    }
    os.kill(pids[victim], signal.SIGKILL)
    wait_gone([*before, *card["host_pids"], pids["bwrap"]])
    if victim == "kernel":
        quiver.wait_ended()
    wait_until(lambda: quiver.run("exec", "box", "--", "true", check=False).returncode == 0, "a new start")


@pytest.mark.parametrize("stopped", ["kernel", "spawner"])
def test_the_tree_does_not_depend_on_the_survivor(quiver, stopped):
    before = add_server(quiver)
    pids = {"kernel": quiver.json("status")["pid"], "spawner": spawner(quiver)}
    survivor = pids.pop(stopped)
    os.kill(survivor, signal.SIGSTOP)
    try:
        os.kill(pids.popitem()[1], signal.SIGKILL)
        wait_gone(before)
    finally:
        os.kill(survivor, signal.SIGKILL)


def new_child(parent, name, known):
    """Spins, since a start takes only milliseconds."""
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        for pid in {int(entry) for entry in os.listdir("/proc") if entry.isdigit()} - known:
            with suppress(OSError):
                if (
                    status(pid).get("PPid") == str(parent)
                    and name in Path(f"/proc/{pid}/cmdline").read_text()
                ):
                    return pid
    raise AssertionError(f"no {name} was started")


@pytest.mark.parametrize(
    "victims", [["kernel"], ["spawner"], ["kernel", "spawner"], ["bwrap"], ["host"]], ids="+".join
)
def test_nothing_is_left_of_a_start_that_is_cut_short(quiver, victims):
    for moment in MOMENTS:
        pids = {"kernel": quiver.json("status")["pid"], "spawner": spawner(quiver)}
        known = set(quiver.processes())
        adding = quiver.start("add", "mcp", "box", "--", *PROBE_SERVER, "orphan")
        awaited = "host" if "host" in victims else "bwrap"
        pids[awaited] = new_child(pids["spawner"], awaited, known)
        time.sleep(moment)
        for victim in victims:
            with suppress(ProcessLookupError):
                os.kill(pids[victim], signal.SIGKILL)
        adding.communicate(timeout=TIMEOUT)
        if "kernel" in victims:
            wait_until(lambda: not quiver.processes(), f"every process to end after {moment} s")
        wait_until(lambda: quiver.run("rm", "box", check=False).returncode == 0, "the card's removal")
        wait_until(
            lambda: all(line.endswith(("kernel", "spawner")) for line in quiver.processes().values()),
            f"the card's processes to end after {moment} s",
        )
