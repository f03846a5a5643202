"""SIGKILL under load. scripts/faults runs the same with 200 kills."""

import json
import os
import signal

import pytest

from support import ECHO_SERVER, write
from support.community import Driver, package
from support.holdings import Sample, part, sample, trends
from support.storm import VICTIMS, Storm
from support.web import Web


def test_nothing_acknowledged_is_lost_and_nothing_is_left(quiver):
    storm = Storm(quiver, seed=1)
    storm.run(12)
    assert set(storm.kills) == set(VICTIMS) and storm.acknowledged and storm.cut


def test_at_no_record_of_an_update_does_a_version_have_the_other_s_hosts(quiver):
    def release(version):
        network = {"id": "network", "hosts": [f"v{version}.test"]}
        return package(quiver.cwd / "tea", "await connect();", version=version, permissions=[network])

    quiver.run("add", "card", "tea", release("1.0.0"), "--yes")
    before = quiver.json("status")["records"]
    release("2.0.0")
    quiver.run("update", "tea", "--yes")
    ops = [record["op"] for record in quiver.log("--after", before, to="tea") if record.get("change")]
    assert [op for op in ops if op != "tools.pin"] == ["arrow.remove", "card.change", "arrow.add"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stuck"])
def test_a_card_s_arrow_can_be_removed_when_its_net_host_fails_in_a_fetch(quiver, how):
    web = Web().start(quiver)
    card = Driver(quiver, "tea", "--port", web.port, permissions=["network.local"])
    card.call("net.fetch", {"url": f"http://127.0.0.1:{web.port}/events", "responseType": "stream"})
    [host] = [pid for pid, line in quiver.processes().items() if part(line) == "net-host"]
    os.kill(host, how)
    quiver.run("disconnect", "tea", f"port-{web.port}", timeout=30)
    assert host not in quiver.processes() and host not in quiver.card("tea")["host_pids"]
    assert len(quiver.log(op="tunnel.close")) == 1


def test_a_removal_that_was_cut_short_is_finished_and_other_files_are_spared(quiver):
    for name in ("gone", "stays"):
        quiver.run("add", "mcp", name, "--secret", "KEY", "--", *ECHO_SERVER, input=f"secret-of-{name}")
    gone, secrets = str(quiver.card("gone")["id"]), quiver.state / "secrets.json"
    before = json.loads(secrets.read_text())
    quiver.run("rm", "gone")
    quiver.kill_kernel()
    quiver.wait_ended()
    secrets.write_text(json.dumps(before))
    left, unknown = (write(quiver.state / "homes" / card / "work") for card in (gone, "999"))
    quiver.wait_card("stays", state="ready")
    assert not left.parent.exists() and unknown.exists()
    assert "secret-of-gone" not in secrets.read_text() and "secret-of-stays" in secrets.read_text()


def test_the_soak_sees_what_is_not_given_back(quiver):
    quiver.run("add", "note", "pad")
    samples = [sample(quiver)] * 2
    quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    grown = {(it.measure, it.owner) for it in trends(samples + [sample(quiver)] * 2) if not it.is_flat}
    assert {("descriptors", "kernel"), ("processes", "mcp-host"), ("files", "state")} <= grown
    warming = [Sample({("memory, KiB", "kernel"): size}) for size in (1000, 9000, 9900, 9100)]
    assert [it.is_flat for it in trends(warming)] == [True]
