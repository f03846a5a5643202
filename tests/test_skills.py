"""Skills: reading a SKILL.md, adding one, loading it, and who can run its scripts."""

import json
import os
import signal

import pytest
from playwright.sync_api import expect

from support import wait_until, write
from support.cards import add_form
from support.git_server import tree_hash
from support.typing_in import at_terminal

SHELF = "/run/quiver/skills"
WHEN = "Use when the tests fail, après café."


def skill_md(name="helper", description=WHEN, body="Follow these steps."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n# Title\n\n{body}\n"


def folder(quiver, name, content=None, **files):
    path = quiver.cwd / name
    path.mkdir(exist_ok=True)
    content = skill_md(name) if content is None else content
    (path / "SKILL.md").write_bytes(content.encode() if isinstance(content, str) else content)
    for file, text in files.items():
        write(path / "scripts" / file, text)
    return path


def packages(quiver):
    return sorted(path.name for path in (quiver.state / "packages").iterdir())


def tool(agent, name="skill_load"):
    return next(tool for tool in agent.builtin.tools() if tool["name"] == name)


PLAIN = skill_md()
# How it was saved, the description that must come out, and a word of the warning.
SAVED = {
    "plain": (PLAIN, WHEN, None),
    "bom": ("\ufeff" + PLAIN, WHEN, None),
    "crlf": (PLAIN.replace("\n", "\r\n"), WHEN, None),
    "fence-space": (PLAIN.replace("---\n", "--- \n"), WHEN, None),
    "folded": (skill_md(description=">\n  Two lines\n  of text."), "Two lines of text.", None),
    "quoted": (skill_md(description='"Say \\"a: b\\" #1"'), 'Say "a: b" #1', None),
    "utf-16": (PLAIN.encode("utf-16"), WHEN, "UTF-16"),
    "utf-16-be": (PLAIN.encode("utf-16-be"), WHEN, "UTF-16"),
    "latin-1": (PLAIN.encode("latin-1"), WHEN.replace("è", "�").replace("é", "�"), "line 3"),
    "blank-first": ("\n \n" + PLAIN, WHEN, "very start"),
    "colon": (skill_md(description="Use when: the tests\n  fail"), "Use when: the tests fail", "colon"),
    "hash": (skill_md(description="Picks colour #12 and more"), "Picks colour #12 and more", "quotes"),
    "no-name": (PLAIN.replace("name: helper\n", ""), WHEN, "no name"),
    "unclosed": (PLAIN.replace(".\n---", "."), WHEN, "closing"),
    "no-description": (skill_md(description=""), "Follow these steps.", "no description"),
    "emoji": (skill_md(description="Art 👨\u200d🎨"), "Art 👨\u200d🎨", None),
    "long": (skill_md(description="я" * 2000), "я" * 1024, "cut"),
    "hidden": (skill_md(body="Plain\U000e0041"), WHEN, "line 8 has invisible"),
    "deep": (skill_md(description=f"{WHEN}\nx: {'[' * 5000}"), WHEN, "YAML"),
}


def test_a_skill_is_read_as_people_save_it_and_hashed_as_it_is(quiver):
    for case, (content, description, warning) in SAVED.items():
        path = folder(quiver, case, content)
        report = quiver.json("check", path)
        assert (report["name"], report["description"]) == (
            case if case == "no-name" else "helper",
            description,
        )
        assert report["tree_hash"] == tree_hash({"SKILL.md": (path / "SKILL.md").read_bytes()})
        warnings = [it["message"] for it in report["warnings"]]
        assert [warning in it for it in warnings] == ([True] if warning else []), (case, warnings)
    assert quiver.json("check", "plain/SKILL.md")["name"] == "helper"


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no instructions"), (b"\x89PNG\0\0\0", "not text"), ("x" * (2 << 20), "1 MiB")],
    ids=range(3),
)
def test_what_is_no_skill_is_refused_with_its_cause(quiver, content, cause):
    done = quiver.run("--json", "check", folder(quiver, "bad", content), check=False)
    assert done.returncode == 1 and cause in done.stderr and json.loads(done.stdout)["ok"] is False


def test_a_link_out_of_the_folder_or_other_files_than_were_reviewed_install_nothing(quiver):
    path = folder(quiver, "one")
    reviewed = quiver.json("check", path)["tree_hash"]
    assert "name one of these folders: one" in quiver.fails("add", "skill", "s", ".")
    (path / "notes.md").symlink_to(write(quiver.cwd / "outside.txt", "private"))
    assert "notes.md: this link leaves" in quiver.fails("add", "skill", "s", path)
    (path / "notes.md").unlink()
    write(path / "notes.md", "new")
    assert "not the ones that were reviewed" in quiver.fails("add", "skill", "s", path, "--hash", reviewed)
    assert quiver.json("status")["cards"] == [] and not (quiver.state / "packages").exists()


def test_a_folder_with_a_key_file_is_added_only_after_a_yes(quiver):
    path = folder(quiver, "s", **{".env": "TOKEN=hunter2"})
    said = quiver.fails("add", "skill", "s", path)
    assert "scripts/.env may hold a key" in said and "--yes" in said
    assert not (quiver.state / "packages").exists()
    quiver.run("add", "skill", "s", path, "--yes")


def test_an_update_that_is_killed_after_storing_its_files_leaves_the_old_skill_whole(quiver):
    old = quiver.json("add", "skill", "s", folder(quiver, "s", run="old"))["package"]
    quiver.run("add", "agent", "holder", "--", "/bin/sh")
    quiver.run("connect", "holder", "s")
    folder(quiver, "s", skill_md("s", body="Second."), run="new")
    new, kernel = quiver.json("update", "s", "--preview")["tree_hash"], quiver.json("status")["pid"]
    update, say = at_terminal(quiver, "update", "s")
    # A kernel that stands still holds the update between its two steps.
    os.kill(kernel, signal.SIGSTOP)
    try:
        say("y")
        wait_until(lambda: new in packages(quiver), "the new files to be stored")
        update.kill()
    finally:
        os.kill(kernel, signal.SIGKILL)
    wait_until(lambda: kernel not in quiver.processes(), "the kernel to end")
    assert "Follow these steps." in quiver.run("call", "s", "skill_load").stdout
    assert quiver.card("s")["package"] == old
    assert quiver.sh("holder", f"cat {SHELF}/s/scripts/run").stdout == "old"
    quiver.run("update", "s", "--yes")
    assert quiver.sh("holder", f"cat {SHELF}/s/scripts/run").stdout == "new"


def test_one_tool_lists_and_loads_the_connected_skills(quiver):
    agent = quiver.agent()
    long = "".join(f"строка {number}\n" for number in range(10_000))
    for name in ("a", "b", "other"):
        content = skill_md("twin", f"When {name} is due.", f"Body of {name}.").encode("utf-16")
        quiver.run("add", "skill", name, folder(quiver, name, content, **{"long.md": long}))
    assert "skill_load" not in agent.builtin.names()
    quiver.run("connect", "agent", "a")
    quiver.run("connect", "b", "agent")
    load = wait_until(lambda: "- b: " in tool(agent)["description"] and tool(agent))
    assert load["description"].endswith("\n- a: When a is due.\n- b: When b is due.")
    assert load["_meta"]["anthropic/alwaysLoad"] and list(load["inputSchema"]["properties"]) == ["name"]
    assert agent.builtin.names().count("skill_load") == 1

    for name in ("a", "b"):
        text = agent.builtin.text("skill_load", {"name": name})
        assert f"Body of {name}." in text and "- scripts/long.md" in text
    read, offset = "", 0
    while offset is not None:
        page = agent.builtin.text(
            "skill_read_file", {"name": "a", "path": "scripts/long.md", "offset": offset}
        )
        text, _, more = page.partition("\n\n[scripts/long.md goes on")
        read, offset = read + text, int(more.split()[-1][:-1]) if more else None
    assert read == long
    assert "has no file" in agent.builtin.refused("skill_read_file", {"name": "a", "path": "../b/SKILL.md"})
    assert "Body" not in agent.builtin.refused("skill_load", {"name": "other"})
    assert len(quiver.log("--denied", from_="agent", to="other")) == 1

    quiver.run("disconnect", "agent", "a")
    agent.builtin.refused("skill_load", {"name": "a"})
    wait_until(lambda: "- a: " not in tool(agent)["description"])
    exported = quiver.run("export")
    assert "b: a file cannot hold a skill card, so it is left out" in exported.stderr


def test_long_descriptions_all_reach_a_client_that_cuts_a_tools_own(quiver):
    agent = quiver.agent()
    for name in "abc":
        quiver.run("add", "skill", name, folder(quiver, name, skill_md(name, name * 1000)))
        quiver.run("connect", "agent", name)
    load = wait_until(lambda: "- c: " in tool(agent)["description"] and tool(agent))
    assert len(load["description"]) <= 2000
    assert all(name * 1000 in load["inputSchema"]["properties"]["name"]["description"] for name in "abc")


def test_scripts_follow_the_arrow_at_once_and_reach_no_other_agent(quiver):
    path = folder(quiver, "s", run="#!/bin/sh\necho first\n")
    quiver.run("add", "skill", "s", path)
    for name in ("holder", "other"):
        quiver.run("add", "agent", name, "--", "/bin/sh")

    def shelf(card="holder"):
        return quiver.sh(card, f"ls {SHELF}").stdout.split()

    assert shelf() == []
    quiver.run("connect", "holder", "s")
    assert quiver.sh("holder", f"{SHELF}/s/scripts/run").stdout == "first\n"
    assert "Read-only" in quiver.sh("holder", f"chmod u+w {SHELF}/s/SKILL.md", check=False).stderr
    assert shelf("other") == []

    write(path / "scripts/run", "#!/bin/sh\necho second\n")
    assert quiver.sh("holder", f"{SHELF}/s/scripts/run").stdout == "first\n"
    quiver.run("update", "s", "--yes")
    assert quiver.sh("holder", f"{SHELF}/s/scripts/run").stdout == "second\n"
    for narrowing in (["--ask"], ["--allow", "--tools", "skill_load"]):
        quiver.run("connect", "holder", "s", *narrowing)
        assert shelf() == []
    quiver.run("disconnect", "holder", "s")
    quiver.run("connect", "holder", "s")
    assert shelf() == ["s"]
    quiver.run("disconnect", "holder", "s")
    assert shelf() == []
    assert len(quiver.log(op="card.start", to="holder")) == 1

    quiver.run("connect", "other", "s")
    quiver.run("down")
    assert shelf("other") == ["s"]
    quiver.run("rm", "s", "--yes")
    assert shelf("other") == []


def test_changed_files_are_refused_until_an_update_puts_them_back(quiver):
    digest = quiver.json("add", "skill", "s", folder(quiver, "s"))["package"]["hash"]
    assert "Follow these steps." in quiver.run("call", "s", "skill_load").stdout
    stored = quiver.state / "packages" / digest / "SKILL.md"
    stored.chmod(0o600)
    stored.write_text(stored.read_text().replace("Follow", "Hollow"))
    done = quiver.run("call", "s", "skill_load", check=False)
    assert done.returncode and "quiver update s" in done.stdout + done.stderr and "Hollow" not in done.stdout

    quiver.run("add", "agent", "holder", "--", "/bin/sh")
    quiver.run("connect", "holder", "s")
    assert quiver.sh("holder", f"ls {SHELF}").stdout == ""
    assert "not given the files of s" in quiver.card("holder")["remarks"][-1]
    quiver.run("update", "s")
    assert "Follow" in quiver.sh("holder", f"cat {SHELF}/s/SKILL.md").stdout


def test_a_package_is_deleted_once_no_card_has_it_or_can_go_back_to_it(quiver):
    hashes = [
        quiver.json("add", "skill", name, folder(quiver, "s"))["package"]["hash"] for name in ("s", "t")
    ][:1]
    for body in ("Second.", "Third."):
        folder(quiver, "s", skill_md("s", body=body))
        hashes.append(quiver.json("update", "s", "--yes")["tree_hash"])
    assert packages(quiver) == sorted(hashes)
    quiver.run("rm", "t", "--yes")
    wait_until(lambda: packages(quiver) == sorted(hashes[1:]))
    quiver.run("update", "s", "--rollback", "--yes")
    assert "Second." in quiver.run("call", "s", "skill_load").stdout
    quiver.run("rm", "s", "--yes")
    wait_until(lambda: packages(quiver) == [])


def test_the_real_claude_code_is_offered_skill_load_at_once_and_loads_a_skill(quiver, real_agent):
    content = skill_md("tidy", "Use when a desk is untidy.", "Sort the pencils by length.")
    quiver.run(
        "add", "skill", "tidy", folder(quiver, "tidy", content, count="#!/bin/sh\necho $((6 * 7)) pencils\n")
    )
    agent = real_agent("claude-code", "agent", "--skip-approvals")
    quiver.run("connect", "agent", "tidy")
    last = agent.turn(agent.tool("skill_load", name="tidy"), agent.shell(f"{SHELF}/tidy/scripts/count"))
    first = next(request for request in agent.model.requests if request.tools)
    [offered] = [tool for tool in first.body["tools"] if tool["name"].endswith("skill_load")]
    assert "- tidy: Use when a desk is untidy." in offered["description"] and not offered.get("defer_loading")
    assert "pencils" not in first.text
    assert "Sort the pencils by length." in last.results[0] and "42 pencils" in last.results[1]


def test_the_page_reviews_a_skill_and_shows_its_source_description_and_agents(quiver, open_canvas):
    path = folder(quiver, "one", skill_md(description="Use when: <b>due</b>"), run="#!/bin/sh\n")
    quiver.agent("lead")
    canvas = open_canvas()
    form = add_form(canvas, "Skill", "s")
    form.get_by_label("Source").fill(str(path))
    form.get_by_role("button", name="Review").click()
    expect(form).to_contain_text("Follow these steps.")
    assert canvas.violations() == []
    write(path / "late.md", "added since")
    form.get_by_role("button", name="Add", exact=True).click()
    expect(form.get_by_role("alert")).to_contain_text("not the ones that were reviewed")
    form.get_by_role("button", name="Review").click()
    expect(form).to_contain_text("late.md")
    form.get_by_role("button", name="Add", exact=True).click()
    card = canvas.card("s")
    expect(card).to_contain_text(f"{path}Use when: <b>due</b>")
    quiver.run("connect", "lead", "s")
    expect(card.get_by_role("button", name="lead")).to_be_visible()
    assert canvas.violations() == []
