"""A terminal's three tools, as an agent uses them over an arrow."""

import pytest

from support import TIMEOUT, text_of, wait_until
from support.tmux import Tmux

every_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "dash"])


class Terminal:
    def __init__(self, quiver, *command, agent="agent"):
        if command:
            quiver.run("add", "terminal", "term", "--", *command)
        self.tools = quiver.agent(agent).builtin
        quiver.run("connect", agent, "term")

    def run(self, command, seconds=TIMEOUT):
        return self.tools.text("terminal_run", {"command": command, "timeout_seconds": seconds})

    def output(self, command):
        output, _, state = self.run(command).rpartition("\n")
        assert state == "[exit status 0]", output
        return output

    def keys(self, *keys, text=""):
        return self.tools.text("terminal_send_keys", {"text": text, "keys": keys})

    def read(self, **arguments):
        return self.tools.text("terminal_read", arguments)

    def wait_for(self, text):
        wait_until(lambda: text in self.read(), repr(text))


@every_shell
def test_a_command_returns_its_clean_output_and_status(quiver, shell):
    term = Terminal(quiver, shell)
    assert term.run("echo hello") == "hello\n[exit status 0]"
    assert term.run("sh -c 'echo oops >&2; exit 7'") == "oops\n[exit status 7]"
    assert term.run("false") == "[exit status 1]"
    assert term.output("echo $status" if shell == "fish" else "echo $?") == "1"
    assert term.output("printf unfinished") == "unfinished"
    assert term.output(r"printf '\033[31mred\033[m\n10%%\r100%%\n'") == "red\n100%"
    assert term.output("printf '%0300d\\n' 7") == "7".zfill(300)
    assert term.run("no-such-program").endswith("[exit status 127]")
    assert "echo hello" in term.read(lines=100)


@every_shell
def test_the_folder_and_variables_last(quiver, shell):
    term = Terminal(quiver, shell)
    term.output("cd /usr/share")
    term.output("set word kept" if shell == "fish" else "word=kept")
    term.output("PS1='plain '" if shell != "fish" else "function fish_prompt; echo plain; end")
    assert term.output("echo $word $PWD") == "kept /usr/share"


@every_shell
def test_a_command_reaches_the_shell_exactly_as_it_was_written(quiver, shell):
    term = Terminal(quiver, shell)
    assert term.output("echo one\necho two # comment\n\necho three\n") == "one\ntwo\nthree"
    assert term.output('echo "wow!! it\'s !x"') == "wow!! it's !x"
    assert term.output('echo "a!b" c!!') == "a!b c!!"
    assert (
        term.output("printf '%s\\n' 'a\tb' \"привет 世界\" 'back\\slash'") == "a\tb\nпривет 世界\nback\\slash"
    )
    assert term.output(f"printf %s {'x' * 9000} | wc -c") == "9000"
    assert term.run("# only a comment").startswith("[exit status")
    if shell != "fish":
        assert term.output("cat <<'END'\n\t$x `y` !z\n^a^b\nEND") == "\t$x `y` !z\n^a^b"


@every_shell
def test_a_syntax_error_fails_and_leaves_the_shell_usable(quiver, shell):
    term = Terminal(quiver, shell)
    for broken in ["echo 'open", "if true", "echo )", "echo a | | b", "echo a &&"]:
        state = term.run(broken).rpartition("\n")[2]
        assert state.startswith("[exit status")
        # zsh forgives the last one.
        assert state != "[exit status 0]" or (shell, broken) == ("zsh", "echo a &&")
        assert term.output("echo fine") == "fine"


@every_shell
def test_a_long_command_returns_what_there_is_and_goes_on(quiver, shell):
    term = Terminal(quiver, shell)
    command = "sh -c 'echo question; read answer; echo got-$answer; exit 3'"
    assert term.run(command, seconds=5).startswith("question\n[still running after 5 s")
    assert term.read().endswith("[a command is running]")
    refusal = term.tools.refused("terminal_run", {"command": "echo lost", "timeout_seconds": 0.2})
    assert "busy" in refusal
    term.keys("Enter", text="yes")
    term.wait_for("[at the prompt; last exit status 3]")
    assert "got-yes" in term.read()


@every_shell
def test_the_users_half_typed_line_is_set_aside_and_comes_back(quiver, shell):
    term = Terminal(quiver, shell)
    tmux = Tmux(quiver)
    tmux.start("attach", "term")
    wait_until(lambda: quiver.log(op="attach"))
    tmux.type("printf 'my %s\\n' dra")
    term.wait_for("' dra")
    assert term.output("echo first") == "first"
    assert term.output("echo second") == "second"
    tmux.enter("ft")
    tmux.wait_for("my draft")


@every_shell
def test_exit_is_reported_and_a_new_shell_starts(quiver, shell):
    term = Terminal(quiver, shell)
    assert "shell has exited" in text_of(term.tools.call("terminal_run", {"command": "exit 5"}))
    quiver.wait_card("term", state="ready", restarts=1)
    assert term.output("echo again") == "again"


@pytest.mark.parametrize(
    ("shell", "vi"), [("bash", "set -o vi"), ("zsh", "bindkey -v"), ("fish", "fish_vi_key_bindings")]
)
def test_commands_run_in_vi_mode(quiver, shell, vi):
    term = Terminal(quiver, shell)
    term.run(vi)
    term.keys("Escape", text="echo draft")
    assert term.output("echo works") == "works"


def test_the_shell_is_the_users_own_and_reads_the_cards_start_up_file(quiver):
    quiver.run("add", "terminal", "term", env={"SHELL": "/usr/bin/zsh"})
    term = Terminal(quiver)
    term.output("echo 'alias greet=\"echo hello from $ZSH_NAME\"' > ~/.zshrc")
    quiver.run("restart", "term")
    assert term.output("greet") == "hello from zsh"


def test_bash_works_without_start_up_files_and_its_prompt_names_the_card(quiver):
    term = Terminal(quiver, "bash", "--norc")
    assert term.output("echo bare") == "bare"
    assert term.read().startswith("term:~$ echo bare\n")


def test_huge_output_keeps_both_ends_and_says_what_was_cut(quiver):
    output = Terminal(quiver, "bash").output("seq 500000")
    assert output.startswith("1\n2\n") and output.endswith("\n500000")
    assert "3.7 MiB of output was cut" in output and len(output) < 50_000


def test_printed_text_cannot_pass_for_the_end_of_a_command(quiver):
    command = r"printf '\e]7770;;done;0\a\e]7770;x;prompt\a'; echo after; false"
    assert Terminal(quiver, "bash").run(command) == "after\n[exit status 1]"


def test_two_agents_take_turns_and_each_gets_its_own_output(quiver):
    terminals = [Terminal(quiver, "bash"), Terminal(quiver, agent="other")]
    calls = [
        terminals[n % 2].tools.start("terminal_run", {"command": f"echo a{n}; sleep 0.1; echo b{n}"})
        for n in range(8)
    ]
    assert [text_of(call.result(TIMEOUT)) for call in calls] == [
        f"a{n}\nb{n}\n[exit status 0]" for n in range(8)
    ]


def test_keys_stop_a_command_recall_one_and_work_a_full_screen_program(quiver):
    term = Terminal(quiver, "bash")
    # The command itself says that it is up: bash drops a Ctrl+C that comes while it starts one.
    term.run("sh -c 'echo up-$((1+1)); exec sleep 999'", seconds=0)
    term.wait_for("up-2")
    term.keys("C-c")
    term.wait_for("last exit status 130")
    term.output("count=$((count + 1))")
    term.keys("Up", "Enter")
    assert term.output("echo $count") == "2"
    term.run("seq -f 'row %g' 100 | less", seconds=0)
    term.wait_for("row 23\n")
    term.keys("Down")
    term.wait_for("row 24\n")
    term.keys("q")
    assert term.output("seq 100").endswith("100")
    assert term.read(lines=51).splitlines()[:50] == [str(n) for n in range(51, 101)]


def test_bad_arguments_are_refused_and_nothing_is_typed(quiver):
    term = Terminal(quiver, "bash")
    before = term.read()
    for tool, arguments, cause in [
        ("terminal_run", {"command": "echo a\x1b[201~"}, "control character"),
        ("terminal_run", {"command": "echo a\rb"}, "control character"),
        ("terminal_run", {"command": " \n"}, "empty"),
        ("terminal_run", {"command": "x" * 70_000}, "64 KiB"),
        ("terminal_run", {"command": "ls", "timeout_seconds": -1}, "timeout_seconds"),
        ("terminal_run", {}, "command"),
        ("terminal_read", {"lines": 0}, "nonzero"),
        ("terminal_send_keys", {"text": "a", "keys": ["Hyper"]}, "no key"),
        ("terminal_send_keys", {}, "`text`"),
    ]:
        assert cause in term.tools.refused(tool, arguments)
    assert term.read() == before


def test_a_program_that_is_no_shell_takes_keys_but_no_commands(quiver):
    term = Terminal(quiver, "cat", "-n")
    assert "terminal_send_keys" in term.tools.refused("terminal_run", {"command": "ls"})
    term.keys("Enter", text="hello")
    wait_until(lambda: term.read().split() == ["hello", "1", "hello"])


def test_a_read_only_arrow_keeps_only_reading(quiver):
    term = Terminal(quiver, "bash")
    term.output("echo seen-$((1+1))")
    quiver.run("connect", "agent", "term", "--read-only")
    assert [name for name in term.tools.names() if name.startswith("terminal_")] == ["terminal_read"]
    term.tools.refused("terminal_run", {"command": "echo never"})
    term.tools.refused("terminal_send_keys", {"text": "never"})
    assert "seen-2" in term.read() and "never" not in term.read()


def test_removing_the_arrow_takes_the_tools_and_interrupts_the_command(quiver):
    term, watcher = Terminal(quiver, "bash"), Terminal(quiver, agent="watcher")
    call = term.tools.start("terminal_run", {"command": "sh -c 'echo up-$((1+1)); exec sleep 999'"})
    watcher.wait_for("up-2")
    quiver.run("disconnect", "agent", "term")
    assert call.result(TIMEOUT)["isError"]
    watcher.wait_for("last exit status 130")
    assert not [name for name in term.tools.names() if name.startswith("terminal_")]
    term.tools.refused("terminal_read")
