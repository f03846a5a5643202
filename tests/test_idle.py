"""Quiver's own processes give back their memory after work, and then sleep."""

import time

from support import ECHO_SERVER, wait_until
from support.probe import status


def test_after_large_calls_the_kernel_and_the_hosts_shrink_and_then_do_not_wake(quiver):
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    agent = quiver.agent()
    quiver.run("connect", "agent", "echo", "--allow")
    assert agent.third_party.text("echo__echo", {"message": "small"}) == "small"
    now = quiver.json("status")
    pids = [now["pid"], *(pid for card in now["cards"] for pid in card["host_pids"])]
    assert len(pids) == 3

    def total(field):
        return sum(int(status(pid)[field].split()[0]) for pid in pids)

    before, large = total("RssAnon"), "x" * (4 << 20)
    for _ in range(3):
        assert agent.third_party.text("echo__echo", {"message": large}) == large
    wait_until(lambda: total("RssAnon") < before + 3072, "less than one message to be held")

    def sleeps():
        switches = total("voluntary_ctxt_switches")
        # Longer than the pause before memory is given back.
        time.sleep(2.5)
        return total("voluntary_ctxt_switches") == switches

    wait_until(sleeps, "a time without a wake-up")
