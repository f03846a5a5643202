"""What a folder arrow gives: the folder at its real path, less its git folders and ignored `.env` files."""

import os
import shutil
import subprocess

import pytest

from support import wait_until, write
from support.probe import OUTSIDE, Terminal, grant


@pytest.fixture
def box(quiver):
    return Terminal(quiver)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def repository(folder, *options):
    write(folder / "tracked")
    git(folder, "init", *options)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def test_a_read_only_folder_allows_no_change_of_any_kind(quiver, box):
    file = write(quiver.cwd / "file", "text")
    grant(quiver, quiver.cwd, "--read-only")
    changes = [f"os.{change}" for change in ("chmod('file', 0o600)", "utime('file')", "truncate('file', 0)")]
    changes += ["os.mkdir('new')", "os.link('file', 'link')", "os.unlink('file')"]
    changes = [f"os.chdir('{quiver.cwd}'); {change}" for change in changes]
    assert box.reads(file) == "ok"
    assert box.tries(*changes).split() == ["EROFS"] * 6
    assert file.read_text() == "text"
    assert OUTSIDE.tries(*changes).split() == ["ok"] * 6


def test_the_inner_of_two_folders_decides(quiver, box):
    files = [write(quiver.cwd / path) for path in ("file", "a/locked/file", "a/locked/open/file")]
    grant(quiver, files[2].parent, name="inner")
    grant(quiver, files[0].parent, name="outer")
    grant(quiver, files[1].parent, "--read-only", name="middle")
    assert box.writes(*files) == "ok EROFS ok"
    assert box.tries(f"os.rename('{quiver.cwd}/a', '{quiver.cwd}/b')") == "EBUSY"


def test_every_git_folder_and_file_is_read_only(quiver, box):
    top, nested = repository(quiver.cwd), repository(quiver.cwd / "vendor/lib")
    git(top, "worktree", "add", "linked")
    guarded = [top / ".git/config", top / ".git/hooks/new", nested / ".git/config", top / "linked/.git"]
    grant(quiver, top)
    assert box.writes(top / "tracked", *guarded) == "ok EROFS EROFS EROFS EROFS"
    assert box.tries(f"os.rename('{top}/.git', '{top}/old')") == "EBUSY"
    assert " M tracked" in box.run("git", "-C", str(top), "status", "--short")
    shown = quiver.card("box")["confinement"]["read_only_git"]
    assert sorted(shown) == [str(folder / ".git") for folder in (top, top / "linked", nested)]
    assert OUTSIDE.writes(*guarded) == "ok ok ok ok"


def test_a_repository_cannot_be_moved_away_and_replaced(quiver, box):
    repository(quiver.cwd / "vendor/lib")
    grant(quiver, quiver.cwd)
    moves = [
        f"os.rename('{quiver.cwd}/{path}', '{quiver.cwd}/{path}-old')" for path in ("vendor/lib", "vendor")
    ]
    assert box.tries(*moves) == "EBUSY EBUSY"
    assert box.writes(quiver.cwd / "vendor/lib/tracked", quiver.cwd / "vendor/new") == "ok ok"
    assert OUTSIDE.tries(*moves) == "ok ok"


@pytest.mark.parametrize("mode", ["000", "100", "400"])
def test_closing_a_folder_does_not_get_it_past_the_search(quiver, box, mode):
    app = repository(quiver.cwd / "top/app")
    write(app / ".gitignore", ".env")
    secret = write(app / ".env", "TOKEN=1")
    grant(quiver, app.parent)
    quiver.cleanup.callback(app.chmod, 0o700)
    quiver.cleanup.callback(app.parent.chmod, 0o700)
    quiver.sh("box", f"chmod {mode} app")
    quiver.run("restart", "box")
    assert quiver.card("box")["confinement"]["masked"] == [str(app)]
    attempts = [f"os.chmod('{app}', 0o700)", f"open('{secret}')", f"open('{app}/.git/config', 'a')"]
    assert box.tries(*attempts) == "EROFS ENOENT ENOENT"
    assert OUTSIDE.tries(*attempts) == "ok ok ok"
    quiver.sh("box", f"chmod {mode} .")
    assert "cannot be listed" in quiver.fails("restart", "box")


def test_git_write_lets_a_card_commit(quiver, box):
    grant(quiver, repository(quiver.cwd), "--git-write")
    quiver.sh("box", "git -c user.name=A -c user.email=a@example.test commit --allow-empty -m Inside")
    assert "Inside" in OUTSIDE.run("git", "-C", str(quiver.cwd), "log")
    assert quiver.card("box")["confinement"]["read_only_git"] == []


@pytest.mark.parametrize(
    ("hashes", "index"),
    [
        ("sha1", "--index-version=2"),
        ("sha1", "--index-version=4"),
        ("sha1", "--split-index"),
        ("sha256", "--refresh"),
    ],
)
def test_only_env_files_that_git_ignores_are_masked(quiver, box, hashes, index):
    top = quiver.cwd
    masked = [".env", "app/.env.local", "private/.envrc"]
    plain = [".env.example", "app/.env.tracked", "other/.env", ".envoy", "node_modules/a/.env"]
    for name in masked + plain:
        write(top / name, "TOKEN=1")
    write(top / ".gitignore", ".env\n.env.*\n!.env.example\nprivate/\n")
    write(top / "other/.gitignore", "!.env\n")
    repository(top, f"--object-format={hashes}")
    git(top, "add", "--force", "app/.env.tracked")
    git(top, "rm", "--cached", ".envoy", "other/.env")
    git(top, "update-index", index)
    grant(quiver, top)
    assert quiver.sh("box", f"grep -l TOKEN {' '.join(masked + plain)}").stdout.split() == plain
    assert sorted(quiver.card("box")["confinement"]["masked"]) == sorted(str(top / name) for name in masked)
    assert box.writes(top / ".env") == "EROFS"
    assert box.run("git", "status", "--short") == OUTSIDE.run("git", "-C", str(top), "status", "--short")
    assert (top / ".env").read_text() == "TOKEN=1"


def test_a_search_that_is_cut_short_says_so(quiver, box):
    repository(quiver.cwd)
    write(quiver.cwd.joinpath(*"d" * 40, "file"))
    grant(quiver, quiver.cwd)
    assert any("cut short" in gap for gap in quiver.card("box")["confinement"]["gaps"])
    assert box.writes(quiver.cwd / ".git/config") == "EROFS"


def test_odd_git_files_neither_hang_a_start_nor_hide_a_file(quiver, box):
    top = repository(quiver.cwd)
    write(top / ".git/info/exclude", ".env")
    write(top / ".env", "TOKEN=1")
    os.mkfifo(top / ".gitignore")
    grant(quiver, top)
    assert quiver.card("box")["confinement"]["masked"] == [str(top / ".env")]
    write(top / ".git/index", "DIRC nonsense")
    quiver.run("restart", "box")
    held = quiver.card("box")["confinement"]
    assert held["masked"] == []
    assert any("index" in gap for gap in held["gaps"])


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("my project", "{home}/my project"),
        ("Проект 日本", "{home}/Проект 日本"),
        ("--bind\\ x", "{home}/--bind\\ x"),
        ("project", "~/project"),
        ("project", "{home}/project/"),
        ("project", "../home/./project"),
        ("project", "{home}/link"),
    ],
)
def test_a_folder_is_at_its_real_path_however_it_was_typed(quiver, box, real, typed):
    folder = write(quiver.home / real / "file").parent
    (quiver.home / "link").symlink_to(folder)
    grant(quiver, typed.format(home=quiver.home))
    assert quiver.sh("box", "echo made >new; pwd -P").stdout == f"{folder}\n"
    assert (folder / "new").read_text() == "made\n"


def swap_for_link(folder):
    folder.rename(folder.with_name("moved"))
    folder.symlink_to("moved")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (shutil.rmtree, "missing"),
        (lambda folder: folder.rename(folder.with_name("moved")), "missing"),
        (swap_for_link, "symbolic link"),
        (lambda folder: swap_for_link(folder.parent), "symbolic link"),
    ],
    ids=["deleted", "moved", "swapped", "parent swapped"],
)
def test_a_folder_that_is_no_longer_itself_stops_only_its_own_card(quiver, box, harm, cause):
    folder = write(quiver.cwd / "outer/project/file").parent
    other = Terminal(quiver, "other")
    grant(quiver, folder)
    pid = quiver.card("other")["pid"]
    harm(folder)
    complaint = quiver.fails("restart", "box")
    assert cause in complaint
    assert str(folder) in complaint
    assert cause in wait_until(lambda: quiver.card("box")["problem"])["reason"]
    assert (other.run("echo", "fine"), quiver.card("other")["pid"]) == ("fine\n", pid)
    quiver.run("rm", "folder")
    quiver.run("restart", "box")
    assert box.run("echo", "back") == "back\n"
