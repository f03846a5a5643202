"""The manual's commands work, its messages are the product's, and its links lead somewhere."""

import json
import os
import re
from pathlib import Path

import pytest

from servers.mock_model import MockModel
from support import ECHO_SERVER, PYTHON_BIN, ROOT, SERVERS, fake_agent, write
from support.catalogs import Registry, server_row
from support.community import package
from support.git_server import Repository
from support.manual import blocks, broken_links, complaint, pages, prose, quiver_commands, type_in
from support.openssh import make_key, outside, serve_ssh, start_ssh_agent
from support.real_agents import KEY
from support.remote import Remote
from support.web import Web, free_port, serve_every_name

# For words that a reader replaces, where the parser wants a certain form.
PLACEHOLDERS = {"HEAD": f"1:{'0' * 64}:{'0' * 64}"}


@pytest.mark.parametrize("page", pages())
def test_every_link_resolves(page):
    assert broken_links(ROOT / page) == []


def test_a_missing_page_or_heading_is_found(tmp_path):
    links = "[a](#ports-forward) [b](a.md#ports) [c](b.md) [d](https://example.test)"
    assert broken_links(write(tmp_path / "a.md", f"# Ports: `forward`\n{links}")) == ["a.md#ports", "b.md"]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w-]+\.md)\) \|", (ROOT / "README.md").read_text())
    assert sorted(listed) == [page for page in pages() if page.startswith("docs/")]


def test_the_files_that_contributing_names_are_there():
    paths = re.findall(r"`((?!target/)[a-z]+/[a-z_./-]+)`", prose(ROOT / "CONTRIBUTING.md"))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []


def test_the_messages_in_troubleshooting_are_in_the_source():
    folders = ("cli", "hosts", "kernel", "policy", "wire")
    files = (path for folder in folders for path in (ROOT / folder).rglob("*.rs"))
    source = "".join(path.read_text().split("#[cfg(test)]\nmod tests {")[0] for path in files)
    messages = re.findall(r'"([^"\n]+)"', prose(ROOT / "docs/troubleshooting.md"))
    patterns = [r"\{\w*(:\?)?\}".join(map(re.escape, it.strip("… ").split("…"))) for it in messages]
    assert patterns and [it for it in patterns if not re.search(it, source)] == []


def test_the_parser_accepts_every_command(quiver):
    faults, count = [], 0
    for page in pages():
        prompted = re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console")))
        indented = re.findall(r"(?m)^    (quiver .*)", prose(ROOT / page))
        for words in quiver_commands("\n".join(blocks(page) + prompted + indented)):
            count += 1
            if said := complaint(quiver, [PLACEHOLDERS.get(word, word) for word in words]):
                faults.append(f"{page}: quiver {' '.join(words)}\n{said}")
    assert not faults, "\n".join(faults)
    assert count > 150 and not quiver.state.exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("quiver connect a b --read-onyl", "unexpected argument '--read-onyl'"),
        ("git diff | quiver --json send a - --timeout soon  # late", "invalid value 'soon'"),
        ("ssh -t server quiver atach a", "unrecognized subcommand"),
        ("quiver add folder a > file", "required arguments"),
        ("quiver log --follow --first 1", "cannot be used with"),
    ],
)
def test_a_mistake_in_a_command_is_found(quiver, line, cause):
    [words] = quiver_commands(line)
    assert cause in complaint(quiver, words)


def test_a_block_fails_with_any_of_its_commands(quiver):
    with pytest.raises(AssertionError, match="unexpected argument '--jsno'"):
        type_in(quiver, "quiver clis --jsno | cat\ntrue")


@pytest.fixture
def user(quiver):
    """Has a git name and mcp-server-time. Whatever would leave the loopback ends at the test's own proxy."""
    _, proxy = serve_every_name(quiver)
    programs = quiver.home / "bin"
    programs.mkdir()
    (programs / "mcp-server-time").symlink_to(PYTHON_BIN / "mcp-server-time")
    write(quiver.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.test\n")
    quiver.env |= {"PATH": f"{programs}:{quiver.env['PATH']}", "QUIVER_UI": str(ROOT / "ui/dist")}
    yield quiver
    assert proxy.asked == []


def repository(path):
    made = Repository(path, "")
    made.commit({"README.md": "An app.\n"})
    return made


def test_getting_started_works_as_written(user):
    install, start, look, server, skill, audit, remove = blocks("docs/getting-started.md")
    app, model = repository(user.home / "code/app"), MockModel()
    user.cleanup.callback(model.close)
    user.env["PATH"] += f":{os.environ['QUIVER_TEST_AGENTS']}"
    # The built-in adapter, but for its model's address.
    adapter = (ROOT / "hosts/agent-host/adapters/claude-code.toml").read_text()
    write(user.state / "adapters/claude-code.toml", re.sub(r'(?<=url = ")https://[^"]+', model.url, adapter))
    # Building takes minutes, so this cargo installs the binary under test.
    write(user.home / "bin/cargo", f'#!/bin/sh\n[ "$1" = install ] && ln -s {user.binary} ~/bin\n')
    write(user.home / "bin/npm", "#!/bin/sh\n")

    assert re.search(r"(ok|note) +confined launch", type_in(user, install, cwd=ROOT))
    assert (user.home / "bin/quiver").exists()

    shell = {"call": "^Bash$", "args": {"command": "echo '# Changes' > CHANGELOG.md"}}
    model.script("Add a CHANGELOG.md", shell, {"text": "I have added it."})
    assert "I have added it." in type_in(user, start)
    assert KEY in model.requests[-1].headers.values() and not (app.path / "CHANGELOG.md").exists()
    assert "+# Changes" in type_in(user, look)
    assert app.git("show", "HEAD:CHANGELOG.md") == b"# Changes\n"

    type_in(user, server)
    model.script(
        "Write today's entry",
        {"call": "skill_load$", "args": {"name": "changelog"}},
        {"call": "time__get_current_time$", "args": {"timezone": "UTC"}},
        {"text": "I have the date."},
    )
    assert "I have the date." in type_in(user, skill), model.faults
    *_, instructions, time = [request for request in model.requests if request.tools][-1].results
    assert "Start each entry with the date" in instructions and "datetime" in time

    shown = type_in(user, audit)
    for fact in (
        "time__get_current_time",
        "coder → time  call get_current_time",
        "> CHANGELOG.md",
        "?token=",
    ):
        assert fact in shown
    assert KEY not in shown

    type_in(user, remove)
    user.wait_ended()
    assert not user.state.exists() and (app.path / "CHANGELOG.md").exists()


class Stage:
    """What a page takes for granted. Its agent CLIs are tests/servers/fake_cli.py, which starts at once."""

    def __init__(self, quiver):
        self.quiver, self.home, self.cwd = quiver, quiver.home, quiver.cwd
        self.replaced, self.left_out = {}, ()
        write(self.home / "bin/fake-cli", (SERVERS / "fake_cli.py").read_text())
        for cli in ("claude-code", "codex-cli"):
            write(quiver.state / f"adapters/{cli}.toml", fake_agent.ADAPTER + "[canvas_mode]\n")

    def add(self, kind, *names, options=()):
        for name in names:
            self.quiver.run("add", kind, name, *options)

    def agents(self, *names):
        self.add("agent", *names, options=("--cli", "claude-code"))

    def leave_out(self, *starts):
        """Only the parser sees the lines that start so."""
        self.left_out = starts

    def scripts(self, page):
        scripts = blocks(page)
        for words in (*self.left_out, *self.replaced):
            assert words in "".join(scripts), f"{page} no longer has {words!r}"
        for script in scripts:
            script = "".join(line for line in script.splitlines(True) if not line.startswith(self.left_out))
            for old, new in self.replaced.items():
                script = script.replace(old, str(new))
            if script:
                yield script


# The pages that are run, each with what sets its stage.
RUN = {}
# The others, and why they are not.
ONLY_PARSED = {
    "CONTRIBUTING.md": "builds and tests",
    "docs/browser.md": "takes seconds; test_browser.py does the same",
    "docs/installing-servers.md": "installs from the internet",
    "docs/installing.md": "builds, and needs root or systemd",
    "docs/performance.md": "measures for minutes",
    "docs/testing.md": "builds and tests",
    "docs/windows.md": "builds",
    "docs/worktrees.md": "takes seconds; test_worktrees.py does the same",
    "fuzz/README.md": "builds and fuzzes",
    "ui/README.md": "builds",
}


def stages(*names):
    return lambda prepare: RUN.update(dict.fromkeys(names, prepare))


@stages("docs/mcp.md", "docs/troubleshooting.md")
def _(stage):
    pass


@stages("README.md")
def _(stage):
    repository(stage.home / "code/app")
    stage.leave_out("scripts/")  # test_scripts.py runs scripts/run.


@stages("docs/agents.md")
def _(stage):
    stage.leave_out("quiver login")


@stages("docs/backup.md", "docs/canvas-files.md", "docs/upgrading.md")
def _(stage):
    (stage.home / "backups").mkdir()
    stage.add("note", "plan")


@stages("docs/canvas-mode.md")
def _(stage):
    stage.leave_out("quiver approve 412")  # It is one request's number.


@stages("docs/canvas.md")
def _(stage):
    stage.replaced = {"7000": free_port()}


@stages("docs/card-packages.md")
def _(stage):
    asks = [{"id": "fs.read", "optional": True}]
    stage.replaced = {"acme/cards/tea": package(stage.cwd / "tea", "", permissions=asks)}
    (stage.home / "notes").mkdir()


@stages("docs/cards.md", "docs/commands.md")
def _(stage):
    stage.add("agent", "lead", options=["--external"])
    write(stage.home / "app/compose.yaml")


@stages("docs/catalog.md")
def _(stage):
    registry = Registry(stage.quiver)
    registry.servers = [server_row("org.example/postgres")]
    registry.skills = [{"source": "acme/skills", "skillId": "forms", "name": "forms", "installs": 1}]
    stage.quiver.run("catalog", "rm", "neurosquad")
    stage.leave_out("quiver search cards")  # The list of cards is on the internet.


@stages("docs/keys.md")
def _(stage):
    quiver = stage.quiver
    start_ssh_agent(quiver)
    (stage.home / ".ssh").mkdir()
    make_key(quiver, ".ssh/id_ed25519")
    outside(quiver, "ssh-add", stage.home / ".ssh/id_ed25519")
    stage.add("terminal", "shell")
    stage.leave_out("quiver exec")  # It pushes to the internet.


@stages("docs/log.md")
def _(stage):
    stage.replaced = {"--head HEAD": '--head "$(quiver log head)"'}


@stages("docs/prompts.md")
def _(stage):
    stage.cwd.rmdir()
    write(repository(stage.cwd).path / "README.md", "Changed.\n")
    stage.agents("builder", "reviewer", "lead")


@stages("docs/remote-servers.md")
def _(stage):
    stage.replaced = {
        f"https://{it}.example.org/mcp": Remote().start(stage.quiver).url for it in ("mcp", "api")
    }
    write(stage.cwd / "token", KEY)
    stage.leave_out("quiver login")


@stages("docs/report.md")
def _(stage):
    stage.agents("builder")


@stages("docs/secrets.md")
def _(stage):
    host = f"127.0.0.1:{Web().start(stage.quiver).port}"
    stage.replaced = {"https://api.example.org": f"http://{host}", "api.example.org": host}


@stages("docs/server.md")
def _(stage):
    serve_ssh(stage.quiver)
    # Both ends are one machine here, so test_ssh.py has the tunnel, on two ports.
    stage.leave_out("ssh -t -L", "loginctl", "systemctl")


@stages("docs/site-tokens.md")
def _(stage):
    stage.add("terminal", "shell")


@stages("docs/sites.md")
def _(stage):
    stage.add("terminal", "shell")
    # These need the internet or the system's PostgreSQL, or wait seconds for npm, pip and cargo.
    stage.leave_out(
        "quiver exec",
        "quiver add site db",
        "quiver connect shell db",
        "quiver sites",
        "quiver add site packages",
    )


@stages("docs/skills.md")
def _(stage):
    skill = write(
        stage.cwd / "my-skill/SKILL.md", "---\nname: pdf\ndescription: Reads them.\n---\nRead it.\n"
    )
    stage.replaced = {"anthropics/skills/pdf": skill.parent}
    row = write(stage.home / "row.jsonl", json.dumps({"source": "acme/skills", "name": "pdf"}))
    stage.quiver.run("catalog", "import", "skills", row)
    stage.add("agent", "lead", options=["--external"])


@stages("docs/terminals.md")
def _(stage):
    (stage.home / "project").mkdir()
    stage.add("agent", "my-agent", options=["--external"])
    stage.replaced = {"5173": free_port(), "cargo test": "true"}


@stages("docs/toolchains.md")
def _(stage):
    write(stage.cwd / "src/server.py", Path(ECHO_SERVER[1]).read_text())
    write(stage.home / ".nvm/versions/node/v22.0.0/bin/node", "#!/bin/sh\n")


@stages("docs/writing-a-card.md")
def _(stage):
    (stage.cwd / "examples").symlink_to(ROOT / "examples")
    # scripts/e2e has run that build.
    stage.leave_out("(cd examples/cards/trends")
    stage.replaced = {"examples/cards/trends/dist": os.environ["QUIVER_TEST_REACT_CARD"]}


@pytest.mark.parametrize("page", sorted(RUN))
def test_a_pages_commands_succeed(user, page):
    stage = Stage(user)
    RUN[page](stage)
    assert "".join(type_in(user, script) for script in stage.scripts(page))


def test_a_page_with_commands_is_run_or_has_a_reason():
    known = {"docs/getting-started.md", *RUN, *ONLY_PARSED}
    assert [page for page in pages() if blocks(page) and page not in known] == []
