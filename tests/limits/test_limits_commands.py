"""The limits on what a command is given: its words, its standard input and its files."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from support import ECHO_SERVER, PYTHON, small_cli, write
from support.limits import CAP, GIB, KIB, MIB, NESTED, row, sparse
from support.packages import Mirror, install

ECHO = {"command": ECHO_SERVER[0], "args": ECHO_SERVER[1:]}


def test_the_cap_holds_every_process_and_bites(fresh):
    fresh.run("add", "terminal", "box")
    fresh.run("add", "mcp", "echo", "--", *ECHO_SERVER)
    assert len(fresh.processes()) >= 8
    for pid in fresh.processes():
        assert re.search(rf"Max data size +{CAP} ", Path(f"/proc/{pid}/limits").read_text())
    taking = fresh.run("exec", "box", "--", PYTHON, "-c", f"bytearray({CAP})", check=False)
    assert "MemoryError" in taking.stderr

    file = sparse(fresh.cwd / "canvas.toml")
    assert "64 MiB" in fresh.fails("apply", file)
    fresh.cap = 32 * MIB
    done = fresh.run("apply", file, check=False)
    assert "out of memory" in done.stderr or done.returncode == -signal.SIGABRT, done.stderr


@row("A card's or workspace's name", "An MCP server's name", "Hosts on one site")
@row("Commands of one card", "One command", "Methods, and paths, in the narrowing")
def test_words_are_taken_up_to_their_limit(quiver):
    def each(count, form):
        return [form.format(number) for number in range(count)]

    token = ["a.test", "--token"]
    for most, words, named in [
        (64, lambda n: ["add", "note", "n" * n], "64"),
        (64, lambda n: ["workspace", "add", "w" * n], "64"),
        (32, lambda n: ["add", "mcp", "s" * n, "--", *ECHO_SERVER], "up to 32"),
        (256, lambda n: ["add", "site", f"a{n}", *each(n, "h{}.test")], "256 hosts"),
        (32, lambda n: ["add", "command", f"b{n}", *each(n, "--run=r{}=true")], "32 commands"),
        (32, lambda n: ["add", "command", f"c{n}", "--run=a=true", *each(n, "--watch={}")], "32 watched"),
        (2048, lambda n: ["add", "command", f"d{n}", f"--run=a={'x' * n}"], "2048 bytes"),
        (32, lambda n: ["add", "site", f"e{n}", *token, *each(n, "--path=/p{}")], "32 methods or paths"),
        (512, lambda n: ["add", "site", f"f{n}", *token, "--path", "/".ljust(n, "p")], "512 bytes"),
    ]:
        quiver.run(*words(most), input="a token")
        for past in (most + 1, 2 * most):
            assert named in quiver.fails(*words(past), input="a token"), words(1)


@row("A secret's value")
def test_a_secret_has_a_least_and_a_most(quiver):
    def adding(name):
        return "add", "mcp", name, "--secret", "KEY", "--", *ECHO_SERVER

    quiver.run(*adding("least"), input="s3cr3t")
    quiver.run(*adding("most"), input="я/" * 2730 + "<>")
    for value in ("short", "x" * (8 * KIB + 1)):
        assert "8 KiB" in quiver.fails(*adding("bad"), input=value)
    assert "8 KiB" in quiver.endless(*adding("bad"))


@row("Standard input of `call`", "A file for `quiver put`")
def test_an_input_without_end_is_refused(quiver):
    quiver.run("add", "note", "pad")
    quiver.run("add", "agent", "cat", "--", "/bin/cat")
    for words in (["call", "pad", "note_write", "-"], ["send", "cat", "-"], ["put", "cat", "-"]):
        assert "16 MiB" in quiver.endless(*words), words
    assert "16 MiB" in quiver.fails("put", "cat", "/dev/zero")


@row("A file for `quiver apply`", "A file for `quiver import`", "A public key's file")
@row("A catalog of verified cards")
def test_a_huge_file_a_device_and_a_pipe_are_refused(quiver):
    os.mkfifo(pipe := quiver.cwd / "pipe.json")
    for words, most, named in [
        (["apply"], 64 * MIB, "64 MiB"),
        (["import"], 64 * MIB, "64 MiB"),
        (["add", "key", "key"], 64 * KIB, "64 KiB"),
        (["catalog", "add", "team"], 32 * MIB, "32 MiB"),
        (["catalog", "check"], 32 * MIB, "32 MiB"),
    ]:
        for size in (most + 1, 64 * GIB):
            assert named in quiver.fails(*words, sparse(quiver.cwd / "huge.json", size)), words
        for odd in ("/dev/zero", pipe):
            assert "not an ordinary file" in quiver.fails(*words, odd), words


@row("A file for `quiver import`", "Servers in one import")
def test_settings_to_import_have_a_depth_and_a_number(quiver):
    def importing(text):
        return "import", "--dry-run", write(quiver.cwd / "mcp.json", text)

    def nested(depth):
        return f'// mine\n{{"mcpServers": {{"a": {json.dumps(ECHO)}}}, "x": {"[" * depth}{"]" * depth}}}'

    def servers(count):
        return json.dumps({"mcpServers": {f"s{n}": {"url": f"https://h{n}.test/"} for n in range(count)}})

    quiver.run(*importing(nested(99)))
    for depth in (100, 100_000):
        assert "100 deep" in quiver.fails(*importing(nested(depth)))
    assert quiver.run(*importing(servers(500))).stdout.count("add mcp") == 500
    assert "500 servers" in quiver.fails(*importing(servers(501)))


@row("Depth of a TOML file")
def test_deep_toml_is_refused(quiver):
    for deep in (f"x = {NESTED}", "x" + ".x" * 100_000 + " = 1", "x = " + "{a=" * 100_000):
        file = write(quiver.cwd / "deep.toml", f"format = 1\n{deep}\n")
        assert "recurs" in quiver.fails("apply", file)
        assert "TOML" in quiver.fails("import", file)


@row("A project's `.mcp.json`")
def test_a_projects_servers_are_not_offered_past_a_limit(quiver):
    def servers(count):
        return json.dumps({"mcpServers": {f"s{n}": ECHO for n in range(count)}})

    def said(file):
        words = ["--in", file.parent, "--project-server", "absent", "--", "/bin/cat"]
        return quiver.fails("add", "agent", "coder", *words)

    file = write(quiver.cwd / "project/.mcp.json", servers(50))
    assert "not loaded" not in said(file)
    assert "more than 50 servers" in said(write(file, servers(51)))
    assert "100 deep" in said(write(file, NESTED))
    assert "1 MiB" in said(sparse(file))


@row("An adapter file")
def test_an_adapter_past_a_limit_is_disabled(quiver):
    folder = quiver.state / "adapters"
    write(folder / f"{'a' * 32}.toml", (small_cli.ADAPTER + "#").ljust(256 * KIB))
    write(folder / f"{'b' * 33}.toml", small_cli.ADAPTER)
    write(folder / "over.toml", (small_cli.ADAPTER + "#").ljust(256 * KIB + 1))
    sparse(folder / "huge.toml")
    errors = {cli["id"]: cli["error"] for cli in quiver.json("clis")}
    assert errors["a" * 32] is None and "up to 32" in errors["b" * 33]
    assert "256 KiB" in errors["over"] and "256 KiB" in errors["huge"]


@row("Interpreters and launchers", "What is read of a script")
def test_a_program_is_found_behind_so_many_scripts_of_any_size(quiver):
    script = sparse(quiver.cwd / "huge", start=f"#!/bin/sh\nexec {' '.join(ECHO_SERVER)}\n")
    quiver.run("add", "mcp", "huge", "--read", ECHO_SERVER[1], "--", script)
    loop = write(quiver.cwd / "node_modules/.bin/loop", '#!/bin/sh\nexec node "$basedir/loop" "$@"\n')
    assert "8 interpreters" in quiver.fails("add", "mcp", "loop", "--", loop)


@row("One answer from npm, pip or cargo")
def test_a_tool_that_answers_without_end_is_named(quiver):
    npm = write(quiver.home / "bin/npm", "#!/bin/sh\nexec yes\n")
    env = {"PATH": f"{npm.parent}:{quiver.env['PATH']}"}
    assert "`npm config" in quiver.fails("add", "site", "npm", "--ready", "npm", env=env)


def chain_of_libraries(folder, count):
    """Returns a program that needs a library, which needs the next, and so on."""

    def build(name, source, *options):
        words = ["cc", "-o", name, "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", *options, "-xc", "-"]
        subprocess.run(words, input=source, text=True, cwd=folder, check=True)
        return folder / name

    folder.mkdir()
    build(f"lib{count}.so", "", "-shared", "-nostdlib")
    link = build("link", "", "-shared", "-nostdlib", f"-l{count}").read_bytes()
    for number in range(1, count):
        needing = link.replace(b"lib%d.so" % count, b"lib%03d.so" % (number + 1))
        (folder / f"lib{number:03}.so").write_bytes(needing)
    return build("program", "int main() {}", "-l001")


@row("A native program's own libraries")
def test_a_program_is_given_only_so_many_libraries(quiver):
    fits, over = (chain_of_libraries(quiver.cwd / f"chain{count}", count) for count in (512, 513))

    def run(card, program, *options):
        quiver.run("add", "terminal", card, *options, "--", program, check=False)
        return quiver.run("exec", card, "--", program, check=False)

    assert run("fits", fits).returncode == 0
    assert "lib513.so: cannot open" in run("over", over).stderr
    assert run("helped", over, "--read", over.with_name("lib513.so")).returncode == 0

    # One program that names them all.
    words = ["cc", "-o", "wide", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-xc", "-"]
    words += [f"-l{number:03}" for number in range(1, 514)]
    subprocess.run(words, input="int main() {}", text=True, cwd=over.parent, check=True)
    assert "lib513.so: cannot open" in run("wide", over.with_name("wide")).stderr


@row("Lines of progress from one step")
def test_only_the_first_lines_of_an_installs_progress_are_shown(fresh):
    Mirror(fresh).configure(fresh).npm("telling", "1.0.0")
    talk = "[ $1 != install ] || seq -f 'added %g parts' 1500"
    npm = write(fresh.home / "bin/npm", f'#!/bin/sh\n{talk}\nexec /usr/bin/npm "$@"\n')
    said = install(fresh, "t", "--", "npx", "telling", env={"PATH": f"{npm.parent}:{fresh.env['PATH']}"})
    assert re.findall(r"added (\d+) parts", said) == [str(number) for number in range(1, 1001)]
    assert "installed telling 1.0.0" in said
