"""What a confined process is like from within: its calls, its init, its system files. And our own hosts."""

import getpass
import os
import platform
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support import ECHO_SERVER, PYTHON, write
from support.probe import OUTSIDE, Server, Terminal, grant, status, tree

# Harmless arguments, with which each call fails or does nothing outside. Numbers are for x86-64, then ARM.
CALLS = {
    "io_uring_enter": (426, 426, "-1, 0, 0, 0, 0, 0"),
    "keyctl": (250, 219, "9999"),
    "add_key": (248, 217, "0, 0, 0, 0, 0"),
    "ptrace": (101, 117, "2, os.getpid(), 0, 0"),
    "process_vm_readv": (310, 270, "os.getpid(), 0, 0, 0, 0, 0"),
    "pidfd_getfd": (438, 438, "-1, 0, 0"),
    "mount": (165, 40, "0, 0, 0, 0, 0"),
    "setns": (308, 268, "-1, 0"),
    "unshare a user namespace": (272, 97, "0x10000001"),
    "clone a user namespace": (56, 220, "0x10000200, 0, 0, 0, 0"),
    "TIOCSTI": (16, 29, "-1, 0x5412, 0"),
    "TIOCSTI with high bits": (16, 29, "-1, 1 << 32 | 0x5412, 0"),
    "TIOCLINUX": (16, 29, "-1, 0x541C, 0"),
}
# Each has a flag that Linux refuses before it looks at the rest.
SOCKETS = {
    "vsock": "40, 0x101, 0",
    "SCTP": "2, 0x101, 132",
    "MPTCP": "2, 0x101, 262",
    "audit": "16, 0x103, 9",
}


def test_dangerous_calls_are_refused(quiver):
    box, arm = Terminal(quiver), platform.machine() == "aarch64"
    attempts = {name: f"call({call[arm]}, {call[2]})" for name, call in CALLS.items()}
    attempts |= {name: f"call({(41, 198)[arm]}, {arguments})" for name, arguments in SOCKETS.items()}

    def refused(place):
        words = place.tries(*attempts.values()).split()
        return {name for name, word in zip(attempts, words, strict=True) if word == "EPERM"}

    assert refused(OUTSIDE) == set()
    assert refused(box) == set(attempts)
    clone3 = "call(435, 0, 0)"
    assert (OUTSIDE.tries(clone3), box.tries(clone3)) == ("EINVAL", "ENOSYS")


def test_the_init_is_out_of_its_programs_reach(quiver):
    box = Terminal(quiver)
    init = quiver.card("box")["pid"]
    for look in ("open('/proc/{}/environ')", "open('/proc/{}/mem')", "os.readlink('/proc/{}/fd/0')"):
        assert box.tries(look.format("self"), look.format(1)) == "ok EACCES"
    limit = "import resource; resource.prlimit({}, resource.RLIMIT_CORE, (0, 0))"
    assert box.tries(limit.format(0), limit.format(1)) == "ok EPERM"
    assert box.tries("for signal in range(1, 65): os.kill(1, signal)") == "ok"
    assert box.run("echo", "alive") == "alive\n"
    assert quiver.card("box")["pid"] == init


def test_a_program_starts_clean(quiver):
    box = Terminal(quiver)
    lines = box.run("cat", "/proc/self/status").splitlines()
    found = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    for field in ("SigBlk", "SigIgn", "CapPrm", "CapEff", "CapBnd"):
        assert int(found[field], 16) == 0, field
    assert (found["NoNewPrivs"], found["Seccomp"], found["NSsid"]) == ("1", "2", found["Pid"])
    assert box.run("sh", "-c", "ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    assert quiver.sh("box", "kill -TERM $$", check=False).returncode == 128 + 15
    assert "no-such-program" in quiver.fails("exec", "box", "--", "no-such-program")


def test_no_secret_is_in_an_argument_list(quiver):
    quiver.run("add", "terminal", "box", "--secret", "KEY", input="hunter2-hunter2\n")
    assert quiver.sh("box", 'test "${#KEY}" = 15').returncode == 0
    assert not [line for line in quiver.processes().values() if "hunter2" in line]


def test_the_programs_of_one_card_can_work_together(quiver):
    box = Terminal(quiver)
    grant(quiver, quiver.cwd)
    places = ["/tmp/s", "/run/quiver/home/s", "s", "\0s"]
    serve = f"import socket as s; all = [s.create_server(p, family=s.AF_UNIX) for p in {places}]"
    serve += "; web = s.create_server(('127.0.0.1', 80)); import os; print(os.getpid(), flush=True); input()"
    server = quiver.start("exec", "box", "--", PYTHON, "-c", serve)
    pid = int(server.stdout.readline())
    assert box.tries(*(f"socket(AF_UNIX).connect({place!r})" for place in places)) == "ok ok ok ok"
    assert box.tries("create_connection(('localhost', 80))", f"os.kill({pid}, 9)") == "ok ok"
    assert server.wait() == 128 + 9


def test_home_lasts_and_tmp_does_not(quiver):
    box = Server(quiver)
    assert box.writes("/run/quiver/home/kept", "/tmp/lost") == "ok ok"
    quiver.run("restart", "box")
    assert box.reads("/run/quiver/home/kept", "/tmp/lost") == "ok ENOENT"


def test_etc_has_what_tools_need_and_no_place_for_credentials(quiver):
    box = Terminal(quiver)
    script = """
        whoami; getent passwd "$(id -u)" | cut -d: -f6; getent hosts localhost >/dev/null
        echo 'int main(void) { return 0; }' | cc -x c -o /tmp/a - && /tmp/a
        git init -q /tmp/r; node -e 0; awk 'BEGIN {}'; psql --version >/dev/null; echo >/dev/stderr
        python3 -c 'import ssl; assert ssl.create_default_context().get_ca_certs()'
    """
    assert quiver.sh("box", script).stdout.split() == [getpass.getuser(), "/run/quiver/home"]
    risky = {
        "shadow",
        "gitconfig",
        "npmrc",
        "pip.conf",
        "environment",
        "ssh",
        "profile.d",
        "apt",
        "machine-id",
    }
    assert risky & set(os.listdir("/etc"))
    assert not risky & set(box.run("ls", "/etc").split())
    assert "private" not in box.run("ls", "/etc/ssl")
    assert len(box.run("cat", "/etc/passwd").splitlines()) == 2


def test_a_read_works_through_its_link_and_a_swapped_link_gains_nothing(quiver):
    real, secret = write(quiver.cwd / "v1/data"), write(quiver.home / "keys/data")
    link = quiver.cwd / "current"
    link.symlink_to("v1")
    box = Terminal(quiver, "box", "--read", link / "data")
    assert (box.reads(link / "data"), box.writes(link / "data")) == ("ok", "EROFS")
    real.unlink()
    real.symlink_to(secret)
    link.unlink()
    link.symlink_to(secret.parent)
    quiver.run("restart", "box")
    assert OUTSIDE.reads(link / "data", real, secret) == "ok ok ok"
    assert box.reads(link / "data", real, secret) == "ENOENT ENOENT ENOENT"


def test_a_bwrap_on_the_path_is_not_used(quiver):
    ran = quiver.cwd / "ran"
    write(quiver.cwd / "bwrap", f"#!/bin/sh\ntouch {ran}\n")
    quiver.env["PATH"] = f"{quiver.cwd}:{quiver.env['PATH']}"
    assert Terminal(quiver).run("echo", "up") == "up\n"
    assert not ran.exists()


def test_cards_still_start_after_the_binary_was_replaced(quiver):
    original = quiver.binary
    quiver.binary = shutil.copy(original, quiver.cwd)
    version = quiver.run("--version").stdout
    assert Terminal(quiver, "early").run("/run/quiver/bin/quiver", "--version") == version
    write(quiver.cwd / "new", "#!/bin/sh\nexit 1\n").replace(quiver.binary)
    quiver.binary = original
    assert Server(quiver).run("/run/quiver/bin/quiver", "--version") == version


def test_hosts_run_filtered_and_closed_to_other_processes(quiver):
    quiver.run("add", "mcp", "server", "--", *ECHO_SERVER)
    quiver.agent()
    Terminal(quiver)
    hosts = [pid for name in ("server", "agent", "box") for pid in quiver.card(name)["host_pids"]]
    assert len(hosts) >= 3
    for pid in hosts:
        assert (status(pid)["Seccomp"], status(pid)["NoNewPrivs"]) == ("2", "1")
    ours = [*hosts, quiver.json("status")["pid"]]
    _init, program, *_ = tree(quiver)
    assert OUTSIDE.reads(f"/proc/{program}/environ") == "ok"
    assert OUTSIDE.reads(*(f"/proc/{pid}/environ" for pid in ours)).split() == ["EACCES"] * len(ours)


# Runs inside the real binary as it exits, and names what it can still do.
LAST_WORDS = r"""
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#define TRY(name, call) if ((call) >= 0) write(2, " " name, sizeof name)
__attribute__((destructor)) static void last_words(void) {
  write(2, "can:", 4);
  TRY("read", open(getenv("TARGET"), O_RDONLY));
  TRY("write", open(getenv("TARGET"), O_WRONLY));
  TRY("resolve", open("/etc/hosts", O_RDONLY));
  TRY("tcp", socket(AF_INET, SOCK_STREAM, 0));
  TRY("unix", socket(AF_UNIX, SOCK_STREAM, 0));
  TRY("signal", kill(atoi(getenv("TESTER")), 0));
  pid_t child = fork();
  if (child == 0) _exit(0);
  TRY("fork", child);
  execle("/bin/sh", "sh", "-c", "echo ' exec' >&2", NULL, NULL);
}
"""


@pytest.mark.parametrize(("role", "allowed"), [("mcp", ""), ("agent", ""), ("net", "resolve tcp")])
def test_code_that_runs_in_a_host_can_do_only_what_the_role_needs(quiver, tmp_path: Path, role, allowed):
    library = tmp_path / "last_words.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-w", "-xc", "-o", library, "-"], input=LAST_WORDS, text=True, check=True
    )
    env = {"LD_PRELOAD": str(library), "TARGET": str(write(tmp_path / "file")), "TESTER": str(os.getpid())}

    def can(*arguments):
        link, kernel = socket.socketpair()
        kernel.close()
        with link:
            done = subprocess.run(
                [quiver.binary, *arguments], stdin=link, env=env, capture_output=True, text=True
            )
        return done.stderr.split("can:")[1].strip()

    assert can("--version") == "read write resolve tcp unix signal fork exec"
    assert can("internal", "host", role) == allowed
