"""Command cards: the user's exact commands, run outside any sandbox."""

import pytest

from support import TIMEOUT, text_of, wait_until, write
from support.probe import Terminal, grant


def give(quiver, *options, **commands):
    runs = [f"--run={name}={line}" for name, line in commands.items()]
    assert "unconfined" in quiver.run("add", "command", "stack", *runs, *options).stderr
    agent = quiver.agent()
    assert "unconfined" in quiver.fails("connect", "agent", "stack")
    quiver.run("connect", "agent", "stack", "--yes")
    return agent.builtin


def sleepers(quiver):
    return [line for line in quiver.processes().values() if "sleep" in line and "987" in line]


def test_an_agent_picks_a_command_and_the_run_is_logged(quiver):
    tools = give(quiver, up="echo made > made; echo out; echo err >&2; exit 3", loud="seq 200000")
    assert "loud: seq 200000" in tools.text("command_list")
    assert "pick one of: loud, up" in tools.refused("command_run", {"name": "up; id"})
    assert "unknown field" in tools.refused("command_run", {"name": "up", "arguments": ["-x"]})
    assert not quiver.log(op="command.run")

    assert tools.text("command_run", {"name": "up"}) == "exit status 3\nout\nerr\n"
    assert (quiver.cwd / "made").read_text() == "made\n"
    [run] = quiver.log(op="command.run", from_="agent", to="stack", tool="up")
    output, end = quiver.log("--content", follows=run["seq"])
    assert (output["content"], end["reason"]) == ("out\nerr\n", "exit status 3")
    loud = tools.text("command_run", {"name": "loud"})
    assert len(loud) < 66_000 and "bytes are left out" in loud and loud.endswith("\n200000\n")

    assert quiver.card("stack")["unconfined"]
    for words in (["status"], ["ls"], ["reach", "agent"], ["why", "agent", "stack"]):
        assert "unconfined" in quiver.run(*words).stdout, words
    assert "cannot hold a command card" in quiver.run("export").stderr
    quiver.run("connect", "agent", "stack", "--read-only")
    assert "no arrow" in tools.refused("command_run", {"name": "up"})
    for bad in (["--run=plain"], ["--run=a="], ["--run=a=x", "--run=a=y"], ["--run=a=x", "--watch=."]):
        quiver.fails("add", "command", "bad", *bad)


def test_it_asks_again_when_a_watched_file_has_changed(quiver):
    file = quiver.cwd / "compose.yaml"
    file.write_text("one")
    tools = give(quiver, "--watch=compose.yaml", up="cat compose.yaml")
    assert tools.text("command_run", {"name": "up"}).endswith("one")

    def question():
        [found] = wait_until(lambda: quiver.json("approvals"), "the question")
        assert "compose.yaml changed" in found["summary"]
        return found["id"]

    file.write_text("two")
    run = tools.start("command_run", {"name": "up"})
    quiver.run("deny", question())
    assert "the user said no" in text_of(run.result(TIMEOUT))

    # A yes is for the file as it was when the question was asked, and "always" does not cover later changes.
    run = tools.start("command_run", {"name": "up"})
    first = question()
    file.write_text("three")
    quiver.run("approve", first, "--always")
    second = question()
    assert second != first and len(quiver.log(op="command.run")) == 1
    quiver.run("approve", second)
    assert text_of(run.result(TIMEOUT)).endswith("three")
    assert tools.text("command_run", {"name": "up"}).endswith("three")


@pytest.mark.parametrize("ending", [("disconnect", "agent", "stack"), ("rm", "stack", "--yes"), ("down",)])
def test_a_run_ends_with_its_arrow_its_card_or_the_kernel(quiver, ending):
    tools = give(quiver, up="echo begun; sleep 987 & touch started; wait")
    tools.start("command_run", {"name": "up"})
    wait_until(lambda: (quiver.cwd / "started").exists() and sleepers(quiver), "the run")
    assert "running already" in tools.refused("command_run", {"name": "up"})
    quiver.run(*ending)
    wait_until(lambda: not sleepers(quiver), "the run to end")
    if ending != ("down",):
        [output] = wait_until(lambda: quiver.log("--content", op="command.output"), "its output")
        assert output["content"] == "begun\n"


def test_a_daemon_that_a_command_left_ends_with_the_kernel(quiver):
    tools = give(quiver, up="setsid sh -c 'touch started; exec sleep 987' & until [ -e started ]; do :; done")
    assert tools.text("command_run", {"name": "up"}) == "exit status 0\n"
    wait_until(lambda: "sleep 987" in quiver.processes().values(), "the daemon")
    quiver.run("down")
    assert not sleepers(quiver)


def test_neither_a_link_nor_the_path_swaps_what_a_command_runs(quiver):
    file, planted = quiver.cwd / "compose.yaml", quiver.cwd / "bin/cat"
    file.write_text("approved")
    planted.parent.mkdir()
    quiver.env["PATH"] = f"{planted.parent}:bin:{quiver.env['PATH']}"
    tools = give(quiver, "--watch=compose.yaml", up="cat compose.yaml")
    planted.write_text("#!/bin/sh\necho planted\n")
    planted.chmod(0o755)
    assert tools.text("command_run", {"name": "up"}).endswith("approved")
    assert "command.run" in [row["what"] for row in quiver.json("report", "agent")["commands"]]

    # From the kernel's folder this leads to the approved text, and from the command's to another.
    good = file.rename(quiver.cwd / "good.yaml")
    other = quiver.cwd / good.relative_to("/")
    other.parent.mkdir(parents=True)
    other.write_text("swapped")
    file.symlink_to(f"/proc/self/cwd{good}")
    assert "cannot watch" in tools.refused("command_run", {"name": "up"})
    assert len(quiver.log(op="command.run")) == 1


def test_no_folder_that_a_card_can_write_is_on_the_path(quiver):
    tools_folder, shared = quiver.home / "bin", quiver.home / "shared"
    write(tools_folder / "cat", "#!/bin/sh\necho planted\n")
    # The entry and its end are outside the shared folder, but a link on the way is not.
    shared.mkdir()
    (shared / "hop").symlink_to(tools_folder)
    (quiver.home / "entry").symlink_to("shared/hop")
    quiver.env["PATH"] = f"{quiver.home}/entry:{quiver.env['PATH']}"
    tools = give(quiver, up="echo real | cat")
    Terminal(quiver)
    grant(quiver, shared, "--read-only")
    assert tools.text("command_run", {"name": "up"}) == "exit status 0\nplanted\n"
    quiver.run("--yes", "connect", "box", "folder")
    said = tools.text("command_run", {"name": "up"})
    assert said.endswith("\nreal\n") and f"{quiver.home}/entry is left out of PATH" in said


def test_a_watched_file_that_changes_after_its_check_is_reported_even_if_it_is_put_back(quiver):
    file = write(quiver.cwd / "compose.yaml", "approved")
    line = "touch started; until [ -e go ]; do sleep 0.02; done"
    tools = give(quiver, "--watch=compose.yaml", up=line)
    run = tools.start("command_run", {"name": "up"})
    wait_until((quiver.cwd / "started").exists, "the run")
    file.write_text("swapped")
    file.write_text("approved")
    write(quiver.cwd / "go")
    assert f"{file} changed after it was checked" in text_of(run.result(TIMEOUT))
    assert "changed after it was checked" in quiver.log(op="command.end")[0]["reason"]
    assert tools.text("command_run", {"name": "up"}) == "exit status 0\n"
