"""Adapters, `add agent` and `clis`, with a small CLI that the tests bring."""

import json
import os
import re
import shutil

import pytest

from servers.mock_model import MockModel
from support import ECHO_SERVER, ROOT, write
from support.small_cli import ADAPTER, home_of, install, starts
from support.tmux import Tmux

KEY = "sk-small-0123456789"
ADD = ("add", "agent", "a", "--cli", "small")


@pytest.fixture(autouse=True)
def adapter(quiver):
    return install(quiver)


def listed(quiver):
    return {row["id"]: row for row in quiver.json("clis")}


def test_clis_lists_every_adapter_and_leaves_the_user_s_home_alone(quiver):
    rows = listed(quiver)
    assert len(rows) == 25 and not any(row["error"] for row in rows.values())
    assert (rows["small"]["version"], rows["small"]["tested"]) == ("1.2.3", "documentation")
    assert (rows["claude-code"]["installed"], rows["claude-code"]["tested"]) == (False, "end-to-end")
    assert not (quiver.home / ".small").exists()
    assert "not run; from documentation (your own adapter)" in quiver.run("clis").stdout


def test_the_two_opencodes_are_told_apart_by_version(quiver):
    write(quiver.home / "tools/bin/opencode", "#!/bin/sh\necho 2.0.1\n")
    rows = listed(quiver)
    assert (rows["opencode"]["installed"], rows["opencode-2"]["installed"]) == (False, True)
    assert "is version 2.0.1" in quiver.fails("add", "agent", "a", "--cli", "opencode")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_saved_on_windows_reads_the_same(quiver, adapter, encoding):
    adapter.write_bytes(ADAPTER.replace('"Small"', '"Smäll"').replace("\n", "\r\n").encode(encoding))
    assert listed(quiver)["small"]["name"] == "Smäll"


def test_a_broken_file_is_named_with_its_line_and_disables_only_itself(quiver, adapter):
    broken = write(adapter.with_name("pi.toml"), 'name = "Pi"\ncommands = ["pi"]\n\n[launch]\narg = []\n')
    os.mkfifo(adapter.with_name("pipe.toml"))
    assert f"{broken}: line 5: unknown field `arg`" in quiver.fails("add", "agent", "p", "--cli", "pi")
    assert [name for name, row in listed(quiver).items() if row["error"]] == ["pi", "pipe"]
    quiver.run(*ADD)


def test_a_missing_cli_or_adapter_gets_the_next_step_and_adds_nothing(quiver):
    assert "did you mean claude-code?" in quiver.fails("add", "agent", "a", "--cli", "claude")
    assert "no [canvas_mode]" in quiver.fails(*ADD, "--canvas-mode")
    (quiver.home / "tools/bin/small").unlink()
    assert "`small` is not on PATH; install it (get small)" in quiver.fails(*ADD, "--in", ".", "--yes")
    assert quiver.json("ls") == []


def test_another_version_gets_a_note(quiver, adapter):
    assert "written for" not in quiver.run(*ADD).stderr
    adapter.write_text(ADAPTER.replace("1.2.3", "1.0.0"))
    assert (
        "Small 1.2.3, and its adapter was written for 1.0.0"
        in quiver.run("add", "agent", "b", *ADD[3:]).stderr
    )


def test_a_cli_that_exits_at_start_shows_its_last_output(quiver):
    said = quiver.fails(*ADD, "--", "--crash")
    assert "status 1" in said and "the licence has run out" in said and "quiver restart a" in said


def test_an_agent_starts_once_with_its_folder_and_hosts(quiver):
    done = quiver.run(*ADD, "--in", ".", "--yes", "--skip-approvals", "--env", "A=b", "--", "--mine", "x y")
    assert "model.test" in done.stderr
    [start] = starts(quiver, "a")
    assert start["args"] == ["--mcp=http://127.0.0.1:23129/mcp", "--yolo", "--mine", "x y"]
    assert (start["cwd"], start["env"]["A"]) == (str(quiver.cwd), "b")
    reach = quiver.json("reach", "a")
    assert [(it["card"], it["model_host"]) for it in reach["reaches"]] == [
        ("work", False),
        ("small-model", True),
    ]
    assert any("login that all small agents share" in given for given in reach["given"])

    quiver.run("add", "agent", "b", *ADD[3:], "--in", ".", "--yes")
    write(quiver.cwd / "other/file")
    assert "already" in quiver.fails(*ADD, "--in", "other", "--yes", "--env", "SMALL_URL=https://other.test")
    assert {card["name"] for card in quiver.json("ls")} == {"a", "b", "work", "small-model"}


def test_a_site_that_has_the_same_hosts_is_not_taken_for_the_models(quiver):
    quiver.run("add", "site", "api", "model.test")
    quiver.run(*ADD, "--yes")
    [site] = quiver.json("reach", "a")["reaches"]
    assert (site["card"], site["model_host"]) == ("small-model", True)


def test_hosts_are_not_connected_unless_accepted(quiver):
    assert "quiver add site model model.test" in quiver.run(*ADD).stderr
    assert quiver.json("reach", "a")["reaches"] == []


def test_any_command_is_an_agent(quiver):
    quiver.run("add", "agent", "a", "--in", ".", "--", "/bin/sh")
    quiver.run("send", "a", "echo $((6 * 7)) > answer", "--wait")
    assert (quiver.cwd / "answer").read_text() == "42\n"


def test_a_key_stays_outside_and_a_base_url_replaces_the_hosts(quiver):
    model = MockModel()
    quiver.cleanup.callback(model.close)
    quiver.run(*ADD, "--yes", "--env", f"SMALL_URL={model.url}/v1", "--secret", "SMALL_KEY", input=KEY)
    assert quiver.card("small-model")["hosts"] == [model.url.removeprefix("http://")]
    assert KEY not in json.dumps(starts(quiver, "a"))
    quiver.sh("a", 'curl -fsS -H "x-api-key: $SMALL_KEY" -d {} "$SMALL_URL/messages"')
    assert model.requests[0].headers["x-api-key"] == KEY


def test_a_key_in_the_environment_is_taken_only_on_a_person_s_word(quiver):
    quiver.env["SMALL_KEY"] = KEY
    assert "SMALL_KEY was not passed on" in quiver.run(*ADD, "--yes").stderr
    assert quiver.card("a")["secrets"] == [] and "SMALL_KEY" not in starts(quiver, "a")[0]["env"]
    terminal = Tmux(quiver, columns=200)
    terminal.start("add", "agent", "b", *ADD[3:])
    for question in ("Let the agent use it?", "Connect it to them?"):
        terminal.wait_for(question)
        terminal.enter("y")
    assert "api.model.test" in terminal.wait_for("exit=0")
    assert quiver.card("b")["secrets"] == ["SMALL_KEY"]


def test_a_project_s_servers_are_listed_and_added_only_by_name(quiver):
    servers = {
        "echo": {"command": ECHO_SERVER[0], "args": ECHO_SERVER[1:]},
        "far": {"type": "http", "url": "https://far.test/mcp"},
        "nosy": {"command": "/bin/sh", "env": {"T": "${HOME}"}},
        "odd\x1b[2J": 7,
    }
    (quiver.cwd / ".mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-16")
    said = quiver.run(*ADD, "--in", ".", "--yes").stderr
    assert said.count("not loaded: the server") == 4 and "\x1b" not in said
    assert "mcp" not in [card["kind"] for card in quiver.json("ls")]
    other = ("add", "agent", "b", *ADD[3:], "--in", ".", "--project-server")
    assert "no server called ech" in quiver.fails(*other, "ech")
    assert "from your environment" in quiver.fails(*other, "nosy")
    quiver.run(*other, "echo")
    assert quiver.json("why", "b", "echo")["reaches"] and quiver.card("echo")["tools"] == ["echo__echo"]
    write(quiver.cwd / ".mcp.json", '{\n"mcpServers": {]}')
    assert "line 2" in quiver.run("add", "agent", "c", *ADD[3:], "--in", ".").stderr


def test_the_user_s_settings_are_copied_on_request_and_never_the_login(quiver):
    own = quiver.home / "moved"
    quiver.env["SMALL_HOME"] = str(own)
    for name, text in [
        ("commands/go.md", "go"),
        ("auth.json", "mine"),
        ("settings.json", '{"theme": "dark"}'),
    ]:
        write(own / name, text)
    (own / "RULES.md").symlink_to(write(quiver.home / "dotfiles/rules", "be kind"))
    quiver.run(*ADD)
    assert sorted(quiver.sh("a", "ls ~/.small").stdout.split()) == ["settings.json", "starts"]
    quiver.run("add", "agent", "b", *ADD[3:], "--my-settings")
    state = home_of(quiver, "b") / ".small"
    assert [(state / name).read_text() for name in ("RULES.md", "commands/go.md")] == ["be kind", "go"]
    assert json.loads((state / "settings.json").read_text()) == {
        "theme": "dark",
        "trusted": ["/run/quiver/home"],
    }
    assert (
        not (state / "auth.json").exists() and quiver.sh("b", f"cat {own}/auth.json", check=False).returncode
    )
    assert (own / "settings.json").read_text() == '{"theme": "dark"}'


def test_a_start_keeps_what_the_cli_saved_and_follows_no_link_out_of_the_home(quiver):
    quiver.run(*ADD)
    settings = home_of(quiver, "a") / ".small/settings.json"
    quiver.sh("a", """echo '{"theme": "dark"}' > ~/.small/settings.json""")
    quiver.run("restart", "a")
    assert json.loads(settings.read_text()) == {"theme": "dark", "trusted": ["/run/quiver/home"]}
    target = write(quiver.cwd / "target.json", '{"private": 1}')
    for plant in (f"ln -s {target}", "mkfifo"):
        quiver.sh("a", f"rm ~/.small/settings.json; {plant} ~/.small/settings.json")
        quiver.run("restart", "a")
        assert json.loads(settings.read_text()) == {"trusted": ["/run/quiver/home"]}
    assert target.read_text() == '{"private": 1}'


def test_an_agent_resumes_after_a_restart_or_a_new_folder_and_else_starts_afresh(quiver):
    def last_words():
        quiver.run("send", "a", "hello", "--wait")
        return [start["args"][1:] for start in starts(quiver, "a")]

    quiver.run(*ADD)
    quiver.run("restart", "a")
    assert last_words() == [[], []]
    quiver.run("down")
    assert last_words()[2:] == [["--resume", "talk-1"]]
    quiver.run("add", "folder", "work", ".")
    quiver.run("connect", "a", "work", "--yes")
    assert last_words()[3:] == [["--resume", "talk-1"]]
    shutil.rmtree(home_of(quiver, "a") / ".small")
    quiver.run("restart", "a")
    assert last_words() == [["--resume", "talk-1"], []]


def test_the_docs_say_of_each_cli_what_its_adapter_says(quiver):
    table = re.findall(
        r"(?m)^\| `([a-z0-9-]+)` \| .+? \| (.*?) ?\| (.+?) \|", (ROOT / "docs/agents.md").read_text()
    )
    words = {"end-to-end": "end to end", "handshake": "handshake", "documentation": "from documentation"}
    built_in = [row for row in listed(quiver).values() if not row["file"]]
    told = {(row["id"], row["tested_version"] or "", words[row["tested"]]) for row in built_in}
    assert {(name, version, tested.removesuffix(", in CI")) for name, version, tested in table} == told
