"""What an agent did: its hooks' word, the files that Quiver sees change, and `quiver report`."""

import hashlib
import json
import subprocess
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import wait_until, write
from support.fake_agent import FakeAgent
from support.mcp_client import McpError
from support.real_agents import CHOSEN

DEEDS = """
[status.deeds]
prompts = { Told = "prompt" }
calls = ["Used"]
tool = "tool"
input = "input"
commands = { Bash = "command" }

[state]
transcripts = ["talks"]
"""
HOSTILE = '</pre><script>document.title="ran"</script><img src="x.png">\x1b[2J\u202e\n! forged line'


def rows(report, part, source):
    return [(row["what"], row["text"]) for row in report[part] if row["source"] == source]


def hook(quiver, event, **fields):
    quiver.run("exec", "fake", "--", "/run/quiver/bin/quiver", "hook", event, json.dumps(fields))


def notices(quiver):
    return [it for it in quiver.json("approvals") if it["kind"] == "notice"]


@pytest.fixture
def fake(quiver):
    return FakeAgent(quiver, status=DEEDS).add()


def test_the_report_of_a_removed_claude_code_shows_exactly_what_it_did(quiver, real_agent):
    project = quiver.cwd / "project"
    read, edited = write(project / "read.txt", "to be read"), write(project / "edited.txt", "old words")
    write(project / "untouched.txt", "left alone")
    agent = real_agent("claude-code", "agent", "--in", project, "--skip-approvals")
    change = {"file_path": str(edited), "old_string": "old", "new_string": "new"}
    prompt = agent.script(
        {"call": "^Read$", "args": {"file_path": str(read)}},
        {"call": "^Edit$", "args": change},
        agent.shell("echo $QUIVER_TOKEN"),
    )
    token = quiver.sh("agent", "echo $QUIVER_TOKEN").stdout.strip()
    assert token in agent.send(prompt).results[-1] and edited.read_text() == "new words"
    quiver.run("rm", "agent", "--yes")

    report = quiver.json("report", "agent", "--since", "1h ago")
    assert report["removed"] and report["cli"] == "claude-code" and report["chain"]["ok"]
    assert rows(report, "prompts", "reported") == [("prompt", prompt)]
    assert rows(report, "prompts", "logged") == [("sent", prompt)]
    assert rows(report, "files", "reported") == [("read", str(read)), ("edit", str(edited))]
    assert rows(report, "files", "observed") == [("modified", str(edited))]
    assert rows(report, "commands", "reported") == [("command", "echo $QUIVER_TOKEN")]
    assert rows(report, "calls", "reported") == report["gaps"] == report["approvals"] == []
    assert any(str(project) in row["text"] for row in report["grants"])
    [host] = report["hosts"]
    assert host["host"] in agent.model.url and host["sent"] > len(prompt) and host["received"] > 0
    kept = "".join(Path(row["text"]).read_text() for row in report["transcripts"])
    assert {row["what"] for row in report["transcripts"]} == {"intact"}
    assert prompt in kept and "[secret QUIVER_TOKEN]" in kept and token not in kept
    text = quiver.run("report", "agent").stdout
    assert "| echo $QUIVER_TOKEN" in text and "cannot be told apart" in text and "chain is sound" in text


@pytest.mark.parametrize("cli", [cli for cli in CHOSEN if cli in ("codex-cli", "pi", "copilot-cli")])
def test_other_clis_report_their_prompts_and_commands(quiver, real_agent, cli):
    project = write(quiver.cwd / "project/old.txt", "old").parent
    agent = real_agent(cli, "agent", "--in", project, "--skip-approvals")
    prompt = agent.script(agent.shell("touch made"))
    agent.send(prompt)
    quiver.run("rm", "agent", "--yes")
    report = quiver.json("report", "agent")
    assert rows(report, "prompts", "reported") == [("prompt", prompt)]
    assert rows(report, "commands", "reported") == [("command", "touch made")]
    assert rows(report, "files", "observed") == [("added", str(project / "made"))]
    assert any(prompt in Path(row["text"]).read_text() for row in report["transcripts"])


def test_forged_and_flooding_hooks_add_only_a_few_reported_records_of_their_own_agent(quiver, fake):
    quiver.run("add", "note", "other")
    last = quiver.log()[-1]["seq"]
    claims = {"from": "other", "to": "other", "op": "arrow.add", "verdict": "deny", "source": "observed"}
    hook(quiver, "Used", tool="observed.files", input=claims, **claims)
    hook(quiver, "arrow.add", **claims)
    flood = """
import os, time, urllib.request as web
headers = {"Authorization": "Bearer " + os.environ["QUIVER_TOKEN"]}
for _ in range(300):
    time.sleep(0.012)
    web.urlopen(web.Request(os.environ["QUIVER_URL"] + "/hook/Told", b'{"prompt": "again"}', headers))
"""
    quiver.run("exec", "fake", "--", "/usr/bin/python3", "-c", flood)
    wait_until(lambda: quiver.log(op="reported.gap"), "the record of the flood")
    quiver.run("down")
    added = [
        it for it in quiver.log("--after", str(last)) if it["from"] == "fake" or it["op"].startswith("rep")
    ]
    assert Counter(it["op"] for it in added) == {
        "reported.tool": 1,
        "reported.prompt": 199,
        "reported.gap": 1,
    }
    assert {(it["from"], it["to"], it["verdict"]) for it in added} == {("fake", "@quiver", "allow")}
    assert not quiver.log("--after", str(last), "--card", "other")
    assert "over 200" in quiver.json("report", "fake")["gaps"][0]["detail"]


def test_files_and_transcripts_are_taken_from_outside_without_following_links(quiver, fake):
    outside = write(quiver.cwd / "outside/private.jsonl", "not the agent's")
    quiver.sh(
        "fake",
        f"ln -s {outside.parent} link; mkfifo pipe; touch 'two\nlines';"
        "mkdir ~/talks; cd ~/talks; echo one > a.jsonl;"
        f"ln -s {outside} b.jsonl; ln -s {outside.parent} c; mkfifo d.jsonl",
    )
    kept = lambda: [json.loads(it["content"]) for it in quiver.log("--content", op="transcript.keep")]  # noqa: E731
    wait_until(kept, "the first copy")
    outside.write_text("changed behind the link")
    quiver.sh("fake", "rm pipe; echo two >> ~/talks/a.jsonl")
    wait_until(lambda: len(kept()) == 2, "the longer copy")
    quiver.sh("fake", "echo lies > ~/talks/a.jsonl")
    quiver.run("send", "fake", "hello", "--wait")
    quiver.run("rm", "fake", "--yes")

    for copy, content in zip(kept(), (b"one\n", b"one\ntwo\n", b"lies\n"), strict=True):
        assert (quiver.state / copy["copy"]).read_bytes()[: copy["size"]] == content
        assert copy["sha256"] == hashlib.sha256(content).hexdigest()
    (quiver.state / kept()[0]["copy"]).write_text("one\nTWO\n")
    report = quiver.json("report", "fake")
    assert [row["what"] for row in report["transcripts"]] == ["altered", "intact"]
    seen = {(how, Path(path).name) for how, path in rows(report, "files", "observed")}
    made = {("added", name) for name in ("link", "pipe", "two\\nlines", "taken")}
    assert seen - {("modified", "taken")} == made | {("deleted", "pipe")}
    assert [row["detail"] for row in report["files"] if row["text"].endswith("/taken")][-1] == "during a turn"


def test_a_private_clone_is_observed_and_a_long_list_is_cut_with_a_gap(quiver):
    agent = FakeAgent(quiver)
    write(agent.folder / "old.txt", "old")
    git = "git init -q; git add .; git -c user.name=A -c user.email=a@example.org commit -qm first"
    subprocess.run(git, shell=True, check=True, cwd=agent.folder, env=quiver.env)
    quiver.run(*agent.adding, "--worktree")
    many = "mkdir -p ~/many; (cd ~/many; seq 3000 | xargs touch); mv ~/many node_modules"
    quiver.sh("fake", f"cd ~/work; echo new > old.txt; touch .envrc; {many}")
    quiver.run("down")
    report = quiver.json("report", "fake")
    seen = [
        (how, path.removeprefix("/run/quiver/home/work/")) for how, path in rows(report, "files", "observed")
    ]
    listed = [path for _, path in seen if path.startswith("node_modules/")]
    own = {it for it in seen if it[1] not in (*listed, "taken")}
    assert own == {("modified", "old.txt"), ("added", ".envrc")} and not quiver.log(op="approval.ask")
    assert [row["detail"].split()[0] for row in report["gaps"]] == [str(3000 - len(listed))]


def test_a_file_that_the_users_tools_run_raises_a_notice_also_from_a_terminal(quiver):
    project = quiver.cwd / "project"
    own = write(project / ".git/config", "[core]\n")
    write(project / ".husky/pre-commit", "true\n")
    quiver.run("add", "folder", "work", project)
    quiver.run("add", "terminal", "shell")
    quiver.run("connect", "shell", "work", "--yes")
    type_in = lambda line: quiver.run("call", "shell", "terminal_run", json.dumps({"command": line}))  # noqa: E731
    own.write_text("[core]\n# the user's own change\n")
    type_in("echo plain > plain.txt")
    wait_until(lambda: quiver.log(op="observed.files"), "the look after the command")
    assert not notices(quiver)
    changes = {
        ".vscode/tasks.json": "mkdir .vscode; touch .vscode/tasks.json",
        "deep/.envrc": "mkdir deep; touch deep/.envrc",
        ".husky/pre-commit": "(cd .husky; cp -p pre-commit ~/a; echo evil > pre-commit; touch -r ~/a *)",
        ".claude": "ln -s deep .claude",
        "inner/.git/HEAD": "mkdir -p inner/.git; touch inner/.git/HEAD",
        "inner/.git/config": "echo '[core]' > inner/.git/config",
    }
    for path, line in changes.items():
        type_in(line)
        end = f"{project}/{path}"
        wait_until(lambda end=end: [it for it in notices(quiver) if it["summary"].endswith(end)], path)
    flagged = [row["text"] for row in quiver.json("report", "shell")["files"] if row["alarm"]]
    assert flagged == [f"{project}/{path}" for path in changes]
    type_in("mkdir -m 311 shut; touch shut/.envrc")
    wait_until(lambda: [it for it in notices(quiver) if it["summary"].endswith("/shut")], "the closed folder")
    (project / "shut").chmod(0o700)


def test_times_are_read_as_people_type_them(quiver):
    quiver.run("add", "note", "plan")
    # The zone is chosen so that it is about noon there, and no midnight passes during the test.
    ahead = timedelta(hours=12 - datetime.now(UTC).hour)
    env = {"TZ": f"AAA{-ahead // timedelta(hours=1):+d}"}
    today = (datetime.now(UTC) + ahead).replace(hour=0, minute=0, second=0, microsecond=0) - ahead
    name = lambda days: f"{today + ahead - timedelta(days):%A}"  # noqa: E731

    def read(end, text):
        return datetime.fromisoformat(quiver.json("report", "plan", f"--{end}", text, env=env)[end])

    hours = {"today": 0, name(0): 0, f"last {name(0)}": -168, name(3)[:3]: -72, "yesterday 14:00": -10}
    for text, later in (hours | {"9:30 am": 9.5, "2pm yesterday": -10}).items():
        assert read("since", text) == today + timedelta(hours=later), text
    assert read("until", name(3)) == today - timedelta(days=2)
    assert read("since", "2026-12-22") == datetime(2026, 12, 22, tzinfo=UTC) - ahead
    assert read("since", "2026-12-22T14:00:00+02:00") == datetime(2026, 12, 22, 12, tzinfo=UTC)
    assert abs(datetime.now(UTC) - read("since", "2h ago") - timedelta(hours=2)) < timedelta(minutes=5)
    for bad in ("soon", "25:00", "2026-02-30", "яяяяяяя", ""):
        assert "write a time as" in quiver.fails("report", "plan", "--since", bad)
    assert "is empty" in quiver.fails("report", "plan", "--since", "now", "--until", "yesterday")
    assert "no card called nobody" in quiver.fails("report", "nobody")


def test_a_span_has_the_grants_held_at_its_start_its_refusals_and_the_chains_status(quiver, agent):
    agent.builtin.text("note_write", {"text": "before"})
    time.sleep(0.002)  # Records are timed to the millisecond.
    since = datetime.now(UTC).isoformat()
    quiver.run("disconnect", "agent", "pad")
    with pytest.raises(McpError):
        agent.builtin.call("note_write", {"text": "after"})
    report = quiver.json("report", "agent", "--since", since)
    assert [row["what"] for row in report["grants"]] == ["held", "held", "arrow.remove"]
    assert "note_write" in report["grants"][1]["text"] and report["calls"] == []
    assert [row["what"] for row in report["refusals"]] == ["call"]
    assert "unconfined" in [it["id"] for it in report["unknown"]]

    quiver.run("down")
    [chain] = (quiver.state / "log").glob("*.jsonl")
    chain.write_text(chain.read_text().replace('"op":"reply"', '"op":"novel"', 1))
    text = quiver.run("report", "agent").stdout
    assert "chain is BROKEN" in text and "novel" in text.split("Other records")[1]


def test_other_peoples_text_stays_text_in_a_terminal_the_app_and_the_saved_page(
    quiver, fake, open_canvas, browser, tmp_path
):
    hook(quiver, "Told", prompt=HOSTILE)
    hook(quiver, "Used", tool="Bash", input={"command": "make test"})
    hook(quiver, "Used", tool=HOSTILE, input={})
    quiver.sh("fake", "touch '<img src=x>' .envrc")
    wait_until(lambda: notices(quiver), "the look")
    assert rows(quiver.json("report", "fake"), "prompts", "reported") == [("prompt", HOSTILE)]
    text = quiver.run("report", "fake").stdout
    assert "| ! forged line" in text and not [it for it in ("\x1b", "\u202e", "\n! forged") if it in text]

    canvas = open_canvas()
    canvas.card("fake").get_by_text("fake", exact=True).first.click(button="right")
    canvas.page.get_by_role("menuitem", name="Report…").click()
    dialog = canvas.page.get_by_role("dialog", name="Report on a card")
    expect(dialog.get_by_role("list", name="Prompts")).to_contain_text("</pre><script>")
    expect(dialog.get_by_role("list", name="Files")).to_contain_text("<img src=x>")
    expect(dialog.locator("img, script")).to_have_count(0)
    canvas.screenshots(tmp_path / "app")
    canvas.page.keyboard.press("Escape")

    quiver.run("rm", "fake", "--yes")
    canvas.page.keyboard.press("l")
    canvas.page.locator(".audit").get_by_role("button", name="Report…").click()
    dialog.get_by_label("Card", exact=True).fill("fake")
    for since, shown in (("soon", "write a time as"), ("yesterday 14:00", "make test")):
        dialog.get_by_label("From").fill(since)
        dialog.get_by_role("button", name="Show").click()
        expect(dialog).to_contain_text(shown)
    with canvas.page.expect_download() as started:
        dialog.get_by_role("button", name="Save as HTML").click()
    saved = tmp_path / started.value.suggested_filename
    started.value.save_as(saved)

    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(saved.as_uri())
        expect(page.locator("#timeline .reported pre").first).to_contain_text(
            '</pre><script>document.title="ran"'
        )
        expect(page.locator("#timeline")).to_contain_text("make test")
        expect(page.locator("img, script")).to_have_count(0)
        page.screenshot(path=tmp_path / "page.png")
        page.locator(".strip a.reported").first.click()
        expect(page.locator("li:target")).to_contain_text("forged line")
        assert page.title().startswith("Report on fake") and requests == [saved.as_uri()]
