"""A community card's `fs.*`: one folder, by a permission and an arrow, served by a confined process."""

import os
from pathlib import Path

import pytest

from support import Quiver, wait_until, write
from support.community import Driver

READS = ("fs.stat", "fs.list", "fs.read", "fs.watch")
WRITES = {"fs.write": {"data": "x"}, "fs.mkdir": {}, "fs.trash": {}}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with Quiver(tmp_path_factory.mktemp("q")) as quiver:
        folder = write(quiver.cwd / "project/.git/config", "[core]\n").parents[1]
        yield quiver, folder, Driver(quiver, "filer", "--folder", folder, permissions=["fs.write"])


def code(card, method, path, **params):
    return card.error(method, {"path": path, **WRITES.get(method, {}), **params})["code"]


def servers(quiver):
    return [pid for pid, command in quiver.processes().items() if command.strip().endswith("internal files")]


def test_files_are_written_read_listed_and_trashed_and_each_step_is_logged(world):
    quiver, folder, card = world
    assert code(card, "fs.write", "a/b/c.txt") == "FS_ERROR"
    made = card.call("fs.write", {"path": "./a\\b/c.txt", "data": "привет", "createDirs": True})
    assert (folder / "a/b/c.txt").read_text() == "привет"
    assert made == card.call("fs.stat", {"path": "a/b/c.txt"})
    assert (made["path"], made["type"], made["size"]) == ("a/b/c.txt", "file", 12)
    part = card.call("fs.read", {"path": "a/b/c.txt", "maxBytes": 5})
    assert part == {"data": "пр", "encoding": "utf8", "size": 12, "truncated": True}
    assert card.call("fs.read", {"path": ".git/config"})["data"] == "[core]\n"

    (folder / "a/b/c.txt").chmod(0o750)
    card.call(
        "fs.write", {"path": "a/b/c.txt", "data": "AP8=", "encoding": "base64", "ifMtimeMs": made["mtimeMs"]}
    )
    assert (folder / "a/b/c.txt").stat().st_mode & 0o777 == 0o750
    assert card.call("fs.read", {"path": "a/b/c.txt", "encoding": "base64"})["data"] == "AP8="
    os.utime(folder / "a/b/c.txt", (5, 5))
    conflict = card.error("fs.write", {"path": "a/b/c.txt", "data": "", "ifMtimeMs": made["mtimeMs"]})
    assert (conflict["code"], conflict["data"]) == ("FS_ERROR", {"conflict": True, "mtimeMs": 5000})

    assert card.call("fs.mkdir", {"path": "a/z/y"})["type"] == "directory"
    listed = card.call("fs.list", {"path": "a/", "recursive": True})
    assert [entry["path"] for entry in listed["entries"]] == ["a/b", "a/b/c.txt", "a/z", "a/z/y"]
    assert (
        listed["entries"][1] == {"path": "a/b/c.txt", "type": "file", "size": 2} and not listed["truncated"]
    )
    assert card.call("fs.list", {"path": "a", "maxEntries": 1})["truncated"]
    assert not card.call("fs.list", {"path": "a", "maxEntries": 2})["truncated"]

    assert "result" not in card.post("fs.trash", {"path": "a/b"})
    assert [path.read_bytes() for path in folder.glob(".quiver-trash/*/a/b/c.txt")] == [b"\0\xff"]
    assert ".quiver-trash" not in str(card.call("fs.list", {"path": ""}))
    assert {code(card, method, "a/b") for method in (*READS, "fs.trash")} == {"NOT_FOUND"}
    (trashed, _) = quiver.log(op="fs.trash", from_="filer", to="project", verdict="allow", reason="a/b")
    assert quiver.log(op="fs.reply", from_="project", to="filer", follows=trashed["seq"])

    os.mkfifo(folder / "a/pipe")
    assert (
        code(card, "fs.read", "a/pipe")
        == code(card, "fs.read", "a")
        == code(card, "fs.write", "a")
        == "FS_ERROR"
    )
    big = "({post}) => post('fs.write', {path: 'big', data: 'x'.repeat(10 * 2 ** 20 + 1)})"
    assert card.run(big)["error"]["code"] == "TOO_LARGE"


def test_no_path_or_link_leads_out_of_the_folder_or_to_a_protected_file(world):
    quiver, folder, card = world
    outside = write(quiver.cwd / "outside/secret", "outside")
    orders = write(folder / "docs/CLAUDE.md", "mine")
    linked = write(folder / "docs/linked.md", "mine")
    links = {"out": outside.parent, "up": "../outside", "git": ".git", "alias": orders, "AGENTS.md": linked}
    for name, target in {**links, "new": "docs/.vscode", "fine": "docs"}.items():
        (folder / name).symlink_to(target)
    os.link(orders, folder / "hard")
    assert (folder / "out/secret").read_text() == (folder / "up/secret").read_text() == "outside"

    for path in (str(outside), "../outside/secret", "C:/x", "out/secret", "up/secret"):
        assert {code(card, method, path) for method in (*READS, *WRITES)} == {"FS_DENIED"}, path
    protected = (
        "docs/claude.MD",
        ".git/hooks/x",
        "git/x",
        "new/tasks.json",
        "docs/linked.md",
        ".quiver-trash/x",
    )
    for path in (*protected, ".github/workflows/x.yml"):
        assert {code(card, method, path) for method in WRITES} == {"FS_DENIED"}, path
    assert (
        code(card, "fs.write", "alias")
        == code(card, "fs.trash", "docs")
        == code(card, "fs.trash", "")
        == "FS_DENIED"
    )
    card.call("fs.write", {"path": "hard", "data": "theirs"})
    card.call("fs.write", {"path": "fine/own.md", "data": "theirs"})
    assert (orders.read_text(), linked.read_text(), outside.read_text()) == ("mine", "mine", "outside")
    assert (folder / "docs/own.md").read_text() == "theirs"
    assert "out" not in [entry["path"] for entry in card.call("fs.list", {"path": "."})["entries"]]
    assert quiver.log(op="fs.write", from_="filer", verdict="deny")

    (server,) = servers(quiver)
    mounts = Path(f"/proc/{server}/mountinfo").read_text()
    assert f" {folder} " in mounts and str(outside.parent) not in mounts and f" {quiver.cwd} " not in mounts


def test_a_watch_tells_of_changes_until_it_is_ended(world):
    _, folder, card = world
    write(folder / "w/file", "1")
    deep = card.call("fs.watch", {"path": "w", "recursive": True})["watchId"]
    flat = card.call("fs.watch", {"path": "w"})["watchId"]
    one = card.call("fs.watch", {"path": "w/file"})["watchId"]
    write(folder / "w/new/deeper/x", "1")
    assert card.wait_event("fs.changed", watchId=deep, path="w/new/deeper/x")["type"] == "change"
    card.call("fs.unwatch", {"watchId": deep})
    write(folder / "w/new/deeper/y", "1")
    write(folder / "w/saved", "2").rename(folder / "w/file")
    card.wait_event("fs.changed", watchId=one, path="w/file")
    paths = lambda watch: {e["path"] for e in card.events("fs.changed") if e["watchId"] == watch}  # noqa: E731
    assert paths(one) == {"w/file"} and paths(flat) == {"w/new", "w/saved", "w/file"}
    assert "w/new/deeper/y" not in paths(deep)
    more = "({post}) => Promise.all([...Array(19)].map(() => post('fs.watch', {path: 'w'})))"
    assert [answer["error"]["code"] for answer in card.run(more) if not answer["ok"]] == ["QUOTA_EXCEEDED"]


def test_every_method_follows_the_permission_and_the_arrow_while_the_card_runs_on(quiver):
    first, second = (write(quiver.cwd / name / "file", name).parent for name in ("first", "second"))
    card = Driver(
        quiver, "filer", permissions=[{"id": id, "optional": True} for id in ("fs.read", "fs.write")]
    )
    assert {code(card, method, "file") for method in (*READS, *WRITES)} == {"PERMISSION_DENIED"}
    assert card.error("fs.unwatch", {"watchId": "w1"})["code"] == "PERMISSION_DENIED"

    quiver.run("grant", "filer", "fs.read", "--folder", first, "--yes")
    assert card.call("workspace.get")["path"] == str(first)
    watch = card.call("fs.watch", {"path": ""})["watchId"]
    assert {code(card, method, "file") for method in WRITES} == {"PERMISSION_DENIED"}
    (server,) = servers(quiver)
    assert f" {first} ro," in Path(f"/proc/{server}/mountinfo").read_text()

    quiver.run("grant", "filer", "fs.write", "--yes")
    card.call("fs.write", {"path": "file", "data": "written"})
    (server,) = servers(quiver)
    quiver.run("connect", "filer", "first", "--read-only", "--yes")
    assert server not in servers(quiver)
    assert {code(card, method, "file") for method in WRITES} == {"FS_DENIED"}
    assert card.call("fs.read", {"path": "file"})["data"] == "written"
    wait_until(
        lambda: write(first / "later") and "later" in str(card.events("fs.changed")), "the watch to go on"
    )

    quiver.run("disconnect", "filer", "first")
    assert not servers(quiver)
    write(first / "unseen")
    assert {code(card, method, "file") for method in (*READS, *WRITES)} == {"FS_DENIED"}
    assert "path" not in card.call("workspace.get")

    quiver.run("grant", "filer", "fs.read", "--folder", second, "--yes")
    assert card.call("workspace.get")["path"] == str(second)
    assert card.call("fs.read", {"path": "file"})["data"] == "second"
    wait_until(
        lambda: (
            write(second / "seen")
            and {"watchId": watch, "path": "seen", "type": "change"} in card.events("fs.changed")
        )
    )
    quiver.run("revoke", "filer", "fs.read", "fs.write")
    assert not servers(quiver) and code(card, "fs.read", "file") == "PERMISSION_DENIED"
    assert "unseen" not in str(card.events("fs.changed"))
    assert len(quiver.log(op="card.start", to="filer")) == 1
