"""`quiver backup` and `restore`."""

import hashlib
import io
import json
import os
import resource
import signal
import subprocess
import tarfile
import threading

import pytest

from support import TIMEOUT, Agent, wait_until, write
from support.keyring import Desktop
from support.long_log import lengthen
from support.small_cli import home_of, install

SECRET = "open-sesame-4711"


def names(quiver):
    return [card["name"] for card in quiver.json("status")["cards"]]


def note(quiver):
    return quiver.run("call", "pad", "note_read").stdout.strip()


def files(folder):
    return sorted(path.name for path in folder.iterdir())


def repack(archive, edit):
    """Writes the archive again with other entries, and with a checksum that fits them."""
    with tarfile.open(archive) as old:
        entries = [(it, old.extractfile(it).read() if it.isreg() else b"") for it in old.getmembers()[:-1]]
    out, digest = io.BytesIO(), hashlib.sha256()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as new:
        for it, content in edit(entries):
            it.size = len(content)
            header = it.tobuf(tarfile.GNU_FORMAT)[-512:]
            path = it.name + "/" * it.isdir()
            digest.update(content + header + f"{path}\0{it.linkname}\0".encode())
            new.addfile(it, io.BytesIO(content))
        seal = tarfile.TarInfo("quiver-backup.sha256")
        seal.size = 64
        new.addfile(seal, io.BytesIO(digest.hexdigest().encode()))
    return out.getvalue()


def entry(name, kind=tarfile.REGTYPE, target=""):
    it = tarfile.TarInfo(name)
    it.type, it.linkname = kind, str(target)
    return it, b"planted" if kind == tarfile.REGTYPE else b""


def editing(name, edit):
    return lambda entries: [
        (it, edit(content) if it.name.endswith(name) else content) for it, content in entries
    ]


@pytest.fixture
def archive(quiver, agent):
    agent.builtin.text("note_write", {"text": "then"})
    quiver.run("backup", "state.tar")
    return quiver.cwd / "state.tar"


def test_a_busy_state_comes_back_whole_somewhere_else(quiver, make_quiver):
    lengthen(quiver, 3000)
    quiver.run("add", "note", "pad")
    quiver.run("add", "terminal", "shell")
    skill = write(quiver.cwd / "tips/SKILL.md", "---\nname: tips\ndescription: Tips.\n---\nBe brief.\n")
    quiver.run("add", "skill", "tips", skill.parent, "--yes")
    agent = quiver.agent()
    for card in ("pad", "tips"):
        quiver.run("connect", "agent", card)
    quiver.run("log", "retention", "--size", "1M", "--yes")
    deep = "/".join(["d" * 90] * 3)
    quiver.sh(
        "shell",
        f"""cd; mkdir -p {deep}; printf '#!/bin/sh\\necho ran' > {deep}/run; chmod +x {deep}/run
        ln -s ./{deep}/. link; ln -s ./link/. short
        echo odd > "$(printf 'a\\377\\nb')"; mkfifo pipe; touch -d @1000000 old""",
    )
    write(quiver.state / "transcripts/7/one.jsonl", "{}\n")
    stop, written = threading.Event(), []

    def keep_writing():
        while not stop.is_set():
            agent.builtin.text("note_append", {"text": f"<{len(written)}>"})
            written.append(f"<{len(written)}>")

    agent.builtin.text("note_write", {"text": "start"})
    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        before = list(written)
        made = quiver.json("backup", "state.tar")
    finally:
        stop.set()
        writer.join()
    archive = quiver.cwd / "state.tar"
    assert (archive.stat().st_mode & 0o777, made["left_out"]) == (0o600, [])

    other = make_quiver()
    other.run("status")
    other.run("restore", archive)
    assert other.json("log", "verify", "--head", made["head"])["proven"] == "unpruned"
    assert names(other) == names(quiver)
    assert all(part in note(other) for part in ["start", *before])
    assert note(other).count("<") <= len(other.log("--op", "call", "--tool", "note_append"))
    assert [len(other.log("--op", op)) for op in ("backup", "restore")] == [1, 1]
    script = "cd; short/run; readlink link short; cat a?*b; stat -c %Y old"
    assert other.sh("shell", script).stdout.split() == ["ran", f"./{deep}/.", "./link/.", "odd", "1000000"]
    assert (other.state / "transcripts/7/one.jsonl").read_text() == "{}\n"
    quiver.run("down")
    other.run("restart", "agent")
    assert "Be brief" in Agent(other, "agent").builtin.text("skill_load", {"name": "tips"})


def test_secrets_and_logins_are_in_it_only_when_asked(quiver, make_quiver):
    install(quiver)
    quiver.run("add", "agent", "a", "--cli", "small")
    quiver.run("add", "terminal", "shell", "--secret", "KEY", input=SECRET)
    quiver.sh("a", "printf login-%s 0815 > ~/.small/auth.json")
    write(quiver.state / "logins/small/.small/auth.json", "login-0815")
    hidden = [SECRET, "login-0815", quiver.agent().token]
    assert "are not in it" in quiver.run("backup", "without.tar").stdout
    assert "unencrypted" in quiver.run("backup", "with.tar", "--with-secrets").stdout
    for name, expected in (("without.tar", False), ("with.tar", True)):
        assert [it.encode() in (quiver.cwd / name).read_bytes() for it in hidden] == [expected] * 3

    other = make_quiver()
    assert (
        "again, with `quiver secret CARD NAME`: shell"
        in other.run("restore", quiver.cwd / "without.tar").stdout
    )
    assert "it has KEY" in other.fails("secret", "shell", "KYE", input="another-one")
    other.run("secret", "shell", "KEY", input="another-one")
    other.run("restart", "shell")
    other.sh("shell", 'test "$KEY" = another-one')
    other.run("restore", quiver.cwd / "with.tar", "--yes")
    other.sh("shell", f'test "$KEY" = {SECRET}')


def test_a_restored_state_has_keyring_entries_of_its_own(quiver, make_quiver, tmp_path_factory):
    desktop, other, away = Desktop(quiver, tmp_path_factory.mktemp("d")), make_quiver(), make_quiver()
    desktop.start_keyring()
    for it in (quiver, other):
        it.env |= desktop.address
    quiver.run("add", "terminal", "shell", "--secret", "KEY", input=SECRET)
    archive = quiver.json("backup", "state.tar", "--with-secrets")["file"]

    def has(who, value):
        who.run("restart", "shell")
        who.sh("shell", f'test "$KEY" = {value}')

    other.run("restore", archive)
    assert not any(
        SECRET in path.read_text() for path in (it.state / "secrets.json" for it in (quiver, other))
    )
    has(other, SECRET)
    other.run("secret", "shell", "KEY", input="another-one")
    has(quiver, SECRET)
    other.run("rm", "shell", "--yes")
    has(quiver, SECRET)

    assert "1 of its secrets" in away.run("restore", archive).stdout
    assert "quiver secret shell KEY" in wait_until(lambda: away.card("shell")["problem"])["reason"]
    desktop.call("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")
    said = other.fails("restore", archive, "--yes")
    assert "the keyring is locked" in said and "Nothing was changed" in said and names(other) == []


def scratch(folder):
    return list(folder.glob(".quiver-scratch-*"))


def half_restored(quiver, archive, **options):
    """A restore that has unpacked the database, and waits for the rest."""
    restore, data = quiver.start("restore", "-", "--yes", text=False, **options), archive.read_bytes()
    at = data.rindex(b"quiver-backup.sha256")
    restore.stdin.write(data[:at])
    restore.stdin.flush()
    wait_until(lambda: list(quiver.state.glob(".quiver-scratch-*/homes")), "the restore")
    return restore, data[at:]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_restore_leaves_nothing(quiver, archive, number):
    restore, _ = half_restored(quiver, archive, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    restore.send_signal(number)
    assert (restore.wait(TIMEOUT), scratch(quiver.state), note(quiver)) == (128 + number, [], "then")


def test_what_a_killed_command_left_is_swept_and_a_running_one_is_let_be(quiver, archive):
    restore, _ = half_restored(quiver, archive)
    restore.kill()
    restore.wait()
    quiver.run("down")
    assert scratch(quiver.state)
    quiver.run("up")
    assert not scratch(quiver.state)

    restore, rest = half_restored(
        quiver, archive, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    restore.send_signal(signal.SIGHUP)
    write(quiver.cwd / ".quiver-scratch-killed/backup.tar")
    quiver.run("down")
    quiver.run("backup", "next.tar")
    assert files(quiver.cwd) == ["next.tar", "state.tar"]
    restore.communicate(rest, TIMEOUT)
    assert (restore.returncode, scratch(quiver.state), note(quiver)) == (0, [], "then")


def test_what_a_card_plants_in_its_home_brings_nothing_of_the_user_s_along(quiver):
    private = write(quiver.home / "private/diary", "dear diary")
    quiver.run("add", "terminal", "shell")
    quiver.sh(
        "shell",
        f"""cd; ln -s {private} file; ln -s {private.parent} folder; ln -s ../../secrets.json up; mkfifo pipe
        truncate -s 100G hollow; echo x > shut; chmod 0 shut; mkdir -p {"d/" * 200}""",
    )
    assert (home_of(quiver, "shell") / "folder/diary").read_text() == "dear diary"
    left_out = " ".join(quiver.json("backup", "state.tar")["left_out"])
    assert all(
        it in left_out for it in ("hollow: it is a sparse file", "shut: Permission denied", "too deep")
    )
    assert b"dear diary" not in (quiver.cwd / "state.tar").read_bytes()
    quiver.run("restore", "state.tar", "--yes")
    assert (home_of(quiver, "shell") / "folder").readlink() == private.parent
    assert files(private.parent) == ["diary"]


def test_a_used_state_is_replaced_only_when_asked_and_is_kept(quiver, agent, archive):
    agent.builtin.text("note_write", {"text": "now"})
    quiver.run("add", "note", "later")
    pid = quiver.json("status")["pid"]
    assert "--yes" in quiver.fails("restore", archive)
    assert (quiver.json("status")["pid"], note(quiver)) == (pid, "now")
    earlier = quiver.json("restore", archive, "--yes")["earlier"]
    assert not quiver.processes()
    assert (names(quiver), note(quiver)) == (["pad", "agent"], "then")
    quiver.run("down")
    quiver.env["QUIVER_HOME"] = earlier
    assert (names(quiver), note(quiver)) == (["pad", "agent", "later"], "now")


@pytest.mark.parametrize("steps", [0, 1, 3, 4])
def test_a_restore_that_was_killed_ends_at_the_next_start(quiver, archive, make_quiver, steps):
    """Puts together the folder as it is after so many of the last steps."""
    other, ready = make_quiver(), quiver.state / ".quiver-restored"
    other.run("restore", archive)
    quiver.run("add", "note", "later")
    quiver.run("down")
    other.state.rename(ready)
    aside = ready / ".quiver-aside"
    aside.mkdir()
    moves = [(quiver.state / name, aside / name) for name in ("log", "canvas.db")]
    moves += [(aside, quiver.state / "before-restore-x"), (ready / "log", quiver.state / "log")]
    for source, target in moves[:steps]:
        source.rename(target)
    assert (names(quiver), note(quiver)) == (["pad", "agent"], "then")
    assert quiver.json("log", "verify")["ok"]
    [earlier] = quiver.state.glob("before-restore-*")
    assert {"log", "canvas.db"} <= set(files(earlier))


def test_a_bad_archive_is_refused_and_nothing_changes(quiver, archive):
    sound, outside = archive.read_bytes(), quiver.home
    assert b"then" in sound

    def adding(*more):
        return repack(archive, lambda entries: [*entries, entry("homes/9", tarfile.DIRTYPE), *more])

    def as_newer(label):
        return json.dumps({"format": json.loads(label)["format"] + 1}).encode()

    bad = [
        (b"", "not a backup"),
        (os.urandom(4096), "not a backup"),
        (sound[: len(sound) // 2], "cut short"),
        (sound[: sound.rindex(b"quiver-backup.sha256")], "cut short"),
        (sound.replace(b"then", b"than"), "checksum"),
        (repack(archive, editing("quiver-backup.json", as_newer)), "install a newer Quiver"),
        (repack(archive, editing("canvas.db", lambda db: db[:60] + b"\0\0\0\x63" + db[64:])), "newer Quiver"),
        (repack(archive, editing("canvas.db", lambda db: db[:4096] + bytes(len(db) - 4096))), "its database"),
        (repack(archive, editing(".jsonl", lambda log: log[: log.rindex(b'{"seq"')])), "ends early"),
        (
            repack(archive, editing(".jsonl", lambda log: log.replace(b"note_write", b"note_wrote"))),
            "log is bad",
        ),
        (adding(entry("homes/9/../../../planted")), "no such path"),
        (adding(entry(f"{outside}/planted")), "no such path"),
        (adding(entry("kernel.sock")), "no such path"),
        (adding(entry("homes/9/a", tarfile.SYMTYPE, outside), entry("homes/9/a/planted")), "no such path"),
        (adding(entry("homes/9/a", tarfile.SYMTYPE, outside / "planted"), entry("homes/9/a")), "exists"),
        (adding(entry("homes/8", tarfile.SYMTYPE, outside)), "no such kind"),
        (adding(entry("homes/9/a", tarfile.LNKTYPE, "canvas.db")), "no such kind"),
        (adding(entry("homes/9/a", tarfile.FIFOTYPE)), "no such kind"),
        (adding(entry("homes/9/" + "a" * 100_000)), "too long"),
    ]
    huge = tarfile.TarInfo("prices.toml")
    huge.size = 1 << 55
    bad.append((sound[: sound.rindex(b"quiver-backup.sha256")] + huge.tobuf(tarfile.GNU_FORMAT), "is free"))
    pid, before = quiver.json("status")["pid"], {*files(quiver.state), "restore.lock"}
    for content, why in bad:
        (quiver.cwd / "bad.tar").write_bytes(content)
        said = quiver.fails("restore", "bad.tar", "--yes")
        assert why in said
        assert "Nothing was changed" in said
        assert (set(files(quiver.state)), files(outside)) == (before, [])
    assert quiver.json("status")["pid"] == pid
    assert not list(quiver.state.parent.rglob("planted"))


def test_a_damaged_log_is_backed_up_with_a_warning_and_restored_only_when_asked(quiver, archive, make_quiver):
    [chain] = (quiver.state / "log").glob("*.jsonl")
    chain.write_text(chain.read_text().replace("note_write", "note_wrote"))
    assert "the log is damaged" in quiver.run("backup", "damaged.tar").stderr
    other = make_quiver()
    assert "--damaged-log" in other.fails("restore", quiver.cwd / "damaged.tar")
    other.run("restore", quiver.cwd / "damaged.tar", "--damaged-log")
    assert note(other) == "then"
    assert "is bad" in other.fails("log", "verify")


def test_the_file_may_be_a_pipe_and_is_never_lost_or_put_in_harm_s_way(quiver, archive, make_quiver):
    def run(who, *words, **options):
        return subprocess.run(
            who.command(*words), env=who.env, capture_output=True, timeout=TIMEOUT, **options
        )

    other = make_quiver()
    assert run(other, "restore", "-", input=run(quiver, "backup", "-", check=True).stdout).returncode == 0
    assert note(other) == "then"

    sound = archive.read_bytes()
    assert "exists already" in quiver.fails("backup", archive)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(sound) - 2048,) * 2)

    assert run(quiver, "backup", archive, "--yes", preexec_fn=limit, restore_signals=False).returncode == 1
    assert (archive.read_bytes(), files(quiver.cwd)) == (sound, ["state.tar"])
    quiver.run("backup", archive, "--yes")
    assert archive.read_bytes() != sound

    assert "<FILE>" in quiver.fails("backup")
    assert "check its folder" in quiver.fails("backup", "nowhere/state.tar")
    assert "not an ordinary file" in quiver.fails("backup", quiver.cwd)
    assert "inside Quiver's own folder" in quiver.fails("backup", quiver.state / "state.tar")
    assert "check the path" in quiver.fails("restore", "nothing.tar")
    assert "it is a folder" in quiver.fails("restore", quiver.cwd)
    quiver.run("add", "folder", "code", quiver.cwd, "--yes")
    assert "can be read through the card code" in quiver.fails("backup", "seen.tar")
