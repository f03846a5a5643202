"""OpenSSH's own programs, outside Quiver: keys, an agent and a server."""

import os
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from .paths import ROOT, write
from .waiting import TIMEOUT, wait_until
from .web import free_port


def outside(quiver, *words):
    done = subprocess.run(
        list(map(str, words)), env=quiver.env, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def serve(quiver, *words):
    process = subprocess.Popen(list(map(str, words)), env=quiver.env, stdin=subprocess.DEVNULL)
    quiver.cleanup.callback(process.wait)
    quiver.cleanup.callback(process.kill)
    return process


def make_key(quiver, name, kind="ed25519"):
    outside(quiver, "ssh-keygen", "-q", "-t", kind, "-N", "", "-f", quiver.home / name)
    return public(quiver, name)


def public(quiver, name):
    return " ".join((quiver.home / f"{name}.pub").read_text().split()[:2])


def start_ssh_agent(quiver):
    """Makes it the user's. Call it before the kernel starts."""
    path = quiver.home / "a"
    process = serve(quiver, "ssh-agent", "-D", "-a", path)
    wait_until(path.exists, "the agent's socket")
    quiver.env["SSH_AUTH_SOCK"] = str(path)
    return process


def start_sshd(quiver):
    port, host_key = free_port(), make_key(quiver, "host")
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": quiver.home / "host",
        "AuthorizedKeysFile": quiver.home / "work.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "PidFile": "none",
    }
    # The account that runs the tests may have no shell, so this sshd gets a list of users of its own.
    users, groups = quiver.home / "passwd", quiver.home / "group"
    users.write_text(f"git:*:{os.getuid()}:{os.getgid()}::{quiver.home}:/bin/sh\n")
    groups.write_text(f"git:x:{os.getgid()}:\n")
    env = ("LD_PRELOAD=libnss_wrapper.so", f"NSS_WRAPPER_PASSWD={users}", f"NSS_WRAPPER_GROUP={groups}")
    serve(
        quiver,
        "env",
        *env,
        "/usr/sbin/sshd",
        "-De",
        "-f",
        "/dev/null",
        *(f"-o{k}={v}" for k, v in settings.items()),
    )

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_until(listens, "sshd")
    (quiver.home / ".ssh").mkdir()
    (quiver.home / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}\n")
    return port


def serve_ssh(quiver):
    """Puts an `ssh` on PATH for which `server` is this installation, and returns it."""
    key, port = make_key(quiver, "work"), start_sshd(quiver)
    # A session starts with none of the test's environment, and without the mark of its processes.
    variables = {
        "PATH": f"{Path(quiver.binary).parent}:{quiver.env['PATH']}",
        "QUIVER_HOME": quiver.state,
        "QUIVER_UI": ROOT / "ui/dist",
    }
    shell = quiver.mark.command("env", *(f"{name}={value}" for name, value in variables.items()), "sh", "-c")
    enter = write(quiver.home / "enter", f'#!/bin/sh\nexec {shlex.join(shell)} "$SSH_ORIGINAL_COMMAND"\n')
    write(quiver.home / "work.pub", f'command="{enter}" {key}\n')
    settings = write(
        quiver.home / ".ssh/config",
        f"""Host server
        HostName 127.0.0.1
        Port {port}
        User git
        IdentityFile {quiver.home / "work"}
        UserKnownHostsFile {quiver.home / ".ssh/known_hosts"}
        BatchMode yes
        ExitOnForwardFailure yes
        """,
    )
    ssh = write(quiver.home / "client/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {settings} "$@"\n')
    quiver.env["PATH"] = f"{ssh.parent}:{quiver.env['PATH']}"
    return str(ssh)
