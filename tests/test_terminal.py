"""A terminal card as a person uses it: `quiver attach` in a real terminal."""

import json
import os
import re
import signal

import pytest

from support import TIMEOUT, wait_until
from support.tmux import Tmux

MODES = (
    "alternate_on",
    "cursor_flag",
    "keypad_cursor_flag",
    "mouse_any_flag",
    "wrap_flag",
    "scroll_region_lower",
)
SET_MODES = r"printf '\e[?1049h\e[?25l\e[?1h\e[?1000h\e[?7l\e[1;9rmodes %s' set; sleep 999"


@pytest.fixture(autouse=True)
def term(quiver):
    quiver.run("add", "terminal", "term")
    run(quiver, "PS1='inside> '; clear")


def run(quiver, command):
    arguments = json.dumps({"command": command, "timeout_seconds": 1.5 * TIMEOUT})
    return quiver.run("call", "term", "terminal_run", arguments).stdout.rstrip()


def attach(tmux, *options):
    tmux.start("attach", "term", *options)
    tmux.wait_for("inside>")
    return tmux


def detach(tmux):
    tmux.press("C-]")
    tmux.wait_for("exit=0")


def test_job_control_works(quiver):
    tmux = attach(Tmux(quiver))
    # In a subshell: dash starts a plain command with vfork, during which it cannot be stopped.
    tmux.enter("sh -c 'trap \"echo resumed-$((1+1))\" CONT; echo up-$((1+1)); while :; do (sleep 0.1); done'")
    tmux.wait_for("up-2")
    tmux.press("C-z")
    tmux.wait_for("Stopped")
    tmux.enter("fg")
    tmux.wait_for("resumed-2")
    tmux.press("C-c")
    wait_until(lambda: tmux.screen().endswith("inside>"))
    tmux.enter("echo status=$?")
    tmux.wait_for("status=130")
    assert quiver.card("term")["restarts"] == 0


def test_the_terminal_has_the_size_of_the_viewer_that_acted_last(quiver):
    first = attach(Tmux(quiver, rows=30, columns=100))
    assert run(quiver, "stty size").startswith("30 100\n")
    first.resize(rows=20, columns=60)
    wait_until(lambda: run(quiver, "stty size").startswith("20 60\n"))
    second = attach(Tmux(quiver, rows=400, columns=1200))
    assert run(quiver, "stty size").startswith("300 1000\n")
    first.enter("clear; echo now $(stty size)")
    first.wait_for("now 20 60")
    second.wait_for("now 20 60")


def test_reattaching_shows_the_same_screen_and_scrollback(quiver):
    first = attach(Tmux(quiver))
    first.enter(r"seq -f 'row %g' 100; printf '\e[1;31mred\e[m 世界\n'")
    first.wait_for("red 世界\ninside>")
    first.type("half a line")
    first.wait_for("half a line")
    before = first.screen("-e"), first.state("cursor_x", "cursor_y")
    detach(first)
    second = attach(Tmux(quiver))
    wait_until(
        lambda: (second.screen("-e"), second.state("cursor_x", "cursor_y")) == before, "the same screen"
    )
    assert [line for line in second.history() if line.startswith("row ")] == [
        f"row {n}" for n in range(1, 101)
    ]


def test_a_full_screen_program_survives_reattaching(quiver):
    tmux = attach(Tmux(quiver))
    tmux.enter("echo under-$((1+1)); seq -f 'row %g' 500 | less")
    tmux.wait_for("row 23\n")
    detach(tmux)
    tmux.start("attach", "term")
    assert "under-2" not in tmux.wait_for("row 23\n")
    tmux.press("Down")
    tmux.wait_for("row 24\n")
    tmux.press("q")
    tmux.wait_for("under-2\ninside>")


def test_scrollback_is_bounded(quiver):
    run(quiver, "seq 300000")
    tmux = attach(Tmux(quiver))
    wait_until(lambda: "detaches" not in tmux.screen())
    numbers = [int(line) for line in tmux.history() if line.isdigit()]
    assert numbers == list(range(300000 - 2022, 300001))


@pytest.mark.parametrize("way", ["key", "signal", "restart", "remove", "down"])
def test_the_users_terminal_is_restored_on_every_way_out(quiver, way):
    tmux = Tmux(quiver)
    tmux.enter("stty -g > before")
    usual = tmux.state(*MODES)
    attach(tmux).enter(SET_MODES)
    tmux.wait_for("modes set")
    assert all(a != b for a, b in zip(usual, tmux.state(*MODES), strict=True))
    if way == "key":
        tmux.press("C-]")
    elif way == "signal":
        (pid,) = [pid for pid, command in quiver.processes().items() if command.endswith(" attach term")]
        os.kill(pid, signal.SIGTERM)
    else:
        quiver.run(
            *{"restart": ["restart", "term"], "remove": ["rm", "--yes", "term"], "down": ["down"]}[way]
        )
    said, status = {
        "key": ("Detached from term", 0),
        "signal": ("", 143),
        "restart": ("is restarting", 0),
        "remove": ("term was removed", 0),
        "down": ("the kernel has stopped", 1),
    }[way]
    assert said in tmux.wait_for(f"exit={status}")
    assert tmux.state(*MODES) == usual
    tmux.enter("stty -g | cmp - before; echo same=$?")
    tmux.wait_for("same=0")


def test_the_detach_key_is_shown_and_can_be_changed(quiver):
    assert "control key" in quiver.fails("attach", "term", "--detach-key", "q")
    tmux = Tmux(quiver)
    recording = quiver.cwd / "recording"
    tmux.ask("pipe-pane", f"cat > {recording}")
    attach(tmux, "--detach-key", "C-g")
    wait_until(lambda: b"term: Ctrl-G detaches" in recording.read_bytes())
    tmux.enter("echo up-$((1+1)); cat -v")
    assert "detaches" not in tmux.wait_for("up-2")
    tmux.press("C-]", "Enter")
    tmux.wait_for("^]\n^]")
    tmux.press("C-g")
    tmux.wait_for("exit=0")


@pytest.mark.parametrize("way", ["attach", "exec", "exec with pipes"])
def test_a_program_cannot_set_the_users_clipboard_or_title(quiver, way):
    tmux = Tmux(quiver)

    def script(word, encoded):
        return rf"printf '\033]52;c;{encoded}\007\033]2;{word}\007printed %s\n' {word}"

    tmux.enter(script("outside", "b3V0c2lkZQ=="))
    tmux.wait_for("printed outside")
    assert (tmux.ask("show-buffer"), tmux.state("pane_title")) == ("outside", ["outside"])
    inside = script("inside", "aW5zaWRl")
    if way == "attach":
        attach(tmux).enter(inside)
    else:
        tmux.start("exec", "term", "--", "sh", "-c", inside, after="</dev/null" if "pipes" in way else "")
    tmux.wait_for("printed inside")
    assert (tmux.ask("show-buffer"), tmux.state("pane_title")) == ("outside", ["outside"])


@pytest.mark.parametrize("viewers", [0, 2])
def test_a_query_is_answered_exactly_once(quiver, viewers):
    for _ in range(viewers):
        attach(Tmux(quiver))
    queries = r"\e[3;7H\e[6n\e[c\e]11;?\a\e[21t\e[5n"
    run(quiver, f"stty -echo; printf '{queries}'; read -rd n said; read -rt 1 -n 1 more; stty echo")
    answers = r"^[[3;7R^[[?62;22c^[]11;rgb:0000/0000/0000^[\^[[0"
    assert run(quiver, 'echo "$said$more" | cat -v') == f"{answers}\n[exit status 0]"


def test_a_viewer_that_stops_reading_holds_nothing_up_and_catches_up_later(quiver):
    viewer = quiver.start("attach", "term", text=False)
    assert viewer.stdout.read(1)
    assert run(quiver, "yes 0123456789abcdef | head -c 30000000; echo; echo end-$((1+1))").endswith(
        "end-2\n[exit status 0]"
    )
    shown = b""
    while b"end-2" not in shown:
        shown += (piece := viewer.stdout.read1())
        assert piece
    assert len(shown) < 3 << 20


def test_a_signal_ends_a_viewer_whose_output_is_not_read(quiver):
    viewer = quiver.start("attach", "term", text=False)
    assert viewer.stdout.read(1)
    run(quiver, "seq 500000")
    viewer.terminate()
    assert viewer.wait(TIMEOUT) == 143


def test_control_c_stops_a_flood(quiver):
    tmux = attach(Tmux(quiver))
    tmux.enter("yes flood-$((1+1))")
    tmux.wait_for("flood-2")
    tmux.press("C-c")
    wait_until(lambda: tmux.screen().endswith("inside>"))


def test_piped_input_is_typed_and_its_end_detaches(quiver):
    viewer = quiver.start("attach", "term")
    viewer.stdin.write("echo piped-$((6*7))\n")
    viewer.stdin.flush()
    assert any("piped-42" in line for line in viewer.stdout)
    viewer.stdin.close()
    assert viewer.wait(TIMEOUT) == 0
    quiver.run("attach", "term", input="kept=yes\n")
    assert run(quiver, "echo $kept").startswith("yes\n")
    assert len(quiver.log(op="attach")) == 2


def test_only_a_terminal_can_be_attached(quiver):
    quiver.run("add", "note", "memo")
    assert re.search("memo.*terminal", quiver.fails("attach", "memo"))
    assert "nothing" in quiver.fails("attach", "nothing")
