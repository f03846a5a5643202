"""More than one Quiver at a state folder: kernels that start at once, and other versions."""

import os
import select
import signal
import socket
import subprocess

import pytest

from support import TIMEOUT, in_background, write
from support.control_socket import connect, frame, hello


def test_of_eight_kernels_started_at_once_one_runs(quiver):
    quiver.run("add", "note", "pad")
    for _ in range(3):
        quiver.kill_kernel()
        quiver.wait_ended()
        kernels = [quiver.start("internal", "kernel") for _ in range(8)]
        said = {kernel: kernel.stdout.readline() for kernel in kernels}
        assert sorted(said.values()) == ["ready\n"] + ["taken\n"] * 7
        assert [kernel.pid for kernel in kernels if said[kernel] == "ready\n"] == [
            quiver.json("status")["pid"]
        ]
    assert len(quiver.log(op="kernel.start")) == 4
    quiver.run("log", "verify")
    quiver.run("down")


def test_deleting_the_lock_file_lets_no_second_kernel_in(quiver):
    quiver.run("add", "note", "pad")
    first = quiver.json("status")["pid"]
    os.kill(first, signal.SIGSTOP)
    try:
        for name in ("kernel.lock", "kernel.sock"):
            (quiver.state / name).unlink()
        assert quiver.start("internal", "kernel").stdout.readline() == "taken\n"
    finally:
        os.kill(first, signal.SIGCONT)
    assert quiver.json("status")["pid"] != first
    quiver.run("log", "verify")


@pytest.mark.parametrize("step", [-1, 1], ids=["older", "newer"])
def test_a_client_of_another_version_is_told_ours_and_not_heard(quiver, agent, step):
    before = quiver.json("status")
    with connect(quiver) as client:
        ours = client.recv(1000)
        assert before["version"].encode() in ours
        client.sendall(hello(ours[9] + step, "7.7.7", os.getpid()))
        assert client.recv(1000) == b""
    with connect(quiver) as client:
        client.recv(1000)
        client.sendall(hello(ours[9], "7.7.7", os.getpid()))
        assert not select.select([client], [], [], 0.2)[0], "a client of our protocol was turned away"
        client.sendall(frame(b"\xff\x7f"))  # A request that only a later version has.
        assert client.recv(1000) == b""
    after = quiver.json("status")
    assert [after[key] for key in ("pid", "records", "arrows")] == [
        before[key] for key in ("pid", "records", "arrows")
    ]


@pytest.mark.parametrize("step", [-1, 1], ids=["older", "newer"])
def test_a_kernel_of_another_version_is_named_and_can_be_stopped(quiver, step):
    quiver.run("add", "note", "pad")
    with connect(quiver) as client:
        protocol = client.recv(1000)[9] + step
    quiver.run("down")
    # Any process of the test's can stand for that kernel's.
    other, heard = subprocess.Popen(["cat"], stdin=subprocess.PIPE), []
    with other, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(quiver.state / "kernel.sock"))
        listener.listen()

        def serve():
            while True:
                with listener.accept()[0] as client:
                    client.sendall(hello(protocol, "7.7.7", other.pid))
                    heard.append(client.makefile("rb").read())

        in_background(serve)
        refusal = quiver.fails("rm", "pad")
        assert "Quiver 7.7.7" in refusal and "quiver down" in refusal and other.poll() is None
        quiver.run("down")
        listener.shutdown(socket.SHUT_RDWR)
        assert other.wait(TIMEOUT) == -signal.SIGTERM
    assert heard and [len(said) for said in heard] == [9 + said[0] for said in heard], (
        "more than a greeting was sent"
    )
    assert quiver.card("pad")["kind"] == "note"


def test_a_running_kernel_keeps_to_its_own_version_when_the_program_is_replaced(quiver):
    ours, quiver.binary = quiver.binary, str(quiver.home / "quiver")
    os.link(ours, quiver.binary)
    quiver.run("up")
    write(quiver.home / "new", "#!/bin/sh\nexit 7\n").rename(quiver.binary)
    quiver.binary = ours
    assert quiver.agent().builtin.hello["serverInfo"]["version"] == quiver.json("status")["version"]
