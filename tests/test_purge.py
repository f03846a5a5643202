"""`quiver purge` removes all that is Quiver's, nothing else, and no work unseen."""

import json
import os
import shutil

import pytest

from support import ECHO_SERVER, write
from support.clones import Repo, commit
from support.keyring import Desktop
from support.small_cli import home_of, install
from support.tmux import Tmux

TEA = "---\nname: tea\ndescription: Makes tea.\n---\nBoil water.\n"
# Closed folders, a tree that is deeper than any path, and links to the granted folder.
MESS = """
import os, sys
os.chdir(os.environ["HOME"])
os.makedirs("1/closed/inner")
os.symlink(sys.argv[1], "1/closed/link")
os.chmod("1/closed", 0)
os.chmod("1", 0o500)
os.symlink(sys.argv[1], "link")
for _ in range(1100):
    os.mkdir("deep")
    os.chdir("deep")
"""


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.fixture
def repo(quiver):
    repo = Repo(quiver)
    repo.commit("shared.txt", "one\n")
    return repo


def test_everything_goes_after_a_question_and_the_log_can_be_kept(quiver, agent, make_quiver):
    mine = write(quiver.cwd / "granted/mine.txt", "mine")
    install(quiver)
    write(quiver.state / "logins/small/.small/auth.json", "a login")
    write(quiver.cwd / "tea/SKILL.md", TEA)
    quiver.run("add", "skill", "tea", "./tea", "--yes")
    quiver.run("add", "agent", "a", "--cli", "small")
    quiver.run("connect", "a", "tea", "--yes")
    quiver.run("add", "mcp", "echo", "--in", mine.parent, "--", *ECHO_SERVER)
    quiver.run("exec", "echo", "--", "/usr/bin/python3", "-c", MESS, mine.parent)
    quiver.run("search", "mcp", "anything", check=False)
    head, pid, home = quiver.json("log", "head")["head"], quiver.json("up")["pid"], tree(quiver.home)

    assert "--yes" in quiver.fails("purge")
    assert "every workspace" in quiver.fails("purge", "--yes", "--workspace", "default")
    for folder, cause in [("granted", "exists"), ("../state/x", "own folder"), ("no/such", "check its path")]:
        assert cause in quiver.fails("purge", "--yes", "--export-log", folder)
    assert quiver.json("up")["pid"] == pid

    report = quiver.json("purge", "--yes", "--export-log", "kept")
    assert (report["removed"], report["left"], report["log"]) == (True, [], str(quiver.cwd / "kept"))
    assert not quiver.state.exists() and quiver.processes() == {}
    assert mine.read_text() == "mine" and tree(quiver.home) == home
    last = max((quiver.cwd / "kept").glob("*.jsonl")).read_text().splitlines()[-1]
    assert json.loads(last)["op"] == "kernel.stop"
    auditor = make_quiver()
    shutil.copytree(quiver.cwd / "kept", auditor.state / "log")
    auditor.run("log", "verify", "--head", head)


def test_with_no_state_nothing_is_made_or_touched(quiver):
    assert quiver.json("purge")["removed"] is False
    assert not quiver.state.exists()
    write(quiver.state / "homes/1/plan.txt")
    mode = quiver.state.stat().st_mode
    assert "no state" in quiver.run("purge", "--yes").stdout
    assert (tree(quiver.state), quiver.state.stat().st_mode) == (
        ["homes", "homes/1", "homes/1/plan.txt"],
        mode,
    )


def test_the_user_s_own_files_and_links_in_the_folder_stay(quiver):
    outside = write(quiver.cwd / "outside/7/mine.txt", "mine")
    names = ["notes.txt", "log/2024.jsonl", "homes/plan/a", "logins/bank/a", "window/a", "packages/mine/a"]
    names += ["packages/new-widget/a", "restored/notes.txt", "restored.txt", "aside/prices.toml", "trial-1/a"]
    quiver.run("clis")
    marks = tree(quiver.state)
    for name in names:
        write(quiver.state / name, "mine")
    write(quiver.state / "secrets.json", '{"mine": 1}')
    (quiver.state / "transcripts").symlink_to(outside.parent.parent)
    before = [name for name in tree(quiver.state) if name not in marks]
    write(quiver.cwd / "tea/SKILL.md", TEA)
    quiver.run("add", "skill", "tea", "./tea", "--yes")
    quiver.run("rm", "tea", "--yes")
    left = quiver.json("purge", "--yes")["left"]
    assert tree(quiver.state) == before and outside.exists()
    assert len(left) == 13 and str(quiver.state / "notes.txt") in left


def test_unmerged_work_is_listed_and_kept_as_a_branch(quiver, repo):
    repo.add("a", "--workspace", "other")
    quiver.run("--workspace", "other", "exec", "a", "--", "sh", "-c", "echo loose > loose.txt")
    refusal = quiver.fails("purge")
    assert "other/a" in refusal and "not committed: loose.txt" in refusal
    assert repo.git("branch", "--list", "quiver/*") == ""
    quiver.run("down")
    [unmerged] = quiver.json("purge", "--yes")["unmerged"]
    assert unmerged == {"name": "other/a", "work": ["not committed: loose.txt"], "doubt": None}
    assert repo.git("show", "quiver/a:loose.txt") == "loose"
    assert not quiver.state.exists() and quiver.processes() == {}


@pytest.mark.parametrize("trouble", ["nested", "damaged", "restored"])
def test_work_that_cannot_be_seen_or_kept_needs_discard(quiver, repo, trouble):
    quiver.run("backup", "empty.tar")
    repo.add()
    commit(quiver, "a", "done.txt", "done")
    if trouble == "nested":
        quiver.sh("a", "git init -q nested; touch nested/x")
    elif trouble == "restored":
        quiver.run("restore", "empty.tar", "--yes")
    else:
        assert home_of(quiver, "a").exists()
        quiver.run("down")
        for path in quiver.state.glob("canvas.db*"):
            path.write_text("not a database" * 1000)
    assert "--discard" in quiver.fails("purge", "--yes")
    assert list(quiver.state.rglob("done.txt"))
    assert len(quiver.json("purge", "--yes", "--discard", "--export-log", "kept")["unmerged"]) == 1
    assert list((quiver.cwd / "kept").glob("*.jsonl")) and repo.git("branch", "--list", "quiver/*") == ""
    assert not quiver.state.exists() and quiver.processes() == {}


def test_a_clone_that_is_added_while_the_question_waits_is_not_lost(quiver, repo):
    quiver.run("add", "note", "pad")
    terminal = Tmux(quiver, columns=300)
    terminal.start("purge", "--export-log", "kept")
    terminal.wait_for("Remove everything?")
    repo.add()
    commit(quiver, "a", "done.txt", "done")
    terminal.type("y\n")
    assert "added meanwhile" in terminal.wait_for("exit=1")
    quiver.run("purge", "--yes", "--export-log", "kept")
    assert repo.git("show", "quiver/a:done.txt") == "done"


def test_the_warning_names_all_that_goes(quiver):
    quiver.run("add", "note", "pad")
    quiver.run("backup", "state.tar")
    earlier = quiver.json("restore", "state.tar", "--yes")["earlier"]
    warning = quiver.fails("purge")
    assert [word for word in ("transcripts", "adapters", "prices", earlier) if word not in warning] == []
    assert quiver.json("purge", "--yes")["left"] == [] and not quiver.state.exists()


def test_at_a_terminal_it_offers_the_log_and_asks(quiver):
    quiver.run("add", "note", "pad")
    terminal = Tmux(quiver, columns=300)
    for answer, status in [("n", 1), ("y", 0)]:
        assert quiver.state.exists() and os.listdir(quiver.cwd) == []
        terminal.start("purge", after=f"; echo ended-{answer}-$?")
        terminal.wait_for("first? [y/N]")
        terminal.type(f"y\n{answer}\n")
        terminal.wait_for(f"ended-{answer}-{status}")
    assert not quiver.state.exists() and list(quiver.cwd.glob("quiver-log-*/*.jsonl"))


def test_only_this_state_s_keyring_entries_go(quiver, make_quiver, tmp_path_factory):
    desktop, other = Desktop(quiver, tmp_path_factory.mktemp("d")), make_quiver()
    desktop.start_keyring()
    for one, value in [(quiver, "first-secret"), (other, "other-secret")]:
        one.run("add", "terminal", "shell", "--secret", "KEY", input=value, env=desktop.address)
    assert "--keep-keyring" in quiver.fails("purge", "--yes")
    quiver.run("down")
    # What is left of the file still says whose the entries are.
    os.truncate(quiver.state / "secrets.json", 40)
    assert quiver.json("purge", "--yes", env=desktop.address)["keyring_entries"] == 1
    found = desktop.run("secret-tool", "search", "--all", "application", "quiver")
    assert "other-secret" in found and "first-secret" not in found
    assert "secret-tool" in other.run("purge", "--yes", "--keep-keyring").stdout
    assert desktop.stored() == "other-secret" and not quiver.state.exists() and not other.state.exists()
