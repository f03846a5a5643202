"""Private clones: `--worktree`, `diff`, `merge`, `setup`, `--like` and `rm`."""

import json
import os
from functools import partial
from pathlib import Path

import pytest

from support import in_background, wait_until, write
from support.clones import Repo, commit
from support.small_cli import home_of
from support.tmux import Tmux


@pytest.fixture
def repo(quiver):
    repo = Repo(quiver)
    repo.commit("shared.txt", "one\n")
    return repo


def cards(quiver):
    return [card["name"] for card in quiver.json("ls")]


def inodes(folder):
    return {path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


def test_a_clone_is_private_and_has_only_the_chosen_files(quiver, repo):
    repo.commit(".gitignore", ".env\n*.key\nbuilt\n")
    for name in (".env", "a.key", "conf/x [1].local"):
        write(repo.path / name, f"text of {name}")
    repo.git("remote", "add", "origin", "https://name:password@host.test/x")
    before = repo.state()
    setup = "cat .env > built; echo set-up-ran"
    added = repo.add("a", "--copy", ".env", "--copy", "*.local", "--copy", "typo", "--setup", setup)
    assert "set-up-ran" in added.stderr and "--copy typo matches no" in added.stderr

    clone = home_of(quiver, "a") / "work"
    assert (clone / "built").read_text() == "text of .env" and (clone / "conf/x [1].local").exists()
    assert not (clone / "a.key").exists() and "password" not in (clone / ".git/config").read_text()
    assert not inodes(clone) & inodes(repo.path)
    seen = quiver.sh("a", "pwd; git branch --show-current; git status --porcelain").stdout
    assert seen.split() == ["/run/quiver/home/work", "quiver/a"]
    assert quiver.sh("a", f"ls '{repo.path}'", check=False).returncode != 0
    assert cards(quiver) == ["a"] and not quiver.json("status")["arrows"] and repo.state() == before
    assert not quiver.card("a")["restart_owed"]
    (start,) = quiver.log(op="card.start", to="a")
    assert [
        r
        for r in quiver.log("--content", op="exec")
        if "set-up-ran" in r["content"] and r["seq"] < start["seq"]
    ]
    assert len([r for r in quiver.log(op="card.remove") if r["to"].startswith("git-")]) == 2


def test_a_failed_set_up_keeps_the_card_and_does_not_start_it(quiver, repo):
    failed = repo.add("a", "--setup", "cat ~/needed", check=False)
    assert failed.returncode == 1 and "No such file" in failed.stderr and "quiver setup a" in failed.stderr
    quiver.run("down")
    assert "`cat ~/needed` failed" in quiver.wait_card("a", state="failed")["problem"]["reason"]
    assert not quiver.log(op="card.start", to="a")
    quiver.sh("a", "touch ~/needed")
    assert quiver.json("setup", "a")["state"] == "ready"


def test_diff_shows_every_kind_of_change_as_bounded_text(quiver, repo):
    for name in ("gone", "old", "retyped"):
        repo.commit(name, f"{name}\n" * 9)
    repo.add()
    assert "no changes" in quiver.run("diff", "a").stdout
    commit(quiver, "a", "done.txt", "done")
    quiver.sh(
        "a",
        r"""echo two >> shared.txt; rm gone; git mv old new; ln -sf /etc/passwd retyped; printf '\0\1' > blob
        printf 'diff --git a b\n\033[2J\377\n' > "$(printf 'odd\nname')"; seq 200000 > zbig""",
    )
    status = quiver.sh("a", "git status --porcelain").stdout
    diff = quiver.json("diff", "a")
    assert [c["subject"] for c in diff["commits"]] == ["Agent writes done.txt"]
    assert [(f["path"], f["added"]) for f in diff["committed"]] == [("done.txt", 1)]
    files = {file["path"]: file for file in diff["uncommitted"]}
    assert {path: file["status"] for path, file in files.items()} == {
        **dict.fromkeys(("blob", "odd\nname", "zbig"), "untracked"),
        **{"gone": "deleted", "new": "renamed", "retyped": "retyped", "shared.txt": "modified"},
    }
    assert files["blob"]["binary"] and files["shared.txt"]["patch"].endswith(" one\n+two\n")
    assert diff["truncated"] and files["zbig"]["added"] == 200000 and len(files["zbig"]["patch"]) < 300000
    shown = quiver.run("diff", "a").stdout
    assert "\x1b" not in shown and r"+\u{1b}[2J" in shown
    assert "+two" not in quiver.run("diff", "a", "--stat").stdout
    assert quiver.sh("a", "git status --porcelain").stdout == status


def test_diff_of_a_shared_folder_is_that_folders(quiver, repo):
    write(repo.path / "shared.txt", "changed\n")
    write(repo.path / "sub/new.txt", "new\n")
    for name, folder, paths in (("a", ".", ["shared.txt", "sub/new.txt"]), ("b", "sub", ["sub/new.txt"])):
        quiver.run("add", "agent", name, "--in", repo.path / folder, "--", "/bin/cat")
        assert [file["path"] for file in quiver.json("diff", name)["uncommitted"]] == paths
    assert "has no private clone" in quiver.fails("merge", "a")


def test_a_merge_is_previewed_asked_for_and_repeatable(quiver, repo):
    repo.add()
    assert "nothing to merge" in quiver.run("merge", "a").stdout
    commit(quiver, "a", "first.txt", "first")
    before, objects = repo.state(), inodes(repo.path / ".git")
    asked = quiver.run("merge", "a", check=False)
    assert asked.returncode == 1 and "first.txt" in asked.stdout and "--yes" in asked.stderr
    assert repo.state() == before and inodes(repo.path / ".git") == objects
    tip = quiver.json("merge", "a", "--dry-run")["preview"]["tip"]
    assert "preview it again" in quiver.fails("merge", "a", "--yes", "--expect", before[0])
    assert (
        quiver.json("merge", "a", "--yes", "--expect", tip)["merged"] == tip == repo.git("rev-parse", "main")
    )
    assert not quiver.json("diff", "a")["commits"]

    repo.commit("mine.txt", "mine\n")
    write(repo.path / "shared.txt", "not committed\n")
    commit(quiver, "a", "second.txt", "second")
    quiver.sh("a", "echo loose > loose.txt")
    preview = quiver.json("merge", "a", "--yes")["preview"]
    assert [file["path"] for file in preview["files"]] == ["second.txt"] and "--all" in preview["notes"][0]
    assert repo.git("log", "-1", "--format=%an %ce %s") == "The User user@example.org Merge branch 'quiver/a'"
    assert "--all" in quiver.fails("merge", "a", "--yes")
    quiver.run("merge", "a", "--yes", "--all")
    assert (repo.path / "loose.txt").read_text() == "loose\n"
    assert repo.git("status", "--porcelain") == "M shared.txt"
    assert "no changes" in quiver.run("diff", "a").stdout
    repo.git("fsck", "--strict")
    quiver.run("rm", "a")
    assert not cards(quiver)


def test_just_what_was_previewed_lands_and_no_hook_runs(quiver, repo):
    for hook in ("post-merge", "reference-transaction"):
        write(repo.path / ".git/hooks" / hook, "#!/bin/sh\ntouch hook-ran\n").chmod(0o755)
    repo.add()
    commit(quiver, "a", "seen.txt", "seen")
    terminal = Tmux(quiver)
    terminal.start("merge", "a")
    terminal.wait_for("Merge this into main?")
    commit(quiver, "a", "unseen.txt", "unseen")
    terminal.enter("y")
    terminal.wait_for("exit=0")
    assert sorted(os.listdir(repo.path)) == [".git", "seen.txt", "shared.txt"]

    terminal.start("merge", "a")
    terminal.wait_for("unseen.txt")
    terminal.wait_for("Merge this into main?")
    repo.commit("meanwhile.txt", "x")
    terminal.enter("y")
    terminal.wait_for("exit=1")
    assert not (repo.path / "unseen.txt").exists() and (repo.path / "hook-ran").exists()

    terminal.start("merge", "a")
    terminal.wait_for("with a merge commit")
    assert len(cards(quiver)) == 3
    terminal.press("C-c")
    wait_until(lambda: cards(quiver) == ["a"], "the temporary cards to go")


def test_a_conflict_leaves_the_repository_as_it_was_with_the_work_on_a_branch(quiver, repo):
    repo.add()
    commit(quiver, "a", "shared.txt", "theirs")
    repo.commit("shared.txt", "mine\n")
    repo.git("branch", "quiver/a")
    before = repo.state()
    done = quiver.run("--json", "merge", "a", "--yes", check=False)
    assert done.returncode == 1 and "git merge quiver/a-2" in done.stderr
    assert json.loads(done.stdout)["preview"]["conflicts"] == ["shared.txt"]
    assert repo.state()[:2] == before[:2] and not (repo.path / ".git/MERGE_HEAD").exists()
    assert (
        repo.git("rev-parse", "quiver/a") == before[0]
        and repo.git("show", "quiver/a-2:shared.txt") == "theirs"
    )


def test_a_merge_never_overwrites_the_users_files_or_lands_on_no_branch(quiver, repo):
    repo.commit(".gitignore", ".env\n")
    repo.add()
    quiver.sh("a", "echo theirs | tee .env shared.txt x.bin; git add -f .; git commit -qm All")
    for name in (".env", "shared.txt"):
        write(repo.path / name, "mine")
    assert "your uncommitted .env, shared.txt" in quiver.fails("merge", "a", "--yes")
    assert (repo.path / ".env").read_text() == (repo.path / "shared.txt").read_text() == "mine"
    repo.commit(".gitattributes", "*.bin filter=lfs\n")
    assert "Git LFS, for x.bin" in quiver.fails("merge", "a", "--yes")
    repo.git("switch", "--detach")
    assert "on no branch" in quiver.fails("merge", "a", "--yes")
    assert quiver.json("merge", "a", "--yes", "--branch")["kept"] == "quiver/a"
    assert "only its pointer" in repo.add("b").stderr


@pytest.mark.parametrize("shape", ["empty", "subfolder", "linked", "shallow", "submodule"])
def test_other_shapes_of_repository_can_be_cloned_and_merged(quiver, shape):
    repo, other = Repo(quiver), quiver.cwd / "other"
    if shape != "empty":
        repo.commit("sub/one.txt", "1")
        repo.commit("sub/two.txt", "2")
    if shape == "subfolder":
        repo.path /= "sub"
        assert "has all of that" in repo.add(check=False).stderr and not cards(quiver)
    elif shape == "linked":
        repo.git("worktree", "add", other)
        repo.path = other
    elif shape == "shallow":
        repo.git("clone", "--depth=1", repo.path.as_uri(), other)
        repo.path = other
    elif shape == "submodule":
        outer = Repo(quiver, "other")
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", repo.path, "inner")
        outer.git("commit", "-m", "Add a submodule")
        assert "submodules are empty" in outer.add("outer").stderr
        repo.path = other / "inner"
    repo.add("a", "--yes")
    commit(quiver, "a", "new.txt", "new")
    quiver.run("merge", "a", "--yes")
    assert (repo.path / "new.txt").read_text() == "new\n" and not repo.git("status", "--porcelain")
    repo.git("fsck")


def test_bad_input_leaves_no_card(quiver, repo):
    def add(folder):
        return quiver.fails("add", "agent", "a", "--in", folder, "--worktree", "--", "/bin/cat")

    assert "git init" in add(quiver.cwd)
    assert "is neither" in add(write(quiver.cwd / "pointer/.git", f"gitdir: {repo.path}/.git\n").parent)
    assert "not a git repository" in add(write(quiver.cwd / "broken/.git/x", "").parent.parent)
    assert "--in" in quiver.fails("add", "agent", "a", "--worktree", "--", "/bin/cat")
    assert "no card named b" in repo.add("a", "--like", "b", check=False).stderr
    assert not cards(quiver)


def test_like_copies_arrows_with_their_narrowing_but_not_the_way_to_the_repository(quiver, repo):
    quiver.run("add", "agent", "lead", "--in", repo.path, "--", "/bin/cat")
    quiver.run("add", "note", "plan")
    quiver.run("add", "folder", "docs", write(quiver.cwd / "docs/x", "x").parent)
    quiver.run("connect", "lead", "plan", "--tools", "note_read", "--ask", "--for", "1h")
    quiver.run("connect", "lead", "docs", "--read-only", "--yes")
    repo.add("a", "--like", "lead")
    arrows = quiver.json("status")["arrows"]
    lead, copied = ({a["to"]: a["terms"] for a in arrows if a["from"] == name} for name in ("lead", "a"))
    assert lead.pop("my-repo") and copied["plan"].pop("until") and lead["plan"].pop("until")
    assert copied == lead and not quiver.card("a")["restart_owed"]


def test_rm_lists_work_and_yes_keeps_all_of_it(quiver, repo):
    repo.add()
    quiver.sh(
        "a", "git switch -qc side; echo side > side.txt; git add .; git commit -qm Side; git switch -q -"
    )
    commit(quiver, "a", "done.txt", "done")
    quiver.sh("a", "echo stashed > shared.txt; git stash -q; echo loose > loose.txt")
    refusal = quiver.fails("rm", "a")
    assert all(word in refusal for word in ("quiver/a-side", "stash", "loose.txt", "--yes", "--discard"))
    assert cards(quiver) == ["a"] and repo.git("branch", "--list", "quiver/*") == ""
    quiver.run("rm", "a", "--yes")
    kept = [
        "quiver/a:done.txt",
        "quiver/a:loose.txt",
        "quiver/a-side:side.txt",
        "quiver/a-stash-0:shared.txt",
    ]
    assert repo.git("show", *kept).split() == ["done", "loose", "side", "stashed"]
    assert not cards(quiver) and not os.listdir(quiver.state / "homes")


@pytest.mark.parametrize("trouble", ["rm -rf .git", "git init -q nested; touch nested/x", "moved"])
def test_what_rm_cannot_see_or_keep_needs_discard(quiver, repo, trouble):
    repo.add()
    commit(quiver, "a", "done.txt", "done")
    if trouble == "moved":
        repo.path.rename(Path(f"{repo.path}-moved"))
    else:
        quiver.sh("a", trouble)
    assert "--discard" in quiver.fails("rm", "a", "--yes")
    assert (home_of(quiver, "a") / "work/done.txt").exists()
    quiver.run("rm", "a", "--discard")
    assert not cards(quiver)


def test_three_real_clis_commit_in_parallel_and_are_merged(quiver, repo, real_agent):
    names = ("claude-code", "codex-cli", "pi")
    agents = [real_agent(cli, cli, "--in", repo.path, "--worktree", "--skip-approvals") for cli in names]
    script = "echo {0} > {0}.txt && git add . && git commit -m 'Work of {0}'"
    turns = [in_background(partial(agent.turn, agent.shell(script.format(agent.name)))) for agent in agents]
    for turn in turns:
        turn.result()
    for name in names:
        assert [c["subject"] for c in quiver.json("diff", name)["commits"]] == [f"Work of {name}"]
        quiver.run("merge", name, "--yes")
        quiver.run("rm", name)
    assert [(repo.path / f"{name}.txt").read_text().strip() for name in names] == list(names)
    assert repo.git("rev-list", "--count", "main") == "6" and not repo.git("status", "--porcelain")
