"""`quiver import` reads other programs' MCP settings as people have them."""

import json

from support import ECHO_SERVER, write
from support.packages import SLOW, TELLING, Mirror, told

KEY = "hunter2-4f9a"
ECHO = {"command": ECHO_SERVER[0], "args": ECHO_SERVER[1:]}


def planned(quiver, *words, **options):
    done = quiver.run("--json", "import", "--dry-run", *words, check=False, **options)
    assert KEY not in done.stdout + done.stderr
    report = json.loads(done.stdout)
    return {server["name"]: server for server in report["servers"]}, report["faults"]


def test_the_usual_places_are_read_and_a_bad_file_or_entry_stops_nothing(quiver):
    home, cwd = quiver.home, quiver.cwd
    desktop = {
        "My Server!": {**ECHO, "env": {"API_KEY": KEY, "PORT": 80, "DB": f"pg://me:{KEY}2@db/x"}},
        "same": ECHO,
        "boxed": {"command": "docker", "args": ["run", "-e", f"TOKEN={KEY}"]},
        "broken": {"args": "x"},
        "off": {**ECHO, "disabled": True},
    }
    path = write(home / ".config/Claude/claude_desktop_config.json")
    path.write_text(json.dumps({"mcpServers": desktop}, indent=1).replace("\n", "\r\n"), encoding="utf-16")
    projects = {str(cwd): {"mcpServers": {"here": ECHO}}, "/else": {"mcpServers": {"elsewhere": ECHO}}}
    write(home / ".claude.json", json.dumps({"mcpServers": {"same": ECHO}, "projects": projects}))
    write(
        home / ".cursor/mcp.json", '{"mcpServers": {"a": {"env": {"K": "KEY" "L": 1}}}}'.replace("KEY", KEY)
    )
    write(
        cwd / ".vscode/mcp.json",
        """\ufeff// mine
        {"inputs": [{"id": "pat", "type": "promptString", "password": true},],
         "servers": {/* remote */ "hub": {"type": "http", "url": "https://hub.test/mcp?api_key=KEY",
           "headers": {"Authorization": "Bearer ${input:pat}",},},},}""".replace("KEY", KEY),
    )
    write(
        home / ".codex/config.toml",
        'model = "m"\n[mcp_servers.docs]\nurl = "https://docs.test/"\nbearer_token_env_var = "DOCS"\n'
        '[mcp_servers.same]\ncommand = "uvx"\nargs = ["thing@1", "~"]\n',
    )
    servers, faults = planned(quiver, env={"DOCS": KEY})
    assert {name: server["outcome"] for name, server in servers.items()} == {
        **dict.fromkeys(["hub", "My-Server", "here", "docs", "same-2"], "planned"),
        **dict.fromkeys(["off", "same"], "skipped"),
        **dict.fromkeys(["boxed", "broken"], "failed"),
    }
    assert servers["My-Server"]["secrets"] == ["API_KEY", "PASSWORD"]
    assert (servers["hub"]["questions"], servers["docs"]["secrets"]) == (["pat"], ["DOCS"])
    installs, home_folder = servers["same-2"]["details"]
    assert installs == f"installs and runs uvx thing==1 {home}" and home_folder.startswith("does not get")
    assert len(faults) == 1 and ".cursor/mcp.json: line 1, column" in faults[0]
    assert "--yes" in quiver.fails("import")
    assert quiver.json("ls") == []


def test_imported_servers_run_with_their_keys_and_folders(quiver):
    Mirror(quiver).configure(quiver).npm("telling", "1.0.0")
    note = write(quiver.cwd / "data/note", "inside")
    write(quiver.home / "own/package.json", '{"version": "own"}')
    write(quiver.home / "own/server.js", TELLING)
    servers = {
        "absent": {"command": "no-such-program"},
        "installed": {
            "command": "npx",
            "args": ["-y", "telling", "${workspaceFolder}/data"],
            "env": {"API_KEY": KEY, "PASSWORD": "telling", "MODE": "${env:MODE}", "LEVEL": "${LEVEL:-3}"},
        },
        "own": {"command": "node", "args": ["${userHome}/own/server.js", "--pin=${input:pin}"]},
    }
    text = json.dumps({"servers": servers, "inputs": [{"id": "pin", "password": True}]})
    file = write(quiver.cwd / ".vscode/mcp.json", text)
    done = quiver.run(
        "--yes", "import", file, input="typed-5e7b", env={"MODE": "m"}, check=False, timeout=SLOW
    )
    assert done.returncode == 1 and "absent: `no-such-program` was not found" in done.stderr
    assert "still holds its keys" in done.stderr and file.read_text() == text

    seen = told(quiver, "installed", read=note)
    assert (seen["content"], seen["env"]["MODE"], seen["env"]["LEVEL"]) == ("inside", "m", "3")
    assert told(quiver, "own", read=note)["content"] is None
    public = (
        done.stdout
        + done.stderr
        + quiver.run("--json", "log", "--content").stdout
        + quiver.run("export").stdout
    )
    assert KEY not in public and "typed-5e7b" not in public
    quiver.sh("installed", f'test "$API_KEY" = {KEY[:4]}"{KEY[4:]}"')
    assert quiver.sh("own", "grep -la -- --pin=typed-5e7[b] /proc/*/cmdline").stdout
    assert planned(quiver, file)[0]["own"]["outcome"] == "skipped"


def test_what_a_program_reads_is_shown_and_is_never_a_key(quiver):
    script, early = write(quiver.cwd / "s.js", ""), write(quiver.cwd / "early", "")
    write(quiver.home / ".ssh/work", KEY)
    servers = {
        name: {"command": "node", "args": ["-r", path, "s.js"]}
        for name, path in [("plain", "./early"), ("prying", "~/.ssh/work")]
    }
    found, _ = planned(quiver, write(quiver.cwd / "mcp.json", json.dumps({"mcpServers": servers})))
    [reads] = [line for line in found["plain"]["details"] if line.startswith("reads")]
    assert str(script) in reads and str(early) in reads
    assert found["prying"]["outcome"] == "failed" and "holds keys" in found["prying"]["details"][0]


def test_a_plan_that_has_changed_since_it_was_shown_is_not_carried_out(quiver):
    file = write(quiver.cwd / "mcp.json", json.dumps({"mcpServers": {"echo": ECHO}}))
    same = ["import", file, "--yes", "--expect", quiver.json("import", file, "--dry-run")["digest"]]
    write(file, json.dumps({"mcpServers": {"echo": {**ECHO, "args": [*ECHO["args"], "--more"]}}}))
    assert "have changed" in quiver.fails(*same) and quiver.json("status")["cards"] == []
    write(file, json.dumps({"mcpServers": {"echo": ECHO}}))
    quiver.run(*same)
    assert quiver.card("echo")["state"] == "ready"
