"""The limits on what runs in a sandbox, and on what it is given."""

import fcntl
import os
import pty
import socketserver
import struct
import subprocess
import termios

import pytest

from support import PYTHON, TIMEOUT, in_background, wait_until, write
from support.git_server import GIT_ENV
from support.limits import GIB, KIB, MIB, row, sparse
from support.ssh_agent import give_key
from support.web import Authority, Web, give_site, serve_every_name


@pytest.fixture(scope="module")
def shell(shared):
    shared.run("add", "terminal", "shell")
    agent = shared.agent()
    shared.run("connect", "agent", "shell")
    return agent.builtin


def python(quiver, script):
    return quiver.run("exec", "shell", "--", PYTHON, "-c", script).stdout


@row("Keys in one `terminal_send_keys`", "`timeout_seconds` of `terminal_run`")
def test_a_terminals_tools_take_up_to_their_limit(quiver, shell):
    shell.text("terminal_run", {"command": "true", "timeout_seconds": 3600})
    assert "3600" in shell.refused("terminal_run", {"command": "true", "timeout_seconds": 3601})
    shell.text("terminal_send_keys", {"keys": ["Left"] * 10})
    for count in (1001, 500_000):
        assert "1000 `keys`" in shell.refused("terminal_send_keys", {"keys": ["Left"] * count})


@row("Size")
def test_a_terminal_gets_the_nearest_size(quiver, shell):
    size = "stty size < /proc/$(pgrep -ox bash)/fd/0"
    for asked, given in [((9000, 9000), "300 1000"), ((1, 1), "2 2"), ((24, 80), "24 80")]:
        ours, theirs = pty.openpty()
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", *asked, 0, 0))
        viewer = quiver.start("attach", "shell", stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        drain = in_background(lambda ours=ours: all(iter(lambda: os.read(ours, 64 * KIB), b"")))
        wait_until(lambda given=given: quiver.sh("shell", size).stdout.strip() == given, given)
        viewer.kill()
        drain.exception(TIMEOUT)
        os.close(ours)


@row("Viewers of one terminal")
def test_a_terminal_has_only_so_many_viewers(quiver):
    quiver.run("add", "terminal", "watched")
    viewers = [quiver.start("attach", "watched", text=False) for _ in range(32)]
    assert all(viewer.stdout.read(1) for viewer in viewers)
    extra = quiver.start("attach", "watched")
    assert extra.wait(TIMEOUT) != 0 and "32 viewers" in extra.stderr.read()
    assert all(viewer.poll() is None for viewer in viewers)
    for viewer in viewers:
        viewer.kill()


@row("Input that the program has not read")
def test_answers_that_a_program_never_reads_are_dropped(quiver, shell):
    script = (
        "import os, select, tty; tty.setraw(0); os.write(1, bytes([27, 91, 54, 110]) * 100000); got = 0\n"
        "while select.select([0], [], [], 0.5)[0]: got += os.read(0, 65536).count(b'R')\n"
        "print('answers', got)"
    )
    said = shell.text("terminal_run", {"command": f'python3 -c "{script}"; stty sane'})
    assert 0 < int(said.rpartition("answers ")[2].split()[0]) < 100_000


@row("Output that `exec` reads after its command has exited")
def test_exec_ends_though_a_child_writes_without_end(quiver, shell):
    script = "yes & until grep -q '^wchar: [1-9]' /proc/$!/io; do sleep 0.01; done"
    assert quiver.sh("shell", script).stdout.startswith("y\n")


@row("The last output of an ended terminal or agent")
@pytest.mark.parametrize("width", [4, 70])
def test_of_a_program_that_ended_only_the_last_lines_are_shown(quiver, width):
    script = f"seq -f %0{width}g 1000; exit 3"
    quiver.run("add", "agent", f"ended{width}", "--", "/bin/sh", "-c", script, check=False)
    last = wait_until(lambda: quiver.card(f"ended{width}")["problem"], "its end")["stderr"]
    quiver.run("rm", f"ended{width}", "--yes")
    assert last.rstrip().endswith("1000") and len(last) <= 4 * KIB and 50 < len(last.splitlines()) <= 100


@row("Refused hosts of one card in `approvals`")
def test_only_so_many_refused_hosts_are_listed(quiver, shell):
    quiver.sh("shell", "curl -s 'http://h[1-40].test/' > /dev/null")
    assert len(quiver.log("--denied", op="tunnel.open", from_="shell")) == 40
    assert [it["to"] for it in quiver.json("approvals")] == [f"h{n}.test" for n in range(1, 33)]


@row("Method and path in the log", "A request's head")
def test_a_long_path_is_cut_in_the_log_and_too_many_headers_are_refused(quiver, shell):
    web = Web().start(quiver)
    give_site(quiver, f"127.0.0.1:{web.port}")
    curl = f"curl -so /dev/null -w '%{{http_code}}' --noproxy '' -x $http_proxy http://127.0.0.1:{web.port}/"
    assert quiver.sh("shell", curl + "p" * 5000).stdout == "200"
    [record] = quiver.log(op="tunnel.open", to="web")
    assert 190 < record["reason"].count("p") <= 200 and len(web.seen[0]["path"]) == 5001
    for count, status in [(90, "200"), (101, "431")]:
        assert quiver.sh("shell", curl + "".join(f" -H x{n}:1" for n in range(count))).stdout == status


@row("The head of an answer that the proxy reads")
def test_an_answer_with_too_long_a_head_is_refused(fresh):
    web = Web().start(fresh)
    fresh.run("add", "terminal", "shell")
    give_site(fresh, f"127.0.0.1:{web.port}")
    curl = f"curl -so /dev/null -w '%{{http_code}}' --noproxy '' -x $http_proxy http://127.0.0.1:{web.port}/"
    # The answer has the key twice.
    for size, status in [(31_000, "200"), (34_000, "502")]:
        assert fresh.sh("shell", f"{curl} -H x-key:{'k' * size}").stdout == status


@row("One file of trusted certificates")
def test_only_the_start_of_a_file_of_certificates_is_read(fresh):
    early, late = (Authority(fresh.cwd / name, "a.test").certificate.read_text() for name in "ab")
    fresh.env["SSL_CERT_FILE"] = str(sparse(fresh.cwd / "all.pem", start=early + "\n" * 4 * MIB + late))
    fresh.run("add", "terminal", "shell")
    inside = fresh.sh("shell", 'cat "$SSL_CERT_FILE"').stdout
    assert early in inside and late not in inside


SIGN = """
import os, socket, sys
def field(data): return len(data).to_bytes(4) + data
def ask(request):
    with socket.socket(socket.AF_UNIX) as agent:
        agent.connect(os.environ["SSH_AUTH_SOCK"])
        try: agent.sendall(request); return agent.makefile("rb").read(5)[4:].hex() or "closed"
        except OSError: return "closed"
def sign(size): return ask(field(bytes([13]) + field(%r) + field(bytes(size)) + bytes(4)))
"""


@row("One request to a sandbox's ssh-agent", "An answer of your ssh-agent", "A file of known hosts")
def test_a_key_is_used_within_its_limits(fresh):
    known = write(fresh.home / ".ssh/known_hosts", "#mine\n")
    agent = give_key(fresh)
    sign = SIGN % agent.key
    assert python(fresh, sign + "print(sign(63 << 10), sign(64 << 10), ask(bytes([255]) * 4))").split() == [
        "0e",
        "closed",
        "closed",
    ]
    agent.signature = (4 * GIB - 1).to_bytes(4)
    assert python(fresh, sign + "print(sign(1))") == "05\n"
    assert "#mine" in fresh.sh("shell", "cat /etc/ssh/ssh_known_hosts").stdout
    sparse(known, start="#mine\n")
    fresh.run("restart", "shell")
    assert "#mine" not in fresh.sh("shell", "cat /etc/ssh/ssh_known_hosts").stdout


CROWD = """
import os, select, socket
def ask():
    agent = socket.socket(socket.AF_UNIX)
    agent.connect(os.environ["SSH_AUTH_SOCK"])
    agent.sendall(bytes([0, 0, 0, 1, 11]))
    return agent
held = [agent for _ in range(512) if (agent := ask()).recv(1)]
extra = ask()
print(len(held), len(select.select([extra], [], [], 0.3)[0]))
held.pop(0).close()
print(len(extra.recv(1)))
"""


@row("Connections of one card to its agent")
def test_a_connection_to_the_agent_waits_for_a_place(fresh):
    give_key(fresh)
    assert python(fresh, CROWD).split() == ["512", "0", "1"]


@row("A socket's path inside")
def test_a_socket_whose_path_inside_is_too_long_does_not_appear(quiver, shell):
    name = "s" * (107 - len("/run/quiver/sockets//") - 64)
    for site, socket in [("a" * 64, name), ("b" * 64, name + "s")]:
        server = socketserver.UnixStreamServer(str(quiver.home / socket), socketserver.BaseRequestHandler)
        quiver.cleanup.callback(server.server_close)
        quiver.run("add", "site", site, "--socket", quiver.home / socket)
        quiver.run("connect", "shell", site, "--yes")
    assert (
        quiver.sh("shell", "ls /run/quiver/sockets/*/*").stdout == f"/run/quiver/sockets/{'a' * 64}/{name}\n"
    )
    assert "b" * 64 in " ".join(quiver.card("shell")["remarks"])


@row("A watched file")
def test_a_run_is_refused_when_a_watched_file_is_too_large(quiver, shell):
    file = sparse(quiver.cwd / "watched", 16 * MIB)
    quiver.run("add", "command", "stack", "--run=up=true", "--watch", file)
    quiver.run("connect", "agent", "stack", "--yes")
    shell.text("command_run", {"name": "up"})
    for size in (16 * MIB + 1, 64 * GIB):
        sparse(file, size)
        assert "16 MiB" in shell.refused("command_run", {"name": "up"})


@row("The ignore files of one repository")
def test_past_the_limit_of_ignore_rules_every_untracked_env_file_is_masked(quiver):
    top = quiver.cwd / "ruled"
    ignored, plain, tracked = (str(write(top / name)) for name in (".env", ".env.plain", ".env.tracked"))
    inner = str(write(top / "inner/.env.plain"))
    for words in (["init", "-q", "--template="], ["add", tracked]):
        subprocess.run(["git", *words], cwd=top, env=GIT_ENV, check=True)
    quiver.run("add", "terminal", "ruled", "--in", top, "--yes")

    def held():
        quiver.run("restart", "ruled")
        found = quiver.card("ruled")["confinement"]
        return set(found["masked"]), "4000 rules and wildcards, or 256 KiB" in " ".join(found["gaps"])

    rules = ".env\n" + "".join(f"*a{n}*\n" for n in range(1333))
    write(top / ".gitignore", rules)
    assert held() == ({ignored}, False)
    write(top / "inner/.gitignore", "more\n")
    assert held() == ({ignored, inner}, True)
    for past in (rules + "more\n", "".join(f"*a*{n}*b?\n" for n in range(20_000)), "#" * (256 * KIB + 1)):
        write(top / ".gitignore", past)
        assert held() == ({ignored, plain, inner}, True)
    sparse(top / ".gitignore")
    assert held() == ({ignored, plain, inner}, True)
    quiver.run("rm", "ruled", "--yes")


@row("A git index")
def test_a_folder_is_guarded_within_the_limits_and_says_where_not(quiver):
    top = quiver.cwd / "project"
    write(top / ".gitignore", ".env.early\n".ljust(256 * KIB, "#"))
    early, _ = write(top / ".env.early"), write(top / ".env.late")

    def git(*words, input=""):
        subprocess.run(["git", *words], cwd=top, env=GIT_ENV, input=input, text=True, check=True)

    def held(tracked):
        git(
            "update-index",
            "--index-info",
            input="".join(f"100644 {'1' * 40}\t{n}/.env\n" for n in range(tracked)),
        )
        quiver.run("restart", "guarded")
        return quiver.card("guarded")["confinement"]

    git("init", "-q", "--template=")
    quiver.run("add", "terminal", "guarded", "--in", top, "--yes")
    assert held(4095)["masked"] == [str(early)]
    past = held(4096)
    assert past["masked"] == [] and "git index" in " ".join(past["gaps"])
    quiver.run("rm", "guarded", "--yes")


@row("Symbolic links in one `--read` path")
def test_a_read_path_that_became_a_loop_is_left_out(quiver):
    link = quiver.cwd / "link"
    link.symlink_to(write(quiver.cwd / "data", "there"))
    quiver.run("add", "terminal", "reader", "--read", link)
    assert quiver.sh("reader", f"cat {link}").stdout == "there"
    link.unlink()
    link.symlink_to(link)
    quiver.run("restart", "reader")
    assert "No such file" in quiver.sh("reader", f"cat {link}", check=False).stderr


@row("A half-typed line")
def test_sh_gets_back_only_the_first_keys_of_a_half_typed_line(fresh):
    fresh.run("add", "terminal", "plain", "--", "dash")
    tools = fresh.agent().builtin
    fresh.run("connect", "agent", "plain")
    user = fresh.start("attach", "plain", stdout=subprocess.DEVNULL)

    def press(keys, shown):
        print(keys, end="", file=user.stdin, flush=True)
        wait_until(lambda: shown in tools.text("terminal_read"), shown)

    # Most are rubbed out again, so that the line stays under the limit that Linux has for one.
    start = "x\x7f" * 2000 + "echo $((6 * 7))-kept".rjust(95)
    assert len(start) == 4 * KIB - 1
    press(start, "kept")
    press("1", "kept1")
    press("2", "kept12")
    assert tools.text("terminal_run", {"command": "echo between"}).startswith("between\n")
    press("-end\r", "42-kept1-end")


@row("A refusal's text in the status line")
def test_a_long_refusal_is_whole_only_in_the_body(fresh):
    authority = Authority(fresh.home / "ca", "hub.test")
    serve_every_name(fresh, authority)
    fresh.run("add", "terminal", "shell")
    fresh.run("add", "site", "hub", "hub.test", "--token", input="a-made-up-token\n")
    for letters in ("a", "abc"):
        paths = [f"/{letter * 500}" for letter in letters]
        fresh.run("connect", "shell", "hub", "--yes", *(f"--path={path}" for path in paths))
        answer = fresh.sh("shell", "curl -sSi --suppress-connect-headers https://hub.test/other").stdout
        head, body = answer.strip().split("\n\n")
        status, *fields = head.splitlines()
        short = status.removeprefix("HTTP/1.1 403 ")
        assert f"Quiver-Reason: {short}" in fields and all(path in body for path in paths)
        # A head has only ASCII, so the mark of the cut is a question mark.
        assert short == (body if letters == "a" else body[:1000] + "?")
